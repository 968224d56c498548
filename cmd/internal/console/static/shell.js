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
  needsToken: () => service.problem?.status === 401,
  hasAnswered: () => Boolean(service.status ?? service.cluster),
  lacksLeader: () => service.cluster?.leader === "",
};

const sections = /** @type {const} */ (["batches", "month", "submit", "number", "sinks", "nodes", "reports", "log"]);
const operatorSections = ["submit", "number"];

/** @param {{section: string, key: string, page: Page}} shown */
export function shell({ section, key, page }) {
  const locked = service.needsToken();
  const allowed = (/** @type {string} */ name) => !session.readOnly || !operatorSections.includes(name);
  const listed = (/** @type {string} */ name) => allowed(name) && (name !== "nodes" || Boolean(service.cluster));
  const content = () => (allowed(section) ? page.view() : notice("info", t("readOnly"), t("readOnly.page")));
  return [
    h("button.skip", { onclick: () => find("main").focus() }, t("skip")),
    h(
      "header.sidebar",
      h("a.brand", { href: "#/batches" }, h("img", { src: "console/logo.svg", alt: "", width: 28, height: 28 }), "sluice"),
      !locked &&
        service.hasAnswered() &&
        h(
          "nav",
          sections.map((name) => listed(name) && link(name, name === section)),
        ),
      h("div.account", !locked && standing(), languageButton(), !locked && session.hasToken() && signOutButton()),
    ),
    h("main", { tabindex: -1 }, !locked && trouble(section), (locked || service.hasAnswered()) && h("div.page", { key }, content())),
  ];
}

/** @param {typeof sections[number]} name @param {boolean} current */
function link(name, current) {
  return h("a", { href: `#/${name}`, "aria-current": current ? "page" : undefined }, icon(name), t(`nav.${name}`));
}

function standing() {
  if (service.problem?.status === 0) return h("p.standing.bad", t("service.offline"));
  if (service.lacksLeader()) return h("p.standing.bad", t("service.noLeader"));
  if (service.problem?.kind === "unavailable") return h("p.standing.warn", t("service.notReady"));
  if (!service.status) return undefined;
  if (!service.status.ready) return h("p.standing.warn", t("service.notReady"));
  return h("p.standing.good", t(session.readOnly ? "readOnly" : "service.ready"));
}

/** @param {string} section */
function trouble(section) {
  if (service.problem?.status === 0) return notice("bad", t("unreachable"), t("unreachable.retrying"));
  const toNodes = section !== "nodes" && h("a", { href: "#/nodes" }, t("noLeader.nodes"));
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
  const onclick = () => {
    session.close();
    location.reload(); // drops all that the pages hold
  };
  return h("button", { id: "sign-out", onclick }, icon("leave"), t("signOut"));
}
