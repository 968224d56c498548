// All that is known of one number, or of one person's id. Either stays out of the address, and so out of the browser's history.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { language, t, term } from "../language.js";
import { targetName } from "../parts/delivery.js";
import { button, form, input, select, withValue } from "../parts/forms.js";
import { numberActions } from "../parts/number-actions.js";
import { numberStanding } from "../parts/number-standing.js";
import { pendingNotice, stageOf } from "../parts/pending.js";
import { said } from "../parts/phrases.js";
import { scrubbingNotice } from "../parts/scrubbing.js";
import { badge, batchLink, card, empty, heading, loading, notice, problemNotice, statusBadge, table, tagChips, toast } from "../parts/widgets.js";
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
  const via = /, for the same (person|number)$/.exec(c.text)?.[1];
  const whose = via && ` · ${t(via === "person" ? "cause.samePerson" : "cause.sameNumber")}`;
  if (c.tag === "recent" && c.batch) return h("p", t("cause.recent", { date: c.date ?? "" }), batchLink(c.batch), whose);
  if (c.tag === "duplicate" && c.source_row) return h("p", t("cause.duplicate", { row: c.source_row }));
  if (!c.dnd) return h("p", said(c.text));
  const key = c.text.includes("was withdrawn") ? "cause.withdrawn" : c.text.includes("not withdrawn") ? "cause.notWithdrawn" : "cause.dnd";
  return h("p", t(key, { time: moment(c.dnd.time) }), c.dnd.reason && ` · ${c.dnd.reason}`, whose);
}

/** @typedef {Explanation["rows"][number]} StoredRow */

/** The batch's status says nothing of one row. @param {StoredRow} r */
function rowStatus(r) {
  if (r.pending) return badge("warn", t("row.pending"));
  if (r.left_in_targets) return badge("warn", t("row.left"));
  return r.refusals ? badge("bad", t("status.targetRefused")) : statusBadge(r.status);
}

/** @param {StoredRow} r */
function verdict(r) {
  return [r.ok && (r.refusals ? badge("plain", t("row.released")) : badge("good", t("passed"))), tagChips(r.tags ?? [])];
}

/** @param {StoredRow} r */
function reasons(r) {
  return [
    r.in_cell && h("p", t("row.inCell")),
    r.causes?.map(cause),
    r.refusals?.map((refusal) => h("p", t("row.refused", { target: targetName(refusal) }), said(refusal.reason))),
  ];
}

/** @param {Explanation} x @param {boolean} searching */
function storedRows({ person, rows, complete }, searching) {
  /** @type {import("../parts/widgets.js").Column<Explanation["rows"][number]>[]} */
  const columns = [
    { title: t("batch"), kind: "lead", cell: (r) => [batchLink(r.batch), h("small", r.profile)] },
    { title: t("status"), cell: rowStatus },
    { title: t("date"), kind: "tight", cell: (r) => r.date },
    { title: t("row"), kind: "number", cell: (r) => count(r.source_row) },
    ...(person ? [{ title: t("number"), kind: "phones", cell: (/** @type {{phone?: string}} */ r) => r.phone || "–" }] : []),
    { title: t("number.verdict"), cell: verdict },
    { title: t("rulesVersion"), kind: "tight", cell: (r) => r.rules_version },
    { title: t("number.why"), kind: "wide", cell: reasons },
  ];
  const note = searching ? loading(t("number.searching")) : !complete && badge("warn", t("number.incomplete"));
  const of = person ? "person" : "number";
  return card(t(`${of}.rows`), note, rows.length ? table(t(`${of}.rows`), columns, rows, { stacks: true }) : complete && empty(t(`${of}.rows.none`)));
}

/** @param {Explanation} x */
function contactList({ person, contacts }) {
  /** @type {import("../parts/widgets.js").Column<Explanation["contacts"][number]>[]} */
  const columns = [
    { title: t("batch"), kind: "name", cell: (c) => batchLink(c.batch) },
    { title: t("date"), kind: "tight", cell: (c) => c.date },
    { title: t("profile"), cell: (c) => c.profile || t("anyProfile") },
    { title: t("outcome"), cell: (c) => (c.outcome ? term("outcome", c.outcome) : "–") },
  ];
  const none = empty(t(person ? "person.contacts.none" : "number.contacts.none"));
  return card(t("contacts"), undefined, contacts.length ? table(t("contacts"), columns, contacts, { stacks: true }) : none);
}

