// The one dialog, which asks before anything is changed.

import { find, h, patch } from "../dom.js";
import { t } from "../language.js";
import { refresh, Task } from "../updates.js";
import { worded } from "./errors.js";
import { button, form } from "./forms.js";
import { problemNotice, toast } from "./widgets.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Child | (() => Child)} body with any fields. A function is called for each redraw
 * @property {string} confirm the button's text
 * @property {boolean} [dangerous]
 * @property {() => boolean} [ready] whether it can be confirmed yet
 * @property {(fields: Fields) => Promise<string>} act returns what to tell. If it fails, the dialog stays and says why
 */

const dialog = /** @type {HTMLDialogElement} */ (find("dialog"));

/** @type {Question & {task: Task} | undefined} */
let asked;

/** @param {Question} question */
export function ask(question) {
  asked = { ...question, task: new Task() };
  patch(dialog, []); // nothing typed for an earlier question stays
  drawDialog();
  dialog.showModal();
}

export function closeDialog() {
  dialog.close();
}

export function drawDialog() {
  if (!asked) return;
  const { title, body, confirm, dangerous, ready = () => true, act, task } = asked;
  const send = async (/** @type {Fields} */ fields) => {
    if (!ready()) return;
    await task.run(async () => {
      toast(await act(fields));
      if (asked?.task === task) closeDialog();
      refresh();
    });
    // It was closed meanwhile, and a failure must not go unseen.
    if (task.problem && !(dialog.open && asked?.task === task)) toast(`${t("problem")}: ${worded(task.problem) ?? t("problem.other")}`);
  };
  patch(
    dialog,
    form(
      "stack",
      send,
      h("h2", { id: "dialog-title" }, title),
      typeof body === "function" ? body() : body,
      problemNotice(task.problem),
      h(
        "div.actions",
        button(t("cancel"), "cancel", closeDialog),
        h(`button.button.${dangerous ? "danger" : "primary"}`, { "data-action": "confirm", "aria-busy": task.busy, "aria-disabled": !ready() }, confirm),
      ),
    ),
  );
}
