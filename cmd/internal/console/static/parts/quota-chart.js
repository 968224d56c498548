// Each stratum's progress toward its quota.

import { session } from "../api.js";
import { h } from "../dom.js";
import { filter, setFilters, showing } from "../filters.js";
import { count, extent, percent } from "../format.js";
import { t } from "../language.js";
import { button, select, withValue } from "./forms.js";
import { said } from "./phrases.js";
import { StrataFinder, strataTitle, stratumLabel } from "./strata.js";
import { askTopUp } from "./top-up.js";
import { card, empty, notice, table, tile } from "./widgets.js";

const mayTopUp = () => session.may("POST /v1/batches/{id}/top-up");

const parts = /** @type {const} */ (["reached", "awaiting", "open"]);

/** @param {QuotaLine} line */
function places({ reached, drawn, given_back, open }) {
  return { reached, awaiting: drawn - given_back - reached, open };
}

/** @type {Record<"name" | "open" | "reached", (a: QuotaLine, b: QuotaLine) => number>} */
const orders = {
  open: (a, b) => b.open - a.open,
  reached: (a, b) => (a.wanted ? a.reached / a.wanted : 1) - (b.wanted ? b.reached / b.wanted : 1),
  name: () => 0, // as the service sends them
};

/** Returns the batches that have rows for open places, with the one that can fill most first. @param {QuotaLine[]} lines */
function usefulPools(lines) {
  /** @type {Map<string, number>} */
  const fills = new Map();
  for (const { open, pools = [] } of lines.filter((line) => line.open > 0)) {
    for (const { batch, rows } of pools) fills.set(batch, (fills.get(batch) ?? 0) + Math.min(open, rows));
  }
  return [...fills].sort((a, b) => b[1] - a[1]).map(([batch]) => batch);
}

/** A bar is as long as its own quota, so that a small stratum is as readable as a large one. @param {QuotaLine} line */
function bar(line) {
  const n = places(line);
  const whole = n.reached + n.awaiting + n.open;
  if (whole === 0) return h("span.muted", t("strata.noQuota"));
  const title = parts.map((part) => `${t(`quota.${part}`)} ${count(n[part])}`).join(" · ");
  return h(
    "div.quota-bar",
    h(
      "div",
      { role: "img", "aria-label": title, title },
      parts.map((part) => n[part] > 0 && h(`span.${part}`, { style: { width: extent(n[part], whole) } })),
    ),
    h("span.share", percent(n.reached, line.wanted)),
  );
}

/** @param {QuotaLine} total */
function totals(total) {
  return h(
    "dl.tiles",
    tile(t("quota.wanted"), count(total.wanted), t("quota.wanted.note", { drawn: total.drawn, back: total.given_back })),
    tile(t("quota.reached"), count(total.reached), t("quota.reached.note", { share: percent(total.reached, total.wanted) })),
    tile(t("quota.awaiting"), count(places(total).awaiting), t("quota.awaiting.note")),
    tile(t("quota.open"), count(total.open), t("quota.open.note", { n: total.pool })),
  );
}

/** @param {Quota} quota @param {QuotaLine[]} page @param {(batches: string[]) => void} topUp */
function chart({ by }, page, topUp) {
  const action = (/** @type {QuotaLine} */ line) => {
    if (line.open === 0) return undefined;
    if (line.pool === 0) return h("span.warn-text", t("quota.needsList"));
    const props = { type: "button", "data-action": "top-up-stratum", "aria-label": `${t("topUp")}: ${stratumLabel(by, line)}` };
    return mayTopUp() && h("button.button.quiet", { ...props, onclick: () => topUp(usefulPools([line])) }, t("topUp"));
  };
  /** @type {import("./widgets.js").Column<QuotaLine>[]} */
  const columns = [
    { title: strataTitle(by), kind: "name", cell: (line) => stratumLabel(by, line) },
    { title: t("quota.progress"), kind: "wide", cell: bar },
    { title: t("quota.wanted"), kind: "number", cell: (line) => count(line.wanted) },
    ...parts.map((part) => ({ title: t(`quota.${part}`), kind: "number", cell: (/** @type {QuotaLine} */ line) => count(places(line)[part]) })),
    { title: t("quota.pool"), kind: "number", cell: (line) => count(line.pool) },
    { title: t("quota.next"), kind: "action", cell: action },
  ];
  return h("div.quota", table(t("quota"), columns, page));
}

/** @param {string} profile @param {() => unknown} drawn is called after a top-up @returns {(quota: Quota) => Child} */
export function quotaChart(profile, drawn) {
  const finder = new StrataFinder(`${profile}.`);
  const orderFilter = `${profile}.order`;
  const onchange = withValue((value) => {
    setFilters({ [orderFilter]: value });
    finder.turnTo(0);
  });
  return (quota) => {
    const { by, strata } = quota;
    const order = /** @type {keyof typeof orders} */ (Object.hasOwn(orders, filter(orderFilter)) ? filter(orderFilter) : "open");
    const topUp = (/** @type {string[]} */ batches) => askTopUp(batches, { quota, drawn });
    const pools = usefulPools(strata);
    const options = /** @type {const} */ (["open", "reached", "name"]).map((name) => [name, t(`quota.order.${name}`)]);
    const controls = h(
      "div.body.toolbar",
      h(
        "div.legend",
        parts.map((part) => h("span", h(`i.${part}`), t(`quota.${part}`))),
      ),
      strata.length > 1 &&
        h("div.filters", finder.field(strata.length), select(t("quota.order"), { ...showing(orderFilter), name: "order", onchange }, options, order)),
    );
    const sorted = [...strata].sort(orders[order]);
    return [
      quota.warnings?.map((warning) => notice("warn", t("batch.warning"), said(warning))),
      card(
        [t("quota"), h("span.address", quota.profile, " · ", t("period", { from: quota.from, to: quota.to }))],
        mayTopUp() && pools.length > 0 && button(t("topUp"), "top-up", () => topUp(pools), { kind: "primary" }),
        strata.length
          ? [totals(quota.total), controls, finder.view(by, sorted, (page) => chart(quota, page, topUp))]
          : empty(t("quota.noStrata"), t("quota.noStrata.more")),
      ),
    ];
  };
}
