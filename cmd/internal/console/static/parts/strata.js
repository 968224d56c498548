// The strata of a sample, which may be thousands.

import { h } from "../dom.js";
import { countFilter, filter, setFilters, showing } from "../filters.js";
import { count } from "../format.js";
import { t, term } from "../language.js";
import { input, withValue } from "./forms.js";
import { pager } from "./pager.js";
import { badge, card, empty, table } from "./widgets.js";

/** China's provinces fit on one page. */
const pageSize = 40;
const fewStrata = 10;

/** @param {string[]} by @param {{stratum?: Fields}} line */
export function stratumLabel(by, { stratum }) {
  return by.map((column) => stratum?.[column] || t("blank")).join(" · ") || t("tags.allRows");
}

/** @param {string[]} by */
export function strataTitle(by) {
  return by.map((column) => term("dimension", column)).join(" · ") || t("stratum");
}

/** The receipts of older versions lack sample_by. @param {Receipt} r */
export function sampleBy(r) {
  return r.sample_by ?? Object.keys(r.sample?.[0]?.stratum ?? {});
}

/** Narrows strata to those that the user looks for, and those to a page. */
export class StrataFinder {
  /** @param {string} [prefix] of its filters, if the page has several finders */
  constructor(prefix = "") {
    this.words = `${prefix}stratum`;
    this.offset = `${prefix}offset`;
  }

  /** @param {number} offset */
  turnTo(offset) {
    setFilters({ [this.offset]: offset });
  }

  /** @param {number} strata how many there are */
  field(strata) {
    const oninput = withValue((value) => setFilters({ [this.words]: value, [this.offset]: 0 }));
    const needed = strata > fewStrata || filter(this.words) !== "";
    return needed && input(t("strata.find"), { type: "search", ...showing(this.words), name: "stratum", placeholder: t("strata.find"), oninput });
  }

  /** @template {{stratum?: Fields}} Line @param {string[]} by @param {Line[]} all @param {(page: Line[]) => Child} draw @returns {Child} */
  view(by, all, draw) {
    const words = filter(this.words)
      .toLowerCase()
      .split(/[\s·]+/);
    const found = all.filter((line) => words.every((word) => stratumLabel(by, line).toLowerCase().includes(word)));
    if (found.length === 0) return empty(t("strata.noMatch"));
    const offset = Math.min(countFilter(this.offset), pageSize * Math.floor((found.length - 1) / pageSize));
    const page = found.slice(offset, offset + pageSize);
    const place = { offset, size: pageSize, shown: page.length, more: offset + pageSize < found.length, total: found.length };
    return [draw(page), pager(place, (offset) => this.turnTo(offset), "-strata")];
  }
}

/** Returns a view of what a batch drew in each stratum. @returns {(receipt: Receipt) => Child} */
export function sampleCard() {
  const finder = new StrataFinder();
  return (r) => {
    const { sample = [] } = r;
    if (sample.length === 0) return undefined;
    const by = sampleBy(r);
    /** @typedef {import("./widgets.js").Column<Stratum>} Column */
    /** @type {(name: "eligible" | "earlier" | "drawn" | "shortfall" | "given_back" | "reached") => Column} */
    const figure = (name) => ({ title: t(`strata.${name}`), kind: "number", cell: (s) => count(s[name] ?? 0) });
    /** @type {Column[]} */
    const columns = [
      { title: strataTitle(by), kind: "name", cell: (s) => [stratumLabel(by, s), s.no_quota && [" ", badge("warn", t("strata.noQuota"))]] },
      figure("eligible"),
      ...(sample.some((s) => s.earlier) ? [figure("earlier")] : []),
      figure("drawn"),
      figure("shortfall"),
      ...(r.outcomes ? [figure("given_back"), figure("reached")] : []),
    ];
    return card(
      t("strata"),
      h("div.filters", finder.field(sample.length)),
      finder.view(by, sample, (page) => table(t("strata"), columns, page, { stacks: true })),
    );
  };
}
