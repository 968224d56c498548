// A batch's failed rows, a page at a time.

import { batchPath, get } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { t } from "../language.js";
import { Task } from "../updates.js";
import { button } from "./forms.js";
import { badge, card, empty, loading, problemNotice, table, tagChips } from "./widgets.js";

const pageSize = 15;

/** @param {RowPage} page */
function rowTable({ columns, rows }) {
  /** @typedef {RowPage["rows"][number]} Row */
  const tags = columns.indexOf("audit_tags");
  /** @type {import("./widgets.js").Column<Row>[]} */
  const shown = [
    { title: t("column.row"), cell: (row) => count(row.source_row), kind: "number" },
    { title: t("column.reasons"), cell: (row) => tagChips(row.cells[tags]?.split(",") ?? []), kind: "tight" },
  ];
  for (const [i, title] of columns.entries()) {
    if (i === tags || title === "audit_ok") continue;
    const cell = (/** @type {Row} */ { cells }) => (cells[i] === null ? h("span.muted", "–") : h("span.cell", { title: cells[i] }, cells[i]));
    shown.push({ title: title === "audit_phone" ? t("column.audit_phone") : title, kind: "tight", cell });
  }
  return table(t("failed"), shown, rows);
}

/** @param {string} id */
export function failedRows(id) {
  const task = new Task();
  /** The row after which each page so far starts. */
  let starts = [0];
  /** @type {RowPage | undefined} */
  let page;

  const open = (/** @type {number[]} */ wanted) =>
    task.restart(async (signal) => {
      page = await get(`${batchPath(id)}/page`, { rows: "failed", after: wanted.at(-1), limit: pageSize }, signal);
      starts = wanted;
    });

  function pager(/** @type {RowPage} */ { rows, more }) {
    const before = (starts.length - 1) * pageSize;
    return [
      h("span.muted", { role: "status" }, `${count(before + 1)}–${count(before + rows.length)}`),
      button(t("previous"), "previous", () => open(starts.slice(0, -1)), { off: before === 0 }),
      button(t("next"), "next", () => open([...starts, rows[rows.length - 1].row]), { off: !more }),
    ];
  }

  function content() {
    if (task.problem)
      return h(
        "div.body",
        problemNotice(task.problem),
        button(t("retry"), "retry", () => open(starts)),
      );
    if (!page) return loading();
    return page.rows.length ? rowTable(page) : empty(t("failed.none"));
  }

  return {
    reload: () => open([0]),
    view: () => card([t("failed"), page?.masked && badge("plain", t("failed.masked"))], page?.rows.length ? pager(page) : undefined, content()),
  };
}
