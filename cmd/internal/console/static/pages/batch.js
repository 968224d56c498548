// One batch: what the audit found, and where its rows went.

import { asProblem, batchPath, get, session } from "../api.js";
import { h } from "../dom.js";
import { count, moment, percent } from "../format.js";
import { t, term } from "../language.js";
import { batchActions, hasRows } from "../parts/batch-actions.js";
import { outcomeBadge, progress, targetName } from "../parts/delivery.js";
import { failedRows } from "../parts/failed-rows.js";
import { funnel, passed } from "../parts/funnel.js";
import { outcomesCard } from "../parts/outcomes.js";
import { pendingNotice } from "../parts/pending.js";
import { said } from "../parts/phrases.js";
import { replacement } from "../parts/replace.js";
import { sampleCard } from "../parts/strata.js";
import { tagChart } from "../parts/tag-chart.js";
import { batchLink, empty, heading, loading, notice, table, tile, warnings } from "../parts/widgets.js";

/** @param {Receipt} r */
function facts(r) {
  const all = [
    [t("profile"), r.profile],
    [t("sender"), r.sender],
    [t("date"), r.date],
    r.top_up_of ? [t("batch.topUpOf"), batchLink(r.top_up_of)] : [t("file"), r.file],
    [t("batch.recorded"), r.committed && moment(r.committed)],
    [t("rulesVersion"), r.rules_version],
  ];
  return h(
    "span.facts",
    all.map(([label, value]) => value && h("span", label, " ", h("b", value))),
  );
}

/** @param {Receipt} r */
function notices(r) {
  const waiting = r.held_replacement;
  return [
    r.status === "held" && notice("warn", t("batch.held"), said(r.error)),
    r.status === "failed" && notice("bad", t("batch.failed"), said(r.error)),
    pendingNotice(r.pending),
    r.discarded && notice("plain", t("batch.discarded"), t("discard.more")),
    r.status === "undone" && !r.discarded && notice("plain", t("batch.undone"), t(r.contacts ? "batch.undone.kept" : "batch.undone.freed")),
    waiting && notice("warn", t("batch.replacement"), said(waiting.error)),
    warnings(r),
    r.purged && notice("plain", t("batch.purged")),
    r.history && notice("plain", t("batch.history")),
  ];
}

/** @param {Receipt} r */
function counts(r) {
  const failed = r.rows - passed(r);
  return h(
    "dl.tiles",
    tile(t("contacts"), count(r.contacts), t("batch.contacts.note")),
    tile(t("failed"), count(failed), t("batch.failed.note", { share: percent(failed, r.rows) })),
    tile(t("batch.withdrawn"), count(r.withdrawn ?? 0), t("batch.withdrawn.note")),
    tile(t("batch.erased"), count(r.erased ?? 0), t("batch.erased.note")),
  );
}

/** @param {Delivery[]} all */
function deliveries(all) {
  /** @type {import("../parts/widgets.js").Column<Delivery>[]} */
  const columns = [
    { title: t("target"), kind: "lead", cell: (d) => (session.may("GET /v1/sinks") ? h("a", { href: "#/sinks" }, targetName(d)) : targetName(d)) },
    { title: t("status"), cell: (d) => outcomeBadge(d) },
    { title: t("lane"), cell: (d) => term("lane", d.lane) },
    { title: t("delivery.loaded"), kind: "number", cell: (d) => count(d.loaded) },
    { title: t("delivery.refused"), kind: "number", cell: (d) => count(d.refused) },
    { title: t("delivery.skipped"), kind: "number", cell: (d) => count(d.skipped ?? 0) },
    { title: t("delivery"), kind: "wide", cell: progress },
  ];
  return all.length > 0 && h("section.card", table(t("delivery"), columns, all, { stacks: true }));
}

/** @param {string} id @returns {Page} */
export function batchPage(id) {
  const [chart, heldChart, sample, failed] = [tagChart(), tagChart(), sampleCard(), failedRows(id)];
  const replace = replacement();
  /** @type {Receipt | undefined} */
  let receipt;
  let unknown = false;
  let rowsVersion = "";

  /** The service gives the failed rows of a held replacement, in place of the batch's own. */
  const heldVersion = (/** @type {Receipt} */ held) => [
    h("h2", t("batch.heldVersion")),
    h("div.split", funnel(held), heldChart(held)),
    failed.view(),
    h("h2", t("batch.inForce")),
  ];

  function content(/** @type {Receipt} */ r) {
    return [
      heading([id, outcomeBadge(r)], facts(r), batchActions(r), replace.button(r)),
      notices(r),
      replace.view(r),
      r.held_replacement && heldVersion(r.held_replacement),
      counts(r),
      r.outcomes && outcomesCard(r.outcomes),
      !r.history && h("div.split", funnel(r), chart(r)),
      deliveries(r.deliveries),
      sample(r),
      hasRows(r) && !r.held_replacement && failed.view(),
    ];
  }

  return {
    title: () => id,
    async refresh(patience) {
      try {
        /** @type {Receipt} */
        const r = await get(batchPath(id), {}, patience);
        [receipt, unknown] = [r, false];
        // Rows cost a read of the file, so they are fetched only when they may have changed.
        const shown = r.held_replacement ?? r;
        const version = JSON.stringify([shown.committed, shown.sha256, shown.status === "held", shown.withdrawn, shown.erased]);
        if (hasRows(shown) && version !== rowsVersion) failed.reload();
        rowsVersion = version;
      } catch (error) {
        if (asProblem(error).status !== 404) throw error;
        unknown = true;
      }
    },
    view: () => [
      h("a.back", { href: "#/batches" }, t("batch.back")),
      unknown ? h("section.card", empty(t("batch.unknown", { batch: id }), t("batch.unknown.more"))) : receipt ? content(receipt) : loading(),
    ],
  };
}
