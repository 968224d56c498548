// The places of a cluster that an erasure has not reached yet.

import { h } from "../dom.js";
import { t } from "../language.js";
import { service } from "../shell.js";
import { said } from "./phrases.js";
import { notice } from "./widgets.js";

/** @param {PendingChange} change */
export function isScrubbing(change) {
  return change.status === "scrubbing";
}

/** @param {PendingChange} change */
function place({ table }) {
  return table === "store" || table === "changelog" ? t(`scrubbing.${table}`) : t("scrubbing.node", { node: table.replace(/^node /, "") });
}

/** It shows the last poll, so a place leaves the list once it is done. @param {PendingChange[]} [changes] */
export function scrubbingNotice(changes = service.status?.pending_changes) {
  const places = changes?.filter(isScrubbing).map((c) => h("span.item", place(c), " · ", said(c.reason)));
  return places?.length ? notice("warn", t("scrubbing"), places) : undefined;
}
