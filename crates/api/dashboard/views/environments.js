import { h } from "../dom.js";
import { badge, empty, filterBox, form, heading, link, table } from "../widgets.js";
import { count } from "../words.js";

const href = (name) => `#/e/${encodeURIComponent(name)}/`;

export function environments(page) {
  const state = { filter: "" };
  const starter = () =>
    form(
      "form.inline",
      ({ name }) => (location.hash = `${href(name.trim() || "default")}plan`),
      h("input", { name: "name", placeholder: "default", "aria-label": "The environment's name" }),
      h("button.primary", "New environment"),
    );
  const cells = ({ name, scenario_name, backend, revision, resources }) => [
    link(href(name), name),
    scenario_name ?? badge("taken down"),
    backend,
    resources,
    revision,
  ];

  page.watch(async () => {
    const { environments: all } = await page.api.get("/environments");
    const shown = () => all.filter((it) => `${it.name} ${it.scenario_name ?? ""}`.includes(state.filter));
    page.draw(() => [
      heading("Environments", {
        facts: [count(all.length, "environment")],
        actions: [all.length > 10 && filterBox(page, state, "Filter"), page.mayOperate && starter()],
      }),
      all.length > 0
        ? table(["Name", "Scenario", "Backend", "Resources", "Revision"], shown(), cells, (it) => it.name)
        : empty("There is none yet. ", h("code", "reeve up FILE"), " makes one."),
    ]);
  });
}
