// Who changed what.

import { get } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { t, term } from "../language.js";
import { button } from "../parts/forms.js";
import { said } from "../parts/phrases.js";
import { batchLink, empty, heading, loading, table } from "../parts/widgets.js";
import { refresh } from "../updates.js";

const batchActions = ["undo", "replace", "approve", "results import", "history import"];

/** @param {Change[]} changes */
function changeTable(changes) {
  /** @type {import("../parts/widgets.js").Column<Change>[]} */
  const columns = [
    { title: t("log.action"), kind: "lead", cell: (c) => term("action", c.action) },
    { title: t("log.subject"), kind: "name", cell: (c) => (c.subject && batchActions.includes(c.action) ? batchLink(c.subject) : c.subject) },
    { title: t("log.who"), cell: (c) => c.who },
    { title: t("time"), kind: "tight", cell: (c) => moment(c.time) },
    { title: t("log.detail"), kind: "wide", cell: (c) => said(c.detail) },
  ];
  return table(t("nav.log"), columns, changes, { key: (c) => String(c.seq), stacks: true });
}

/** @returns {Page} */
export function logPage() {
  /** @type {Change[] | undefined} */
  let changes;
  let last = 100;

  function showMore() {
    last *= 3;
    refresh();
  }

  function list(/** @type {Change[]} */ all) {
    if (all.length === 0) return empty(t("log.none"), t("log.none.more"));
    return [changeTable(all), all.length >= last && h("footer", button(t("older"), "older", showMore))];
  }

  return {
    title: () => t("nav.log"),
    async refresh(patience) {
      /** @type {{changes: Change[]}} */
      const answer = await get("log", { last }, patience);
      changes = answer.changes;
    },
    view: () => [heading(t("nav.log"), t("log.about")), changes ? h("section.card", list(changes)) : loading()],
  };
}
