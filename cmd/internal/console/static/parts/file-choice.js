// The part of a form that takes a file, shows how it is read, and lets the user correct that.

import { Problem } from "../api.js";
import { find, h } from "../dom.js";
import { bytes } from "../format.js";
import { t } from "../language.js";
import { redraw, Task } from "../updates.js";
import { firstRows, isChosenTwice, mappingOf } from "./first-rows.js";
import { select, withValue } from "./forms.js";
import { icon } from "./icons.js";
import { Upload } from "./upload.js";
import { loading, problemNotice, toast } from "./widgets.js";

const encodings = ["utf-8", "gb18030", "big5", "utf-16le", "utf-16be"];
const picker = () => /** @type {HTMLInputElement} */ (find("input[type=file]"));

export class FileChoice {
  /** @type {Upload | undefined} */
  #upload;
  /** @type {Preview | undefined} */
  preview;
  /** @type {number[]} */
  #chosen = [];
  /** The user's own word, by the wanted name. It outlasts a new preview with the same columns. @type {Map<string, number>} */
  #picked = new Map();
  #reading = { sheet: "", encoding: "" };
  /** Counts the previews, so that the pickers are drawn afresh. */
  #version = 0;
  #hovering = false;
  #task = new Task();
  #reloaded = Promise.resolve();
  #owner;
  #onNewFile;

  /** @param {() => {profile: string, sender: string}} owner whose settings read the file @param {() => void} onNewFile */
  constructor(owner, onNewFile) {
    this.#owner = owner;
    this.#onNewFile = onNewFile;
  }

  /** Forgets all that was said about the file, as after a change of profile. */
  reset() {
    this.preview = undefined;
    this.#reading = { sheet: "", encoding: "" };
    this.reload();
  }

  reload() {
    this.#reloaded = this.#task.restart(async (signal) => {
      if (!this.#upload || !this.#owner().profile) return;
      const before = this.preview;
      let preview;
      try {
        preview = /** @type {Preview} */ (await this.#upload.post("preview", { ...this.#owner(), ...this.#reading }));
      } finally {
        if (!signal.aborted) this.preview = preview;
      }
      if (signal.aborted) return;
      if (JSON.stringify(before?.columns) !== JSON.stringify(preview.columns)) this.#picked.clear();
      const chosen = preview.wanted.map(({ name, column }) => this.#picked.get(name) ?? column);
      if (JSON.stringify([before?.wanted, this.#chosen]) !== JSON.stringify([preview.wanted, chosen])) this.#version++;
      this.#chosen = chosen;
    });
  }

  /** @returns {Mapping | undefined} */
  mapping() {
    return this.preview && !this.preview.refusal ? mappingOf(this.preview, this.#chosen) : undefined;
  }

  /** Whether the mapping says more than the settings do by themselves. */
  isCustom() {
    const mapping = this.mapping();
    return Boolean(mapping && (this.#picked.size > 0 || mapping.sheet || mapping.columns || Object.keys(mapping.rename ?? {}).length > 0));
  }

  /** Sends the file as it is previewed. If the form shows something to put right first, it goes there. @param {string} path @param {Query} query @returns {Promise<Receipt | undefined>} */
  async post(path, query) {
    if (!this.#task.busy && !this.mapping()) this.reload(); // the file may have been corrected, or the service be back
    while (this.#task.busy) await this.#reloaded;
    const mapping = this.mapping();
    if (!this.#upload || !mapping || isChosenTwice(this.#chosen) || !picker().form?.reportValidity()) {
      document.querySelector("form .notice")?.scrollIntoView({ block: "nearest" });
      return undefined;
    }
    const { sheet, columns, rename, phone_column } = mapping;
    return this.#upload.post(path, {
      ...query,
      encoding: this.#reading.encoding,
      sheet,
      columns: columns?.join(),
      rename: JSON.stringify(rename),
      phone_column,
    });
  }

  #take() {
    const file = picker().files?.[0];
    this.#upload?.abandon();
    this.#upload = file && new Upload(file);
    this.#onNewFile();
    this.reset();
  }

  dropZone() {
    const file = this.#upload?.file;
    const hover = (/** @type {boolean} */ hovering) => {
      this.#hovering = hovering;
      redraw();
    };
    const ondrop = (/** @type {Event} */ event) => {
      hover(false);
      const files = /** @type {DragEvent} */ (event).dataTransfer?.files;
      if (files?.length !== 1) return toast(t("submit.oneFile"));
      picker().files = files;
      this.#take();
    };
    // A browser takes the same path, chosen again, for a cancelled choice, although the file may have been corrected.
    const oncancel = () => picker().files?.[0] !== file && this.#take();
    return h(
      "label.drop",
      { "data-hovering": this.#hovering, ondragenter: () => hover(true), ondragleave: () => hover(false), ondrop },
      h("input", { type: "file", required: true, onchange: () => this.#take(), oncancel }),
      icon("submit"),
      h("strong", file ? file.name : t("submit.drop")),
      h("span.muted", file ? t("submit.another", { size: bytes(file.size) }) : t("submit.formats")),
    );
  }

  /** @param {Preview} preview */
  #readingFields({ sheet, sheets = [], is_text }) {
    const field = (/** @type {"sheet" | "encoding"} */ name, /** @type {string[][]} */ options, /** @type {string} */ chosen) => {
      const onchange = withValue((value) => {
        this.#reading[name] = value;
        this.reload();
      });
      return select(t(`submit.${name}`), { name, onchange }, options, chosen);
    };
    const fields = [
      sheets.length > (sheet ? 1 : 0) && field("sheet", [["", t("choose")], ...sheets.map((name) => [name, name])], this.#reading.sheet || (sheet ?? "")),
      is_text && field("encoding", [["", t("asConfigured")], ...encodings.map((name) => [name, name.toUpperCase()])], this.#reading.encoding),
    ];
    return fields.some(Boolean) && h("div.fields", fields);
  }

  view() {
    const { preview } = this;
    const refusal = preview?.refusal;
    const choose = (/** @type {number} */ wanted, /** @type {number} */ column) => {
      this.#chosen[wanted] = column;
      this.#picked.set(preview?.wanted[wanted].name ?? "", column);
      redraw();
    };
    return [
      preview && this.#readingFields(preview),
      preview?.remembered && h("p.muted", t("mapping.applied", { sender: this.#owner().sender })),
      problemNotice(this.#task.problem ?? (refusal && new Problem(422, refusal.error, "refused", refusal))),
      preview && !refusal && h("div.stack", { key: this.#version }, firstRows(preview, this.#chosen, choose)),
      this.#upload && !this.#owner().profile && h("p.muted", t("preview.profile")),
      this.#task.busy && !preview && loading(t("preview.busy")),
    ];
  }
}
