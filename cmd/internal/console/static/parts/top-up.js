// Draws more of a batch's unsampled rows, after showing what it would draw.

import { batchPath, post } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { t } from "../language.js";
import { Task } from "../updates.js";
import { ask } from "./dialog.js";
import { select, withValue } from "./forms.js";
import { said } from "./phrases.js";
import { sampleBy, strataTitle, stratumLabel } from "./strata.js";
import { loading, notice, problemNotice, table, warnings } from "./widgets.js";

const mostStrata = 40;

/** @param {Receipt} r of a dry run @param {Quota} [quota] that the user means to fill */
function preview(r, quota) {
  const by = sampleBy(r);
  const strata = (r.sample ?? []).filter((s) => s.drawn > 0).sort((a, b) => b.drawn - a.drawn);
  /** @type {import("./widgets.js").Column<Stratum>[]} */
  const columns = [
    { title: strataTitle(by), kind: "name", cell: (s) => stratumLabel(by, s) },
    { title: t("topUp.draws"), kind: "number", cell: (s) => count(s.drawn) },
    { title: t("topUp.stillOpen"), kind: "number", cell: (s) => count(s.shortfall) },
  ];
  return [
    notice("info", t("topUp.would", { n: r.ok }), t("topUp.as", { batch: r.batch, date: r.date }), said(r.error)),
    quota && (r.date < quota.from || r.date > quota.to) && notice("warn", t("topUp.otherPeriod"), t("topUp.otherPeriod.more", { date: r.date })),
    warnings(r),
    h("div.card.preview", table(t("strata"), columns, strata.slice(0, mostStrata))),
    strata.length > mostStrata && h("p.caption", t("topUp.moreStrata", { n: strata.length - mostStrata })),
  ];
}

/**
 * @param {string[]} batches to choose from, the likeliest first
 * @param {{quota?: Quota, drawn?: () => unknown}} [options]
 */
export function askTopUp(batches, { quota, drawn } = {}) {
  const trying = new Task();
  let [source] = batches;
  /** @type {Receipt | undefined} */
  let tried;

  function tryBatch(/** @type {string} */ batch) {
    [source, tried] = [batch, undefined];
    trying.restart(async (signal) => {
      /** @type {Receipt} */
      const answer = await post(`${batchPath(batch)}/top-up`, { dry_run: true });
      if (!signal.aborted) tried = answer;
    });
  }

  const options = batches.map((id) => [id, id]);
  ask({
    title: batches.length > 1 ? t("topUp") : t("topUp.title", { batch: source }),
    body: () => [
      h("p", t("topUp.more")),
      batches.length > 1 && select(t("topUp.source"), { name: "source", onchange: withValue(tryBatch) }, options),
      tried ? preview(tried, quota) : (problemNotice(trying.problem) ?? loading(t("topUp.trying"))),
    ],
    confirm: t("topUp"),
    ready: () => Boolean(tried),
    async act() {
      // With the previewed id, a second call is a replay, also after a lost answer or from another tab.
      /** @type {Receipt} */
      const r = await post(`${batchPath(source)}/top-up`, { batch: tried?.batch, date: tried?.date });
      drawn?.();
      if (r.status === "held") return t("batch.held");
      return r.replayed ? t("topUp.replayed", { batch: r.batch }) : t("topUp.done", { batch: r.batch, n: r.ok });
    },
  });
  tryBatch(source);
}
