"""Give the same backend results to Reeve's gate and to that of RAES 5.0.0, and compare verdicts and provenance.

Run it with a Python that can import RAES 5.0.0. It serves Reeve on loopback, with this file as a remote backend.
The last line counts the cases, and the exit status is 0 only if Reeve differs just where it means to.
"""

import argparse
import collections
import copy
import dataclasses
import importlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Verdict = set[tuple[str, ...]] | None

NODE = "provision.node.a"
RUNTIME = "/spec/node/runtime"
PROVENANCE = ("field_path", "requirement_kind", "explicitness", "provenance", "governing_scope")


def digest(digit: str) -> str:
    return "sha256:" + digit * 64


def image(digit: str) -> Json:
    return {"artifact_id": "image", "version": "1", "digest": digest(digit), "media_type": "application/x-tar"}


MECHANISM = {"mechanism": "exact-artifact", "profile": "registry", "version": "1", "digest": digest("0")}
PULL = {"acquisition": "pull", "timing": "realization"}
OFFER = {
    "name": "scripted",
    "version": "1",
    "substrate": "operating-system-container",
    "operating_systems": [["linux", "debian", "12"], ["linux", "debian", "13"], ["linux", "ubuntu", "24.04"]],
    "architectures": ["x86_64", "aarch64"],
    "concerns": {"runtime-environment": "guest-observed", "runtime-restart-policy": "daemon-observed"},
    "artifact_mechanisms": [
        {"mechanism": MECHANISM, "supported_requirement_kinds": ["source-artifact"], "supported_routes": [PULL]}
    ],
}


def scenario(node: Json, **sections: Any) -> Json:
    return {
        "name": "gate",
        "nodes": {"a": {"type": "compute", "resources": {"ram": "1 GiB", "cpu": 1}, **node}},
        **sections,
    }


def choice(*values: str) -> Json:
    return {"choice": {"type": "string", "default": values[0], "allowed_values": list(values)}}


def requiring(**requirement: Any) -> Json:
    requirement |= {"requirement_id": "wanted", "permitted_routes": [{"mechanism": MECHANISM, **PULL}]}
    return scenario({"source": {"name": "image", "version": "1", "artifact_requirement": requirement}})


OPEN = [f"/nodes/a/{it}" for it in ("architecture", "runtime/environment", "runtime/operational_policy/restart")]
DEBIAN = {"os": "linux", "os_distribution": "debian"}
SCENARIOS = {
    "closed": scenario({}),
    # RAES plans no scenario that leaves open a concern which the backend cannot observe.
    "open": scenario(
        {"runtime": {"operational_policy": {}}},
        realization={"scopes": [{"field_pointer": it, "posture": "open"} for it in OPEN]},
    ),
    "exact system": scenario({**DEBIAN, "os_version": "12", "architecture": "x86_64"}),
    "constrained system": scenario({**DEBIAN, "os_version": "${choice}"}, variables=choice("12", "13")),
    "constrained architecture": scenario({"architecture": "${choice}"}, variables=choice("x86_64", "aarch64")),
    "exact variable": scenario({"runtime": {"environment": [{"name": "A", "value": "planned"}]}}),
    "constrained policy": scenario(
        {"runtime": {"operational_policy": {"restart": "${choice}"}}}, variables=choice("always", "on_failure")
    ),
}
ARTIFACTS = {
    "exact artifact": requiring(explicitness="exact", exact_artifact=image("a"), trust_policy_refs=["policy"]),
    "constrained artifact": requiring(
        explicitness="constrained", candidates=[{"candidate_id": it, "artifact": image(it)} for it in "ab"]
    ),
    "open artifact": requiring(explicitness="open"),
}

EDITS: list[Json] = [
    {"/name": "b"},
    {"/node_kind": "switch"},
    {"/architecture": "x86_64"},
    {"/architecture": "aarch64"},
    {"/architecture": ""},
    {f"{RUNTIME}/environment": [{"name": "A", "value": "other"}]},
    {f"{RUNTIME}/environment": [{"name": "A", "value": "x", "value_classification": "secret_fixture"}]},
    {f"{RUNTIME}/environment": "A=planned"},
    {f"{RUNTIME}/operational_policy/restart": "on_failure"},
    {f"{RUNTIME}/operational_policy/restart": "unless_stopped"},
]
# RAES lets these pass, wherever they are no concern of its own.
STRICTER: list[Json] = [{"/spec/node/resources/cpu": 9}, {"/pid": 7}, {"/architecture": 7}]
SATISFACTION = {
    "requirement_id": "wanted",
    "artifact": image("a"),
    "mechanism": MECHANISM,
    **PULL,
    "backend": {"name": "scripted", "version": "1"},
    "integrity_refs": [digest("a"), digest("b")],
    "admission_refs": ["policy"],
    "provenance_refs": ["build"],
}
CLAIMS: list[Json] = [
    {},
    {"candidate_id": "a"},
    {"candidate_id": "b"},
    {"candidate_id": "b", "artifact": image("b")},
    {"artifact": image("b")},
    {"requirement_id": "other"},
    {"acquisition": "copy"},
    {"backend": {"name": "other", "version": "1"}},
    {"integrity_refs": [digest("b")]},
    {"admission_refs": []},
    {"provenance_refs": []},
    {"locked_input_ids": ["input"]},
    {"satisfied_constraint_ids": ["constraint"]},
    {"materialization_specification_id": "recipe"},
    {"surprise": 1},
]


