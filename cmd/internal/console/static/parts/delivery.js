// How far a batch has come in a target, and why it waits.

import { h } from "../dom.js";
import { count, duration, extent, percent } from "../format.js";
import { t } from "../language.js";
import { said, translated } from "./phrases.js";
import { badge, statusBadge } from "./widgets.js";

/** @param {Delivery} d */
export function isOpen(d) {
  return d.status !== "done" && d.status !== "removed";
}

/** @param {Delivery} d */
export function needsPush(d) {
  return d.status === "failed" || Boolean(d.waiting?.startsWith("stopped:"));
}

/** The status of a receipt or a delivery. A load ends as done even if the target took no row. @param {Receipt | Delivery} subject */
export function outcomeBadge(subject) {
  if ("discarded" in subject) return statusBadge("discarded");
  const refused = "deliveries" in subject ? subject.deliveries.some((d) => d.refused_all) : subject.refused_all;
  return refused && subject.status === "done" ? badge("bad", t("status.targetRefused")) : statusBadge(subject.status);
}

/** @param {{sink: string, table: string}} d */
export function targetName(d) {
  return d.table ? `${d.sink} / ${d.table}` : d.sink;
}

/** @param {Delivery} d @returns {[done: number, rows: number]} */
function share(d) {
  if (d.status === "removing") return [d.removed ?? 0, d.loaded];
  if (d.status === "removed") return [0, 0];
  return [d.loaded + (d.skipped ?? 0), d.rows];
}

/** @param {Delivery} d */
function standing(d) {
  if (d.error) return h("span.bad-text", said(d.error));
  if (d.waiting) return h("span.warn-text", translated(d.waiting) ?? [t("waiting"), said(d.waiting)]);
  if (d.status === "amending") return t("delivery.amending");
  return d.rows_per_second ? t("delivery.pace", { rate: d.rows_per_second, time: duration(d.seconds_left ?? 0) }) : undefined;
}

/** @param {Delivery} d */
export function progress(d) {
  if (d.status === "removed") return h("span.muted", t("delivery.removed"));
  const [done, rows] = share(d);
  const tone = d.error || d.refused_all ? "bad" : d.waiting || d.refused ? "warn" : isOpen(d) ? "info" : "good";
  const text = t(d.status === "removing" ? "delivery.removing" : "delivery.share", { done: count(done), rows: count(rows) });
  const refused = d.refused > 0 && d.status !== "removing" && h("span.bad-text", t("funnel.refused", { n: d.refused }));
  return h(
    "div.progress",
    h(
      "div.track",
      { role: "progressbar", "aria-label": targetName(d), "aria-valuemin": 0, "aria-valuemax": rows, "aria-valuenow": done, "aria-valuetext": text },
      h("div.fill", { "data-tone": tone, style: { width: extent(done, rows) } }),
    ),
    h("span.share", percent(done, rows)),
    h("small", h("span", text), refused, standing(d)),
  );
}
