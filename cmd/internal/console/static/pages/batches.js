// The latest batches, with their progress.

import { get, session } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, moment, percent, sum } from "../format.js";
import { t, term } from "../language.js";
import { isOpen, outcomeBadge, progress } from "../parts/delivery.js";
import { button, input, select, withValue } from "../parts/forms.js";
import { passed } from "../parts/funnel.js";
import { said } from "../parts/phrases.js";
import { badge, batchLink, card, empty, heading, loading, table, tile } from "../parts/widgets.js";
import { service } from "../shell.js";
import { redraw, refresh } from "../updates.js";

const step = 100;
const statuses = ["held", "delivering", "done", "failed", "undone"];

/** @param {Receipt[]} all */
function summary(all) {
  const having = (/** @type {string} */ status) => all.filter((r) => r.status === status).length;
  const audited = all.filter((r) => !r.history && r.status !== "undone" && r.status !== "held");
  const rows = sum(audited.map((r) => r.rows));
  const rate = sum(all.flatMap((r) => r.deliveries).map((d) => d.rows_per_second ?? 0));
  return h(
    "dl.tiles",
    tile(t("batches.delivering"), count(having("delivering")), t("perSecond", { n: rate })),
    tile(t("batches.attention"), count(having("held") + having("failed")), t("batches.attention.note", { held: having("held"), failed: having("failed") })),
    tile(t("batches.rows"), count(rows), t("batches.rows.note", { n: audited.length })),
    tile(t("passed"), percent(sum(audited.map(passed)), rows), t("rowCount", { n: sum(audited.map(passed)) })),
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
    { title: reason, cell: (p) => said(p.waiting), kind: "wide" },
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
    { title: t("status"), cell: (r) => (r.history && r.status === "done" ? badge("plain", t("history")) : outcomeBadge(r)) },
    { title: t("profile"), cell: (r) => [r.profile || "–", r.sender && h("small", r.sender)] },
    { title: t("date"), kind: "tight", cell: (r) => r.date },
    { title: t("rows"), kind: "number", cell: (r) => count(r.rows) },
    { title: t("passed"), kind: "number", cell: (r) => percent(passed(r), r.rows) },
    { title: t("delivery"), kind: "wide", cell: delivery },
  ];
  return table(t("nav.batches"), columns, batches, { key: (r) => `${r.batch} ${Boolean(r.replacement)}`, stacks: true });
}

/** @returns {Page} */
export function batchesPage() {
  /** @type {Receipt[] | undefined} */
  let batches;
  let last = step;
  const filter = { text: "", status: "" };

  const narrowBy = (/** @type {keyof typeof filter} */ name) =>
    withValue((value) => {
      filter[name] = value.trim().toLowerCase();
      redraw();
    });
  const matches = (/** @type {Receipt} */ r) =>
    (!filter.status || r.status === filter.status) && [r.batch, r.profile, r.sender, r.date, r.file].join(" ").toLowerCase().includes(filter.text);

  function showMore() {
    last *= 3;
    refresh();
  }

  function list(/** @type {Receipt[]} */ all) {
    if (all.length === 0) return h("section.card", empty(t("batches.none"), t("batches.none.more")));
    const shown = all.filter(matches);
    const controls = h(
      "div.filters",
      input(t("batches.find"), { type: "search", name: "find", placeholder: t("batches.find"), oninput: narrowBy("text") }),
      select(t("status"), { name: "status", onchange: narrowBy("status") }, [["", t("batches.anyStatus")], ...statuses.map((s) => [s, term("status", s)])]),
    );
    const more = all.length >= last && h("footer", button(t("older"), "older", showMore));
    return [summary(all), card(t("batches.latest"), controls, shown.length ? batchTable(shown) : empty(t("batches.noMatch")), more)];
  }

  return {
    title: () => t("nav.batches"),
    async refresh(patience) {
      /** @type {{batches: Receipt[]}} */
      const answer = await get("batches", { last }, patience);
      batches = answer.batches.reverse();
    },
    view: () => [
      heading(t("nav.batches"), t("batches.about"), !session.readOnly && h("a.button.primary", { href: "#/submit" }, t("nav.submit"))),
      batches ? list(batches) : loading(),
      arrivals(service.status?.pending ?? [], t("arrivals"), t("arrivals.waiting")),
      batches && arrivals(needingAttention(batches), t("attention"), t("attention.reason")),
    ],
  };
}
