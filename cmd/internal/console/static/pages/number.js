// All that is known of one number, or of one person's id. Either stays out of the address, and so out of the browser's history.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { t, term } from "../language.js";
import { form, input, select, withValue } from "../parts/forms.js";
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
  const via = /, for the same (person|number)$/.exec(c.text)?.[1];
  const whose = via && ` · ${t(via === "person" ? "cause.samePerson" : "cause.sameNumber")}`;
  if (c.tag === "recent" && c.batch) return h("p", t("cause.recent", { date: c.date ?? "" }), batchLink(c.batch), whose);
  if (c.tag === "duplicate" && c.source_row) return h("p", t("cause.duplicate", { row: c.source_row }));
  if (c.dnd)
    return h("p", t(c.text.includes("withdrawn") ? "cause.withdrawn" : "cause.dnd", { time: moment(c.dnd.time) }), c.dnd.reason && ` · ${c.dnd.reason}`, whose);
  return h("p", said(c.text));
}

/** @param {Explanation} x @param {boolean} searching */
function storedRows({ person, rows, complete }, searching) {
  /** @type {import("../parts/widgets.js").Column<Explanation["rows"][number]>[]} */
  const columns = [
    { title: t("batch"), kind: "lead", cell: (r) => [batchLink(r.batch), h("small", r.profile)] },
    { title: t("status"), cell: (r) => statusBadge(r.status) },
    { title: t("date"), kind: "tight", cell: (r) => r.date },
    { title: t("row"), kind: "number", cell: (r) => count(r.source_row) },
    ...(person ? [{ title: t("number"), kind: "phones", cell: (/** @type {{phone?: string}} */ r) => r.phone || "–" }] : []),
    { title: t("number.verdict"), cell: (r) => [r.ok && badge("good", t("passed")), tagChips(r.tags ?? [])] },
    { title: t("rulesVersion"), kind: "tight", cell: (r) => r.rules_version },
    { title: t("number.why"), kind: "wide", cell: (r) => r.causes?.map(cause) },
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
    { title: t("log.action"), cell: (e) => [change(e), h("small", e.reason)] },
    { title: t("log.who"), cell: (e) => e.by },
  ];
  return card(t("dnd.changes"), undefined, dnd_changes.length ? table(t("dnd.changes"), columns, dnd_changes) : empty(t("dnd.changes.none")));
}

/** @param {Erasure} erasure */
function erased({ rows, contacts, other_numbers, unreachable = [] }) {
  const left = unreachable.length > 0 && [t("erase.unreachable"), unreachable.map((text) => h("span.item", said(text)))];
  const others = other_numbers && t("erase.others", { numbers: other_numbers.join(", ") });
  return notice("good", t("erase.done"), t("erase.counts", { rows, contacts }), others, left);
}

/** What a change to the DND list did beyond the entry that the page shows. @param {Tally} tally */
function listed({ person_numbers, withdrawn, warnings, unreachable }) {
  return [
    person_numbers && notice("good", t("person.numbers"), person_numbers.join(", "), withdrawn ? t("person.withdrawn", { n: withdrawn }) : undefined),
    warnings && notice("warn", t("batch.warning"), ...warnings.map(said)),
    unreachable && notice("warn", t("dnd.unreachable"), ...unreachable.map(said)),
  ];
}

/** @returns {Page} */
export function numberPage() {
  const task = new Task();
  /** @type {Explanation | undefined} */
  let found;
  /** Of the last change. @type {{tally?: Tally, erasure?: Erasure}} */
  let result = {};
  let byPerson = false;

  /** The quick answer says why someone was called, while every other batch is still being read. */
  function lookUp(/** @type {{number?: string, person?: string}} */ who) {
    return task.restart(async (signal) => {
      /** @type {Explanation} */
      const quick = await get("explain", { ...who, quick: true }, signal);
      found = quick;
      redraw();
      if (!quick.complete) found = await get("explain", who, signal);
    });
  }

  function search(/** @type {Fields} */ { number, person }) {
    [found, result] = [undefined, {}];
    lookUp({ number, person });
  }

  const onchange = withValue((kind) => {
    byPerson = kind === "person";
    redraw();
  });

  function answer(/** @type {Explanation} */ x) {
    const changed = (/** @type {typeof result} */ change) => {
      result = change;
      lookUp({ number: x.number, person: x.person });
    };
    return [
      card([x.person && h("span.address", t("person")), h("span.phone", x.person ?? x.number), dndBadge(x)], numberActions(x, changed), freeDays(x)),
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
      problemNotice(task.problem),
      result.tally && listed(result.tally),
      result.erasure && [erased(result.erasure), scrubbingNotice()],
      found
        ? answer(found)
        : task.busy
          ? loading()
          : !task.problem && h("section.card", empty(t(byPerson ? "person.start" : "number.start"), t("number.start.more"))),
    ],
  };
}
