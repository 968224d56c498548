// Line drawings on a grid of 20. Each stands beside a word, so none is announced.

import { h } from "../dom.js";

const paths = {
  batches: "M3 6.5 10 3l7 3.5-7 3.5zM3 10l7 3.5 7-3.5M3 13.5 10 17l7-3.5",
  month: "M3 4.5h14V17H3zM3 8.5h14M7 2.5v3M13 2.5v3M7.5 12.5l2 2 3-3.5",
  submit: "M10 13V3M6 7l4-4 4 4M3 13v4h14v-4",
  number: "M14 8.5a5.5 5.5 0 1 1-11 0 5.5 5.5 0 0 1 11 0M12.5 12.5 17 17",
  sinks: "M4 5c0-3 12-3 12 0S4 8 4 5v10c0 3 12 3 12 0V5M4 10c0 3 12 3 12 0",
  nodes: "M3 3.5h14v5H3zM3 11.5h14v5H3zM6 6h1M6 14h1",
  reports: "M3 3v14h14M7 13V9M11 13V5M15 13V8",
  log: "M17 10a7 7 0 1 1-14 0 7 7 0 0 1 14 0M10 6v4l3 2",
  language: "M17 10a7 7 0 1 1-14 0 7 7 0 0 1 14 0H3M10 3c-4 4-4 10 0 14 4-4 4-10 0-14",
  leave: "M8 3H4v14h4M8 10h9M13.5 6.5 17 10l-3.5 3.5",
  download: "M10 3v10M6 9l4 4 4-4M3 17h14",
};

/** @param {keyof typeof paths} name */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": true }, h("path", { d: paths[name] }));
}
