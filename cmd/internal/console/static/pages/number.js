// All that is known of one number. The number stays out of the address, and so out of the browser's history.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { t, term } from "../language.js";
import { form, input } from "../parts/forms.js";
import { numberActions } from "../parts/number-actions.js";
import { said } from "../parts/phrases.js";
import { scrubbingNotice } from "../parts/scrubbing.js";
import { badge, batchLink, card, empty, heading, loading, notice, problemNotice, statusBadge, table, tagChips } from "../parts/widgets.js";
import { redraw, Task } from "../updates.js";

/** @param {Explanation} x */
function dndBadge({ dnd, today }) {
  if (!dnd) return badge("plain", t("dnd.absent"));
  if (!dnd.until) return badge("bad", t("dnd.forGood"));
  return dnd.until < today ? badge("plain", t("dnd.expired", { date: dnd.until })) : badge("bad", t("dnd.listedUntil", { date: dnd.until }));
}

/** @param {Explanation} x */
function freeDays({ free, today }) {
  const day = (/** @type {string | null} */ date) => {
    if (date === null) return h("dd.bad-text", t("free.never"));
    return date === today ? h("dd.good-text", t("free.today")) : h("dd.warn-text", t("free.from", { date }));
  };
  return h(
    "div.body",
    h("h3", t("free.when")),
    h(
      "dl.pairs",
      free.map((f) => h("div", h("dt", f.profile), day(f.date))),
    ),
  );
}

/** @param {Cause} c */
function cause(c) {
  if (c.tag === "recent" && c.batch) return h("p", t("cause.recent", { date: c.date ?? "" }), batchLink(c.batch));
  if (c.tag === "duplicate" && c.row) return h("p", t("cause.duplicate", { row: c.row }));
  if (c.dnd)
    return h("p", t(c.text.includes("withdrawn") ? "cause.withdrawn" : "cause.dnd", { time: moment(c.dnd.time) }), c.dnd.reason && ` · ${c.dnd.reason}`);
  return h("p", said(c.text));
}

/** @param {Explanation} x @param {boolean} searching */
function storedRows({ rows, complete }, searching) {
  /** @type {import("../parts/widgets.js").Column<Explanation["rows"][number]>[]} */
  const columns = [
    { title: t("batch"), kind: "lead", cell: (r) => [batchLink(r.batch), h("small", r.profile)] },
    { title: t("status"), cell: (r) => statusBadge(r.status) },
    { title: t("date"), kind: "tight", cell: (r) => r.date },
    { title: t("row"), kind: "number", cell: (r) => count(r.row) },
    { title: t("number.verdict"), cell: (r) => [r.ok && badge("good", t("passed")), tagChips(r.tags ?? [])] },
    { title: t("rulesVersion"), kind: "tight", cell: (r) => r.rules_version },
    { title: t("number.why"), kind: "wide", cell: (r) => r.causes?.map(cause) },
  ];
  const note = searching ? loading(t("number.searching")) : !complete && badge("warn", t("number.incomplete"));
  return card(t("number.rows"), note, rows.length ? table(t("number.rows"), columns, rows, { stacks: true }) : complete && empty(t("number.rows.none")));
}

/** @param {Explanation} x */
function contactList({ contacts }) {
  /** @type {import("../parts/widgets.js").Column<Explanation["contacts"][number]>[]} */
  const columns = [
    { title: t("batch"), kind: "name", cell: (c) => batchLink(c.batch) },
    { title: t("date"), kind: "tight", cell: (c) => c.date },
    { title: t("profile"), cell: (c) => c.profile || t("anyProfile") },
    { title: t("outcome"), cell: (c) => (c.outcome ? term("outcome", c.outcome) : "–") },
  ];
  return card(t("contacts"), undefined, contacts.length ? table(t("contacts"), columns, contacts, { stacks: true }) : empty(t("number.contacts.none")));
}

/** @param {Explanation} x */
function dndChanges({ dnd_changes }) {
  const change = (/** @type {DNDEntry} */ e) => (e.removed ? t("dnd.removed") : e.until ? t("dnd.addedUntil", { date: e.until }) : t("dnd.added"));
  /** @type {import("../parts/widgets.js").Column<DNDEntry>[]} */
  const columns = [
    { title: t("time"), kind: "tight", cell: (e) => moment(e.time) },
    { title: t("log.action"), cell: (e) => [change(e), h("small", e.reason)] },
    { title: t("log.who"), cell: (e) => e.by },
  ];
  return card(t("dnd.changes"), undefined, dnd_changes.length ? table(t("dnd.changes"), columns, dnd_changes) : empty(t("dnd.changes.none")));
}

/** @param {Erasure} erasure */
function erased({ rows, contacts, unreachable = [] }) {
  const left = unreachable.length > 0 && [t("erase.unreachable"), unreachable.map((text) => h("span.item", said(text)))];
  return notice("good", t("erase.done"), t("erase.counts", { rows, contacts }), left);
}

/** @returns {Page} */
export function numberPage() {
  const task = new Task();
  /** @type {Explanation | undefined} */
  let found;
  /** @type {Erasure | undefined} */
  let erasure;

  /** The quick answer says why someone was called, while every other batch is still being read. */
  function lookUp(/** @type {string} */ number) {
    return task.restart(async (signal) => {
      /** @type {Explanation} */
      const quick = await get("explain", { number, quick: true }, signal);
      found = quick;
      redraw();
      if (!quick.complete) found = await get("explain", { number }, signal);
    });
  }

  function search(/** @type {Fields} */ { number }) {
    [found, erasure] = [undefined, undefined];
    lookUp(number);
  }

  function answer(/** @type {Explanation} */ x) {
    const changed = (/** @type {Erasure | undefined} */ outcome) => {
      erasure = outcome;
      lookUp(x.number);
    };
    return [
      card([h("span.phone", x.number), dndBadge(x)], numberActions(x, changed), freeDays(x)),
      x.unread && notice("warn", t("number.incomplete"), ...x.unread.map(said)),
      x.omitted_rows ? notice("warn", t("number.omitted", { n: x.omitted_rows }), t("number.omitted.more")) : undefined,
      storedRows(x, task.busy),
      h("div.split.even", contactList(x), dndChanges(x)),
    ];
  }

  return {
    title: () => t("nav.number"),
    view: () => [
      heading(t("nav.number"), t("number.about")),
      form(
        "search",
        search,
        input(t("number"), { type: "tel", name: "number", required: true, autofocus: true, placeholder: "138 0013 8000" }),
        h("button.button.primary", { "data-action": "look-up" }, t("number.lookUp")),
      ),
      problemNotice(task.problem),
      erasure && [erased(erasure), scrubbingNotice()],
      found ? answer(found) : task.busy ? loading() : !task.problem && h("section.card", empty(t("number.start"), t("number.start.more"))),
    ],
  };
}
