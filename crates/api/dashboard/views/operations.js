import { path } from "../api.js";
import { h } from "../dom.js";
import { followOperation } from "../progress.js";
import {
  badge,
  button,
  empty,
  heading,
  link,
  moment,
  obstacles,
  pagedList,
  resourceLink,
  section,
  sentence,
  table,
} from "../widgets.js";
import { between, count, spaced } from "../words.js";

const isOpen = ({ state }) => state === "accepted" || state === "running";

function title({ request, scenario_name, subject, status }) {
  return [spaced(request === "raes" ? status.context.operation_kind : request), subject ?? scenario_name]
    .filter(Boolean)
    .join(" ");
}

export function operations(page) {
  const cells = ({ status, ...entry }) => [
    link(page.href("operations", status.operation_id), title({ status, ...entry })),
    badge(status.state),
    status.context.actor_id,
    moment(status.submitted_at),
    !isOpen(status) && between(status.submitted_at, status.updated_at),
    status.changed_addresses.length || "",
    entry.revision,
  ];
  const columns = ["Operation", "State", "By", "Asked", "Took", "Changed", "Revision"];
  pagedList(page, "/operations", "operations", (all) => [
    heading("Operations"),
    all.length > 0 ? table(columns, all, cells, (it) => it.number) : empty("There has been none."),
  ]);
}

export function operation(page, id) {
  let name;
  followOperation(page, id, async (progress) => {
    // Only the list says what an operation was for. One that is older than its first page goes by its kind.
    name ??=
      (await page.api.get("/operations")).operations.filter((it) => it.status.operation_id === id).map(title)[0] ?? "";
    const status = await page.api.get(path`/operations/${id}`);
    page.draw(() => view(page, name || spaced(status.context.operation_kind), status, progress));
  });
}

function view(page, name, status, { planned, resources, faults }) {
  const { state, context, submitted_at, updated_at, diagnostics, operation_id } = status;
  // What needs attention comes first, so that it is not among the rows that a long table leaves out.
  const all = [...resources.values()].sort((one, other) => (one.state === "settled") - (other.state === "settled"));
  const over = all.filter((it) => it.isOver).length;
  const cancel = () => page.api.send("POST", path`/operations/${operation_id}/cancel`);
  const cells = (it) => [
    resourceLink(page, it.address),
    badge(it.state, it.word),
    it.isOver && between(it.began, it.at),
    [it.note && sentence(it.note), h("div.dim", sentence(it.hint)), it.place && h("code", it.place)],
  ];
  const said = faults.length > 0 || all.some((it) => it.state === "failed") ? faults : diagnostics;
  return [
    heading(name, {
      state,
      facts: [
        `by ${context.actor_id}`,
        moment(submitted_at),
        !isOpen(status) && `took ${between(submitted_at, updated_at)}`,
        context.parent_operation_id && link(page.href("operations", context.parent_operation_id), "continues another"),
        h("code", operation_id),
      ],
      actions: isOpen(status) ? page.maySteer && button("Cancel", cancel) : link(page.href(""), "See the environment"),
    }),
    planned > 0 &&
      h("label.progress", h("progress", { max: planned, value: over }), `${over} of ${count(planned, "change")}`),
    said.length > 0 && h("div.note", { class: state === "succeeded" ? "warn" : "bad" }, obstacles(said)),
    all.length > 0
      ? section(
          "Resources",
          table(["Resource", "State", "Took", "Note"], all, cells, (it) => it.address),
        )
      : !isOpen(status) && empty("It changed no resource."),
  ];
}
