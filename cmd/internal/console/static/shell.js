// What surrounds each page: the navigation, and how the service is doing.

import { session } from "./api.js";
import { find, h } from "./dom.js";
import { language, switchLanguage, t } from "./language.js";
import { icon } from "./parts/icons.js";
import { said } from "./parts/phrases.js";
import { notice, problemNotice } from "./parts/widgets.js";
import { redraw } from "./updates.js";

/** What the last poll found. */
export const service = {
  /** @type {Status | undefined} */
  status: undefined,
  /** @type {Cluster | undefined} */
  cluster: undefined,
  /** @type {import("./api.js").Problem | undefined} */
  problem: undefined,
  needsSignIn: () => service.problem?.status === 401,
  hasAnswered: () => Boolean(service.status ?? service.cluster ?? (session.role && !session.may("GET /v1/status"))),
  lacksLeader: () => service.cluster?.leader === "",
};

/** Each page in the menu, with the route that it cannot do without. */
const needs = {
  batches: "GET /v1/batches",
  month: "GET /v1/quota",
  submit: "POST /v1/batches",
  number: "GET /v1/explain",
  sinks: "GET /v1/sinks",
  nodes: "GET /v1/cluster",
  reports: "GET /v1/report",
  log: "GET /v1/log",
};
const sections = /** @type {(keyof typeof needs)[]} */ (Object.keys(needs));

/** @param {string} section */
export function mayOpen(section) {
  return session.may(needs[/** @type {keyof typeof needs} */ (section)]);
}

/** The first page that the caller's role has. */
export function home() {
  return sections.find(mayOpen) ?? "batches";
}

/** @param {{section: string, key: string, page: Page}} shown */
export function shell({ section, key, page }) {
  const locked = service.needsSignIn();
  const listed = (/** @type {string} */ name) => mayOpen(name) && (name !== "nodes" || Boolean(service.cluster));
  const content = () => (locked || mayOpen(section) ? page.view() : notice("info", t("role.lacksPage"), t("role.lacksPage.more")));
  return [
    h("button.skip", { onclick: () => find("main").focus() }, t("skip")),
    h(
      "header.sidebar",
      h("a.brand", { href: `#/${home()}` }, h("img", { src: "console/logo.svg", alt: "", width: 28, height: 28 }), "sluice"),
      !locked &&
        service.hasAnswered() &&
        h(
          "nav",
          sections.map((name) => listed(name) && link(name, name === section)),
        ),
      h("div.account", !locked && [who(), standing()], languageButton(), !locked && session.isOpen() && signOutButton()),
    ),
    h("main", { tabindex: -1 }, !locked && trouble(section), (locked || service.hasAnswered()) && h("div.page", { key }, content())),
  ];
}

/** @param {typeof sections[number]} name @param {boolean} current */
function link(name, current) {
  return h("a", { href: `#/${name}`, "aria-current": current ? "page" : undefined }, icon(name), t(`nav.${name}`));
}

function who() {
  return session.user && session.role && h("p.who", h("b", session.user), h("span", t(`role.${session.role}`, { sender: session.sender })));
}

function standing() {
  if (service.problem?.status === 0) return h("p.standing.bad", t("service.offline"));
  if (service.lacksLeader()) return h("p.standing.bad", t("service.noLeader"));
  if (service.problem?.kind === "unavailable") return h("p.standing.warn", t("service.notReady"));
  if (!service.status) return undefined;
  if (!service.status.ready) return h("p.standing.warn", t("service.notReady"));
  return h("p.standing.good", t(session.role === "viewer" ? "readOnly" : "service.ready"));
}

/** @param {string} section */
function trouble(section) {
  if (service.problem?.status === 0) return notice("bad", t("unreachable"), t("unreachable.retrying"));
  const toNodes = section !== "nodes" && mayOpen("nodes") && h("a", { href: "#/nodes" }, t("noLeader.nodes"));
  if (service.lacksLeader()) return notice("bad", t("noLeader"), t("noLeader.more"), toNodes);
  if (service.problem?.kind === "unavailable") return notice("bad", t("unavailable"), t("unreachable.retrying"), said(service.problem.message), toNodes);
  if (service.problem) return problemNotice(service.problem);
  return service.status?.problem && notice("warn", t("service.notReady"), said(service.status.problem));
}

function languageButton() {
  const onclick = () => {
    switchLanguage();
    redraw();
  };
  const [lang, name] = language === "en" ? ["zh-CN", "中文"] : ["en", "English"];
  return h("button", { id: "language", lang, onclick }, icon("language"), name);
}

function signOutButton() {
  const onclick = async () => {
    await session.close();
    history.replaceState(null, "", location.pathname); // the address may hold a number, or a page that the next user lacks
    location.reload(); // drops all that the pages hold
  };
  return h("button", { id: "sign-out", onclick }, icon("leave"), t("signOut"));
}
