// Numbers and times as text, in the chosen language.

import { language, t } from "./language.js";

/** @param {number} n */
export function count(n) {
  return n.toLocaleString(language, { maximumFractionDigits: Math.abs(n) < 1 ? 4 : 2 });
}

/** For an axis: 80K, or 8万. @param {number} n */
export function compact(n) {
  return n.toLocaleString(language, { notation: "compact", maximumSignificantDigits: 3 });
}

/** It says 100% only of the whole, and 0% only of nothing. @param {number} part @param {number} whole */
export function percent(part, whole) {
  if (!whole) return "–";
  const share = (100 * part) / whole;
  if (part === 0 || part === whole) return `${share}%`;
  if (share < 0.05) return "<0.1%";
  return `${(part < whole ? Math.min(share, 99.9) : share).toFixed(1)}%`;
}

/** A length for CSS. @param {number} part @param {number} whole */
export function extent(part, whole) {
  return `${whole ? Math.min((100 * part) / whole, 100) : 0}%`;
}

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(Math.floor(Math.log10(n || 1) / 3), 3);
  return `${(n / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 100) return t("seconds", { n: seconds });
  if (seconds < 6000) return t("minutes", { n: Math.round(seconds / 60) });
  return t("hours", { n: Math.round(seconds / 360) / 10 });
}

/** In the browser's time zone, and in the order of the API's dates. @param {string | number} time */
export function moment(time) {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

/** @param {number[]} numbers */
export function sum(numbers) {
  return numbers.reduce((a, b) => a + b, 0);
}
