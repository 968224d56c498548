// The results of the calls.

import { h } from "../dom.js";
import { count, percent, sum } from "../format.js";
import { t } from "../language.js";
import { card, tile } from "./widgets.js";

export const outcomeKinds = /** @type {const} */ (["contacted", "dnd", "free", "invalid"]);

/** @param {Outcomes} outcomes */
function withResult(outcomes) {
  return sum(outcomeKinds.map((kind) => outcomes[kind]));
}

/** @param {Outcomes | undefined} outcomes */
export function contactRate(outcomes) {
  return outcomes && withResult(outcomes) ? percent(outcomes.contact_rate, 1) : "–";
}

/** @param {Outcomes} outcomes */
export function outcomesCard(outcomes) {
  return card(
    t("outcomes"),
    [h("strong", t("outcomes.rate"), " ", contactRate(outcomes)), h("span.muted", t("outcomes.of", { n: withResult(outcomes) }))],
    h(
      "dl.tiles",
      outcomeKinds.map((kind) => tile(t(`outcomes.${kind}`), count(outcomes[kind]), t(`outcomes.${kind}.note`))),
    ),
  );
}
