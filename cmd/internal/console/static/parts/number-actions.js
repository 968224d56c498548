// What an operator can do about one person.

import { post } from "../api.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { ask } from "./dialog.js";
import { button, choice, input } from "./forms.js";
import { isScrubbing } from "./scrubbing.js";

/** @param {Explanation} x @param {(erasure?: Erasure) => void} changed @returns {Child} */
export function numberActions({ number, dnd, today }, changed) {
  const add = {
    title: t("dnd.add.title", { number }),
    body: [
      input(t("dnd.reason"), { name: "reason" }),
      input(t("dnd.until"), { type: "date", name: "until", min: today }, t("dnd.until.hint")),
      choice(t("dnd.withdraw"), { type: "checkbox", name: "withdraw", checked: true }, t("dnd.withdraw.hint")),
    ],
    confirm: t("dnd.add"),
    async act(/** @type {Fields} */ { reason, until, withdraw }) {
      /** @type {Tally} */
      const tally = await post("dnd/add", {}, { numbers: [number], reason, until, no_withdraw: !withdraw });
      changed();
      if (tally.pending?.length) return t("dnd.add.pending");
      return tally.withdrawn ? t("dnd.add.withdrawn", { n: tally.withdrawn }) : t("dnd.add.done");
    },
  };
  const remove = {
    title: t("dnd.remove.title", { number }),
    body: [h("p", t("dnd.remove.more")), input(t("dnd.reason"), { name: "reason" })],
    confirm: t("dnd.remove"),
    dangerous: true,
    async act(/** @type {Fields} */ { reason }) {
      await post("dnd/remove", {}, { numbers: [number], reason });
      changed();
      return t("dnd.remove.done");
    },
  };
  const erase = {
    title: t("erase.title", { number }),
    body: [h("p", t("erase.more")), choice(t("erase.sure"), { type: "checkbox", name: "sure", required: true })],
    confirm: t("erase"),
    dangerous: true,
    async act() {
      /** @type {Erasure} */
      const erasure = await post("erase", {}, { number });
      changed(erasure);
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
