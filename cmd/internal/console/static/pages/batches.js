// All batches, a page at a time, with their progress.

import { get, session } from "../api.js";
import { h } from "../dom.js";
import { countFilter, filter, filters, setFilters, showing } from "../filters.js";
import { bytes, count, moment, percent } from "../format.js";
import { t, term } from "../language.js";
import { isOpen, outcomeBadge, progress } from "../parts/delivery.js";
import { worded } from "../parts/errors.js";
import { input, select, withValue } from "../parts/forms.js";
import { passed } from "../parts/funnel.js";
import { pager } from "../parts/pager.js";
import { said } from "../parts/phrases.js";
import { badge, batchLink, card, empty, heading, loading, table, tile } from "../parts/widgets.js";
import { service } from "../shell.js";
import { refresh } from "../updates.js";

const pageSize = 100;
const undecided = "held,failed";
const statuses = ["held", "delivering", "done", "failed", "undone", "discarded"];

/** @param {BatchCounts} counts */
function summary({ statuses: { delivering = 0, held = 0, failed = 0 }, audited, rows, passed, rows_per_second }) {
  const waiting = held + failed > 0 ? h("a", { href: `#/batches?status=${undecided}` }, count(held + failed)) : "0";
  return h(
    "dl.tiles",
    tile(t("batches.delivering"), count(delivering), t("perSecond", { n: rows_per_second })),
    tile(t("batches.attention"), waiting, t("batches.attention.note", { held, failed })),
    tile(t("batches.rows"), count(rows), t("batches.rows.note", { n: audited })),
    tile(t("passed"), percent(passed, rows), t("rowCount", { n: passed })),
  );
}

/**
 * @param {Status["pending"]} pending
 * @param {string} title
 * @param {string} reason the title of its column
 */
function arrivals(pending, title, reason) {
  /** @type {import("../parts/widgets.js").Column<Status["pending"][number]>[]} */
  const columns = [
    { title: t("file"), cell: (p) => p.name, kind: "lead" },
    { title: t("arrivals.via"), cell: (p) => p.via },
    { title: t("arrivals.size"), cell: (p) => bytes(p.bytes), kind: "number" },
    { title: reason, cell: (p) => worded(p) ?? said(p.waiting), kind: "wide" },
  ];
  return pending.length > 0 && card(title, undefined, table(title, columns, pending, { stacks: true }));
}

/** Leaves out the held files whose batches the page lists anyway. @param {Receipt[]} listed */
function needingAttention(listed) {
  const held = new Set(listed.filter((r) => r.status === "held").map((r) => r.batch));
  return (service.status?.attention ?? []).filter((p) => !held.has(/^held as batch (\S+): /.exec(p.waiting)?.[1] ?? ""));
}

/** @param {Receipt} r */
function delivery(r) {
  if (r.status === "held") return h("span.warn-text", t(r.replacement ? "batches.replacement" : "funnel.held"));
  const open = r.deliveries.filter(isOpen);
  return r.deliveries.length ? (open.length ? open : r.deliveries).map(progress) : h("span.muted", "–");
}

/** @param {Receipt[]} batches */
function batchTable(batches) {
  /** @type {import("../parts/widgets.js").Column<Receipt>[]} */
  const columns = [
    { title: t("batch"), kind: "lead", cell: (r) => [batchLink(r.batch), r.committed && h("small", moment(r.committed))] },
    { title: t("file"), kind: "file", cell: (r) => r.file || h("span.muted", "–") },
    { title: t("status"), cell: (r) => (r.history && r.status === "done" ? badge("plain", t("history")) : outcomeBadge(r)) },
    { title: t("profile"), cell: (r) => [r.profile || "–", r.sender && h("small", r.sender)] },
    { title: t("date"), kind: "tight", cell: (r) => r.date },
    { title: t("rows"), kind: "number", cell: (r) => count(r.rows) },
    { title: t("passed"), kind: "number", cell: (r) => percent(passed(r), r.rows) },
    { title: t("delivery"), kind: "wide", cell: delivery },
  ];
  return table(t("nav.batches"), columns, batches, { key: (r) => `${r.batch} ${Boolean(r.replacement)}`, stacks: true });
}

/** @param {Query} changes */
function show(changes) {
  setFilters(changes);
  refresh();
}

function controls() {
  const narrowBy = (/** @type {string} */ name) => withValue((value) => show({ [name]: value, offset: 0 }));
  const options = [["", t("batches.anyStatus")], [undecided, t("batches.attention")], ...statuses.map((s) => [s, term("status", s)])];
  return h(
    "div.filters",
    input(t("batches.find"), { type: "search", ...showing("find"), placeholder: t("batches.find"), oninput: narrowBy("find") }),
    select(t("status"), { ...showing("status"), onchange: narrowBy("status") }, options, filter("status")),
  );
}

/** @param {BatchPage} page */
function list({ batches, counts, offset }) {
  if (Object.keys(counts.statuses).length === 0) return h("section.card", empty(t("batches.none"), t("batches.none.more")));
  const place = { offset, size: pageSize, shown: batches.length, more: offset + pageSize < counts.matches, total: counts.matches };
  const rows = batches.length ? batchTable(batches) : empty(t("batches.noMatch"));
  const paging = pager(place, (offset) => show({ offset }));
  return [summary(counts), card(t("batches.count", { n: counts.matches }), controls(), paging, rows)];
}

/** @returns {Page} */
export function batchesPage() {
  /** @type {BatchPage | undefined} */
  let page;
  return {
    title: () => t("nav.batches"),
    async refresh(patience) {
      const offset = countFilter("offset");
      /** @type {BatchPage} */
      const answer = await get("batches", { ...filters("find", "status"), offset, last: pageSize, counts: true }, patience);
      page = { ...answer, batches: answer.batches.reverse(), offset };
    },
    view: () => [
      heading(t("nav.batches"), t("batches.about"), session.may("POST /v1/batches") && h("a.button.primary", { href: "#/submit" }, t("nav.submit"))),
      page ? list(page) : loading(),
      arrivals(service.status?.pending ?? [], t("arrivals"), t("arrivals.waiting")),
      page && arrivals(needingAttention(page.batches), t("attention"), t("attention.reason")),
    ],
  };
}