/** @param {Explanation} x */
function dndChanges({ dnd_changes }) {
  const change = (/** @type {DNDEntry} */ e) => (e.removed ? t("dnd.removed") : e.until ? t("dnd.addedUntil", { date: e.until }) : t("dnd.added"));
  /** @type {import("../parts/widgets.js").Column<DNDEntry>[]} */
  const columns = [
    { title: t("time"), kind: "tight", cell: (e) => moment(e.time) },
    { title: t("column.action"), cell: (e) => [change(e), h("small", e.reason)] },
    { title: t("column.who"), cell: (e) => e.by },
  ];
  return card(t("dnd.changes"), undefined, dnd_changes.length ? table(t("dnd.changes"), columns, dnd_changes) : empty(t("dnd.changes.none")));
}

/** A national number that several of the profiles' countries have. @param {import("../api.js").Problem | undefined} problem @param {(country: string) => unknown} choose */
function countryChoice(problem, choose) {
  if (problem?.code !== "number_ambiguous") return undefined;
  const { countries, codes } = /** @type {Record<string, string[]>} */ (problem.values);
  const names = new Intl.DisplayNames(language, { type: "region" });
  const buttons = countries.map((country, i) => button(`${names.of(country)} ${codes[i]}`, `country-${country}`, () => choose(country)));
  return notice("info", t("number.country"), h("span.actions", buttons));
}

/** @typedef {{number?: string, person?: string, country?: string}} Who */

/** @returns {Page} */
export function numberPage() {
  const task = new Task();
  /** @type {Who} */
  let asked = {};
  /** @type {Explanation | undefined} */
  let found;
  /** @type {import("../parts/number-actions.js").Outcome} */
  let outcome = {};
  /** All that the service has. @type {PendingChange[]} */
  let pending = [];
  let byPerson = false;

  /** The quick answer says why someone was called, while every other batch is still being read. @param {Who} who @param {typeof outcome} latest */
  function lookUp(who, latest) {
    const show = (/** @type {Explanation} */ x) => {
      latest.waited ||= x.pending.length > 0;
      [found, outcome] = [x, latest];
      redraw();
    };
    return task.restart(async (signal) => {
      /** @type {Explanation} */
      const quick = await get("explain", { ...who, quick: true }, signal);
      show(quick);
      if (!quick.complete) show(await get("explain", who, signal));
    });
  }

  function search(/** @type {Who} */ { number, person, country }) {
    [asked, found] = [{ number, person }, undefined];
    toast(""); // it was about someone else
    lookUp({ number, person, country }, {});
  }

  /** A look-up reads stored files, so it is repeated only once something that it found pending has moved on. */
  async function refresh(/** @type {AbortSignal} */ patience) {
    ({ pending } = /** @type {{pending: PendingChange[]}} */ (await get("pending", {}, patience)));
    if (!found || task.busy) return;
    const now = new Map(pending.map((c) => [stageOf(c), c]));
    if (found.pending.every((c) => now.has(stageOf(c)))) found.pending = found.pending.map((c) => now.get(stageOf(c)) ?? c);
    else lookUp({ number: found.number, person: found.person }, outcome);
  }

  const onchange = withValue((kind) => {
    byPerson = kind === "person";
    redraw();
  });

  function answer(/** @type {Explanation} */ x) {
    const changed = (/** @type {typeof outcome} */ latest) => lookUp({ number: x.number, person: x.person }, latest);
    return [
      numberStanding(x, outcome, changed),
      card([x.person && h("span.address", t("person")), h("span.phone", x.person ?? x.number), dndBadge(x)], numberActions(x, changed), freeDays(x)),
      x.unread && notice("warn", t("number.incomplete"), ...x.unread.map(said)),
      x.omitted_rows ? notice("warn", t("number.omitted", { n: x.omitted_rows }), t("number.omitted.more")) : undefined,
      storedRows(x, task.busy),
      h("div.split.even", contactList(x), dndChanges(x)),
    ];
  }

  return {
    title: () => t("nav.number"),
    refresh,
    view: () => [
      heading(t("nav.number"), t("number.about")),
      form(
        "search",
        search,
        select(t("number.by"), { name: "kind", onchange }, [
          ["number", t("number")],
          ["person", t("person")],
        ]),
        // The keys keep a typed number from being taken for an id.
        byPerson
          ? input(t("person"), { key: "person", name: "person", required: true, pattern: ".*\\S.*" })
          : input(t("number"), { key: "number", type: "tel", name: "number", required: true, autofocus: true, placeholder: "138 0013 8000" }),
        h("button.button.primary", { "data-action": "look-up" }, t("number.lookUp")),
      ),
      countryChoice(task.problem, (country) => search({ ...asked, country })) ?? problemNotice(task.problem),
      // A reload forgets the number, so the page starts with what is pending for anyone.
      !found && !task.busy && [pendingNotice(pending), scrubbingNotice(pending)],
      found
        ? answer(found)
        : task.busy
          ? loading()
          : !task.problem && h("section.card", empty(t(byPerson ? "person.start" : "number.start"), t("number.start.more"))),
    ],
  };
}
