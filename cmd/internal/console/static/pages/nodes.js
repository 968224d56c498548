// A cluster's nodes, as the one that answers sees them.

import { post, session } from "../api.js";
import { h } from "../dom.js";
import { count, duration, moment } from "../format.js";
import { t, term } from "../language.js";
import { ask } from "../parts/dialog.js";
import { button } from "../parts/forms.js";
import { said } from "../parts/phrases.js";
import { scrubbingNotice } from "../parts/scrubbing.js";
import { badge, heading, loading, table, tile } from "../parts/widgets.js";
import { service } from "../shell.js";

/** @param {string} leader */
function askToStepDown(leader) {
  ask({
    title: t("stepDown.title", { node: leader }),
    body: h("p", t("stepDown.more")),
    confirm: t("stepDown"),
    async act() {
      /** @type {Cluster} */
      const after = await post("cluster/step-down", {});
      return t("stepDown.done", { node: after.leader });
    },
  });
}

/** The browser's clock may be behind the node's. @param {string} time */
function age(time) {
  return duration(Math.max(Math.round((Date.now() - Date.parse(time)) / 1000), 0));
}

/** @param {Cluster} c */
function figures({ nodes, node, leader, leader_changes, snapshot }) {
  return h(
    "dl.tiles.names",
    tile(t("nodes.leader"), leader || t("nodes.none"), t("nodes.leader.note", { n: leader_changes })),
    tile(t("nodes.live"), `${nodes.filter((n) => n.live).length} / ${nodes.length}`, t("nodes.live.note")),
    tile(t("nodes.answering"), node, t("nodes.answering.note")),
    tile(t("nodes.snapshot"), snapshot ? age(snapshot) : t("nodes.none"), snapshot && moment(snapshot)),
  );
}

/** @param {ClusterNode} n @param {string} leader */
function standing(n, leader) {
  if (!n.live) return badge("bad", t("node.away"));
  if (n.node === leader) return badge("good", t("node.leads"));
  if (n.problem) return badge("warn", t("node.notReady"));
  return leader ? badge("info", t("node.follows")) : badge("warn", t("node.waits"));
}

/** @param {Cluster} c */
function nodeTable({ nodes, leader }) {
  /** @type {import("../parts/widgets.js").Column<ClusterNode>[]} */
  const columns = [
    { title: t("node"), kind: "lead", cell: (n) => [n.node, h("small", n.address)] },
    { title: t("node.roles"), cell: (n) => n.roles.map((role) => term("role", role)).join(" · ") },
    { title: t("node.lag"), kind: "number", cell: (n) => (n.live ? count(n.lag) : "–") },
    { title: t("nav.sinks"), cell: (n) => n.sinks.join(", ") || "–" },
    { title: t("status"), kind: "wide", cell: (n) => [standing(n, leader), n.problem && h("small", said(n.problem))] },
  ];
  return table(t("nav.nodes"), columns, nodes, { key: (n) => n.node, stacks: true });
}

/** It has nothing to fetch, because each poll asks for the cluster. @returns {Page} */
export function nodesPage() {
  return {
    title: () => t("nav.nodes"),
    view() {
      const c = service.cluster;
      if (!c) return loading();
      const stepDown = button(t("stepDown"), "step-down", () => askToStepDown(c.leader), { off: !c.leader });
      return [
        heading(t("nav.nodes"), t("nodes.about", { name: c.name }), session.may("POST /v1/cluster/step-down") && stepDown),
        figures(c),
        h("section.card", nodeTable(c)),
        scrubbingNotice(),
      ];
    },
  };
}
