import { path } from "../api.js";
import { h } from "../dom.js";
import {
  badge,
  button,
  dangerButton,
  empty,
  form,
  heading,
  link,
  output,
  section,
  sentence,
  table,
} from "../widgets.js";
import { count, ending, kindAndName } from "../words.js";

const MOST_LINES = 2000;
const COMMAND_SECONDS = 60;

export function node(page, name) {
  const state = { lines: [], command: null };
  page.refreshAtEvents();
  page.watch(async () => {
    const node = (await page.api.get("/status")).nodes.find((it) => it.name === name);
    page.draw(() => (node ? view(page, node, state) : [heading(name), empty("There is no such node now.")]));
  });
  if (page.mayOperate) page.repeat((signal) => followLog(page, name, state, signal));
}

/** A node may not be there yet, or any more, so its log is asked for again whenever it ends. */
async function followLog(page, name, state, signal) {
  let lines = [];
  try {
    for await (const batch of page.api.lines(path`/logs?follow=true&node=${name}`, signal)) {
      const fresh = batch.map((line) => JSON.parse(line)).map((it) => `${it.process} | ${it.text}`);
      state.lines = lines = lines.concat(fresh).slice(-MOST_LINES);
      page.draw();
    }
  } catch (error) {
    state.whyNoLog = error.status && error.message;
  }
  return "later";
}

function view(page, node, state) {
  const { name, condition, interfaces, services, processes, ports = [] } = node;
  const act = (route) => async () => {
    const id = await page.api.submit("POST", route);
    const { state } = await page.api.get(path`/operations/${id}`, { wait: 5 });
    if (state === "succeeded") page.refresh();
    else location.hash = page.href("operations", id);
  };
  const group = kindAndName(node.address)[1];
  const toggle = ({ network, down }) =>
    button(down ? "Bring up" : "Take down", act(path`/nodes/${name}/links/${network}/${down ? "up" : "down"}`));
  const listed = (title, columns, items, cells) => items.length > 0 && section(title, table(columns, items, cells));
  return [
    heading(name, {
      state: condition,
      facts: [
        link(page.href("resources", node.address), "History and provenance"),
        node.image && h("code", node.image),
      ],
      actions: page.mayOperate && [
        condition === "stopped"
          ? button("Start", act(path`/nodes/${name}/start`))
          : button("Stop", act(path`/nodes/${name}/stop`)),
        dangerButton("Reset", `Make ${group} anew? The files in it are lost.`, act(path`/nodes/${group}/reset`)),
      ],
    }),
    node.note && h("p.note.warn", sentence(node.note)),
    h(
      "div.columns",
      { key: "parts" },
      listed("Links", ["Network", "Address", "State", ""], interfaces, (it) => [
        it.network,
        h("code", it.address),
        it.down ? badge("down") : badge("ready", "up"),
        page.mayOperate && toggle(it),
      ]),
      listed("Services", ["Name", "Port", "State"], services, (it) => [
        it.name,
        it.port,
        it.listening ? badge("listening") : badge("silent", "not listening"),
      ]),
      listed("Processes", ["Name", "State", "Restarts"], processes, (it) => [
        it.name,
        it.exit ? ending(it.exit) : badge("ready", "running"),
        it.restarts,
      ]),
      listed("Published ports", ["On the host", "In the node"], ports, (it) => [
        h("code", it.host),
        `${it.port}/${it.protocol}`,
      ]),
    ),
    page.mayOperate ? [command(page, name, state), log(state)] : empty("What a node writes is for operators to read."),
  ];
}

function command(page, name, state) {
  const run = async ({ command }) => {
    const request = { argv: ["/bin/sh", "-c", command], timeout_seconds: COMMAND_SECONDS };
    state.command = await page.api.send("POST", path`/nodes/${name}/exec`, request);
    page.draw();
  };
  const { exit, stdout, stderr, truncated } = state.command ?? {};
  const field = {
    name: "command",
    "aria-label": "A shell command",
    placeholder: "id",
    required: true,
    spellcheck: "false",
  };
  return section(
    "Run a command",
    form("form.inline.wide", run, h("input.code", field), h("button", "Run as root")),
    h(
      "div",
      { role: "status" },
      exit && [
        h("p.dim", `It ${ending(exit)}.`, truncated && " Its output is cut."),
        [stdout, stderr].filter(Boolean).map(output),
      ],
    ),
  );
}

const log = ({ lines, whyNoLog }) =>
  section(
    "Output",
    lines.length === MOST_LINES && h("p.dim", `The last ${count(MOST_LINES, "line")}.`),
    lines.length > 0
      ? h("div.tail", output(lines.join("\n")))
      : empty(whyNoLog || "Its processes have written nothing."),
  );
