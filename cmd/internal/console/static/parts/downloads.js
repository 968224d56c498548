// Files for people: in the page's language, and in a form that a spreadsheet leaves intact.

import { batchPath, download } from "../api.js";
import { h } from "../dom.js";
import { language, t } from "../language.js";
import { Task } from "../updates.js";
import { ask } from "./dialog.js";
import { button, select } from "./forms.js";
import { problemNotice } from "./widgets.js";

/**
 * The buttons that download a page's table.
 * @param {string} path @param {() => Query} query @param {string} name of the file, without its extension @param {() => unknown} [started]
 */
export function tableDownloads(path, query, name, started) {
  const task = new Task();
  const save = (/** @type {string} */ format) =>
    task.run(async () => {
      await download(path, { ...query(), language }, `${name}.${format}`);
      started?.();
    });
  return {
    buttons: () => /** @type {const} */ (["xlsx", "csv"]).map((format) => button(t(`download.${format}`), format, () => save(format), { off: task.busy })),
    problem: () => problemNotice(task.problem),
  };
}

/** @param {string} id of a batch @param {string[][]} kinds of its rows, each a value and its text */
export function rowsDownload(id, kinds) {
  const formats = /** @type {const} */ (["xlsx", "csv", "plain.csv", "parquet"]);
  const question = {
    title: t("download.title", { batch: id }),
    body: [
      select(t("download.rows"), { name: "rows" }, kinds),
      select(
        t("download.format"),
        { name: "format" },
        formats.map((format) => [format, t(`download.format.${format}`)]),
      ),
      h("p.muted", t("download.format.more")),
    ],
    confirm: t("download"),
    async act(/** @type {Fields} */ { rows, format }) {
      const name = `${id}.${rows}.${format}`;
      await download(`${batchPath(id)}/rows`, { rows, language: ["xlsx", "csv"].includes(format) && language }, name);
      return t("download.done", { name });
    },
  };
  return button(t("download"), "download", () => ask(question));
}
