// How far an operation has come, folded from its events.

import { path } from "./api.js";
import { kindAndName, spaced } from "./words.js";

const DONE = { create: "created", update: "updated", delete: "deleted" };

/** Awaits `show` with the progress so far, whenever there is more, until the operation has ended. */
export function followOperation(page, id, show) {
  const progress = { planned: null, resources: new Map(), faults: [] };
  let after = 0;
  page.repeat(async (signal) => {
    const { events, next, ended } = await page.api.get(path`/operations/${id}/events`, { after }, signal);
    for (const event of events) fold(progress, event);
    after = next;
    await show(progress);
    if (ended) return "done";
  });
}

function fold(progress, event) {
  if (event.kind === "planned") progress.planned = event.changes;
  if (!event.address) return event.kind === "failed" && progress.faults.push(event);
  const began = progress.resources.get(event.address)?.began ?? event.at;
  const stage = stageAfter(event);
  if (stage) progress.resources.set(event.address, { address: event.address, began, at: event.at, ...stage });
}

function stageAfter(event) {
  switch (event.kind) {
    case "begun":
      return { state: "running", note: event.stage === "start" && "starting" };
    case "made":
      return { state: "waiting", note: "for what is placed on it" };
    case "waiting":
      return { state: "waiting", note: event.note };
    case "retrying":
      return { state: "retrying", note: `${event.retry} of ${event.of}: ${event.reason}` };
    case "settled":
      return {
        state: "settled",
        word: DONE[event.action],
        isOver: true,
        note: event.effect !== "create" && spaced(event.effect),
      };
    case "failed":
      return { state: "failed", isOver: true, note: event.message, hint: event.hint, place: event.place };
    case "skipped":
      return {
        state: "skipped",
        isOver: true,
        note: event.because ? `because ${kindAndName(event.because).join(" ")} failed` : "it was stopped",
      };
  }
}
