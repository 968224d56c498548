// The withdrawals, erasures and removals that a target has not confirmed.

import { h } from "../dom.js";
import { moment } from "../format.js";
import { t } from "../language.js";
import { targetName } from "./delivery.js";
import { said } from "./phrases.js";
import { isScrubbing } from "./scrubbing.js";
import { batchLink, notice } from "./widgets.js";

/** Whether a dialler may still see rows that it should not. @param {PendingChange} change */
function isCallable({ kind, hidden }) {
  return kind !== "restoration" && !hidden;
}

/** It stays the same until a change makes progress. The reason is left out, since each retry may word it anew. @param {PendingChange} change */
export function stageOf({ sink, table, batch, kind, status, rows, hidden }) {
  return JSON.stringify([sink, table, batch, kind, status, rows, hidden]);
}

/** @param {PendingChange} c */
function item(c) {
  const since = c.since && ` · ${t("pending.since", { time: moment(c.since) })}`;
  const what = t(c.hidden ? "pending.hidden" : `pending.${c.kind}`, { n: c.rows, target: targetName(c) });
  return h("span.item", what, " · ", batchLink(c.batch), since, c.reason && [" · ", said(c.reason)]);
}

const most = 20;

/** @param {PendingChange[] | undefined} changes @param {string} [title] @param {Child[]} more */
export function pendingNotice(changes = [], title = t("pending"), ...more) {
  const listed = changes.filter((c) => !isScrubbing(c));
  if (listed.length === 0) return undefined;
  const failed = listed.some((c) => c.status === "failed");
  return notice(
    failed ? "bad" : "warn",
    title,
    listed.slice(0, most).map(item),
    listed.length > most && t("pending.more", { n: listed.length - most }),
    [listed.some(isCallable) && t("pending.callable"), t(failed ? "pending.failed" : "pending.goesOn")],
    ...more,
  );
}
