// One period of a survey: who has sent a list, and how full the quotas are.

import { asProblem, get, session } from "../api.js";
import { find, h } from "../dom.js";
import { filter, filters, setFilters, showing } from "../filters.js";
import { t } from "../language.js";
import { button, input, select, withValue } from "../parts/forms.js";
import { quotaChart } from "../parts/quota-chart.js";
import { sendersCard } from "../parts/senders.js";
import { card, empty, heading, loading, problemNotice } from "../parts/widgets.js";
import { service } from "../shell.js";
import { Task } from "../updates.js";

/** A quota reads every batch of its period, so it is fetched less often than other pages. */
const freshMillis = 5000;
const patienceMillis = 30_000;

/** One of the page's two lists. Each fails alone, so a quota file that cannot be read does not hide the senders. @template T */
class Listing {
  task = new Task();
  /** @type {T[] | undefined} */
  items;
  /** It stays while the next call runs. @type {import("../api.js").Problem | undefined} */
  problem;

  /** @param {string} path @param {string} field of the answer */
  constructor(path, field) {
    this.path = path;
    this.field = field;
  }

  load() {
    return this.task.restart(async (signal) => {
      try {
        /** @type {Record<string, T[]>} */
        const answer = await get(this.path, filters("profile", "date"), AbortSignal.any([signal, AbortSignal.timeout(patienceMillis)]));
        [this.items, this.problem] = [answer[this.field], undefined];
      } catch (error) {
        const problem = asProblem(error);
        if (problem.code === "profile_lacks_setting") [this.items, this.problem] = [[], undefined];
        else if (!signal.aborted) this.problem = problem;
      }
    });
  }

  /** @param {(items: T[]) => Child} draw */
  view(draw) {
    // The shell tells of a service that is down.
    return [!service.problem && problemNotice(this.problem), this.items ? draw(this.items) : !this.problem && loading()];
  }
}

/** @param {string} day @param {number} days */
function addDays(day, days) {
  return new Date(Date.parse(day) + days * 86_400_000).toISOString().slice(0, 10);
}

/** @param {"senders" | "quota"} part @param {string} setting */
function unset(part, setting) {
  const profile = filter("profile");
  return card(t(part), undefined, empty(profile ? t("month.lacks", { profile, setting }) : t("month.allLack", { setting }), t(`${part}.unset`)));
}

/** @param {ExpectedList[]} lists */
function senders(lists) {
  const profiles = [...new Set(lists.map((list) => list.profile))];
  return lists.length ? profiles.map((profile) => sendersCard(lists.filter((list) => list.profile === profile))) : unset("senders", "expect");
}

/** @returns {Page} */
export function monthPage() {
  /** @type {[Listing<ExpectedList>, Listing<Quota>]} */
  const listings = [new Listing("expected", "expected"), new Listing("quota", "quotas")];
  const [expected, quotas] = listings;
  /** @type {Map<string, ReturnType<typeof quotaChart>>} */
  const charts = new Map();
  let loaded = 0;

  function load() {
    loaded = Date.now();
    for (const listing of listings) listing.load();
  }

  function choose(/** @type {Fields} */ change) {
    setFilters(change);
    for (const listing of listings) [listing.items, listing.problem] = [undefined, undefined];
    load();
  }

  function stepTo(/** @type {string} */ date) {
    /** @type {HTMLInputElement} */ (find("input[name=day]")).value = date;
    choose({ date });
  }

  function controls() {
    // If the periods differ, a step is the shortest of them.
    const periods = [...(expected.items ?? []), ...(quotas.items ?? [])];
    const [from, to] = [periods.map((p) => p.from).sort()[periods.length - 1], periods.map((p) => p.to).sort()[0]];
    const profiles = [["", t("anyProfile")], ...session.profiles.map((name) => [name, name])];
    return h(
      "div.period",
      select(t("profile"), { ...showing("profile"), onchange: withValue((profile) => choose({ profile })) }, profiles, filter("profile")),
      input(t("month.day"), { type: "date", ...showing("date"), name: "day", onchange: withValue((date) => choose({ date })) }),
      h(
        "div.actions",
        button(t("month.earlier"), "earlier", () => stepTo(addDays(from, -1)), { off: !from }),
        button(t("month.now"), "now", () => stepTo(""), { off: !filter("date") }),
        button(t("month.later"), "later", () => stepTo(addDays(to, 1)), { off: !to }),
      ),
    );
  }

  function chart(/** @type {Quota} */ quota) {
    const view = charts.get(quota.profile) ?? quotaChart(quota.profile, load);
    charts.set(quota.profile, view);
    return h("div.stack", { key: quota.profile }, view(quota));
  }

  return {
    title: () => t("nav.month"),
    async refresh() {
      if (!expected.task.busy && !quotas.task.busy && Date.now() - loaded > freshMillis) load();
    },
    view: () => [
      heading(t("nav.month"), t("month.about")),
      controls(),
      expected.view(senders),
      quotas.view((all) => (all.length ? all.map(chart) : unset("quota", "sample.per"))),
    ],
  };
}
