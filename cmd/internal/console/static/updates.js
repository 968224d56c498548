// How a page asks to be drawn or fetched again, and keeps track of a call that is under way.

import { asProblem } from "./api.js";

export const updates = new EventTarget();

export function redraw() {
  updates.dispatchEvent(new Event("redraw"));
}

/** Fetches the page's data now, without waiting for the next poll. */
export function refresh() {
  updates.dispatchEvent(new Event("refresh"));
}

export class Task {
  busy = false;
  /** @type {import("./api.js").Problem | undefined} */
  problem;
  /** @type {AbortController | undefined} */
  #latest;

  /** Does nothing while busy, so a double click changes nothing twice. @param {() => Promise<unknown>} work */
  async run(work) {
    if (!this.busy) await this.restart(work);
  }

  /** Gives up the earlier work, whose answer nobody wants any more. @param {(signal: AbortSignal) => Promise<unknown>} work */
  async restart(work) {
    this.#latest?.abort();
    this.#latest = new AbortController();
    const { signal } = this.#latest;
    this.busy = true;
    this.problem = undefined;
    redraw();
    try {
      await work(signal);
    } catch (error) {
      if (!signal.aborted) this.problem = asProblem(error);
    } finally {
      if (!signal.aborted) this.busy = false;
      redraw();
    }
  }
}
