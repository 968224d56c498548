// Who changed what.

import { get, session } from "../api.js";
import { h } from "../dom.js";
import { countFilter, filter, filters, setFilters, showing } from "../filters.js";
import { moment } from "../format.js";
import { t, term, terms } from "../language.js";
import { tableDownloads } from "../parts/downloads.js";
import { form, input, select } from "../parts/forms.js";
import { pager } from "../parts/pager.js";
import { saidInParts } from "../parts/phrases.js";
import { batchLink, card, empty, heading, loading, problemNotice, table } from "../parts/widgets.js";
import { service } from "../shell.js";
import { Task } from "../updates.js";

const pageSize = 100;
const patienceMillis = 30_000;
const batchActions = ["undo", "replace", "approve", "results import", "history import"];
const numberActions = ["dnd add", "dnd remove", "dnd shorten", "erase"];

const seesNumbers = () => session.may("GET /v1/explain");

/** @param {Change} c */
function subject({ action, subject = "", numbers }) {
  if (numberActions.includes(action)) return numbers ?? saidInParts(subject);
  return subject && batchActions.includes(action) ? batchLink(subject) : subject;
}

/** @param {Change[]} changes */
function changeTable(changes) {
  const detail = (/** @type {Change} */ c) => [saidInParts(c.detail), c.reason && h("small", t("log.reason", { reason: c.reason }))];
  /** @type {import("../parts/widgets.js").Column<Change>[]} */
  const columns = [
    { title: t("column.action"), kind: "lead", cell: (c) => term("action", c.discarded ? "discard" : c.action) },
    { title: t("column.subject"), kind: "name", cell: subject },
    { title: t("column.who"), cell: (c) => c.who },
    { title: t("column.time"), kind: "tight", cell: (c) => moment(c.time) },
    { title: t("column.detail"), kind: "wide", cell: detail },
  ];
  return table(t("nav.log"), columns, changes, { key: (c) => String(c.seq), stacks: true });
}

/** The days are the browser's, as the times in the table are. */
function search() {
  const instant = (/** @type {string} */ day, /** @type {string} */ time) => day && (new Date(`${day}T${time}`).toJSON() ?? day);
  return {
    ...filters("find", "action"),
    number: seesNumbers() && filter("number"),
    from: instant(filter("from"), "00:00:00"),
    to: instant(filter("to"), "23:59:59"),
  };
}

const isSearch = () => Object.values(search()).some(Boolean);

/** @returns {Page} */
export function logPage() {
  const fetching = new Task();
  const downloads = tableDownloads("log", search, "change-log");
  /** @type {{changes: Change[], more: boolean, offset: number} | undefined} */
  let page;

  const load = () =>
    fetching.restart(async (signal) => {
      const offset = countFilter("offset");
      /** @type {{changes: Change[], more: boolean}} */
      const answer = await get("log", { ...search(), offset, last: pageSize }, AbortSignal.any([signal, AbortSignal.timeout(patienceMillis)]));
      page = { ...answer, offset };
    });

  function show(/** @type {Query} */ changes) {
    setFilters(changes);
    load();
  }

  const controls = () =>
    form(
      "body",
      (fields) => show({ ...fields, offset: 0 }),
      h(
        "div.fields.log-search",
        seesNumbers() && input(t("number"), { type: "tel", ...showing("number") }),
        input(t(seesNumbers() ? "log.find.reason" : "log.find"), { type: "search", ...showing("find") }),
        select(t("column.action"), showing("action"), [["", t("log.anyAction")], ...terms("action")], filter("action")),
        input(t("reports.from"), { type: "date", ...showing("from") }),
        input(t("reports.to"), { type: "date", ...showing("to") }),
        h("button.button.primary", { type: "submit", "data-action": "search" }, t("log.search")),
      ),
    );

  function list(/** @type {NonNullable<typeof page>} */ { changes, more, offset }) {
    const paging = pager({ offset, size: pageSize, shown: changes.length, more }, (offset) => show({ offset }));
    if (changes.length > 0) return card(t(isSearch() ? "log.matches" : "log.latest"), downloads.buttons(), paging, changeTable(changes));
    const searched = isSearch() || offset > 0;
    return h("section.card", searched ? empty(t("log.noMatch"), search().number && t("log.noMatch.number")) : empty(t("log.none"), t("log.none.more")), paging);
  }

  return {
    title: () => t("nav.log"),
    async refresh() {
      // A search may read the whole log, so it is not repeated each second.
      const due = fetching.problem ? [0, 401, 503].includes(fetching.problem.status) : !page || !isSearch();
      if (due && !fetching.busy) load();
    },
    view: () => [
      heading(t("nav.log"), t("log.about")),
      h("section.card", controls()),
      downloads.problem(),
      (!service.problem && problemNotice(fetching.problem)) || (page ? list(page) : loading()),
    ],
  };
}
