// What can be done about one person.

import { post, session } from "../api.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { ask } from "./dialog.js";
import { button, choice, input } from "./forms.js";
import { isScrubbing } from "./scrubbing.js";

/** @typedef {{tally?: Tally, until?: string, erasure?: Erasure, waited?: boolean}} Outcome until is the day that was asked for. waited: something was pending */
/** @typedef {(outcome: Outcome) => void} Changed */

/** @param {Explanation} x */
export function isListed({ dnd, today }) {
  return dnd !== null && (!dnd.until || dnd.until >= today);
}

/** @param {Explanation} x */
function nameOf({ number, person }) {
  return person ? t("person.named", { person }) : number;
}

/** @param {Explanation} x */
function whom({ number, person }) {
  return person ? { person } : { numbers: [number] };
}

/** The most important thing to say of an opt-out. @param {Explanation} x @param {Tally} tally */
function sumUp({ person }, { pending, left_in_targets, unreachable, listed_longer, withdrawn }) {
  if (pending?.length) return t(person ? "person.add.pending" : "dnd.add.pending");
  if (left_in_targets) return t("dnd.left");
  if (unreachable) return t("dnd.add.unreachable");
  if (listed_longer) return t("dnd.stands");
  if (person) return t("person.add.done");
  return withdrawn ? t("dnd.add.withdrawn", { n: withdrawn }) : t("dnd.add.done");
}

/** @param {Explanation} x @param {Changed} changed @param {{reason?: string, until?: string, no_withdraw?: boolean}} options */
async function optOut(x, changed, options) {
  /** @type {Tally} */
  const tally = await post("dnd/add", {}, { ...whom(x), ...options });
  changed({ tally, until: options.until });
  return sumUp(x, tally);
}

/** @param {Explanation} x @param {Changed} changed */
function addButton(x, changed) {
  const question = {
    title: t("dnd.add.title", { who: nameOf(x) }),
    body: [
      x.person && h("p", t("person.add.more")),
      input(t("dnd.reason"), { name: "reason" }),
      input(t("dnd.until"), { type: "date", name: "until", min: x.today }, t("dnd.until.hint")),
      choice(t("dnd.withdraw"), { type: "checkbox", name: "withdraw", checked: true }, t("dnd.withdraw.hint")),
    ],
    confirm: t("dnd.add"),
    act: (/** @type {Fields} */ { reason, until, withdraw }) => optOut(x, changed, { reason, until, no_withdraw: !withdraw }),
  };
  return session.may("POST /v1/dnd/add") && button(t("dnd.add"), "dnd-add", () => ask(question), { kind: "primary" });
}

/** Adding the same entry again withdraws what was left in the targets. @param {Explanation} x @param {Changed} changed */
export function withdrawButton(x, changed) {
  const question = {
    title: t("withdraw.title", { who: nameOf(x) }),
    body: h("p", t("dnd.withdraw.hint")),
    confirm: t("withdraw"),
    act: () => optOut(x, changed, { reason: x.dnd?.reason, until: x.dnd?.until }),
  };
  return session.may("POST /v1/dnd/add") && button(t("withdraw"), "withdraw", () => ask(question), { kind: "primary" });
}

/** @param {Explanation} x @param {Changed} changed @param {string} [day] to offer */
export function shortenButton(x, changed, day) {
  const question = {
    title: t("shorten.title", { who: nameOf(x) }),
    body: [
      h("p", t(x.person ? "person.shorten.more" : "shorten.more")),
      input(t("dnd.until"), { type: "date", name: "until", required: true, min: x.today, max: x.dnd?.until, value: day }),
      input(t("dnd.reason"), { name: "reason" }),
    ],
    confirm: t("shorten"),
    dangerous: true,
    async act(/** @type {Fields} */ { reason, until }) {
      /** @type {Tally} */
      const tally = await post("dnd/shorten", {}, { ...whom(x), reason, until });
      changed({ tally });
      return t(tally.shortened ? "shorten.done" : "shorten.unchanged", { date: until });
    },
  };
  const [label, id] = day ? [t("shorten.to", { date: day }), "shorten-to"] : [t("shorten"), "shorten"];
  return session.may("POST /v1/dnd/shorten") && button(label, id, () => ask(question));
}

/** @param {Explanation} x @param {Changed} changed */
function removeButton(x, changed) {
  const question = {
    title: t("dnd.remove.title", { who: nameOf(x) }),
    body: [h("p", t(x.person ? "person.remove.more" : "dnd.remove.more")), input(t("dnd.reason"), { name: "reason" })],
    confirm: t("dnd.remove"),
    dangerous: true,
    async act(/** @type {Fields} */ { reason }) {
      changed({ tally: await post("dnd/remove", {}, { ...whom(x), reason }) });
      return t(x.person ? "person.remove.done" : "dnd.remove.done");
    },
  };
  return session.may("POST /v1/dnd/remove") && button(t("dnd.remove"), "dnd-remove", () => ask(question));
}

/** @param {Explanation} x @param {Changed} changed */
function eraseButton(x, changed) {
  const { number, person } = x;
  const question = {
    title: t("erase.title", { who: nameOf(x) }),
    body: [
      h("p", t("erase.more")),
      h("p", t(person ? "person.erase.more" : "erase.linked")),
      choice(t("erase.sure"), { type: "checkbox", name: "sure", required: true }),
    ],
    confirm: t("erase"),
    dangerous: true,
    async act() {
      /** @type {Erasure} */
      const erasure = await post("erase", {}, person ? { person } : { number });
      changed({ erasure });
      if (erasure.incomplete) return t("erase.incomplete");
      if (!erasure.pending.every(isScrubbing)) return t("erase.pending");
      return t(erasure.pending.length ? "erase.scrubbing" : "erase.done");
    },
  };
  return session.may("POST /v1/erase") && button(t("erase"), "erase", () => ask(question), { kind: "risky" });
}

/** Those that the caller's role may use. @param {Explanation} x @param {Changed} changed @returns {Child} */
export function numberActions(x, changed) {
  return [
    (!x.dnd || x.dnd.until) && addButton(x, changed),
    isListed(x) && !x.erased && shortenButton(x, changed),
    x.dnd && removeButton(x, changed),
    eraseButton(x, changed),
  ];
}
