// Values as people read them.

const TONES = {
  good: "ready succeeded passed true fired healthy completed create created settled approved answered listening",
  bad: "missing failed false timed_out exhausted delete deleted replace denied interrupted",
  warn: `drifted unknown unsupported no_verdict indeterminate unhealthy truncated update updated restart retrying
    paused down forgeable silent`,
  busy: "accepted running stopping firing waiting changing",
};
const TONE_OF = new Map(Object.entries(TONES).flatMap(([tone, words]) => words.split(/\s+/).map((it) => [it, tone])));

/** The class that colours one of the API's states. */
export const tone = (word) => TONE_OF.get(word) ?? "idle";

export const spaced = (word) => word.replace(/[-_]/g, " ");

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** `["node", "web"]` for `provision.node.web`. */
export function kindAndName(address) {
  const [, kind, name] = /^(?:provision|orchestration|evaluation)\.([^.]+)\.(.+)$/.exec(address) ?? [];
  return kind ? [kind, name] : ["", address];
}

export function duration(ms) {
  const seconds = Math.max(ms, 0) / 1000;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 2 : 0)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const between = (from, to) => duration(Date.parse(to) - Date.parse(from));

export const json = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** How a command or a process ended. */
export function ending(exit) {
  if (exit === "timed_out") return "timed out";
  return "code" in exit ? `exited ${exit.code}` : `was killed by signal ${exit.signal}`;
}

/** The verdict that a truth amounts to. */
export const verdict = (truth) => ({ true: "passed", false: "failed" })[truth] ?? (truth ? "no_verdict" : "open");

/** A firewall rule, as `allow tcp 80 from office`. */
export function rule({ action, protocol, ports, from_net, to_net }) {
  const what = [protocol === "any" ? "all" : protocol, ports.join(", ")];
  return [action, ...what, from_net && `from ${from_net}`, to_net && `to ${to_net}`].filter(Boolean).join(" ");
}
