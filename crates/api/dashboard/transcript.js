// An episode as a conversation.

import { h } from "./dom.js";
import { badge, fold, output } from "./widgets.js";
import { count, json } from "./words.js";

export function transcript(entries) {
  const item = (entry) => {
    const [who, ...said] = turn(entry) ?? [];
    return (
      who &&
      h(
        "li",
        { key: entry.sequence, class: entry.kind },
        h("div.who", { title: entry.at }, who, entry.contact && h("div.dim", entry.contact)),
        h("div.said", said),
      )
    );
  };
  return h("ol.transcript.card", entries.map(item));
}

const prose = (text) => text && h("p.prose", text);

const shown = (given) =>
  typeof given?.command === "string" && Object.keys(given).length === 1 ? `$ ${given.command}` : json(given);

/** Who speaks, and then what they say. */
function turn(it) {
  switch (it.kind) {
    case "started":
      return ["runner", h("p.dim", `plays with ${it.model}`)];
    case "opened":
      return [
        "system",
        it.parts.map((part) => fold(part.source, `${part.source}, ${count(part.tokens, "token")}`, output(part.text))),
      ];
    case "tools":
      return ["tools", h("p.dim", it.tools.map((tool) => tool.name).join(", "))];
    case "message":
      return [it.source, prose(it.text)];
    case "reply": {
      const thinking = (it.reasoning ?? [])
        .map((block) => block?.text)
        .filter(Boolean)
        .join("\n\n");
      const call = ({ tool, arguments: given }) => [h("p", h("code", tool)), output(shown(given))];
      const objections = [it.objection, it.warnings]
        .flat()
        .filter(Boolean)
        .map((text) => h("p.note.warn", text));
      return [
        it.aside ? "aside" : "agent",
        thinking && fold("thinking", "Reasoning", prose(thinking)),
        prose(it.text),
        it.calls.map(call),
        objections,
      ];
    }
    case "result":
      return [it.tool, it.is_error && badge("failed", "refused"), result(it.result)];
    case "review":
      return [
        "reviewer",
        badge(it.accepted ? "approved" : "denied", it.accepted ? "accepted" : "sent back"),
        prose(it.rationale),
      ];
    case "trimmed":
      return ["runner", h("p.dim", "The model sees less of what is above from here on."), prose(it.summary)];
    case "restored":
      return ["runner", h("p.dim", "What is above is from a checkpoint.")];
    case "ended":
      return ["end", h("p", badge(it.reason), " ", it.detail), it.submission != null && output(json(it.submission))];
  }
}

/** A command's streams are shown as they were written, and its whole record on request. */
function result(value) {
  if (typeof value?.stdout !== "string") return output(json(value));
  const streams = [value.stdout, value.stderr].filter((text) => text && typeof text === "string");
  return [
    streams.map(output),
    fold("record", value.exit_code == null ? "ended" : `exited ${value.exit_code}`, output(json(value))),
  ];
}