def seen(system: str = "debian 12", scope: str = "configuration", strength: str | None = None) -> list[Json]:
    concerns: Any = OFFER["concerns"]
    distribution, version = system.split()
    value = {"operating-system": {"family": "linux", "distribution": distribution, "version": version}}
    inside = {"concern": "operating-system", "scope": "presence", "strength": "guest-observed", "value": value}
    return [inside, *({"concern": it, "scope": scope, "strength": strength or concerns[it]} for it in concerns)]


@dataclasses.dataclass
class Case:
    edits: Json
    observations: list[Json]
    stricter: bool = False

    def payload(self, planned: Json) -> Json:
        payload = copy.deepcopy(planned)
        for pointer, value in self.edits.items():
            *parents, last = pointer.split("/")[1:]
            place = payload
            for step in parents:
                place[step] = place.get(step) or {}
                place = place[step]
            place[last] = value
        return payload


def cases(name: str) -> Iterator[Case]:
    yield Case({}, seen())
    if name in ARTIFACTS:
        yield from (Case({"/artifact_satisfaction": SATISFACTION | claim}, seen()) for claim in CLAIMS)
        return
    yield from (Case(edits, seen()) for edits in EDITS)
    yield from (Case(edits, seen(), stricter=True) for edits in STRICTER)
    weaker = [[], seen(scope="presence"), seen(strength="driver-reported"), seen(strength="daemon-observed")]
    yield from (Case({}, it) for it in [*weaker, seen("debian 13"), seen("ubuntu 24.04")])


def be_the_backend(script: Path) -> None:
    """Answers each `apply` as the case in `script` says."""
    for line in sys.stdin:
        request, result = json.loads(line), dict[str, Any]()
        if request["call"] == "hello":
            result = {"protocol": 1, "calls": ["apply", "delete", "observe"], "builds": {"offer": OFFER}}
        elif request["call"] == "apply":
            case = Case(**json.loads(script.read_text()))
            payload = case.payload(request["params"]["change"]["intent"]["resource"]["payload"])
            result = {"payload": payload, "observations": case.observations}
        absent = [{"presence": "absent"} for _ in request.get("params", {}).get("intents", [])]
        print(
            json.dumps({"id": request["id"], "result": absent if request["call"] == "observe" else result}), flush=True
        )


@dataclasses.dataclass
class Reeve:
    url: str
    token: str
    script: Path

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            self.url + path, body and json.dumps(body).encode() or None, headers, method=method
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def run(self, method: str, body: Json | None = None) -> Any:
        operation = self.call(method, "/scenario", body)["operation_id"]
        return self.call("GET", f"/operations/{operation}?wait=60")

    def judge(self, text: str, case: Case) -> Verdict:
        self.script.write_text(json.dumps(dataclasses.asdict(case)))
        status = self.run("PUT", {"sdl": text})
        provenance = self.call("GET", "/snapshot")["realization_provenance"]
        self.run("DELETE")
        if status["state"] == "succeeded":
            return {tuple(str(entry[field]) for field in PROVENANCE) for entry in provenance}
        if status["diagnostics"][0]["code"] != "runtime.backend-contract-invalid":
            raise SystemExit(f"Reeve failed for another reason than its gate: {status['diagnostics']}")
        return None


def peer(path: str) -> Any:
    module, name = path.rsplit(".", 1)
    return getattr(importlib.import_module(module), name)


