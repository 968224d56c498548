// A page's filters are in its address, as in #/batches?status=held, so that Back, a reload and a link keep them.

import { redraw } from "./updates.js";

/** These are kept beside the address, so that no link and no list of visited pages shows them. */
const unlisted = ["number"];

let visit = 0;
window.addEventListener("hashchange", () => visit++);

const inAddress = () => new URLSearchParams(location.hash.replace(/^[^?]*/, ""));

/** The address without its filters. */
export function pagePath() {
  return location.hash.split("?")[0] || "#/";
}

/** @param {string} name @returns {string} empty if it is not set */
export function filter(name) {
  return (unlisted.includes(name) ? history.state?.[name] : inAddress().get(name)) ?? "";
}

/** @param {string[]} names @returns {Fields} */
export function filters(...names) {
  return Object.fromEntries(names.map((name) => [name, filter(name)]));
}

/** A filter that counts, such as a page's offset. @param {string} name */
export function countFilter(name) {
  return /^\d{1,9}$/.test(filter(name)) ? Number(filter(name)) : 0;
}

/** It adds no step to the history, so Back leaves the page. @param {Query} changes of which an empty one removes its filter */
export function setFilters(changes) {
  const [query, state] = [inAddress(), { ...history.state }];
  for (const [name, value] of Object.entries(changes)) {
    if (unlisted.includes(name)) state[name] = value;
    else if (value) query.set(name, String(value));
    else query.delete(name);
  }
  history.replaceState(state, "", pagePath() + (query.size ? `?${query}` : ""));
  redraw();
}

/** The props of a control that shows a filter. A new address gets a new control, as the old one would keep what was typed. @param {string} name */
export function showing(name) {
  return { name, value: filter(name), key: `${name} ${visit}` };
}
