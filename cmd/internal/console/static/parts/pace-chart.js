// A sink's rate above its latency, on one axis of time.

import { h } from "../dom.js";
import { compact, extent, moment } from "../format.js";
import { t } from "../language.js";
import { ticks } from "./scale.js";
import { empty } from "./widgets.js";

/** @typedef {[second: number, value: number]} Point */
/** @typedef {{label: string, kind: string, points: Point[]}} Line */

const longestSeconds = 900;
const shortestSeconds = 20;
/** A line breaks at a longer gap, in which the sink did no work. */
const gapSeconds = 3;

/** @param {Point[]} points @param {number} gap */
function stretches(points, gap) {
  /** @type {Point[][]} */
  const all = [];
  for (const [i, point] of points.entries()) {
    if (i === 0 || point[0] - points[i - 1][0] > gap) all.push([]);
    all[all.length - 1].push(point);
  }
  return all;
}

/** @param {string} title @param {Line[]} lines @param {number} span in seconds */
function panel(title, lines, span) {
  const shown = lines.filter((line) => line.points.length);
  const marks = ticks(Math.max(0, ...shown.flatMap((line) => line.points.map(([, value]) => value))));
  const top = marks[marks.length - 1];
  const trace = (/** @type {Point[]} */ points) => points.map(([second, value]) => `${second} ${(100 * (1 - value / top)).toFixed(2)}`).join("L");
  const draw = (/** @type {Line} */ { kind, points }) => {
    const parts = stretches(points, kind === "cap" ? span : gapSeconds);
    return [
      kind === "rate" && h("path.area", { d: parts.map((part) => `M${part[0][0]} 100L${trace(part)}V100z`).join("") }),
      h(`path.${kind}`, { d: parts.map((part) => `M${trace(part)}h0`).join("") }), // h0 makes a lone point a dot
    ];
  };
  return [
    h(
      "div.legend",
      h("strong", title),
      shown.map((line) => h("span", h(`i.line.${line.kind}`), line.label)),
    ),
    h(
      "div.plot",
      { role: "img", "aria-label": t("pace.described", { title, value: compact(shown[0]?.points.at(-1)?.[1] ?? 0) }) },
      marks.map((mark) => h("div.rule", { style: { bottom: extent(mark, top) } }, h("span", compact(mark)))),
      h("svg", { viewBox: `0 0 ${span} 100`, preserveAspectRatio: "none" }, shown.map(draw)),
    ),
  ];
}

/** @param {Sample[]} samples @param {number} cap rows a second, or 0 */
export function paceChart(samples, cap) {
  if (samples.length === 0) return empty(t("pace.none"), t("pace.none.more"));
  const secondOf = (/** @type {Sample} */ sample) => Date.parse(sample.time) / 1000;
  const last = secondOf(samples[samples.length - 1]);
  const recent = samples.filter((sample) => secondOf(sample) >= last - longestSeconds);
  const first = secondOf(recent[0]);
  const span = Math.max(4 * Math.ceil((last - first) / 4), shortestSeconds); // each mark is a whole second
  /** @type {(field: "rows" | "probe_ms" | "commit_ms") => Point[]} */
  const points = (field) => recent.filter((s) => field === "rows" || s[field] > 0).map((s) => [secondOf(s) - first, s[field]]);
  /** @type {Line[]} */
  const rates = [
    { label: t("pace.written"), kind: "rate", points: points("rows") },
    {
      label: t("pace.cap"),
      kind: "cap",
      points: cap
        ? [
            [0, cap],
            [span, cap],
          ]
        : [],
    },
  ];
  // Refused rows have an axis of their own, as they are not held to the cap and would flatten the rate.
  /** @type {Line} */
  const refused = { label: t("delivery.refused"), kind: "refused", points: recent.map((s) => [secondOf(s) - first, s.refused ?? 0]) };
  const latencies = [
    { label: t("pace.commit"), kind: "commit", points: points("commit_ms") },
    { label: t("pace.probe"), kind: "probe", points: points("probe_ms") },
  ];
  const mark = (/** @type {number} */ i) => h("span", { style: { left: extent(i, 4) } }, moment(1000 * (first + (i * span) / 4)).slice(11));
  return h(
    "div.pace",
    panel(t("pace.rate"), rates, span),
    recent.some((s) => s.refused) && panel(t("pace.refused"), [refused], span),
    panel(t("pace.latency"), latencies, span),
    h("div.axis", [0, 1, 2, 3, 4].map(mark)),
  );
}
