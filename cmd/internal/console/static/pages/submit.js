// Tries a file, or submits it as a new batch.

import { batchPath, get, post, session } from "../api.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { FileChoice } from "../parts/file-choice.js";
import { choice, form, input, select, withValue } from "../parts/forms.js";
import { funnel, passed } from "../parts/funnel.js";
import { mappingsCard } from "../parts/mappings.js";
import { said } from "../parts/phrases.js";
import { tagChart } from "../parts/tag-chart.js";
import { batchLink, heading, loading, notice, problemNotice, warnings } from "../parts/widgets.js";
import { redraw, refresh, Task } from "../updates.js";

/** @typedef {{receipt: Receipt, tried: boolean, replayed: boolean}} Result */

/** @param {Result} result */
function verdict({ receipt: r, tried, replayed }) {
  const counts = t("submit.counts", { rows: r.rows, ok: passed(r) });
  const link = [t("submit.open"), batchLink(r.batch)];
  if (replayed) return notice("warn", t(tried ? "submit.wouldReplay" : "submit.replayed"), link);
  if (tried) return notice(r.error ? "warn" : "info", t("submit.tried"), counts, r.error && [t("submit.wouldHold"), said(r.error)]);
  if (r.status === "held") return notice("warn", t("batch.held"), said(r.error), link);
  const allWell = r.ok > 0 && !r.error && r.deliveries.every((d) => d.refused === 0);
  return notice(allWell ? "good" : "warn", t("submit.recorded"), counts, said(r.error), link);
}

/** @returns {Page} */
export function submitPage() {
  const [task, chart] = [new Task(), tagChart()];
  const typed = { profile: "", sender: "" };
  // With several profiles none is chosen beforehand, so a list never goes to the first by mistake.
  const owner = () => ({ profile: session.profiles.length === 1 ? session.profiles[0] : typed.profile, sender: session.sender || typed.sender });
  /** @type {Result | undefined} */
  let result;
  /** @type {Mapping[]} */
  let mappings = [];
  let edits = 0;
  /** Counts the files that were submitted. The next file does not inherit their id. */
  let submitted = 0;
  let lastWasSubmitted = false;

  /** A result is about the form as it was sent. */
  function outdate() {
    [result, task.problem] = [undefined, undefined];
    edits++;
    redraw();
  }

  const file = new FileChoice(owner, () => {
    submitted += Number(lastWasSubmitted);
    lastWasSubmitted = false;
    outdate();
  });

  async function send(/** @type {Fields} */ { date, batch, dry_run, remember }) {
    await task.run(async () => {
      result = undefined;
      const [asked, whose] = [edits, owner()];
      const receipt = await file.post("batches", { ...whose, date, batch, dry_run });
      if (!receipt || (dry_run && asked !== edits)) return;
      result = { receipt, tried: Boolean(dry_run), replayed: receipt.replayed };
      lastWasSubmitted ||= !dry_run;
      // A wrong column is a likely reason for a hold.
      if (remember && !dry_run && asked === edits && receipt.status !== "held") await post("mappings", whose, file.mapping());
      refresh();
    });
    document.querySelector(".page > .notice")?.scrollIntoView({ block: "nearest" }); // it is below the form
  }

  function options() {
    const profiles = session.profiles.map((name) => [name, name]);
    const onProfile = withValue((value) => {
      typed.profile = value;
      file.reset();
    });
    const onSender = withValue((value) => {
      typed.sender = value.trim();
    });
    return h(
      "div.fields",
      select(t("profile"), { name: "profile", required: true, onchange: onProfile }, profiles.length === 1 ? profiles : [["", t("choose")], ...profiles]),
      !session.sender && input(t("sender"), { name: "sender", oninput: onSender, onchange: () => file.reload() }, t("submit.sender.hint")),
      input(t("date"), { type: "date", name: "date" }, t("submit.date.hint")),
      input(t("submit.id"), { key: submitted, name: "batch", maxlength: 64 }, t("submit.id.hint")),
    );
  }

  const remembering = () =>
    owner().sender
      ? choice(t("mapping.remember", owner()), { type: "checkbox", name: "remember" }, t("mapping.remember.more"))
      : h("p.muted", t("mapping.needsSender"));

  return {
    title: () => t("nav.submit"),
    async refresh(patience) {
      ({ mappings } = await get("mappings", {}, patience));
      const shown = result;
      if (shown && !shown.tried && !shown.replayed) shown.receipt = await get(batchPath(shown.receipt.batch), {}, patience);
    },
    view: () => [
      heading(t("nav.submit"), t("submit.about")),
      h(
        "section.card",
        { oninput: outdate },
        form(
          "body",
          send,
          file.dropZone(),
          options(),
          file.view(),
          file.isCustom() && remembering(),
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
      result && verdict(result),
      result && !result.replayed && [warnings(result.receipt), h("div.split", funnel(result.receipt), chart(result.receipt))],
      mappingsCard(mappings, () => {
        outdate();
        file.reset();
      }),
    ],
  };
}
