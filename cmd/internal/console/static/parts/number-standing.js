// How far a person's opt-out or erasure has come. Only what every target has confirmed is shown as done.

import { h } from "../dom.js";
import { t } from "../language.js";
import { isListed, shortenButton, withdrawButton } from "./number-actions.js";
import { pendingNotice } from "./pending.js";
import { said } from "./phrases.js";
import { isScrubbing, scrubbingNotice } from "./scrubbing.js";
import { notice } from "./widgets.js";

/** @typedef {import("./number-actions.js").Outcome} Outcome */
/** @typedef {import("./number-actions.js").Changed} Changed */

/** @param {Erasure} erasure @returns {Child[]} */
function erasureDetails({ rows, contacts, other_numbers, unreachable = [] }) {
  return [
    t("erase.counts", { rows, contacts }),
    other_numbers && t("erase.others", { numbers: other_numbers.join(", ") }),
    unreachable.length > 0 && [t("erase.unreachable"), unreachable.map((text) => h("span.item", said(text)))],
  ];
}

/** @param {Explanation} x @param {Erasure | undefined} erasure */
function erasureNotice(x, erasure) {
  const details = erasure ? erasureDetails(erasure) : [];
  if (x.unread || x.rows.length > 0) return [notice("bad", t("erase.incomplete"), t("erase.incomplete.more"), ...details), pendingNotice(x.pending)];
  if (!x.pending.every(isScrubbing)) return pendingNotice(x.pending, t("erase.pending"), t("erase.anonymous"), ...details);
  if (x.pending.length > 0) return notice("plain", t("erase.scrubbing"), ...details);
  return (x.complete || (erasure && !erasure.incomplete)) && notice("good", t("erase.done"), ...details);
}

/** What a change to the DND list did beyond the entry that the page shows. @param {Explanation} x @param {Outcome} outcome @param {Changed} changed */
function tallyNotices(x, { tally, until }, changed) {
  if (!tally) return undefined;
  const { person_numbers, withdrawn, warnings, unreachable, listed_longer, listed_until } = tally;
  const stands = listed_until ? t("dnd.stands.until", { date: listed_until }) : t("dnd.stands.forGood");
  return [
    listed_longer ? notice("warn", t("dnd.stands"), stands, (until && shortenButton(x, changed, until)) || t("dnd.stands.ask")) : undefined,
    person_numbers && notice("plain", t("person.numbers"), person_numbers.join(", "), withdrawn ? t("person.withdrawn", { n: withdrawn }) : undefined),
    warnings && notice("warn", t("batch.warning"), ...warnings.map(said)),
    unreachable && notice("warn", t("dnd.unreachable"), ...unreachable.map(said)),
  ];
}

/** @param {Explanation} x @param {Outcome} outcome of the last change on this page @param {Changed} changed */
export function numberStanding(x, outcome, changed) {
  if (x.erased) return [tallyNotices(x, outcome, changed), erasureNotice(x, outcome.erasure), scrubbingNotice(x.pending)];
  const left = isListed(x) ? x.rows.filter((r) => r.left_in_targets).length : 0;
  const confirmed = outcome.waited && x.pending.length === 0 && left === 0 && !outcome.tally?.unreachable;
  return [
    pendingNotice(x.pending, isListed(x) ? t("dnd.pending") : undefined),
    left > 0 && notice("warn", t("dnd.left"), t("dnd.left.more", { n: left }), withdrawButton(x, changed)),
    confirmed && notice("good", t("pending.confirmed")),
    tallyNotices(x, outcome, changed),
  ];
}
