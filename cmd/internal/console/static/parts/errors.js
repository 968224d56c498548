// Words an error of the service from its code, in the console's language and with the console's names for things.

import { h } from "../dom.js";
import { language, t } from "../language.js";
import { errors } from "../text/errors.js";

/** @param {string | number | string[] | undefined} value */
function shown(value) {
  if (Array.isArray(value)) return value.map((item) => `“${item}”`).join(language === "en" ? ", " : "、");
  return value?.toLocaleString(language) ?? "";
}

/** @param {Coded} cause @returns {string | undefined} nothing if the console has no text for the code */
export function worded({ code = "", values = {} }) {
  return errors[code]?.[language === "en" ? 0 : 1].replace(/\{(\w+)\}/g, (_, name) => shown(values[name]));
}

/** An error without a code is none of the user's doing, so its message is folded away for the operator. @param {Coded} cause @param {string | undefined} message */
export function explained(cause, message) {
  return worded(cause) ?? (message && [t("problem.other"), h("details", h("summary", t("problem.details")), h("span", { lang: "en" }, message))]);
}
