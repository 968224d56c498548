// The batches' roll-ups, summed over the chosen dates, profile and columns.

import { get, session } from "../api.js";
import { h } from "../dom.js";
import { filter, filters, setFilters, showing } from "../filters.js";
import { extent } from "../format.js";
import { t, term } from "../language.js";
import { tableDownloads } from "../parts/downloads.js";
import { choice, input, select, withValue } from "../parts/forms.js";
import { batchLink, card, empty, heading, loading, problemNotice, table } from "../parts/widgets.js";
import { Task } from "../updates.js";

const mostLines = 500;

const isEstimate = (/** @type {string} */ text) => text.startsWith("≈");

/** The service has rounded it. Both languages group digits alike. @param {string} text */
function figure(text) {
  return text.replace(/\d+/, (whole) => BigInt(whole).toLocaleString("en")) || "–";
}

/** The service chooses the columns and computes the cells, as it does for a download. @param {ReportTable} report */
function reportTable({ columns, rows, total, groups }) {
  /** @type {(column: ReportTable["columns"][number], position: number) => import("../parts/widgets.js").Column<string[]>} */
  const shown = ({ kind, name }, position) => ({
    title: term(kind, name),
    kind: kind === "dimension" ? "tight" : "number",
    cell(row) {
      const text = row[position];
      if (kind === "dimension" && row === total) return position === 0 && t("cell.total");
      if (kind === "dimension") return text && name === "batch" ? batchLink(text) : text || h("span.muted", t("cell.blank"));
      if (kind !== "column" || name !== "pass_rate") return isEstimate(text) ? h("span", { title: t("reports.estimate") }, figure(text)) : figure(text);
      return h("div.gauge", h("div.track", h("div.fill", { style: { width: extent(Number.parseFloat(text) || 0, 100) } })), figure(text));
    },
  });
  return [
    table(t("nav.reports"), columns.map(shown), rows, { total }),
    total.some(isEstimate) && h("footer.muted", "≈ ", t("reports.estimate")),
    groups > rows.length && h("footer.muted", t("reports.cut", { n: rows.length })),
  ];
}

/** The filter "by" if nothing is ticked. An empty one would be the default. */
const none = ",";

/** In the order in which they were chosen. */
const groupedBy = () => (filter("by") || "profile").split(",").filter(Boolean);
const query = () => ({ ...filters("from", "to", "profile"), by: groupedBy().join(",") });

/** @returns {Page} */
export function reportsPage() {
  const fetching = new Task();
  /** @type {ReportTable | undefined} */
  let report;

  const load = () =>
    fetching.restart(async (signal) => {
      report = await get("report/table", { ...query(), limit: mostLines }, signal);
    });
  // A download has the figures of now, so the screen catches up with it.
  const downloads = tableDownloads("report/table", query, "report", load);

  function choose(/** @type {Fields} */ changes) {
    setFilters(changes);
    load();
  }

  const narrowBy = (/** @type {string} */ name) => ({ ...showing(name), onchange: withValue((value) => choose({ [name]: value })) });

  function groupBy(/** @type {string} */ name) {
    const by = groupedBy();
    const checked = by.includes(name);
    const onchange = () => choose({ by: (checked ? by.filter((other) => other !== name) : [...by, name]).join(",") || none });
    return h("span", { key: name }, choice(term("dimension", name), { ...showing("by"), type: "checkbox", value: name, checked, onchange }));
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
          select(t("profile"), narrowBy("profile"), [["", t("anyProfile")], ...session.profiles.map((name) => [name, name])], filter("profile")),
        ),
        h("fieldset.options", h("legend", t("reports.by")), [...new Set([...(report?.dimensions ?? []), ...groupedBy()])].map(groupBy)),
      ),
    );

  function result(/** @type {ReportTable} */ r) {
    if (r.groups === 0) return h("section.card", empty(t("reports.none"), t("reports.none.more")));
    return card(t("reports.lines", { n: r.groups }), downloads.buttons(), reportTable(r));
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
      downloads.problem(),
      problemNotice(fetching.problem) ?? (report ? result(report) : loading()),
    ],
  };
}
