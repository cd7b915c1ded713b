import { h } from "../dom.js";
import { followOperation } from "../progress.js";
import { topology } from "../topology.js";
import {
  badge,
  dangerButton,
  empty,
  filterBox,
  heading,
  link,
  moment,
  resourceLink,
  section,
  sentence,
  table,
  waivers,
} from "../widgets.js";
import { count, kindAndName, rule } from "../words.js";

const byNumbers = new Intl.Collator("en", { numeric: true }).compare;

export function overview(page) {
  const state = { filter: "" };
  let known = {};
  page.refreshAtEvents();
  page.watch(async () => {
    const status = await page.api.get("/status");
    if (known.revision !== status.revision) known = { ...(await page.api.get("/snapshot")), revision: status.revision };
    const { entries } = known;
    const id = status.operations[0]?.status.operation_id;
    if (id !== state.work?.id) {
      const work = (state.work = { id });
      if (id) followOperation(page, id, ({ resources }) => ((work.resources = resources), page.draw()));
    }
    page.draw(() =>
      status.scenario_name || status.nodes.length > 0 ? lab(page, status, entries, state) : vacant(page),
    );
  });
}

const vacant = (page) => [
  heading(page.environment),
  empty("Nothing is up here. ", page.mayOperate && link(page.href("plan"), "Plan a scenario.")),
];

/** Until an operation ends, the status calls all that it touches unfinished. Its events say how far each has come. */
function stateOf({ address, condition, note }, work) {
  const step = work?.resources?.get(address);
  if (!work?.id || (!step && condition !== "missing")) return { state: condition, note };
  if (step?.isOver)
    return { state: step.word === "deleted" ? "deleted" : step.word ? "ready" : step.state, note: null };
  return { state: step ? "changing" : "pending", note: step?.state === "waiting" ? `waiting ${step.note}` : null };
}

function lab(page, status, entries, state) {
  const { scenario_name, backend, revision, operations, resources, upkeep } = status;
  const isBusy = operations.length > 0;
  const wiring = (address) => entries[address]?.payload?.spec?.infrastructure ?? {};
  const nodes = status.nodes.map((node) => ({
    ...node,
    group: kindAndName(node.address)[1],
    href: page.href("nodes", node.name),
    ...stateOf(node, state.work),
    services: node.services.map((it) => `${it.name}:${it.port}`).join("  "),
    links:
      node.interfaces.length > 0 ? node.interfaces : (wiring(node.address).links ?? []).map((network) => ({ network })),
  }));
  const networks = resources
    .filter((it) => kindAndName(it.address)[0] === "network")
    .map(({ address }) => {
      const { properties, acls = [] } = wiring(address);
      const sources = new Set(acls.filter((it) => it.action === "allow" && it.from_net).map((it) => it.from_net));
      const [name, href] = [kindAndName(address)[1], page.href("resources", address)];
      return { name, href, cidr: properties?.cidr, rules: acls.map(rule), sources: [...sources] };
    });
  networks.sort((one, other) => byNumbers(one.cidr ?? "", other.cidr ?? ""));
  nodes.sort((one, other) => byNumbers(one.name, other.name));
  const troubled = isBusy ? [] : resources.filter((it) => it.condition !== "ready");
  const worst = [...status.nodes, ...troubled].find((it) => !["ready", "stopped"].includes(it.condition));
  const ready = nodes.filter((node) => node.state === "ready").length;
  const takeDown = async () => (location.hash = page.href("operations", await page.api.submit("DELETE", "/scenario")));
  const question = `Take down ${page.environment}? Its nodes, and the files in them, are removed.`;
  return [
    heading(scenario_name ?? page.environment, {
      state: isBusy ? "running" : !worst ? "ready" : worst.condition === "unknown" ? "unknown" : "drifted",
      facts: [
        `${ready.toLocaleString("en")} of ${count(nodes.length, "node")} ready`,
        `on ${backend}`,
        `revision ${revision}`,
        upkeep?.paused && "repair is paused",
        upkeep?.expires_at && ["expires ", moment(upkeep.expires_at)],
      ],
      actions: page.mayOperate && dangerButton("Take down", question, takeDown),
    }),
    operations.map(({ request, status }) =>
      h("p.note.busy", link(page.href("operations", status.operation_id), request), ` is ${status.state}.`),
    ),
    upkeep?.setback &&
      h("p.note.warn", `Repair has failed ${count(upkeep.setback.attempts, "time")}: ${upkeep.setback.reason}`),
    nodes.length + networks.length > 0 && h("div.card.picture", { key: "picture" }, topology(networks, nodes)),
    nodes.length > 0 &&
      section(
        "Nodes",
        nodes.length > 20 && filterBox(page, state, "Filter by name or state"),
        nodeTable(nodes.filter((node) => `${node.name} ${node.state}`.includes(state.filter))),
      ),
    troubled.length > 0 &&
      section(
        "Not as planned",
        table(["Resource", "State", "Note"], troubled, (it) => [
          resourceLink(page, it.address),
          badge(it.condition),
          sentence(it.note),
        ]),
      ),
    waivers("Not realized", status.not_realized),
  ];
}

const nodeTable = (nodes) =>
  table(
    ["Node", "State", "Addresses", "Services", "Note"],
    nodes,
    (node) => [
      link(node.href, node.name),
      badge(node.state),
      node.interfaces.map((it) =>
        h("div", h("span.dim", it.network), " ", h("code", it.address), it.down && [" ", badge("down")]),
      ),
      node.services,
      sentence(node.note),
    ],
    (node) => node.name,
  );
