"""Put the same seeded control intents to RAES 5.0.0's server and to Reeve's, and compare answers and histories.

Run it under RAES's Python, with Reeve in REEVE_URL and an operator's token in REEVE_TOKEN. The last line is
`N of M intents agree`, and the exit status is 0 only if all do, the histories are equal, and every outcome was met.
"""

import argparse
import importlib
import json
import os
import random
import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

httpx = importlib.import_module("httpx")
raes = importlib.import_module("raes")
security = importlib.import_module("raes_runtime.control_plane_security")

ADA, BOSS = "participant.behavior.ada", "participant.behavior.boss"
POLICY = "participant.behavior-specification.shift"
# Each transition's kind, the state that it leaves, the one that it enters, and the revision that it expects.
STEPS = {
    "ask": ("proposal", "alone", "led", 0),
    "allow": ("approval", "led", "led", 1),
    "forbid": ("denial", "led", "led", 1),
    "direct": ("external-direction", "led", "led", 1),
    "amend": ("proposal", "led", "led", 2),
    "step-in": ("intervention", "led", "led", 2),
    "overrule": ("override", "led", "led", 2),
    "call-off": ("cancellation", "led", "led", 3),
    "release": ("handoff", "led", "alone", 3),
}
OUTCOMES = {"409", "stale-policy", "stale-state", "invalid-target", *(kind for kind, *_ in STEPS.values())}


def scenario() -> str:
    common = {"policy_revision": "2", "valid_from_order": 0, "valid_until_order": 99, "evidence_refs": ["minutes"]}
    scope = ["desk", "nodes.desk.services.mail", "lan"]
    states = {
        name: {"controller_ref": who, "authority_basis_refs": basis, "scope_refs": scope, "authority_status": "active"}
        | common
        for name, who, basis in [("alone", "self", ["staff"]), ("led", "boss", ["staff", "content.minutes"])]
    }
    transitions = {
        name: {"transition_kind": kind, "from_state_ref": start, "to_state_ref": end, "effective_order": order}
        | {"expected_state_revision": revision, "resulting_state_revision": revision + 1}
        | ({"proposal_ref": "ask", "proposal_revision": 1} if revision == 1 else {})
        | ({"completion_evidence_refs": ["minutes"]} if kind == "handoff" else {})
        | common
        for order, (name, (kind, start, end, revision)) in enumerate(STEPS.items())
    }
    dispositions = dict.fromkeys(["stale", "revoked", "late", "conflict"], "reject-no-state-change")
    dispositions |= {"duplicate": "idempotent-if-equivalent", "concurrent": "order-then-revalidate"}
    control = {"participant_ref": "ada", "policy_revision": "2", "order_strategy": "total-effective-order"}
    policy = control | {"initial_state_ref": "alone", "dispositions": dispositions}
    agent = {"entity": "staff", "authority_anchors": ["staff", "minutes"], "operating_scope": scope}
    specification = {"semantic_version": "2", "participant_refs": ["ada"], "authority_scope_refs": scope}
    return json.dumps(
        {
            "name": "supervised",
            "nodes": {
                "lan": {"type": "switch"},
                "desk": {"type": "compute", "services": [{"name": "mail", "port": 25}]},
            },
            "infrastructure": {
                "lan": {"properties": {"cidr": "10.9.0.0/24", "gateway": "10.9.0.1"}},
                "desk": {"links": ["lan"]},
            },
            "content": {"minutes": {"type": "file", "target": "desk", "path": "/minutes", "text": "Agreed."}},
            "entities": {"staff": {"role": "blue"}},
            "agents": {"ada": agent, "boss": agent},
            "behavior_specifications": {
                "shift": specification
                | {
                    "behavior_mode": "mixed-control",
                    "mixed_control": policy | {"controller_states": states, "transitions": transitions},
                }
            },
        }
    )


@dataclass
class Server:
    client: Any
    operator: str
    controllers: dict[str, str]

    def get(self, path: str) -> Any:
        return self.client.get(path, headers={"Authorization": f"Bearer {self.operator}"}).raise_for_status().json()

    def history(self) -> list[Json]:
        events: list[Json] = self.get("/snapshot")["participant_control_history"].get(ADA, [])
        return events

    def portable_history(self) -> list[Json]:
        """With `@N` for the id of the Nth event, and without what names the server or the time."""
        events = self.history()
        text = json.dumps([{k: v for k, v in it.items() if not k.endswith(("_at", "producer_ref"))} for it in events])
        for number, event in enumerate(events, 1):
            text = text.replace(event["event_id"], f"@{number}")
        portable: list[Json] = json.loads(text)
        return portable

    def answer(self, controller: str, intent: Json) -> tuple[str, ...]:
        text = json.dumps(intent)
        for number, event in enumerate(self.history() if "@" in text else [], 1):
            text = text.replace(f'"@{number}"', json.dumps(event["event_id"]))
        headers = {"Authorization": f"Bearer {self.controllers[controller]}"}
        reply = self.client.post(f"/participants/{ADA}/control-occurrences", json=json.loads(text), headers=headers)
        if reply.status_code != 200:
            return (str(reply.status_code),)
        status = self.get(f"/operations/{reply.json()['operation_id']}")
        codes, context = sorted(it["code"] for it in status["diagnostics"]), status["context"]
        shown = [context["run_scope"], context["operation_kind"], *context["authorization_scope"], *codes]
        shown += [] if "@" in json.dumps(intent) else [context["request_commitment"]]
        return (
            codes[-1].rsplit(".")[-1] if codes else intent["kind"],
            status["state"],
            *shown,
            *status["changed_addresses"],
        )


