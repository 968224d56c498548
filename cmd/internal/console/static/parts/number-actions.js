// What an operator can do about one person.

import { post } from "../api.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { ask } from "./dialog.js";
import { button, choice, input } from "./forms.js";
import { isScrubbing } from "./scrubbing.js";

/** @param {Explanation} x @param {(result: {tally?: Tally, erasure?: Erasure}) => void} changed @returns {Child} */
export function numberActions({ number, person, dnd, today }, changed) {
  const who = person ? t("person.named", { person }) : number;
  const whom = person ? { person } : { numbers: [number] };
  const add = {
    title: t("dnd.add.title", { who }),
    body: [
      person && h("p", t("person.add.more")),
      input(t("dnd.reason"), { name: "reason" }),
      input(t("dnd.until"), { type: "date", name: "until", min: today }, t("dnd.until.hint")),
      choice(t("dnd.withdraw"), { type: "checkbox", name: "withdraw", checked: true }, t("dnd.withdraw.hint")),
    ],
    confirm: t("dnd.add"),
    async act(/** @type {Fields} */ { reason, until, withdraw }) {
      /** @type {Tally} */
      const tally = await post("dnd/add", {}, { ...whom, reason, until, no_withdraw: !withdraw });
      changed({ tally });
      if (tally.pending?.length) return t(person ? "person.add.pending" : "dnd.add.pending");
      if (person) return t("person.add.done");
      return tally.withdrawn ? t("dnd.add.withdrawn", { n: tally.withdrawn }) : t("dnd.add.done");
    },
  };
  const remove = {
    title: t("dnd.remove.title", { who }),
    body: [h("p", t(person ? "person.remove.more" : "dnd.remove.more")), input(t("dnd.reason"), { name: "reason" })],
    confirm: t("dnd.remove"),
    dangerous: true,
    async act(/** @type {Fields} */ { reason }) {
      changed({ tally: await post("dnd/remove", {}, { ...whom, reason }) });
      return t(person ? "person.remove.done" : "dnd.remove.done");
    },
  };
  const erase = {
    title: t("erase.title", { who }),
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
      if (!erasure.pending.every(isScrubbing)) return t("erase.pending");
      return t(erasure.pending.length ? "erase.scrubbing" : "erase.done");
    },
  };
  return [
    (!dnd || dnd.until) && button(t("dnd.add"), "dnd-add", () => ask(add), { kind: "primary" }),
    dnd && button(t("dnd.remove"), "dnd-remove", () => ask(remove)),
    button(t("erase"), "erase", () => ask(erase), { kind: "risky" }),
  ];
}
