// The parts that several views have.

import { h } from "./dom.js";
import { kindAndName, spaced, tone } from "./words.js";

const COLOUR_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const MOST_ROWS = 500;

export const badge = (word, text = spaced(word)) => h("span.badge", { class: tone(word) }, text);

export const link = (href, ...text) => h("a", { href }, text);

export const moment = (at) => h("time", { datetime: at, title: at }, MOMENT.format(new Date(at)));

export const empty = (...text) => h("p.empty", text);

/** The server's words, which have names between backticks. */
export const sentence = (text) => text?.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));

/** What a node, an agent or an author wrote. */
export const output = (text) => h("pre", { tabindex: 0 }, text.replace(COLOUR_CODES, ""));

export const section = (title, ...body) => h("section", { key: title }, h("h2", title), body);

export const fold = (key, summary, ...body) => h("details", { key }, h("summary", summary), body);

/** The top of a page. `facts` follow the title on a line of their own. */
export function heading(title, { state, facts = [], actions = [] } = {}) {
  const known = facts.filter(Boolean).map((fact) => h("span", fact));
  const words = h("div", h("h1", title, state && [" ", badge(state)]), h("p.facts", known));
  return h("div.heading", { key: "heading" }, words, h("div.actions", actions));
}

export function resourceLink(page, address) {
  const [kind, name] = kindAndName(address);
  return link(page.href("resources", address), h("span.dim", kind, " "), name);
}

/** `cells` gives an item's row, and `key` what tells it from the others. */
export function table(columns, items, cells, key = () => "") {
  const row = (item) =>
    h(
      "tr",
      { key: key(item) },
      cells(item).map((cell) => h("td", [cell])),
    );
  const head = h(
    "thead",
    h(
      "tr",
      columns.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  return [
    h("div.card.scroll", { key: `table ${columns}` }, h("table", head, h("tbody", items.slice(0, MOST_ROWS).map(row)))),
    items.length > MOST_ROWS && h("p.dim", `These are the first ${MOST_ROWS} of ${items.length}.`),
  ];
}

/** Keeps `state.filter` as it is typed. */
export function filterBox(page, state, label) {
  const oninput = ({ target }) => ((state.filter = target.value.trim().toLowerCase()), page.draw());
  return h("input", { type: "search", placeholder: label, "aria-label": label, oninput });
}

export const waivers = (title, list) =>
  list.length > 0 &&
  section(
    title,
    table(["Resource", "Concern", "Why"], list, (it) => [it.address, it.concern, sentence(it.reason)]),
  );

export function obstacles(list) {
  const item = ({ place, address, message, hint }) =>
    h(
      "li",
      (place ?? address) && [h("code", place ?? address), " "],
      sentence(message),
      hint && h("div.dim", sentence(hint)),
    );
  return list.length > 0 && h("ul", list.map(item));
}

export const problem = (error) =>
  h(
    "div.note.bad",
    h("p", sentence(error.message)),
    h("p.dim", sentence(error.hint)),
    obstacles(error.obstacles ?? []),
  );

/** An event handler that runs one `work` at a time, and shows why it failed. It keeps its focus meanwhile. */
const guarded = (work) => async (event) => {
  event.preventDefault();
  const [control, notices] = [event.currentTarget, document.getElementById("notices")];
  if (control.isBusy) return;
  [control.isBusy, control.ariaBusy] = [true, "true"];
  notices.replaceChildren();
  try {
    await work(event);
  } catch (error) {
    const dismiss = h("button", { onclick: () => notices.replaceChildren() }, "Dismiss");
    if (error.name !== "AbortError") notices.replaceChildren(problem(error), dismiss);
  } finally {
    [control.isBusy, control.ariaBusy] = [false, null];
  }
};

export const button = (label, work, kind) =>
  h("button", { type: "button", class: kind, onclick: guarded(work) }, label);

/** A button for what cannot be undone, which asks first. */
export const dangerButton = (label, question, work) =>
  button(label, async () => (await confirmed(label, question)) && work(), "danger");

/** `work` is given the form's fields by name. */
export function form(selector, work, ...body) {
  const submit = ({ target, submitter }) => work(Object.fromEntries(new FormData(target, submitter)), target);
  return h(selector, { key: selector, onsubmit: guarded(submit) }, body);
}

function confirmed(label, question) {
  return new Promise((resolve) => {
    const choice = (value, text, more) => h("button", { onclick: () => dialog.close(value), ...more }, text);
    const choices = h(
      "div.actions",
      choice("", "Cancel", { autofocus: true }),
      choice("yes", label, { class: "danger" }),
    );
    const onclose = () => (dialog.remove(), resolve(dialog.returnValue === "yes"));
    const dialog = h("dialog.card", { "aria-label": label, onclose }, h("p", question), choices);
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** Keeps a paged list current, from its newest item back to as far as the reader has asked. */
export function pagedList(page, route, field, view) {
  let pages = 1;
  const older = () =>
    h(
      "p",
      { key: "older" },
      button("Show older", () => (pages++, page.refresh())),
    );
  page.refreshAtEvents();
  page.watch(async () => {
    const items = [];
    let before;
    for (let read = 0; read < pages && before !== null; read++) {
      const reply = await page.api.get(route, { before });
      items.push(...reply[field]);
      before = reply.next ?? null;
    }
    page.draw(() => [view(items), before !== null && items.length < MOST_ROWS && older()]);
  });
}
