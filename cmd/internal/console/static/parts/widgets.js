// The small pieces that pages are made of.

import { batchPath, session } from "../api.js";
import { find, h } from "../dom.js";
import { t, term } from "../language.js";
import { explained, worded } from "./errors.js";
import { said } from "./phrases.js";

/** @typedef {"good" | "info" | "warn" | "bad" | "plain"} Tone */

/** @type {Record<string, Tone>} */
const statusTones = { done: "good", delivering: "info", amending: "info", removing: "info", held: "warn", failed: "bad", refused: "bad" };

/** @param {Child} title @param {Child} about @param {Child[]} actions */
export function heading(title, about, ...actions) {
  return h("div.heading", h("div", h("h1", title), h("p.muted", about)), h("div.actions", actions));
}

/** @param {Child} title @param {Child} aside @param {Child[]} content */
export function card(title, aside, ...content) {
  return h("section.card", h("header", h("h2", title), h("div.actions", aside)), content);
}

/** @param {string} label @param {Child} value @param {Child} [note] */
export function tile(label, value, note) {
  return h("div.tile", h("dt", label), h("dd", value), note && h("dd.note", note));
}

/** @param {Tone} tone @param {string} text */
export function badge(tone, text) {
  return h(`span.badge.${tone}`, text);
}

/** @param {string} status of a batch or a delivery */
export function statusBadge(status) {
  return badge(statusTones[status] ?? "plain", term("status", status));
}

/** @param {string[]} tags */
export function tagChips(tags) {
  return h(
    "span.chips",
    tags.map((tag) => h("span.chip", { title: tag }, term("tag", tag))),
  );
}

/** @param {string} id */
export function batchLink(id) {
  return session.may("GET /v1/batches/{id}") ? h("a", { href: `#/${batchPath(id)}` }, id) : h("span", id);
}

/** @param {Tone} tone @param {string} title @param {Child[]} lines */
export function notice(tone, title, ...lines) {
  return h(
    `div.notice.${tone}`,
    { role: tone === "bad" ? "alert" : "status" },
    h("strong", title),
    lines.map((line) => line && h("p", line)),
  );
}

/** @param {Receipt} receipt */
export function warnings({ warnings = [], coded_warnings = [] }) {
  return warnings.map((text) => notice("warn", t("batch.warning"), worded(coded_warnings.find((w) => w.text === text) ?? {}) ?? said(text)));
}

/** @param {import("../api.js").Problem | undefined} problem */
export function problemNotice(problem) {
  if (problem?.status === 0) return notice("bad", t("unreachable"), t("unreachable.unsure"));
  if (problem?.kind === "unavailable") return notice("bad", t("unavailable"), t("unavailable.unsure"), said(problem.message));
  return problem && notice("bad", t(problem.status === 422 ? "problem.refused" : "problem"), explained(problem, problem.message));
}

/** @param {string} title @param {Child[]} more */
export function empty(title, ...more) {
  return h(
    "div.empty",
    h("strong", title),
    more.map((line) => line && h("p", line)),
  );
}

/** @param {string} [text] */
export function loading(text = t("loading")) {
  return h("p.loading", { role: "status" }, text);
}

/**
 * @template Row
 * @typedef {{title: string, cell: (row: Row) => Child, kind?: string}} Column its kind is a class, such as number
 */

/**
 * It scrolls by itself if it is too wide, and takes the focus so that keys can scroll it.
 * @template Row
 * @param {string} label @param {Column<Row>[]} columns @param {Row[]} rows
 * @param {{key?: (row: Row) => string, total?: Row, stacks?: boolean}} [options] stacks: on a narrow screen, a row is a block
 */
export function table(label, columns, rows, { key, total, stacks } = {}) {
  const line = (/** @type {Row} */ row) =>
    h(
      "tr",
      { key: key?.(row) },
      columns.map((c) => h(`td.${c.kind ?? "text"}`, { "data-title": c.title }, c.cell(row))),
    );
  return h(
    stacks ? "div.table.stacks" : "div.table",
    { role: "region", "aria-label": label, tabindex: 0 },
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          columns.map((c) => h(`th.${c.kind ?? "text"}`, { scope: "col" }, c.title)),
        ),
      ),
      h("tbody", rows.map(line)),
      total && h("tfoot", line(total)),
    ),
  );
}

let toastTimer = 0;

/** Says that something is done. @param {string} text */
export function toast(text) {
  find("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => find("#toast").replaceChildren(), 6000);
}
