// What an operator can do to a sink.

import { post } from "../api.js";
import { h } from "../dom.js";
import { duration } from "../format.js";
import { t } from "../language.js";
import { ask } from "./dialog.js";
import { button, input, select } from "./forms.js";

const pauseSeconds = [900, 1800, 3600, 4 * 3600, 12 * 3600];

/** @param {Sink} s @returns {Child} */
export function sinkActions({ name: sink, paused, rows_per_second }) {
  const periods = [["", t("pause.open")], ...pauseSeconds.map((seconds) => [`${seconds}s`, duration(seconds)])];
  const pause = {
    title: t("pause.title", { sink }),
    body: [h("p", t("pause.more")), select(t("pause.for"), { name: "period" }, periods)],
    confirm: t("pause"),
    async act(/** @type {Fields} */ { period }) {
      await post("sinks/pause", {}, { sink, for: period });
      return t("pause.done", { sink });
    },
  };
  const resume = {
    title: t("resume.title", { sink }),
    body: h("p", t("resume.more")),
    confirm: t("resume"),
    async act() {
      await post("sinks/resume", {}, { sink });
      return t("resume.done", { sink });
    },
  };
  const rate = {
    title: t("rate.title", { sink }),
    body: input(t("pace.rate"), { type: "number", name: "rate", min: 0, max: 1e9, step: 1, value: rows_per_second }, t("rate.hint")),
    confirm: t("rate"),
    async act(/** @type {Fields} */ fields) {
      await post("sinks/rate", {}, { sink, rows_per_second: fields.rate ? Number(fields.rate) : undefined });
      return t("rate.done", { sink });
    },
  };
  return [
    button(t("rate"), "rate", () => ask(rate)),
    paused ? button(t("resume"), "resume", () => ask(resume)) : button(t("pause"), "pause", () => ask(pause)),
  ];
}
