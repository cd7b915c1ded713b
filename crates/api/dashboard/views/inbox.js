import { path } from "../api.js";
import { h } from "../dom.js";
import { badge, empty, form, heading, link, moment, output, section, table } from "../widgets.js";
import { json } from "../words.js";

const DECIDED = { approve: "approved", deny: "denied", answer: "answered" };

export function inbox(page) {
  const cells = ({ participant, question, decision, decided_by, closed_at }) => [
    participant,
    question.kind === "approval" ? h("code", question.tool) : question.description,
    [badge(DECIDED[decision?.action] ?? "unanswered"), " ", decision?.text ?? decision?.reason],
    decided_by,
    moment(closed_at),
  ];
  page.watch(async () => {
    const { items } = await page.api.get("/inbox", { all: true });
    const { open = [], closed = [] } = Object.groupBy(items, (item) => (item.closed_at ? "closed" : "open"));
    page.draw(() => [
      heading("Inbox", { facts: ["What agents wait for a person to decide. The words are theirs."] }),
      open.length > 0 ? open.map((item) => waiting(page, item)) : empty("Nothing waits."),
      closed.length > 0 &&
        section(
          "Closed",
          table(["Agent", "About", "Decision", "By", "At"], closed.toReversed(), cells, (it) => it.id),
        ),
    ]);
  });
}

function waiting(page, { id, participant, agent, question, opened_at }) {
  const decide = async (decision) => {
    await page.api.send("POST", path`/inbox/${id}`, decision);
    page.refresh();
  };
  const who = link(page.href("agents", agent), participant);
  const field = (name, label, required) => h("input", { name, placeholder: label, "aria-label": label, required });
  // Enter in the field presses the first button, which must not be the one that approves.
  const approval = () => [
    h("h2", who, " asks to call ", h("code", question.tool)),
    output(json(question.arguments)),
    form(
      "form.inline.wide",
      ({ action, reason }) => decide(action === "approve" ? { action } : { action: "deny", reason: reason || null }),
      field("reason", "Why not, if you deny it"),
      h("button.danger", { name: "action", value: "deny" }, "Deny"),
      h("button.primary", { name: "action", value: "approve" }, "Approve"),
    ),
  ];
  const escalation = () => [
    h("h2", who, " asks for help: ", question.error_type, question.is_fatal && [" ", badge("failed", "fatal")]),
    h("p.prose", question.description),
    question.recovery_attempts.length > 0 && [
      h("p.dim", "It has tried:"),
      h(
        "ul",
        question.recovery_attempts.map((it) => h("li", it)),
      ),
    ],
    form(
      "form.inline.wide",
      ({ text }) => decide({ action: "answer", text }),
      field("text", "Your answer", true),
      h("button.primary", "Answer"),
    ),
  ];
  return h(
    "article.card",
    { key: id },
    question.kind === "approval" ? approval() : escalation(),
    h("p.dim", "Since ", moment(opened_at)),
  );
}
