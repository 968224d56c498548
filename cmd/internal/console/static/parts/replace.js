// Puts a corrected file in a batch's place, after showing what that changes.

import { batchPath, session } from "../api.js";
import { find, h } from "../dom.js";
import { t } from "../language.js";
import { redraw, refresh, Task } from "../updates.js";
import { contactsChoice, mayHaveBeenCalled } from "./batch-actions.js";
import { targetName } from "./delivery.js";
import { FileChoice } from "./file-choice.js";
import { button, form, input } from "./forms.js";
import { passed } from "./funnel.js";
import { said } from "./phrases.js";
import { card, loading, notice, problemNotice, toast, warnings } from "./widgets.js";

/** @param {Receipt} trial @param {Receipt} old @param {Fields} fields */
function effect(trial, old, fields) {
  const counts = t("submit.counts", { rows: trial.rows, ok: passed(trial) });
  if (trial.error) return notice("warn", t("replace.wouldHold"), counts, said(trial.error));
  if (!trial.difference) return notice("warn", t("replace.unknown"), counts);
  const { leave, stay, join } = trial.difference;
  const tables = old.deliveries.filter((d) => !d.status.startsWith("remov")).map(targetName);
  const next = trial.deliveries.map(targetName);
  return notice(
    leave > 0 ? "warn" : "info",
    t(tables.length > 0 ? "replace.leave" : "replace.leaveBatch", { n: leave, tables: tables.join(", ") }),
    t("replace.others", { stay, join }),
    counts,
    next.join() !== tables.join() && next.length > 0 && t("replace.goesTo", { tables: next.join(", ") }),
    fields.contacts === "keep" && trial.tags.recent > 0 && t("replace.keptBlock"),
  );
}

/** @param {Receipt} old @param {() => void} close */
function replaceForm(old, close) {
  const task = new Task();
  /** What the form, as it stands, would do. @type {{trial: Receipt, fields: Fields} | undefined} */
  let previewed;
  let edits = 0;
  const outdate = () => {
    [previewed, task.problem] = [undefined, undefined];
    edits++;
    redraw();
  };
  const file = new FileChoice(() => ({ profile: old.profile, sender: old.sender ?? "" }), outdate);

  const send = (/** @type {Fields} */ fields) =>
    task.run(async () => {
      const { date, contacts, dry_run } = fields;
      if (!dry_run && !previewed) return;
      const asked = edits;
      const receipt = await file.post(`${batchPath(old.batch)}/replace`, { date, contacts, dry_run });
      if (dry_run) {
        previewed = receipt && asked === edits ? { trial: receipt, fields } : undefined;
      } else if (receipt) {
        toast(t(receipt.status === "held" ? "replace.held" : "replace.done", { batch: old.batch }));
        close();
        refresh();
      }
    });

  return (/** @type {Receipt} */ now) =>
    card(
      t("replace.title", { batch: old.batch }),
      undefined,
      h(
        "div.body",
        { oninput: outdate },
        form(
          "stack",
          send,
          h("p", t(old.sender ? "replace.about" : "replace.about.noSender", { profile: old.profile, sender: old.sender ?? "" })),
          file.dropZone(),
          file.view(),
          h("div.fields", input(t("date"), { type: "date", name: "date", value: old.date, required: true })),
          mayHaveBeenCalled(now) && contactsChoice(),
          problemNotice(task.problem),
          previewed && [effect(previewed.trial, now, previewed.fields), warnings(previewed.trial)],
          h(
            "div.actions",
            // Enter in a field presses the first button, which records nothing.
            h("button.button.plain", { name: "dry_run", value: "true", "data-action": "preview", "aria-disabled": task.busy }, t("replace.preview")),
            h("button.button.danger", { "data-action": "confirm-replace", "aria-disabled": task.busy || !previewed }, t("replace")),
            button(t("cancel"), "cancel-replace", close),
            task.busy && loading(t("submit.busy")),
          ),
        ),
      ),
    );
}

export function replacement() {
  /** @type {ReturnType<typeof replaceForm> | undefined} */
  let opened;
  const show = (/** @type {typeof opened} */ wanted, /** @type {string} */ focus) => {
    opened = wanted;
    redraw();
    find(focus)?.focus();
  };
  const close = () => show(undefined, "[data-action=replace]");
  return {
    button: (/** @type {Receipt} */ r) =>
      session.may("POST /v1/batches/{id}/replace") &&
      !r.history &&
      !r.top_up_of &&
      button(t("replace"), "replace", () => show(opened ?? replaceForm(r, close), "input[type=file]")),
    view: (/** @type {Receipt} */ r) => opened?.(r),
  };
}
