import { path } from "../api.js";
import { h } from "../dom.js";
import {
  badge,
  empty,
  filterBox,
  fold,
  heading,
  link,
  moment,
  output,
  pagedList,
  resourceLink,
  table,
} from "../widgets.js";
import { count, json, kindAndName, spaced } from "../words.js";

export function resources(page) {
  const state = { filter: "" };
  let shown;
  const cells = (it) => [
    resourceLink(page, it.address),
    it.domain,
    it.status,
    it.ordering_dependencies.map((address) => h("div", resourceLink(page, address))),
  ];
  page.refreshAtEvents();
  page.watch(async () => {
    const { revision } = await page.api.get("/scenario");
    if (revision === shown) return;
    const all = Object.values((await page.api.get("/snapshot")).entries);
    shown = revision;
    page.draw(() => [
      heading("Resources", {
        facts: [count(all.length, "resource"), `revision ${revision}`],
        actions: filterBox(page, state, "Filter"),
      }),
      all.length > 0
        ? table(
            ["Resource", "Domain", "Status", "Built after"],
            all.filter((it) => it.address.includes(state.filter)),
            cells,
            (it) => it.address,
          )
        : empty("The snapshot has none."),
    ]);
  });
}

export function resource(page, address) {
  const [kind, name] = kindAndName(address);
  pagedList(page, path`/resources/${address}/history`, "versions", (versions) => [
    heading([h("span.dim", kind, " "), name], { facts: [h("code", address)] }),
    versions.length > 0
      ? versions.map((it, index) => version(page, it, versions[index + 1], index === 0))
      : empty("It has no history."),
  ]);
}

function version(page, { revision, at, operation_id, actor, action, entry, provenance }, earlier, isLatest) {
  const changes = entry?.payload && earlier?.entry?.payload ? differences(earlier.entry.payload, entry.payload) : [];
  const chooser = (it) => [h("code", it.field_path), spaced(it.provenance), it.explicitness, it.governing_scope];
  return h(
    "section.version",
    { key: revision },
    h("h2", `Revision ${revision} `, badge(action)),
    h("p.facts", h("span", link(page.href("operations", operation_id), `by ${actor}`)), h("span", moment(at))),
    changes.length > 0 &&
      table(["Field", "Before", "After"], changes, ([field, before, after]) => [
        h("code", field),
        before !== undefined && h("del", json(before)),
        after !== undefined && h("ins", json(after)),
      ]),
    provenance.length > 0 &&
      h(
        "details",
        { key: "provenance", open: isLatest },
        h("summary", `Who chose each value (${provenance.length})`),
        table(["Field", "Chosen", "How closely", "Scope"], provenance, chooser),
      ),
    entry &&
      fold(
        "payload",
        "Payload",
        entry.payload ? output(json(entry.payload)) : empty("It holds a secret, so it is not shown."),
      ),
  );
}

/** Each `[field, before, after]` in which two payloads differ. */
function differences(before, after, field = "") {
  const isNested = (value) => value !== null && typeof value === "object";
  if (!isNested(before) || !isNested(after)) return before === after ? [] : [[field, before, after]];
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].flatMap((key) => differences(before[key], after[key], field ? `${field}.${key}` : key));
}
