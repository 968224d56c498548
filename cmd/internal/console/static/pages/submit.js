// Tries a file, or submits it.

import { post, session } from "../api.js";
import { find, h } from "../dom.js";
import { bytes } from "../format.js";
import { t } from "../language.js";
import { contactsChoice } from "../parts/batch-actions.js";
import { choice, form, input, select } from "../parts/forms.js";
import { funnel, passed } from "../parts/funnel.js";
import { icon } from "../parts/icons.js";
import { said } from "../parts/phrases.js";
import { tagChart } from "../parts/tag-chart.js";
import { batchLink, heading, loading, notice, problemNotice, toast } from "../parts/widgets.js";
import { redraw, Task } from "../updates.js";

const encodings = ["utf-8", "gb18030", "big5"];

/** @param {Receipt} r @param {boolean} tried */
function verdict(r, tried) {
  const counts = t("submit.counts", { rows: r.rows, ok: passed(r) });
  if (tried) return notice(r.error ? "warn" : "info", t("submit.tried"), counts, said(r.error));
  const link = [t("submit.open"), batchLink(r.batch)];
  if (r.status === "held") return notice("warn", t("batch.held"), said(r.error), link);
  return notice(r.error ? "warn" : "good", t(r.replayed ? "submit.replayed" : "submit.recorded"), counts, said(r.error), link);
}

/** A browser reads no file that has changed since it was chosen, and its upload would fail like a lost connection. @param {File | undefined} file */
async function isReadable(file) {
  try {
    return Boolean(await file?.slice(0, 1).arrayBuffer());
  } catch {
    return false;
  }
}

function options() {
  // With several profiles none is chosen beforehand, so a list never goes to the first by mistake.
  const profiles = session.profiles.map((name) => [name, name]);
  return h(
    "div.fields",
    select(t("profile"), { name: "profile", required: profiles.length > 1 }, profiles.length === 1 ? profiles : [["", t("choose")], ...profiles]),
    input(t("date"), { type: "date", name: "date" }, t("submit.date.hint")),
    input(t("submit.id"), { name: "batch", maxlength: 64 }, t("submit.id.hint")),
    input(t("sender"), { name: "sender" }, t("submit.sender.hint")),
    input(t("submit.column"), { name: "phone_column" }, t("submit.column.hint")),
    select(t("submit.encoding"), { name: "encoding" }, [["", t("asConfigured")], ...encodings.map((name) => [name, name.toUpperCase()])]),
  );
}

/** @returns {Page} */
export function submitPage() {
  const [task, chart] = [new Task(), tagChart()];
  const picker = () => /** @type {HTMLInputElement} */ (find("input[type=file]"));
  /** @type {File | undefined} */
  let file;
  /** @type {{receipt: Receipt, tried: boolean} | undefined} */
  let result;
  const toggles = { hovering: false, replacing: false };

  function toggle(/** @type {Partial<typeof toggles>} */ change) {
    Object.assign(toggles, change);
    redraw();
  }

  function take() {
    [file, result, task.problem] = [picker().files?.[0], undefined, undefined];
    redraw();
  }

  function drop(/** @type {Event} */ event) {
    toggle({ hovering: false });
    const files = /** @type {DragEvent} */ (event).dataTransfer?.files;
    if (files?.length !== 1) return toast(t("submit.oneFile"));
    picker().files = files;
    take();
  }

  async function send(/** @type {Fields} */ fields) {
    await task.run(async () => {
      result = undefined;
      if (!(await isReadable(file))) {
        picker().value = "";
        take();
        return toast(t("submit.changed"));
      }
      result = { receipt: await post("batches", { name: file?.name, ...fields }, file), tried: Boolean(fields.dry_run) };
    });
    document.querySelector(".page > .notice")?.scrollIntoView({ block: "nearest" }); // on a small screen it is below the form
  }

  const dropZone = () =>
    h(
      "label.drop",
      { "data-hovering": toggles.hovering, ondragenter: () => toggle({ hovering: true }), ondragleave: () => toggle({ hovering: false }), ondrop: drop },
      h("input", { type: "file", required: true, onchange: take }),
      icon("submit"),
      h("strong", file ? file.name : t("submit.drop")),
      h("span.muted", file ? t("submit.another", { size: bytes(file.size) }) : t("submit.formats")),
    );

  return {
    title: () => t("nav.submit"),
    view: () => [
      heading(t("nav.submit"), t("submit.about")),
      h(
        "section.card",
        form(
          "body",
          send,
          dropZone(),
          options(),
          choice(t("submit.replace"), { type: "checkbox", name: "replace", value: "true", onchange: () => toggle({ replacing: !toggles.replacing }) }),
          toggles.replacing && contactsChoice(),
          h(
            "div.actions",
            // Enter in a field presses the first button, which records nothing.
            h("button.button.plain", { name: "dry_run", value: "true", "data-action": "try", "aria-disabled": task.busy }, t("submit.try")),
            h("button.button.primary", { "data-action": "submit", "aria-disabled": task.busy }, t("submit.submit")),
            task.busy && loading(t("submit.busy")),
          ),
        ),
      ),
      problemNotice(task.problem),
      result && [verdict(result.receipt, result.tried), h("div.split", funnel(result.receipt), chart(result.receipt))],
    ],
  };
}
