// Tags by province, or by whatever the first column of a batch's roll-up is.

import { h } from "../dom.js";
import { compact, count, extent, percent, sum } from "../format.js";
import { t, term } from "../language.js";
import { redraw } from "../updates.js";
import { button } from "./forms.js";
import { ticks } from "./scale.js";
import { card, empty, table } from "./widgets.js";

/** @typedef {{name: string, rows: number, tags: Record<string, number>}} Bar */
/** @typedef {{label: string, tags: string[], colour: string}} Series */

const firstBars = 10;
/** The usual tags keep their colour from batch to batch. Others take what is left. */
const colourOwners = ["recent", "duplicate", "dnd", "region", "digits", "length"];

/** @param {Receipt} receipt @returns {Bar[]} */
function barsOf({ report, rows, tags }) {
  if (!report?.by.length) return [{ name: t("tags.allRows"), rows, tags }];
  /** @type {Map<string, Bar>} */
  const bars = new Map();
  for (const group of report.groups) {
    const name = group.values?.[report.by[0]] || t("blank");
    const bar = bars.get(name) ?? { name, rows: 0, tags: Object.create(null) };
    bar.rows += group.rows;
    for (const [tag, n] of Object.entries(group.tags ?? {})) bar.tags[tag] = (bar.tags[tag] ?? 0) + n;
    bars.set(name, bar);
  }
  return [...bars.values()].sort((a, b) => b.rows - a.rows);
}

/** @param {string[]} tags the most frequent first @returns {Series[]} */
function seriesOf(tags) {
  const named = tags.slice(0, colourOwners.length);
  const spare = colourOwners.filter((owner) => !named.includes(owner));
  const series = named.map((tag) => {
    const owner = colourOwners.includes(tag) ? tag : (spare.pop() ?? "");
    return { label: term("tag", tag), tags: [tag], colour: `colour-${colourOwners.indexOf(owner)}` };
  });
  const rest = tags.slice(named.length);
  if (rest.length) series.push({ label: rest.length > 1 ? t("tags.other") : term("tag", rest[0]), tags: rest, colour: "colour-rest" });
  return series;
}

/** @param {{tags: Record<string, number>}} bar @param {Series[]} series */
function tagged(bar, series) {
  return sum(series.flatMap((s) => s.tags).map((tag) => bar.tags[tag] ?? 0));
}

/** @param {Bar[]} bars @param {Series[]} series */
function plot(bars, series) {
  const per100 = (/** @type {Bar} */ bar, /** @type {Series[]} */ some) => (100 * tagged(bar, some)) / bar.rows;
  const marks = ticks(Math.max(...bars.map((bar) => per100(bar, series))));
  const top = marks[marks.length - 1];
  const segment = (/** @type {Bar} */ bar, /** @type {Series} */ s) => {
    const n = tagged(bar, [s]);
    const title = `${bar.name} · ${s.label}: ${count(n)} (${percent(n, bar.rows)})`;
    return n > 0 && h(`span.${s.colour}`, { title, style: { width: extent(per100(bar, [s]), top) } });
  };
  return h(
    "div.bars",
    { role: "img", "aria-label": t("tags.described") },
    bars.map((bar) => [
      h("span.name", { title: bar.name }, bar.name),
      h(
        "div.bar",
        { style: { backgroundSize: `${100 / (marks.length - 1)}% 100%` } },
        series.map((s) => segment(bar, s)),
      ),
      h("span.value", percent(tagged(bar, series), bar.rows)),
    ]),
    h(
      "div.axis",
      marks.map((mark) => h("span", { style: { left: extent(mark, top) } }, `${compact(mark)}%`)),
    ),
  );
}

/** @param {string} column @param {Bar[]} bars @param {string[]} tags */
function figures(column, bars, tags) {
  /** @type {import("./widgets.js").Column<Bar>[]} */
  const columns = [
    { title: column, cell: (bar) => bar.name, kind: "tight" },
    { title: t("rows"), cell: (bar) => count(bar.rows), kind: "number" },
    ...tags.map((tag) => ({ title: term("tag", tag), cell: (/** @type {Bar} */ bar) => count(bar.tags[tag] ?? 0), kind: "number" })),
  ];
  return table(t("tags"), columns, bars);
}

/** Returns a view that remembers what the user chose to see. @returns {(receipt: Receipt) => Child} */
export function tagChart() {
  const chosen = { table: false, all: false, tag: "" };
  const choose = (/** @type {Partial<typeof chosen>} */ change) => () => {
    Object.assign(chosen, change);
    redraw();
  };
  return (receipt) => {
    const column = term("dimension", receipt.report?.by[0] ?? "");
    const title = column ? t("tags.by", { column: column.toLowerCase() }) : t("tags");
    // A row that was not drawn has no fault, and most rows of a sampled batch would hide the rest.
    const tags = Object.keys(receipt.tags).filter((tag) => tag !== "unsampled" && receipt.tags[tag]);
    if (tags.length === 0) return card(title, undefined, empty(t("tags.none")));
    tags.sort((a, b) => receipt.tags[b] - receipt.tags[a]);
    const [bars, series] = [barsOf(receipt), seriesOf(tags)];
    const shown = chosen.all ? bars : bars.slice(0, firstBars);
    const alone = series.filter((s) => s.tags[0] === chosen.tag);
    const key = (/** @type {Series} */ s) =>
      h(
        "button",
        { type: "button", "aria-pressed": alone.includes(s), onclick: choose({ tag: alone.includes(s) ? "" : s.tags[0] }) },
        h(`i.${s.colour}`),
        s.label,
        h("span.muted", count(tagged(receipt, [s]))),
      );
    return card(
      title,
      [
        bars.length > firstBars &&
          button(t(chosen.all ? "tags.largest" : "tags.all", { n: chosen.all ? firstBars : bars.length }), "all-bars", choose({ all: !chosen.all }), {
            kind: "quiet",
          }),
        button(t(chosen.table ? "tags.asChart" : "tags.asTable"), "as-table", choose({ table: !chosen.table }), { kind: "quiet" }),
      ],
      chosen.table
        ? figures(column, shown, tags)
        : h("div.body", h("div.legend", series.map(key)), plot(shown, alone.length ? alone : series), h("p.caption", t("tags.caption"))),
    );
  };
}
