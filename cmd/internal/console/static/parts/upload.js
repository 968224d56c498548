// A chosen file, which is sent to the service once, however often it is previewed and tried.

import { asProblem, Problem, post } from "../api.js";

export class Upload {
  /** @type {Promise<{upload: string}> | undefined} */
  #sent;
  #abandon = new AbortController();

  /** @param {File} file */
  constructor(file) {
    this.file = file;
  }

  abandon() {
    this.#abandon.abort();
  }

  /** Calls a route with the file, and sends that again if the service no longer has it. @template T @param {string} path @param {Query} query @returns {Promise<T>} */
  async post(path, query) {
    await this.#checkUnchanged();
    for (let retried = false; ; retried = true) {
      this.#sent ??= post("uploads", { name: this.file.name }, this.file, this.#abandon.signal);
      const sent = this.#sent;
      let upload;
      try {
        ({ upload } = await sent);
        return await post(path, { ...query, upload });
      } catch (error) {
        const lost = asProblem(error).code === "no_such_upload";
        if ((lost || !upload) && this.#sent === sent) this.#sent = undefined;
        if (!lost || retried) throw error;
      }
    }
  }

  /** A browser reads no file that has changed since it was chosen. Its user expects the new content, so the service's copy must not stand in. */
  async #checkUnchanged() {
    try {
      await this.file.slice(0, 1).arrayBuffer();
    } catch (error) {
      throw new Problem(422, String(error), "refused", { code: "file_changed" });
    }
  }
}
