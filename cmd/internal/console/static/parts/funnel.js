// A batch's rows, from received to delivered.

import { h } from "../dom.js";
import { count, extent, percent, sum } from "../format.js";
import { t } from "../language.js";
import { targetName } from "./delivery.js";
import { card } from "./widgets.js";

/** These exclude each other, so their counts add up to rows. */
const unusableTags = ["missing", "digits", "length", "prefix"];

/** The rows without a blocking tag, drawn or not. @param {{ok: number, tags?: Record<string, number>}} counts */
export function passed({ ok, tags }) {
  return ok + (tags?.unsampled ?? 0);
}

/** @param {Receipt} r */
export function funnel(r) {
  const usable = r.rows - sum(unusableTags.map((tag) => r.tags[tag] ?? 0));
  const lost = (/** @type {TextKey} */ key, /** @type {number} */ n = 0) => n > 0 && h("span", t(key, { n }));
  const step = (/** @type {string} */ label, /** @type {number} */ n, /** @type {Child} */ note, kind = "audit") =>
    h(
      `li.${kind}`,
      h("span.label", label),
      h("strong", count(n)),
      h("span.share", percent(n, r.rows)),
      h("div.track", h("div.fill", { style: { width: extent(n, r.rows) } })),
      h("small", note),
    );
  const shortfall = sum(r.sample?.map((stratum) => stratum.shortfall ?? 0) ?? []);
  const loads = r.deliveries.filter((d) => !d.status.startsWith("remov"));
  return card(
    t("funnel"),
    undefined,
    h(
      "ol.funnel",
      step(t("funnel.received"), r.rows, lost("funnel.rejected", r.rejected)),
      step(t("funnel.usable"), usable, lost("funnel.unusable", r.rows - usable)),
      step(t("funnel.passed"), passed(r), lost("funnel.blocked", usable - passed(r))),
      r.sample && step(t("funnel.drawn"), r.ok, [lost("funnel.unsampled", r.tags.unsampled), lost("funnel.shortfall", shortfall)]),
      r.unrouted ? step(t("funnel.routed"), r.ok - r.unrouted, lost("funnel.unrouted", r.unrouted)) : undefined,
      loads.map((d) => {
        if (r.status === "dry-run") return step(t("funnel.wouldGo", { target: targetName(d) }), d.rows, t("funnel.dry-run"), "delivered");
        const open = d.rows - d.loaded - d.refused - (d.skipped ?? 0);
        const notes = [lost("funnel.open", open), lost("funnel.refused", d.refused), lost("funnel.skipped", d.skipped)];
        return step(t("funnel.delivered", { target: targetName(d) }), d.loaded, notes, "delivered");
      }),
      loads.length === 0 && step(t("funnel.none"), 0, t(whyNothing(r)), "delivered"),
    ),
  );
}

/** @param {Receipt} r @returns {TextKey} */
function whyNothing({ status, discarded }) {
  if (discarded) return "batch.discarded";
  if (status === "held" || status === "undone" || status === "dry-run") return `funnel.${status}`;
  return "funnel.noTarget";
}
