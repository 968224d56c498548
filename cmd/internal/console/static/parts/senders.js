// Who has sent a profile's list for one period, and who has not.

import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { t } from "../language.js";
import { worded } from "./errors.js";
import { said } from "./phrases.js";
import { badge, batchLink, card } from "./widgets.js";

/** In the order in which they need attention. @type {[ExpectedList["state"], import("./widgets.js").Tone][]} */
const states = [
  ["refused", "bad"],
  ["held", "warn"],
  ["late", "bad"],
  ["awaited", "plain"],
  ["in", "good"],
];
const mostBatches = 3;

/** @param {ExpectedList} list @param {import("./widgets.js").Tone} tone */
function sender({ sender, state, late, batches, arrived, reason, code, values }, tone) {
  return h(
    reason ? "li.explained" : "li",
    { key: sender },
    h("div.actions", h("strong", sender), badge(tone, t(`sender.${state}`)), late && state !== "late" && badge("bad", t("sender.late"))),
    h(
      "div.links",
      batches.slice(-mostBatches).map((id) => h("span.cut", { title: id }, batchLink(id))),
      batches.length > mostBatches && h("span.muted", t("senders.earlier", { n: batches.length - mostBatches })),
      arrived && h("small", moment(arrived)),
    ),
    reason && h("p", worded({ code, values }) ?? said(reason)),
  );
}

/** @param {ExpectedList[]} lists of one profile */
export function sendersCard(lists) {
  const [{ profile, from, to, due }] = lists;
  const groups = states.map(([state, tone]) => ({ state, tone, lists: lists.filter((list) => list.state === state) }));
  return card(
    [t("senders"), h("span.address", profile, " · ", t("period", { from, to })), h("span.address", t("senders.due", { time: moment(due).slice(0, -3) }))],
    groups.map((g) => g.lists.length > 0 && badge(g.tone, `${t(`sender.${g.state}`)} ${count(g.lists.length)}`)),
    h(
      "ul.senders",
      groups.map((g) => g.lists.map((list) => sender(list, g.tone))),
    ),
  );
}
