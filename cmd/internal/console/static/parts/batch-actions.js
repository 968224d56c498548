// What the caller's role can do to a batch.

import { batchPath, post, session } from "../api.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { needsPush } from "./delivery.js";
import { ask } from "./dialog.js";
import { rowsDownload } from "./downloads.js";
import { button, choice, input } from "./forms.js";
import { askTopUp } from "./top-up.js";

/** There is no default, because the wrong choice gets people called twice. */
export function contactsChoice() {
  const option = (/** @type {"keep" | "free"} */ value) =>
    choice(t(`contacts.${value}`), { type: "radio", name: "contacts", value, required: true }, t(`contacts.${value}.more`));
  return h("fieldset.stack", h("legend", t("contacts.question")), option("keep"), option("free"));
}

/** @param {Receipt} r */
export function mayHaveBeenCalled(r) {
  return r.status !== "held" && r.status !== "undone" && (r.contacts > 0 || r.deliveries.length > 0);
}

/**
 * @param {Receipt} r @param {"approve" | "discard" | "undo" | "free" | "deliver" | "reload"} action
 * @param {"approve" | "undo" | "deliver"} route @param {Child} [fields]
 */
function order(r, action, route, fields) {
  const question = {
    title: t(`${action}.title`, { batch: r.batch }),
    body: [h("p", t(`${action}.more`)), fields],
    confirm: t(action),
    dangerous: route === "undo",
    async act(/** @type {Fields} */ query) {
      /** @type {Receipt} */
      const { pending } = await post(`${batchPath(r.batch)}/${route}`, query);
      if (action === "undo" && pending?.length) return t("undo.pending", { batch: r.batch });
      return t(`${action}.done`, { batch: r.batch });
    },
  };
  return session.may(`POST /v1/batches/{id}/${route}`) && button(t(action), action, () => ask(question), { kind: route === "undo" ? "risky" : "primary" });
}

/** @param {Receipt} r */
function downloadButton(r) {
  const onlyFailed = r.status === "held" || session.role === "sender";
  /** @type {("ok" | "failed" | "all" | "unsampled" | "refused")[]} */
  const kinds = onlyFailed ? ["failed"] : ["ok", "failed", "all"];
  if (!onlyFailed && r.tags.unsampled) kinds.push("unsampled");
  if (!onlyFailed && r.deliveries.some((d) => d.refused > 0)) kinds.push("refused");
  return rowsDownload(
    r.batch,
    kinds.map((kind) => [kind, t(kind === "failed" && r.held_replacement ? "download.heldFailed" : `download.${kind}`)]),
  );
}

/** Whether its rows can still be read. @param {Receipt} r */
export function hasRows(r) {
  return !r.purged && !r.history && r.status !== "undone";
}

/** @param {Receipt} r @returns {Child} */
export function batchActions(r) {
  const held = r.status === "held" || Boolean(r.held_replacement);
  const contacts = mayHaveBeenCalled(r) && contactsChoice();
  const hasPool = hasRows(r) && r.status !== "held" && Boolean(r.tags.unsampled || r.top_up_of);
  return [
    hasRows(r) && session.may("GET /v1/batches/{id}/rows") && downloadButton(r),
    hasPool && session.may("POST /v1/batches/{id}/top-up") && button(t("topUp"), "top-up", () => askTopUp([r.top_up_of ?? r.batch])),
    r.deliveries.some(needsPush) && order(r, "deliver", "deliver"),
    hasRows(r) && r.deliveries.some((d) => d.refused_all) && order(r, "reload", "deliver", h("input", { type: "hidden", name: "again", value: "true" })),
    held && order(r, "discard", "undo"),
    held && order(r, "approve", "approve", [input(t("date"), { type: "date", name: "date" }, t("approve.date")), contacts]),
    !held && r.status !== "undone" && order(r, "undo", "undo", contacts),
    !held && r.status === "undone" && r.contacts > 0 && order(r, "free", "undo", h("input", { type: "hidden", name: "contacts", value: "free" })),
  ];
}
