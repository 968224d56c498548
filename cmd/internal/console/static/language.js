// The chosen language, and its texts.

import { en } from "./text/en.js";
import { zh } from "./text/zh.js";

const storageKey = "sluice.language";

/** @type {"en" | "zh-CN"} */
export let language = (localStorage.getItem(storageKey) ?? navigator.language).startsWith("zh") ? "zh-CN" : "en";

export function switchLanguage() {
  language = language === "en" ? "zh-CN" : "en";
  localStorage.setItem(storageKey, language);
}

/**
 * A text of the form "one|many" is chosen by the value n.
 * @param {TextKey} key @param {Record<string, string | number>} [values] for its {names}
 */
export function t(key, values = {}) {
  const [one, many = one] = (language === "en" ? en : zh)[key].split("|");
  return (values.n === 1 ? one : many).replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(language));
}

/**
 * Translates a word of the API. One that the user made up, such as a rule's tag, stays as it is.
 * @param {string} kind such as tag, status, action or column @param {string} word
 */
export function term(kind, word) {
  const key = `${kind}.${word}`;
  return key in en ? t(/** @type {TextKey} */ (key)) : word;
}

/** Each word of a kind, and its translation. @param {string} kind */
export function terms(kind) {
  const words = Object.keys(en).flatMap((key) => (key.startsWith(`${kind}.`) ? [key.slice(kind.length + 1)] : []));
  return words.map((word) => [word, term(kind, word)]);
}