class Peer:
    """RAES's plan for one scenario, on the manifest that Reeve made for the backend."""

    def __init__(self, text: str, reply: Json) -> None:
        declared = peer("raes_contracts.contracts.BackendManifestV2Model").model_validate(reply["manifest"])
        envelope = peer("raes_contracts.realization_envelope.BackendRealizationEnvelopeModel")
        self.envelope = envelope.model_validate(reply["realization_envelope"])
        self.manifest = peer("raes_backend_protocols.manifest.backend_manifest_from_v2_model_with_envelope")(
            declared, self.envelope
        )
        # Reeve has no verifier of artifacts, so RAES is told that all that the backend may cite was verified.
        facts = {
            "address": NODE,
            "available_artifact_digests": [digest("a"), digest("b")],
            "available_candidate_ids": ["a", "b"],
            "verified_integrity_refs": [digest("a"), digest("b")],
            "verified_admission_refs": ["policy"],
            "verified_provenance_refs": ["build"],
        }
        self.facts = peer("raes_contracts.artifact_requirements.ArtifactAvailabilityContext")(requirements=[facts])
        model = peer("raes_processor.compiler.compile_scenario_runtime_model")(peer("raes.parse_sdl")(text))
        self.planned = peer("raes_processor.planner.plan")(model, self.manifest, artifact_availability=self.facts)

    def disclosure(self, observation: Json, plan: Any) -> Any:
        kind, fields = observation["concern"], dict[str, Any]()
        paths = {it.requirement_kind: it.field_path for it in plan.realization_authority}
        if kind == "operating-system":
            identity = peer("raes_contracts.realization_observation.ObservedOperatingSystemIdentity")
            fields = {
                "operating_system": identity(**observation["value"][kind]),
                "operation_id": plan.operation_id,
                "envelope_digest": self.envelope.digest,
                "configuration_digest": self.envelope.configuration.configuration_digest,
                "observer_version": "1",
                "sequence": 0,
                "binding_verified": True,
            }
        return peer("raes_contracts.realization_observation.RealizationObservationDisclosure")(
            address=NODE,
            field_path=paths.get(kind, f"nodes.a.{kind}"),
            domain="runtime-realization",
            requirement_kind=kind,
            verification_scope=peer("raes_contracts.vocabulary.RealizationVerificationScope")(observation["scope"]),
            observation_strength=peer("raes_contracts.vocabulary.ObservationStrength")(observation["strength"]),
            **fields,
        )

    def judge(self, case: Case) -> Verdict:
        state = importlib.import_module("raes_contracts.runtime_state")
        plan = dataclasses.replace(self.planned.provisioning, operation_id="gate")
        payload = case.payload(plan.operations[0].payload)
        entry = state.SnapshotEntry(NODE, peer("raes_contracts.planning.RuntimeDomain").PROVISIONING, "node", payload)
        answer = state.ApplyResult(
            success=True,
            snapshot=state.RuntimeSnapshot(entries={NODE: entry}, realization_envelope=plan.realization_envelope),
            changed_addresses=[NODE],
            operational_realization_observations=tuple(self.disclosure(it, plan) for it in case.observations),
        )
        context = peer("raes_runtime.backend_realization_authority._RealizationApplyContext")(
            self.planned.model.realization_requirements, plan, self.manifest, self.facts
        )
        before = state.RuntimeSnapshot()
        call = peer("raes_runtime.backend_calls._call_backend_apply")
        result = call(lambda *_: answer, plan, before, address="runtime.apply", snapshot=before, realization=context)
        if not result.success:
            return None
        entries = [[getattr(it, field) for field in PROVENANCE] for it in result.snapshot.realization_provenance]
        return {tuple(str(getattr(value, "value", value)) for value in entry) for entry in entries}


def differs_over_what_is_empty(case: Case, ours: Verdict, theirs: Verdict) -> bool:
    """RAES wants an open concern observed, and gives it provenance, even if the backend leaves it empty."""
    if ours is None or theirs is None:
        return ours is not None and not case.edits and case.observations != seen()
    chosen = {pointer.rsplit("/", 1)[1] for pointer, value in case.edits.items() if value}
    empty = {f"#{pointer}" for pointer in OPEN if pointer.rsplit("/", 1)[1] not in chosen}
    return ours == {entry for entry in theirs if entry[-1] not in empty}


def compare(reeve: Reeve) -> bool:
    counts = collections.Counter[str]()
    for name, document in (SCENARIOS | ARTIFACTS).items():
        text = json.dumps(document)
        raes = Peer(text, reeve.call("POST", "/plans", {"sdl": text}))
        for case in cases(name):
            ours, theirs = reeve.judge(text, case), raes.judge(case)
            if ours == theirs:
                counts["refused by both" if ours is None else "accepted by both"] += 1
            elif ours is None and case.stricter:
                counts["refused only by Reeve, on purpose"] += 1
            elif name == "open" and differs_over_what_is_empty(case, ours, theirs):
                counts["apart only over an open concern left empty"] += 1
            else:
                counts["different"] += 1
                print(
                    f"{name}: {case}\n  Reeve: {ours and ours - (theirs or set())}\n  RAES:  {theirs and theirs - (ours or set())}"
                )
    print(f"{sum(counts.values())} cases: " + ", ".join(f"{count} {what}" for what, count in counts.items()))
    return counts["different"] == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    role = parser.add_mutually_exclusive_group(required=True)
    role.add_argument("--reeve", help="the binary to judge")
    role.add_argument("--be-the-backend", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.be_the_backend:
        be_the_backend(options.be_the_backend)
        return 0
    with tempfile.TemporaryDirectory() as folder:
        script, environment = (
            Path(folder, "case.json"),
            os.environ | {"REEVE_STATE": f"{folder}/state", "REEVE_LOG": "warn"},
        )
        token = subprocess.check_output(
            [options.reeve, "token", "create", "--role", "operator"], env=environment, text=True
        )
        backend = shlex.join([sys.executable, os.path.abspath(__file__), "--be-the-backend", str(script)])
        serve = [options.reeve, "serve", "--listen", "127.0.0.1:0", "--backend", f"remote:{backend}"]
        with subprocess.Popen(serve, env=environment, stderr=subprocess.PIPE, text=True) as server:
            try:
                urls = (re.search(r"http://[0-9.:]+", line) for line in server.stderr or [])
                return 0 if compare(Reeve(next(filter(None, urls))[0], token.strip(), script)) else 1
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(main())
