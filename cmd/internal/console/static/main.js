// Opens the page that the address names, and keeps it fresh.

import { asProblem, get, session } from "./api.js";
import { find, patch } from "./dom.js";
import { pagePath } from "./filters.js";
import { language } from "./language.js";
import { batchPage } from "./pages/batch.js";
import { batchesPage } from "./pages/batches.js";
import { logPage } from "./pages/log.js";
import { monthPage } from "./pages/month.js";
import { nodesPage } from "./pages/nodes.js";
import { numberPage } from "./pages/number.js";
import { reportsPage } from "./pages/reports.js";
import { signInPage } from "./pages/sign-in.js";
import { sinksPage } from "./pages/sinks.js";
import { submitPage } from "./pages/submit.js";
import { closeDialog, drawDialog } from "./parts/dialog.js";
import { toast } from "./parts/widgets.js";
import { home, mayOpen, service, shell } from "./shell.js";
import { redraw, refresh, updates } from "./updates.js";

const pollMillis = 1000;
const patienceMillis = 8000;

/** @type {Record<string, (id: string) => Page>} */
const pages = {
  batches: (id) => (id ? batchPage(id) : batchesPage()),
  month: monthPage,
  submit: submitPage,
  number: numberPage,
  sinks: sinksPage,
  nodes: nodesPage,
  reports: reportsPage,
  log: logPage,
};

const signIn = signInPage(() => service.problem?.values?.sign_in === "password");
let current = route();
let nextPoll = 0;
let polling = false;
let pollAgain = false;

/** Reads an address such as #/batches/ID. */
function route() {
  // Unlike decodeURIComponent, this takes a stray % as it is.
  const [, name, id = ""] = (new URLSearchParams(`path=${pagePath()}`).get("path") ?? "").split("/");
  const section = Object.hasOwn(pages, name) ? name : home();
  return { section, key: `${section}/${id}`, page: pages[section](id) };
}

function draw() {
  const shown = service.needsSignIn() ? { section: "", key: "sign-in", page: signIn } : current;
  document.documentElement.lang = language;
  document.title = `${shown.page.title()} · sluice`;
  const wasAbsent = !document.querySelector("[autofocus]");
  patch(find("#app"), shell(shown));
  if (wasAbsent) find("[autofocus]")?.focus();
  drawDialog();
}

async function fetchAll() {
  const patience = AbortSignal.timeout(patienceMillis);
  /** @type {Owner} */
  const owner = await get("ping", {}, patience);
  const isFirst = !session.role;
  session.role = owner.role;
  session.user = owner.user ?? "";
  session.sender = owner.sender ?? "";
  session.routes = owner.may ?? [];
  session.profiles = owner.profiles ?? [];
  if (isFirst && current.section === "batches" && !mayOpen("batches")) current = route(); // the role decides which page is home
  service.cluster = owner.clustered && session.may("GET /v1/cluster") ? await get("cluster", {}, patience) : undefined;
  if (service.cluster)
    redraw(); // the node has answered so far, and the leader may take long
  else if (current.section === "nodes") location.replace("#/");
  if (service.lacksLeader()) return;
  if (session.may("GET /v1/status")) service.status = await get("status", {}, patience);
  if (!mayOpen(current.section)) return;
  await current.page.refresh?.(patience);
}

/** One poll runs at a time, so an old answer never follows a newer one. */
async function poll() {
  pollAgain = polling;
  if (polling) return;
  polling = true;
  clearTimeout(nextPoll);
  try {
    await fetchAll();
    service.problem = undefined;
  } catch (error) {
    service.problem = asProblem(error);
  } finally {
    polling = false;
    if (service.needsSignIn()) {
      closeDialog();
      toast("");
    } else nextPoll = setTimeout(() => document.hidden || poll(), pollAgain ? 0 : pollMillis);
    redraw();
  }
}

updates.addEventListener("redraw", draw);
updates.addEventListener("refresh", poll);
document.addEventListener("visibilitychange", refresh);
window.addEventListener("hashchange", () => {
  current = route();
  closeDialog();
  toast("");
  draw();
  window.scrollTo(0, 0);
  (find("[autofocus]") ?? find("main")).focus({ preventScroll: true });
  poll();
});
// A file that misses the drop zone would replace the console.
for (const name of ["dragover", "drop"]) window.addEventListener(name, (event) => event.preventDefault());
draw();
poll();
