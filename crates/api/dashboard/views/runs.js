import { path } from "../api.js";
import { h } from "../dom.js";
import { timeline } from "../timeline.js";
import {
  badge,
  button,
  dangerButton,
  empty,
  form,
  heading,
  link,
  moment,
  output,
  pagedList,
  section,
  sentence,
  table,
} from "../widgets.js";
import { between, count, spaced, verdict } from "../words.js";

const MOST_LINES = 500;

export function runs(page) {
  const start = async ({ speed }) => {
    const operation = await page.api.submit("POST", "/runs", { speed: Number(speed) });
    await page.api.get(path`/operations/${operation}`, { wait: 10 });
    const [run] = (await page.api.get("/runs", { operation })).runs;
    location.hash = run ? page.href("runs", run.number) : page.href("operations", operation);
  };
  const speed = { name: "speed", type: "number", value: 1, min: 0.001, max: 1e6, step: "any", required: true };
  const starter = () =>
    form("form.inline", start, h("label.check", "Speed", h("input", speed)), h("button.primary", "Start a run"));
  const cells = (it) => [
    link(page.href("runs", it.number), `Run ${it.number}`),
    it.scenario_name,
    badge(it.outcome ?? it.state),
    moment(it.started_at),
    it.ended_at && between(it.started_at, it.ended_at),
  ];
  pagedList(page, "/runs", "runs", (all) => [
    heading("Runs", { actions: page.maySteer && starter() }),
    all.length > 0
      ? table(["Run", "Scenario", "Result", "Started", "Took"], all, cells, (it) => it.number)
      : empty("There has been none."),
  ]);
}

export function run(page, number) {
  const [route, state] = [path`/runs/${number}`, { log: [], evidence: new Map() }];
  let after = 0;
  page.repeat(async (signal) => {
    // The short wait keeps the bars growing.
    const { events, next, ended } = await page.api.get(`${route}/events`, { after, wait: 1 }, signal);
    const report = await page.api.get(route);
    state.log = state.log.concat(events.filter(narration)).slice(-MOST_LINES);
    after = next;
    page.draw(() => view(page, route, report, state));
    if (ended) return "done";
  });
}

function view(page, route, report, state) {
  const { summary, reasons, objectives } = report;
  const steer = (verb) => () => page.api.submit("POST", `${route}/${verb}`);
  const passed = objectives.filter((it) => it.truth === "true").length;
  const cited = (digests) => page.mayOperate && digests?.map((digest) => evidence(page, digest, state.evidence));
  const finding = (it) =>
    h("div.finding", sentence(it.why), it.forgeable && [" ", badge("forgeable")], cited(it.evidence));
  const score = (it) => [
    it.name,
    badge(verdict(it.truth)),
    it.findings.length > 0 ? it.findings.map(finding) : sentence(it.why),
  ];
  const line = (event) => {
    const [topic, text] = narration(event);
    return [between(summary.started_at, event.at), h("span.dim", topic), [sentence(text), cited(event.evidence)]];
  };
  const bars = timeline(report);
  return [
    heading(`Run ${summary.number} of ${summary.scenario_name}`, {
      state: summary.outcome ?? summary.state,
      facts: [
        objectives.length > 0 && `${passed} of ${count(objectives.length, "objective")} passed`,
        moment(summary.started_at),
        summary.ended_at && `took ${between(summary.started_at, summary.ended_at)}`,
        summary.speed !== 1 && `at speed ${summary.speed}`,
      ],
      actions: page.maySteer &&
        !summary.ended_at && [
          summary.state === "paused" ? button("Resume", steer("resume")) : button("Pause", steer("pause")),
          dangerButton("Stop", "Stop the run? Its objectives are judged as they stand.", steer("stop")),
        ],
    }),
    reasons.length > 0 &&
      h(
        "div.note.bad",
        h(
          "ul",
          reasons.map((reason) => h("li", sentence(reason))),
        ),
      ),
    objectives.length > 0 &&
      section(
        "Objectives",
        table(["Objective", "Result", "Why"], objectives, score, (it) => it.name),
      ),
    bars && section("Timeline", bars),
    section(
      "Log",
      state.log.length === MOST_LINES && h("p.dim", `The last ${MOST_LINES} lines.`),
      table(["At", "Of", "What happened"], state.log, line, (event) => event.sequence),
    ),
  ];
}

/** A record, which is fetched when it is first unfolded. */
function evidence(page, digest, known) {
  const ontoggle = async () => {
    if (known.get(digest)?.kind) return;
    known.set(digest, await page.api.get(path`/evidence/${digest}`).catch((error) => error));
    page.draw();
  };
  return h(
    "details.evidence",
    { key: digest, ontoggle },
    h("summary", "evidence"),
    record(known.get(digest)),
    h("code.dim", digest),
  );
}

function record(it) {
  if (it?.kind === "declaration") return h("p", h("code", it.property), ` of ${it.subject}, as it is declared`);
  if (it?.kind !== "command") return h("p.dim", it?.message ?? "Loading…");
  const quoted = (word) => (/^[\w./=:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const stream = (name) =>
    it[name].bytes > 0 && [
      h("p.dim", `${name}, ${count(it[name].bytes, "byte")}`, it[name].cut && ", cut in the middle"),
      output(it[name].text),
    ];
  return [
    h("p", `${it.user}@${it.node} ${it.ending}`),
    output(`$ ${it.command.map(quoted).join(" ")}`),
    ["stdout", "stderr"].map(stream),
  ];
}

/** The `[topic, text]` of an event's line, or nothing for what another event tells as well. */
function narration(it) {
  const because = (why) => (why ? `: ${why}` : "");
  switch (it.kind) {
    case "entered":
      return ["run", `is ${it.state}${because(it.reason)}`];
    case "recovered":
      return ["run", "was taken up by a new engine"];
    case "attempt":
      return ["attempt", `${it.workflow}.${it.step} #${it.attempt}: ${it.why}${it.note ? ` (${it.note})` : ""}`];
    case "choice":
      return ["choice", `${it.workflow}.${it.step} goes to ${it.next}`];
    case "inject":
      return ["inject", it.problem ? `${it.inject} failed: ${it.problem}` : `${it.inject} ran`];
    case "verdict":
      return ["objective", `${it.objective} ${spaced(verdict(it.truth))}: ${it.why}`];
    case "firing":
      return (
        !["pending", "firing"].includes(it.firing.state) && [
          "event",
          `${it.firing.name} ${it.firing.state}${because(it.firing.why)}`,
        ]
      );
    case "workflow": {
      const { event_type, step_name, outcome } = it.event;
      const [topic, ...what] = event_type.split("_");
      return [topic, `${[it.workflow, step_name].filter(Boolean).join(".")} ${outcome ?? what.join(" ")}`];
    }
  }
}
