// A file's first rows as the service has read them, and the user's word on which column is which.

import { h } from "../dom.js";
import { count } from "../format.js";
import { t } from "../language.js";
import { select, withValue } from "./forms.js";
import { notice, table } from "./widgets.js";

/** @param {string} a @param {string} b */
const sameName = (a, b) => a.toLowerCase() === b.toLowerCase();

/** @param {number[]} chosen */
export function isChosenTwice(chosen) {
  return chosen.some((column, i) => column >= 0 && chosen.indexOf(column) !== i);
}

/**
 * Gives each chosen column its wanted name. A column that had the name makes way, so no unchecked number is delivered as the phone.
 * @param {Preview} preview @param {number[]} chosen a column's position for each of preview.wanted, or -1 @returns {Mapping}
 */
export function mappingOf({ columns, names: configured, wanted, headerless, sheet, sheets = [] }, chosen) {
  const names = [...configured];
  for (const [i, { name, role }] of wanted.entries()) {
    const holder = configured.findIndex((other, at) => sameName(other, name) && !chosen.includes(at));
    const isOwnName = holder >= 0 && sameName(columns[holder], name);
    if (isOwnName && chosen[i] < 0) continue;
    const otherName = role === "phone" ? configured[chosen[i]] : `${name}_2`; // two phones swap their names, and so still fit the table
    if (holder >= 0) names[holder] = isOwnName ? otherName : columns[holder];
    if (chosen[i] >= 0 && !sameName(names[chosen[i]], name)) names[chosen[i]] = name;
  }
  return {
    sheet: sheets.length > 1 ? sheet : undefined,
    columns: headerless ? columns : undefined,
    rename: Object.fromEntries(columns.flatMap((own, at) => (names[at] === own && configured[at] === own ? [] : [[own, names[at]]]))),
    phone_column: names[chosen[0]],
  };
}

/** @param {Preview["wanted"][number]} wanted */
function label({ name, role }) {
  return role === "rule" || role === "target" ? name : t(`column.${role}`);
}

/** @param {Preview} preview @param {number[]} chosen @param {(wanted: number, column: number) => void} choose */
export function firstRows({ columns, rows, wanted, headerless }, chosen, choose) {
  const title = (/** @type {number} */ at) => (headerless || !columns[at] ? t("column.unnamed", { position: at + 1 }) : columns[at]);
  /** @type {import("./widgets.js").Column<Preview["rows"][number]>[]} */
  const shown = columns.map((_, at) => ({ title: title(at), kind: "tight", cell: ({ cells }) => h("span.cell", cells[at]) }));
  const picker = (/** @type {Preview["wanted"][number]} */ column, /** @type {number} */ i) => {
    const optional = column.role === "target";
    const options = [["", t(optional ? "column.none" : "choose")], ...columns.map((_, at) => [String(at), title(at)])];
    const onchange = withValue((value) => choose(i, value ? Number(value) : -1));
    return select(label(column), { name: `column_${i}`, required: !optional, onchange }, options, String(chosen[i]));
  };
  const pickers = (/** @type {boolean} */ optional) =>
    h(
      "div.fields",
      wanted.map((column, i) => (column.role === "target") === optional && picker(column, i)),
    );
  return [
    rows.length > 0 && [
      h("h3", t("preview.rows")),
      h("div.first-rows", table(t("preview.rows"), [{ title: t("row"), kind: "number", cell: (row) => count(row.source_row) }, ...shown], rows)),
    ],
    wanted.length > 0 && h("fieldset.stack", h("legend", t("column.which")), pickers(false)),
    wanted.some(({ role }) => role === "target") && h("fieldset.stack", h("legend", t("column.others")), pickers(true)),
    isChosenTwice(chosen) && notice("warn", t("column.twice")),
  ];
}
