// What a view is handed: the API, a place to draw, and ways to keep that current until the reader leaves.

import { Api } from "./api.js";
import { h, patch } from "./dom.js";
import { problem } from "./widgets.js";

/** Drift and agents' doings are no events, so they are seen only by looking. */
const LOOK_EVERY_MS = 3000;
const LEAST_PAUSE_MS = 200;
const RETRY_MS = 2000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const visibilityChange = () =>
  new Promise((done) => document.addEventListener("visibilitychange", done, { once: true }));

export class Page {
  #leaving = new AbortController();
  #faults = new Map();
  #wakers = new Set();
  #view = () => this.#faults.size === 0 && h("p.dim", "Loading…");

  constructor(main, identity, environment) {
    this.main = main;
    this.environment = environment;
    this.api = new Api(environment, this.#leaving.signal);
    // The server decides. These only keep out of sight what it would refuse.
    this.maySteer = identity.role !== "auditor";
    this.mayOperate = identity.role === "operator";
  }

  get hasLeft() {
    return this.#leaving.signal.aborted;
  }

  leave() {
    this.#leaving.abort();
  }

  /** The address of another page of this environment. */
  href(...parts) {
    return `#/e/${[this.environment, ...parts].map(encodeURIComponent).join("/")}`;
  }

  /** Shows what `view` gives or, with none, what the last one gives now. */
  draw(view = this.#view) {
    if (this.hasLeft) return;
    this.#view = view;
    const faults = new Map([...this.#faults.values()].map((fault) => [fault.message, fault]));
    patch(this.main, h("div.faults", { key: "faults", role: "alert" }, [...faults.values()].map(problem)), view());
  }

  /** Runs `look` now, every few seconds, and at each `refresh`. It ends that by giving `"done"`. */
  watch(look) {
    let wake = () => {};
    this.#wakers.add(() => wake());
    return this.repeat(async () => {
      const woken = new Promise((resolve) => (wake = resolve));
      if ((await this.#attempt(look, look)) === "done") return "done";
      await Promise.race([woken, sleep(LOOK_EVERY_MS)]);
    });
  }

  refresh() {
    for (const wake of this.#wakers) wake();
  }

  /** Refreshes at each event of any operation in the environment. */
  refreshAtEvents() {
    return this.repeat(async (signal) => {
      for await (const lines of this.api.lines("/events", signal)) {
        if (lines.some((line) => line.startsWith("id:"))) this.refresh();
      }
    });
  }

  /**
   * Runs `step` again and again, until it gives `"done"`; `"later"` asks for a longer pause.
   * A browser has only six connections to a server, so a hidden tab must hold none: the signal that `step`
   * is given ends its request.
   */
  async repeat(step) {
    while (!this.hasLeft) {
      while (document.hidden) await visibilityChange();
      const hiding = new AbortController();
      const signal = AbortSignal.any([this.#leaving.signal, hiding.signal]);
      document.addEventListener("visibilitychange", () => hiding.abort(), { signal });
      const outcome = await this.#attempt(step, () => step(signal));
      hiding.abort();
      if (outcome === "done") return;
      await sleep(outcome === "later" ? RETRY_MS : LEAST_PAUSE_MS);
    }
  }

  /** A failure is shown until the same task succeeds. */
  async #attempt(task, run) {
    if (this.#faults.has(task)) {
      // A stream that is taken up again does not end, so it has succeeded once it has not failed for a while.
      const fault = this.#faults.get(task);
      sleep(RETRY_MS / 2).then(() => this.#faults.get(task) === fault && this.#faults.delete(task) && this.draw());
    }
    try {
      return await run();
    } catch (error) {
      if (error.name === "AbortError") return;
      this.#faults.set(task, error);
      this.draw();
      return error.status < 500 && error.status !== 429 ? "done" : "later";
    }
  }
}
