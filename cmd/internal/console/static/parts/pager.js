// The controls of a list that has several pages. Above a list of links, they are only a few presses of Tab away.

import { h } from "../dom.js";
import { count } from "../format.js";
import { t } from "../language.js";
import { button } from "./forms.js";

/**
 * @param {{offset: number, size: number, shown: number, more: boolean, total?: number}} page
 * @param {(offset: number) => unknown} turnTo @param {string} [suffix] of the buttons' ids
 */
export function pager({ offset, size, shown, more, total }, turnTo, suffix = "") {
  const [first, last] = [offset + 1, offset + shown];
  const range = total === undefined ? `${count(first)}–${count(last)}` : t("range", { first, last, n: total });
  return (
    (offset > 0 || more) &&
    h(
      "footer.actions",
      h("span.muted", { role: "status" }, shown > 0 && range),
      button(t("previous"), `previous${suffix}`, () => turnTo(Math.max(Math.min(offset, total ?? offset) - size, 0)), { off: offset === 0 }),
      button(t("next"), `next${suffix}`, () => turnTo(offset + size), { off: !more }),
    )
  );
}