def peer(sdl: str) -> Server:
    model = importlib.import_module("raes_processor.compiler").compile_scenario_runtime_model(raes.parse_sdl(sdl))
    target = importlib.import_module("raes_backend_stubs.stubs").create_stub_target()
    runtime = importlib.import_module("raes_runtime.control_plane")
    plane = runtime.RuntimeControlPlane(target, behavior_specifications=model.behavior_specifications)
    roles = frozenset({security.ControlPlaneRole.OPERATOR})
    tokens = {
        who: security.ControlPlaneIdentity(
            who, roles, target.name, (security.ParticipantControlSubjectBinding(ADA, who),)
        )
        for who in (ADA, BOSS)
    }
    settings = security.ControlPlaneSecurityConfig(bearer_tokens=tokens)
    app = importlib.import_module("raes_runtime.control_plane_api").create_control_plane_app(plane, security=settings)
    return Server(importlib.import_module("fastapi.testclient").TestClient(app), ADA, {who: who for who in tokens})


def reeve(sdl: str) -> Server:
    operator = os.environ["REEVE_TOKEN"]
    client = httpx.Client(base_url=os.environ["REEVE_URL"], trust_env=False, timeout=60)
    headers = {"Authorization": f"Bearer {operator}"}
    client.put("/scenario", json={"sdl": sdl, "stand_in": True}, headers=headers).raise_for_status()
    wanted = {who: {"role": "operator", "controls": {"participant": ADA, "controller": who}} for who in (ADA, BOSS)}
    tokens = {who: client.post("/tokens", json=it, headers=headers).json()["token"] for who, it in wanted.items()}
    return Server(client, operator, tokens)


def invent(chance: random.Random, episode: str, history: list[Json]) -> tuple[str, Json]:
    """An intent that is mostly right for the episode's state."""

    def mostly(right: Any, *wrong: Any) -> Any:
        return right if chance.random() < 0.92 else chance.choice(wrong)

    own = [it for it in history if it["episode_id"] == episode and it["occurrence"]["disposition"] == "accepted"]
    name = mostly(chance.choice([name for name, step in STEPS.items() if step[3] == len(own)]), *STEPS)
    kind, start, _, _ = STEPS[name]
    first, number = (own[0]["event_id"], own[0]["occurrence"]["occurrence_revision"]) if own else ("@0", 1)
    proposal, revision = mostly(f"{episode}-ask", "e0-ask", "none"), mostly(1, 2)
    target = {"target_kind": "proposal", "target_ref": proposal, "target_revision": revision}
    decision = {"proposal_ref": proposal, "proposal_revision": revision, "decision_revision": 1}
    decision["decision_ref"] = mostly(f"{episode}-decision", "e0-decision")
    derived = {"source_proposal_ref": proposal, "source_proposal_revision": 1, "transformation_ref": "edit"}
    fields: dict[str, Json] = {
        "proposal": {"proposal_id": mostly(f"{episode}-{name}", "e0-ask"), "proposal_revision": 1}
        | {"action_contract_ref": "act", "payload_ref": "payload"}
        | (derived if name == "amend" else {}),
        "approval": decision,
        "denial": decision,
        "external-direction": target,
        "cancellation": target,
        "intervention": {"affected_target_kind": "control", "affected_occurrence_ref": first}
        | {"affected_revision": mostly(number, number + 1), "intervention_ref": "pause"},
        "override": {"superseded_target_kind": "decision", "superseded_occurrence_ref": f"{episode}-decision"}
        | {"superseded_revision": revision, "replacement_ref": "other"},
        "handoff": {"completion_evidence_ref": "minutes"},
    }
    right = ADA if start == "alone" else BOSS
    return mostly(right, ADA, BOSS), fields[kind] | {
        "kind": kind,
        "declaration_ref": f"{POLICY}.control-transition.{mostly(name, 'absent', 'ask')}",
        "episode_id": episode,
        "client_correlation_id": "c",
        "policy_revision": mostly("2", "1"),
        "expected_state_revision": mostly(len(own), 7),
        "provenance_refs": mostly([first, "edit"], ["edit"]) if name == "amend" else ["console"],
        "evidence_refs": ["log"],
        "object_marking_refs": mostly(["internal"], ["public"]),
        "limitation_refs": ["none"],
    }


def main() -> int:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--count", type=int, default=60)
    arguments.add_argument("--seed", type=int, default=1)
    options = arguments.parse_args()
    chance, theirs, ours = random.Random(options.seed), peer(scenario()), reeve(scenario())
    agreed, met = 0, Counter[str]()
    for _ in range(options.count):
        history = theirs.portable_history()
        episode = f"e{sum(it['occurrence']['disposition'] == 'accepted' for it in history) // 4}"
        controller, intent = invent(chance, episode, history)
        expected, found = theirs.answer(controller, intent), ours.answer(controller, intent)
        met[expected[0]] += 1
        agreed += expected == found
        if expected != found:
            print(f"{controller} {json.dumps(intent)}\n  RAES:  {expected}\n  Reeve: {found}")
    expected_history, found_history = theirs.portable_history(), ours.portable_history()
    for one, other in [pair for pair in zip(expected_history, found_history) if pair[0] != pair[1]][:1]:
        print("The histories differ:", {key: (one[key], other.get(key)) for key in one if one[key] != other.get(key)})
    print(f"met {dict(met)}; never met {sorted(OUTCOMES - set(met))}; {len(found_history)} events recorded")
    print(f"{agreed} of {options.count} intents agree")
    return 0 if agreed == options.count and expected_history == found_history and OUTCOMES <= set(met) else 1


if __name__ == "__main__":
    sys.exit(main())
