// A run as bars: its events, its workflows with their steps, and the windows of its objectives.

import { h, svg } from "./dom.js";
import { duration, spaced, tone, verdict } from "./words.js";

const ENDS = ["workflow_completed", "workflow_failed", "workflow_cancelled", "workflow_timed_out"];

export function timeline({ summary, events, by_hand, workflows, objectives }) {
  const since = (at) => (at ? Date.parse(at) - Date.parse(summary.started_at) : undefined);
  const firings = [...events, ...by_hand].map(({ name, script, state, fired_at, due }) => {
    const at = since(fired_at) ?? due * 1000;
    return { kind: script ? "event" : "inject", name, state, from: at, to: at };
  });
  const begun = workflows.filter((it) => it.history.length > 0).map((it) => workflowBars(it, since));
  const windows = objectives
    .filter((it) => it.opened_at)
    .map(({ name, truth, opened_at, judged_at }) => ({
      kind: "objective",
      name,
      state: truth ? verdict(truth) : "running",
      from: since(opened_at),
      to: since(judged_at),
    }));
  const bars = [...firings, ...begun.sort((one, other) => one[0].from - other[0].from).flat(), ...windows];

  const now = since(summary.ended_at ?? new Date().toISOString());
  const whole = bars.reduce((latest, bar) => Math.max(latest, bar.to ?? bar.from), Math.max(now, 1));
  const share = (ms) => `${(100 * Math.max(ms, 0)) / whole}%`;
  const row = ({ kind, name, state, from, to = Math.max(now, from) }) =>
    h(
      "tr",
      { key: `${kind} ${name}` },
      h("th", { scope: "row", class: !kind && "part" }, h("span.dim", kind, " "), name),
      h(
        "td.track",
        svg(
          "svg",
          { class: tone(state), "aria-hidden": "true" },
          svg("line.ground", { x1: 0, x2: "100%", y1: 9, y2: 9 }),
          svg("line", { x1: share(from), x2: share(to), y1: 9, y2: 9 }),
        ),
      ),
      h("td.dim", `${spaced(state)}, ${from === to ? "at" : `${duration(from)} to`} ${duration(to)}`),
    );
  return bars.length > 0 && h("div.card.scroll", h("table.timeline", h("tbody", bars.map(row))));
}

function workflowBars({ name, result, history }, since) {
  const end = since(history.find((event) => ENDS.includes(event.event_type))?.timestamp);
  const ofType = (type) => history.filter((event) => event.event_type === type);
  const completions = new Map(ofType("step_completed").map((event) => [event.step_name, event]));
  const steps = ofType("step_started").map(({ step_name, timestamp }) => {
    const completion = completions.get(step_name);
    const state = completion?.outcome ?? (end === undefined ? "running" : "unfinished");
    return { name: step_name, state, from: since(timestamp), to: since(completion?.timestamp) ?? end };
  });
  return [
    { kind: "workflow", name, state: result.workflow_status, from: since(history[0].timestamp), to: end },
    ...steps,
  ];
}
