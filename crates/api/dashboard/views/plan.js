import { h } from "../dom.js";
import {
  badge,
  button,
  dangerButton,
  empty,
  form,
  heading,
  obstacles,
  problem,
  resourceLink,
  section,
  sentence,
  table,
  waivers,
} from "../widgets.js";
import { count, kindAndName } from "../words.js";

const SIGNS = { create: "+", update: "~", delete: "−" };

/** By environment. They may hold secrets, so they are kept in memory only. */
const drafts = new Map();

export function plan(page) {
  const draft = drafts.get(page.environment) ?? { sdl: "", side_file: "", variables: "", backend: "", files: {} };
  drafts.set(page.environment, draft);
  // What was last previewed. Any edit drops it, so only what was shown can be applied.
  let review = null;
  let edits = 0;
  const edit = (change) => {
    Object.assign(draft, change);
    [review, edits] = [null, edits + 1];
    page.draw();
  };
  const preview = async () => {
    const [request, asked] = [scenario(draft), edits];
    const answer = await page.api.send("POST", "/scenario/preview", request).then(
      (preview) => ({ request, preview }),
      (error) => ({ error }),
    );
    if (asked === edits) review = answer;
    page.draw();
  };
  page.draw(() => [
    heading("Plan", { facts: ["See what a scenario would change here, and then apply it."] }),
    h(
      "div.columns",
      editor(draft, edit, preview),
      h("div", { role: "status" }, review ? outcome(page, review) : section("Changes", empty("Preview to see them."))),
    ),
  ]);
}

function scenario({ sdl, path, side_file, variables, backend, files, stand_in = false }) {
  const parameters = Object.fromEntries(
    variables
      .split("\n")
      .filter((line) => line.trim())
      .map(variable),
  );
  return {
    sdl,
    path,
    files,
    parameters,
    stand_in,
    side_file: side_file || undefined,
    backend: backend.trim() || undefined,
  };
}

/** A value is JSON if it can be read so, and otherwise text. */
function variable(line) {
  const [, name, value] = /^\s*([^=\s]+)\s*=(.*)$/.exec(line) ?? [];
  if (!name) throw new Error("Write each variable as NAME=VALUE, on a line of its own.");
  try {
    return [name, JSON.parse(value)];
  } catch {
    return [name, value.trim()];
  }
}

/** Among files that were chosen together, the scenario is the one that is no module. */
async function opened(chosen) {
  const texts = await Promise.all([...chosen].map(async (file) => [file.name, await file.text()]));
  const scenarios = texts.filter(([name]) => /\.ya?ml$/.test(name) && name !== "raes-trust.yaml");
  const root = scenarios.find(([, text]) => !/^module:/m.test(text)) ?? scenarios[0];
  const side = texts.find(([name]) => name.endsWith(".toml"));
  const files = Object.fromEntries(texts.filter((file) => file !== root && file !== side));
  return root ? { path: root[0], sdl: root[1], side_file: side?.[1] ?? "", files } : side ? { side_file: side[1] } : {};
}

function editor(draft, edit, preview) {
  const oninput = ({ target }) => edit({ [target.name]: target.type === "checkbox" ? target.checked : target.value });
  const area = (name, label, rows, more) =>
    h(
      "label",
      label,
      h("textarea.code", { name, rows, oninput, wrap: "off", spellcheck: "false", ...more }, draft[name]),
    );
  const open = async ({ target }) => {
    edit(await opened(target.files));
    // Otherwise choosing the same files again, after an edit on disk, would be no change.
    target.value = "";
    for (const name of ["sdl", "side_file"]) target.form.elements[name].value = draft[name];
  };
  const others = Object.keys(draft.files);
  return section(
    "Scenario",
    form(
      "form.stack",
      preview,
      h(
        "label",
        "Open a scenario, with its side file and modules",
        h("input", { type: "file", multiple: true, onchange: open }),
      ),
      area("sdl", draft.path ?? "Or write one", 20, { required: true }),
      h("p.dim", others.length > 0 && `With ${others.join(", ")}.`),
      h(
        "details",
        h("summary", "Side file, variables and backend"),
        h(
          "div.stack",
          area("side_file", "Side file", 6),
          area("variables", "Variables, a line each, with quotes around a text that looks like a number", 3, {
            placeholder: "NAME=VALUE",
          }),
          h(
            "label",
            "Backend",
            h("input", { name: "backend", value: draft.backend, placeholder: "the environment's", oninput }),
          ),
          h(
            "label.check",
            h("input", { type: "checkbox", name: "stand_in", checked: draft.stand_in, oninput }),
            "Stand in for what the backend would refuse",
          ),
        ),
      ),
      h("div", h("button", "Preview")),
    ),
  );
}

function outcome(page, { request, preview, error }) {
  if (error) return section("Changes", problem(error));
  const { changes, unchanged, revision, backend, scenario_name } = preview;
  const apply = async () => {
    location.hash = page.href(
      "operations",
      await page.api.submit("PUT", "/scenario", { ...request, base_revision: revision }),
    );
  };
  const tally = Object.entries(Object.groupBy(changes, (it) => it.action)).map(
    ([action, all]) => `${all.length} to ${action}`,
  );
  const losses = changes.filter((it) => it.action === "delete" || it.effect === "replace").length;
  const question = `This deletes or replaces ${count(losses, "resource")}, with any files in them. Go on?`;
  const cells = (it) => [
    [badge(it.action, SIGNS[it.action]), " ", resourceLink(page, it.address)],
    badge(it.action === "delete" ? it.action : it.effect),
    [cause(it.cause), h("div.dim", sentence(it.note))],
  ];
  const isNeeded = changes.length > 0 || !preview.is_desired;
  return [
    section(
      "Changes",
      h(
        "div.heading",
        h(
          "p",
          `${scenario_name} on ${backend}, against revision ${revision}: ${[...tally, `${unchanged} unchanged`].join(", ")}.`,
        ),
        preview.obstacles.length === 0 &&
          isNeeded &&
          (losses ? dangerButton("Apply", question, apply) : button("Apply", apply, "primary")),
      ),
      preview.obstacles.length > 0 && h("div.note.bad", h("p", "It cannot be built."), obstacles(preview.obstacles)),
      changes.length > 0 && table(["Resource", "Effect", "Why"], changes, cells),
    ),
    waivers("Would not be realized", preview.waivers),
  ];
}

function cause(why) {
  const field = ({ path, values }) =>
    h("div", h("code", path), values && [" ", h("del", values[0]), " → ", h("ins", values[1])]);
  switch (why?.kind) {
    case "edited":
      return why.fields.map(field);
    case "refresh":
      return `because ${kindAndName(why.address).join(" ")} changes`;
    case "credentials":
      return "it has credentials, which are never compared";
    default:
      return why?.reason;
  }
}
