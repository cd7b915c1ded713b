// The API reference, drawn from the server's own OpenAPI document.

import { h } from "../dom.js";
import { empty, filterBox, heading, link, section, sentence, table } from "../widgets.js";

const METHODS = ["get", "post", "put", "delete"];

/** All routes, or with a name, that one schema. */
export function reference(page, name) {
  const state = { filter: "", opened: new Set() };
  page.watch(async () => {
    const document = await page.api.get("/openapi.json");
    page.draw(() => (name ? schemaPage(document, name) : routes(page, document, state)));
    return "done";
  });
}

function routes(page, { info, paths, components }, state) {
  const all = Object.entries(paths).flatMap(([path, item]) =>
    METHODS.filter((method) => item[method]).map((method) => ({
      path,
      method,
      ofEnvironment: "servers" in item,
      ...item[method],
    })),
  );
  const shown = all.filter((it) => `${it.method} ${it.path} ${it.summary}`.toLowerCase().includes(state.filter));
  const route = (it) =>
    h(
      "details.route",
      { key: it.operationId, ontoggle: () => (state.opened.add(it.operationId), page.draw()) },
      h(
        "summary",
        h("b.method", { class: it.method }, it.method.toUpperCase()),
        h("code", it.path),
        h("span.dim", sentence(it.summary)),
      ),
      state.opened.has(it.operationId) && details(it, components),
    );
  return [
    heading("API reference", {
      facts: [`${info.title} ${info.version}`, `${all.length} routes`],
      actions: filterBox(page, state, "Filter"),
    }),
    h("p", sentence("Send `Authorization: Bearer TOKEN`. The same, as OpenAPI 3.1, is at `/openapi.json`.")),
    [...Map.groupBy(shown, (it) => it.tags[0])].map(([tag, group]) => section(tag, h("div.card", group.map(route)))),
  ];
}

function details({ path, ofEnvironment, parameters = [], requestBody, responses, "x-roles": roles }, components) {
  const bodies = (content = {}) =>
    Object.entries(content).map(([kind, it]) => h("div", type(it.schema), " ", h("span.dim", kind)));
  const reply = ([status, given]) => {
    const { description, content } = given.$ref ? components.responses[status] : given;
    return [status, bodies(content), sentence(description)];
  };
  const parameter = (it) => [
    [h("code", it.name), it.required && h("span.dim", " required")],
    it.in,
    type(it.schema),
    sentence(it.description),
  ];
  return h(
    "div.stack",
    h(
      "p",
      roles && `For the ${roles.length > 1 ? "roles" : "role"} ${roles.join(", ")}. `,
      ofEnvironment && sentence(`Also at \`/environments/NAME${path}\`.`),
    ),
    parameters.length > 0 && table(["Parameter", "In", "Type", "Meaning"], parameters, parameter),
    requestBody && table(["Body"], [requestBody], (it) => [bodies(it.content)]),
    table(["Status", "Body", "Meaning"], Object.entries(responses), reply),
  );
}

function schemaPage({ components: { schemas } }, name) {
  if (!Object.hasOwn(schemas, name)) return [heading(name), empty("There is no such schema.")];
  const schema = schemas[name];
  const variants = (schema.oneOf ?? schema.anyOf ?? []).filter((it) => it.properties);
  return [
    heading(name, { facts: [link("#/api", "API reference")] }),
    h("p", sentence(schema.description)),
    schema.properties ? fields(schema) : variants.length === 0 && h("p", type(schema)),
    variants.map((it, index) =>
      section(`${index ? "Or" : "Either"} (${index + 1})`, h("p", sentence(it.description)), fields(it)),
    ),
  ];
}

const fields = ({ properties, required = [] }) =>
  table(["Field", "Type", "Meaning"], Object.entries(properties), ([name, it]) => [
    [h("code", name), required.includes(name) && h("span.dim", " required")],
    type(it),
    sentence(it.description),
  ]);

function type(schema = {}) {
  const either = (choices) => choices.flatMap((choice, index) => [index > 0 && " | ", choice]);
  const word = (value) => h("code", JSON.stringify(value));
  const name = schema.$ref?.split("/").at(-1);
  const choices = schema.oneOf ?? schema.anyOf ?? schema.allOf;
  if (name) return link(`#/api/${name}`, name);
  if (schema.enum) return either(schema.enum.map(word));
  if (schema.const !== undefined) return word(schema.const);
  if (choices) return either(choices.map((choice) => type(choice)));
  if (schema.items) return ["list of ", type(schema.items)];
  if (typeof schema.additionalProperties === "object") return ["map to ", type(schema.additionalProperties)];
  return either([schema.type ?? "any"].flat());
}
