// Each database: its pace, its two lanes, and why anything waits.

import { get, session } from "../api.js";
import { h } from "../dom.js";
import { count, moment, sum } from "../format.js";
import { t } from "../language.js";
import { progress, targetName } from "../parts/delivery.js";
import { paceChart } from "../parts/pace-chart.js";
import { pendingNotice } from "../parts/pending.js";
import { isScrubbing } from "../parts/scrubbing.js";
import { sinkActions } from "../parts/sink-actions.js";
import { badge, batchLink, card, empty, heading, loading, notice, tile } from "../parts/widgets.js";
import { service } from "../shell.js";

/** @param {Sink} s @param {PendingChange[]} pending */
function standing(s, pending) {
  if (s.paused) return badge("warn", s.paused_until ? t("sink.pausedUntil", { time: moment(s.paused_until) }) : t("sink.paused"));
  if (s.deliveries.some((d) => d.error) || pending.some((c) => c.status === "failed")) return badge("bad", t("status.failed"));
  if (s.deliveries.length + pending.length === 0) return badge("plain", t("sink.idle"));
  return s.deliveries.every((d) => d.waiting) ? badge("warn", t("sink.waiting")) : badge("info", t("sink.working"));
}

/** A finished load has left its lane, so nothing else on the page would show these. @param {Sink} s */
function refusedNotice({ refused }) {
  if (!refused) return undefined;
  const item = (/** @type {Sink["deliveries"][number]} */ d) =>
    h("span.item", batchLink(d.batch), " · ", t(d.refused_all ? "sink.refused.all" : "sink.refused.some", { target: targetName(d), n: d.refused }));
  return notice(refused.some((d) => d.refused_all) ? "bad" : "warn", t("sink.refused"), refused.map(item), t("sink.refused.more"));
}

/** @param {Sink} s */
function figures(s) {
  return h(
    "dl.tiles",
    tile(t("sink.rate"), count(sum(s.deliveries.map((d) => d.rows_per_second ?? 0))), t("sink.rate.note")),
    tile(t("pace.cap"), s.rows_per_second ? count(s.rows_per_second) : t("sink.noCap"), t(s.rate_set ? "sink.cap.set" : "sink.cap.configured")),
    tile(t("sink.health"), `${Math.round(100 * s.health)}%`, t("sink.health.note")),
    tile(t("sink.open"), count(s.deliveries.length), t("sink.open.note", { n: s.deliveries.filter((d) => d.waiting).length })),
  );
}

/** What the health probe sees. @param {Sink} s */
function readingNotice({ reading: r }) {
  if (!r) return undefined;
  if (r.others === "none") return notice("info", t("sink.others.none"), t("sink.others.none.more"));
  const [now, rest] = r.others === "active" ? [r.sessions, r.sessions_at_rest] : [r.probe_ms, r.probe_ms_at_rest];
  return notice(
    r.slowdown > r.bound ? "warn" : "info",
    t("sink.slowdown", { slowdown: r.slowdown.toFixed(1), bound: String(r.bound) }),
    t(`sink.others.${r.others}`, { now: now.toFixed(1), rest: rest.toFixed(1), chunk: r.chunk_ms.toFixed(0) }),
  );
}

/** @param {Sink} s @param {"serial" | "parallel"} name */
function lane(s, name) {
  const queue = s.deliveries.filter((d) => d.lane === name);
  return h(
    "section.lane",
    { "data-lane": name },
    h("h3", t(`sink.${name}`)),
    h("p.caption", t(`sink.${name}.about`)),
    queue.length
      ? h(
          "ul",
          queue.map((d) => h("li", batchLink(d.batch), " ", h("span.muted", d.table), progress(d))),
        )
      : h("p.vacant", t("sink.lane.empty")),
  );
}

/** @param {{sink: Sink, samples: Sample[]}} watched */
function sinkCard({ sink: s, samples }) {
  const pending = service.status?.pending_changes?.filter((c) => c.sink === s.name && !isScrubbing(c)) ?? [];
  const notices = [pendingNotice(pending), refusedNotice(s), readingNotice(s)];
  return card(
    [s.name, standing(s, pending), s.url !== s.name && h("span.address", s.url)],
    session.may("POST /v1/sinks/pause") && sinkActions(s),
    notices.some(Boolean) && h("div.body", notices),
    figures(s),
    h("div.sink", paceChart(samples, s.rows_per_second), h("div.stack", lane(s, "serial"), lane(s, "parallel"))),
  );
}

/** @param {Sink} sink @param {AbortSignal} patience */
async function withHistory(sink, patience) {
  /** @type {{samples: Sample[]}} */
  const { samples } = await get("sinks/history", { sink: sink.name }, patience);
  return { sink, samples };
}

/** @returns {Page} */
export function sinksPage() {
  /** @type {{sink: Sink, samples: Sample[]}[] | undefined} */
  let all;
  return {
    title: () => t("nav.sinks"),
    async refresh(patience) {
      /** @type {{sinks: Sink[]}} */
      const { sinks } = await get("sinks", {}, patience);
      all = await Promise.all(sinks.map((sink) => withHistory(sink, patience)));
    },
    view: () => [
      heading(t("nav.sinks"), t("sinks.about")),
      all ? all.map((watched) => h("div", { key: watched.sink.name }, sinkCard(watched))) : loading(),
      all?.length === 0 && h("section.card", empty(t("sinks.none"), t("sinks.none.more"))),
    ],
  };
}
