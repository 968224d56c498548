// The sheets and columns that are remembered for senders.

import { post } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { t } from "../language.js";
import { ask } from "./dialog.js";
import { button } from "./forms.js";
import { card, table } from "./widgets.js";

/** @param {Mapping} mapping */
function choices({ sheet, rename = {}, phone_column }) {
  const all = [
    sheet && t("mapping.sheet", { sheet }),
    ...Object.entries(rename).map(([own, name]) => `${own} → ${name}`),
    phone_column && !Object.values(rename).includes(phone_column) && t("mapping.phone", { column: phone_column }),
  ];
  return all.map((text) => text && h("div", text));
}

/** @param {Mapping[]} all @param {() => void} onForgotten */
export function mappingsCard(all, onForgotten) {
  const forget = (/** @type {Mapping} */ { profile = "", sender = "" }) =>
    ask({
      title: t("mapping.forget.title", { sender }),
      body: h("p", t("mapping.forget.more", { profile })),
      confirm: t("mapping.forget"),
      async act() {
        await post("mappings/forget", { profile, sender });
        onForgotten();
        return t("mapping.forget.done", { sender });
      },
    });
  /** @type {import("./widgets.js").Column<Mapping>[]} */
  const columns = [
    { title: t("sender"), kind: "lead", cell: (m) => m.sender },
    { title: t("profile"), cell: (m) => m.profile },
    { title: t("mapping.who"), kind: "name", cell: (m) => [m.who, m.time && h("div.muted", moment(m.time))] },
    { title: t("mapping.choices"), kind: "wide", cell: choices },
    { title: "", kind: "name", cell: (m) => button(t("mapping.forget"), "forget", () => forget(m)) },
  ];
  return all.length > 0 && card(t("mappings"), undefined, table(t("mappings"), columns, all, { stacks: true, key: (m) => `${m.profile}/${m.sender}` }));
}
