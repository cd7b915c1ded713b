import { path } from "../api.js";
import { h } from "../dom.js";
import { transcript } from "../transcript.js";
import { badge, button, dangerButton, empty, form, heading, link, moment, section, table } from "../widgets.js";
import { count, duration } from "../words.js";

const MOST_ENTRIES = 1000;

const stateOf = (agent) => agent.ending?.reason ?? agent.status;
const cost = ({ micro_usd }) => micro_usd > 0 && `$${(micro_usd / 1e6).toFixed(4)}`;

export function agents(page) {
  const cells = ({ usage, ...it }) => [
    link(page.href("agents", it.id), it.participant),
    badge(stateOf(it)),
    it.name ?? it.driver,
    moment(it.joined_at),
    usage.calls,
    usage.tokens || "",
    cost(usage),
  ];
  page.watch(async () => {
    const all = await episodes(page);
    page.draw(() => [
      heading("Agents", { facts: [count(all.length, "episode")] }),
      all.length > 0
        ? table(["Agent", "State", "Played by", "Joined", "Calls", "Tokens", "Cost"], all, cells, (it) => it.id)
        : empty("None has joined. ", h("code", "reeve agent join NAME"), " begins an episode."),
    ]);
  });
}

/** Of every agent, newest first. */
async function episodes(page) {
  const { agents } = await page.api.get("/agents", { since: new Date(0).toISOString() });
  return agents.sort((one, other) => Date.parse(other.joined_at) - Date.parse(one.joined_at));
}

/** One episode, by its agent id. */
export function agent(page, id) {
  const state = { entries: [] };
  let following;
  page.watch(async () => {
    const agent = (await episodes(page)).find((it) => it.id === id);
    page.draw(() => (agent ? view(page, agent, state.entries) : [heading(id), empty("There is no such episode.")]));
    if (agent && page.mayOperate) following ??= follow(page, agent, state);
    if (agent?.ending) return "done";
  });
}

function follow(page, { id, participant }, state) {
  return page.repeat(async (signal) => {
    const query = { agent: id, after: state.entries.at(-1)?.sequence ?? 0, wait: true };
    const { entries, is_whole } = await page.api.get(path`/agents/${participant}/transcript`, query, signal);
    state.entries = state.entries.concat(entries).slice(-MOST_ENTRIES);
    page.draw();
    page.refresh();
    if (is_whole) return "done";
  });
}

function view(page, agent, entries) {
  const { participant, usage, ending, status } = agent;
  const control = async (order) => {
    await page.api.send("POST", path`/agents/${participant}/control`, order);
    page.refresh();
  };
  const steer = async ({ text }, form) => (await control({ action: "steer", text }), form.reset());
  const mayControl = page.mayOperate && !ending;
  return [
    heading(participant, {
      state: stateOf(agent),
      facts: [
        `played by ${agent.name ?? agent.driver}`,
        agent.parent && `for ${agent.parent}`,
        moment(agent.joined_at),
        duration(usage.seconds * 1000),
        count(usage.calls, "call"),
        usage.tokens > 0 && count(usage.tokens, "token"),
        cost(usage),
      ],
      actions: mayControl && [
        status === "paused"
          ? button("Resume", () => control({ action: "resume" }))
          : button("Pause", () => control({ action: "pause" })),
        dangerButton("Abort", `End the episode of ${participant}, and kill its calls?`, () =>
          control({ action: "abort" }),
        ),
      ],
    }),
    section(
      "Transcript",
      entries.length === MOST_ENTRIES &&
        h("p.dim", `The last ${MOST_ENTRIES} entries. `, h("code", "reeve agent transcript"), " has all."),
      entries.length > 0
        ? transcript(entries)
        : empty(page.mayOperate ? "Nothing has been said." : "A transcript is for operators to read."),
    ),
    mayControl &&
      form(
        "form.inline.wide",
        steer,
        h("input", {
          name: "text",
          required: true,
          placeholder: "Tell the agent something",
          "aria-label": "What to tell the agent",
        }),
        h("button", "Steer"),
      ),
  ];
}
