// The batches' roll-ups, summed over the chosen dates, profile and columns.

import { download, get, session } from "../api.js";
import { h } from "../dom.js";
import { count, extent, percent } from "../format.js";
import { t, term } from "../language.js";
import { button, choice, input, select, withValue } from "../parts/forms.js";
import { passed } from "../parts/funnel.js";
import { contactRate, outcomeKinds } from "../parts/outcomes.js";
import { batchLink, card, empty, heading, loading, problemNotice, table } from "../parts/widgets.js";
import { Task } from "../updates.js";

const mostLines = 500;

/** @param {Group} g */
function passRate(g) {
  return h("div.gauge", h("div.track", h("div.fill", { style: { width: extent(passed(g), g.rows) } })), percent(passed(g), g.rows));
}

/** @param {Rollup} report */
function reportTable({ by, tags, metrics, groups, total }) {
  /** @typedef {import("../parts/widgets.js").Column<Group>} Column */
  /** @type {(title: string, value: (g: Group) => number | null | undefined) => Column} */
  const figure = (title, value) => ({ title, kind: "number", cell: (g) => (value(g) === null ? "–" : count(value(g) ?? 0)) });
  /** @type {(name: string, position: number) => Column} */
  const dimension = (name, position) => ({
    title: term("dimension", name),
    kind: "tight",
    cell(g) {
      if (g === total) return position === 0 && t("total");
      const value = g.values?.[name];
      return value && name === "batch" ? batchLink(value) : value || h("span.muted", t("blank"));
    },
  });
  /** @type {(name: string) => Column} */
  const metric = (name) => {
    const exact = figure(name, (g) => g.metrics?.[name] ?? null);
    return { ...exact, cell: (g) => (g.estimated?.includes(name) ? h("span", { title: t("reports.estimate") }, "≈ ", exact.cell(g)) : exact.cell(g)) };
  };
  /** @type {Column[]} */
  const outcomes = [
    ...outcomeKinds.map((kind) => figure(t(`outcomes.${kind}`), (g) => g.outcomes?.[kind])),
    { title: t("outcomes.rate"), kind: "number", cell: (g) => contactRate(g.outcomes) },
  ];
  /** @type {Column[]} */
  const columns = [
    ...by.map(dimension),
    figure(t("nav.batches"), (g) => g.batches),
    figure(t("rows"), (g) => g.rows),
    figure(t("reports.ok"), (g) => g.ok),
    { title: t("reports.share"), kind: "number", cell: passRate },
    ...(total.outcomes ? outcomes : []),
    ...metrics.map(metric),
    ...tags.map((tag) => figure(term("tag", tag), (g) => g.tags?.[tag])),
  ];
  return [
    table(t("nav.reports"), columns, groups.slice(0, mostLines), { total }),
    [total, ...groups].some((g) => g.estimated?.length) && h("footer.muted", "≈ ", t("reports.estimate")),
    groups.length > mostLines && h("footer.muted", t("reports.cut", { n: mostLines })),
  ];
}

/** @returns {Page} */
export function reportsPage() {
  const [fetching, saving] = [new Task(), new Task()];
  const filter = { from: "", to: "", profile: "" };
  /** In the order in which they were chosen. */
  let by = ["profile"];
  /** @type {Rollup | undefined} */
  let report;

  const query = () => ({ ...filter, by: by.join(",") });
  const load = () =>
    fetching.restart(async (signal) => {
      report = await get("report", query(), signal);
    });
  const narrowBy = (/** @type {keyof typeof filter} */ name) => ({
    name,
    onchange: withValue((value) => {
      filter[name] = value;
      load();
    }),
  });

  function groupBy(/** @type {string} */ name) {
    const onchange = () => {
      by = by.includes(name) ? by.filter((other) => other !== name) : [...by, name];
      load();
    };
    return h("span", { key: name }, choice(term("dimension", name), { type: "checkbox", name: "by", value: name, checked: by.includes(name), onchange }));
  }

  const controls = () =>
    h(
      "section.card",
      h(
        "div.body",
        h(
          "div.fields",
          input(t("reports.from"), { type: "date", ...narrowBy("from") }),
          input(t("reports.to"), { type: "date", ...narrowBy("to") }),
          select(t("profile"), narrowBy("profile"), [["", t("anyProfile")], ...session.profiles.map((name) => [name, name])]),
        ),
        h("fieldset.options", h("legend", t("reports.by")), [...new Set([...(report?.dimensions ?? []), ...by])].map(groupBy)),
      ),
    );

  function result(/** @type {Rollup} */ r) {
    if (r.groups.length === 0) return h("section.card", empty(t("reports.none"), t("reports.none.more")));
    const save = (/** @type {"csv" | "xlsx"} */ format) =>
      button(t(`reports.${format}`), format, () => saving.run(() => download("report", query(), `report.${format}`)), { off: saving.busy });
    return card(t("reports.lines", { n: r.groups.length }), [save("csv"), save("xlsx")], reportTable(r));
  }

  return {
    title: () => t("nav.reports"),
    async refresh() {
      // A report is not polled: its figures stay put while they are read.
      if (!fetching.busy && (fetching.problem ? [0, 401].includes(fetching.problem.status) : !report)) await load();
    },
    view: () => [
      heading(t("nav.reports"), t("reports.about")),
      controls(),
      problemNotice(saving.problem),
      problemNotice(fetching.problem) ?? (report ? result(report) : loading()),
    ],
  };
}
