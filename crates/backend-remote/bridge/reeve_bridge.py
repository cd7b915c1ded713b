"""Runs a Python RAES backend under Reeve: `python3 reeve_bridge.py MODULE:FACTORY`.

A RAES backend takes a plan and a snapshot, and returns the next snapshot. The bridge keeps that snapshot for each
environment, and tells Reeve only what it asked about. It needs nothing but RAES, 5.0.0 to 8.1.0.
"""

import copy
import dataclasses
import functools
import hashlib
import importlib
import json
import os
import shutil
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TextIO

Json = dict[str, Any]

PROTOCOL = 1
DOMAINS = ("orchestration", "evaluation", "provisioning")
COMPONENTS = {"orchestration": "orchestrator", "evaluation": "evaluator"}
EPISODE_REQUESTS = {"initialize": "Initialize", "reset": "Reset", "restart": "Restart", "terminate": "Terminate"}

# What RAES 8.1.0 lets a manifest claim and 5.0.0 has no word for. Reeve makes no use of these, so they are left out.
NEWER_FIELDS = {"execution_policy", "recovery_observation", "temporal_contract_digests"}
NEWER_TERMS = (
    "backend-augmentation-scope-",
    "backend-materialization-attestation-",
    "backend-operation-",
    "backend-runtime-descendants-",
    "inject-occurrence-",
    "mixed-backend-",
    "participant-control-evaluation-",
    "participant-control-selection-",
    "participant_modular_control",
)


class Refusal(Exception):
    """A failure that is put in words for the user."""

    def __init__(self, message: str, *, may_have_effect: bool = False, hint: str | None = None) -> None:
        super().__init__(message)
        self.error = {"message": message, "may_have_effect": may_have_effect, "hint": hint}


def raes(name: str) -> Any:
    """Something of RAES's, as `MODULE.NAME`. It is imported late, so that a missing RAES is an answer to `hello`."""
    module, _, member = name.rpartition(".")
    return getattr(importlib.import_module(module), member)


def without_newer(part: Any) -> Any:
    def is_newer(item: Any) -> bool:
        term = item.get("feature") if isinstance(item, dict) else item
        return isinstance(term, str) and term.startswith(NEWER_TERMS)

    if isinstance(part, dict):
        return {key: without_newer(value) for key, value in part.items() if key not in NEWER_FIELDS}
    return [without_newer(item) for item in part if not is_newer(item)] if isinstance(part, list) else part


def fingerprint(payload: Any) -> str:
    return hashlib.sha256(json.dumps(payload, sort_keys=True).encode()).hexdigest()


def errors_among(diagnostics: Iterable[Any]) -> list[Any]:
    return [diagnostic for diagnostic in diagnostics if diagnostic.is_error]


def in_words(errors: list[Any]) -> str:
    return (
        "; ".join(f"{error.message} ({error.code})" for error in errors[:5]) or "the backend failed without saying why"
    )


def typed_plan(domain: str, document: Json) -> Any:
    """The plan as RAES's own planner hands it to a backend, which has `resources` where the wire has none."""
    model = raes(f"raes_contracts.contracts.{domain.title()}PlanModel").model_validate(document)
    plan = raes(f"raes_runtime.control_plane_api_models._{domain}_plan")(model)
    resource = raes("raes_contracts.planning.PlannedResource")
    names = [field.name for field in dataclasses.fields(resource)]
    resources = {
        op.address: resource(
            **{name: getattr(op, name) for name in names if hasattr(op, name)},
            domain=raes("raes_contracts.planning.RuntimeDomain")(domain),
        )
        for op in plan.operations
        if op.action != "delete"
    }
    return dataclasses.replace(plan, resources=resources)


def deletion(resource: Json) -> Json:
    kept = ("address", "resource_type", "payload", "ordering_dependencies", "refresh_dependencies")
    return {"action": "delete", **{name: resource[name] for name in kept}}


def observation(seen: Any) -> Json:
    value: Json | None = None
    if seen.operating_system is not None:
        value = {"operating-system": dataclasses.asdict(seen.operating_system)}
    elif seen.observed_value is not None:
        value = {"compute-substrate": seen.observed_value}
    scope, strength = seen.verification_scope.value, seen.observation_strength.value
    return {"concern": seen.requirement_kind, "scope": scope, "strength": strength, "value": value}


class Environment:
    """One target and its snapshot. Each method that is named for a call takes that call's parameters."""

    def __init__(self, directory: Path, make_target: Callable[[], Any]) -> None:
        self.file = directory / "bridge.json"
        self.make_target = make_target

    @functools.cached_property
    def target(self) -> Any:
        return self.make_target()

    def load(self) -> Json:
        """`presences` has, for each address, the fingerprint of an intent and what `observe` says of it."""
        try:
            state: Json = json.loads(self.file.read_text())
        except FileNotFoundError:
            return {"fence": 0, "snapshot": {}, "presences": {}}
        return state

    def claim(self, scope: Json) -> tuple[Json, Any]:
        state = self.load()
        if scope["fence"] < state["fence"]:
            raise Refusal("a later engine owns this environment")
        state["fence"] = scope["fence"]
        return state, raes("raes_runtime.control_plane_store_snapshots._snapshot_from_payload")(state["snapshot"])

    def save(self, state: Json, snapshot: Any) -> None:
        state["snapshot"] = raes("raes_runtime.control_plane_store_snapshots._snapshot_payload")(snapshot)
        without_credentials = raes("raes_contracts.account_credentials.value_free_account_placement_payload")
        for entry in state["snapshot"]["entries"].values():
            if entry["resource_type"] == "account-placement":
                entry["payload"] = without_credentials(entry["payload"])
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self.file.with_suffix(".new")
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
            json.dump(state, out)
            out.flush()
            os.fsync(out.fileno())
        draft.replace(self.file)

    def observe(self, scope: Json, intents: list[Json]) -> list[Json]:
        """A RAES backend cannot be asked what is there, so this is what it last reported."""
        presences = self.load()["presences"]

        def presence(resource: Json) -> Any:
            built, last_word = presences.get(resource["address"], (None, "absent"))
            is_stale = built not in (None, fingerprint(resource["payload"]))
            return {"different": "it was built from another payload"} if is_stale else last_word

        return [{"presence": presence(intent["resource"])} for intent in intents]

    def apply_plan(self, scope: Json, whole: Json) -> Json:
        state, snapshot = self.claim(scope)
        builds = {change["intent"]["resource"]["address"]: change["intent"]["resource"] for change in whole["builds"]}
        deletes = {held["latest"]["resource"]["address"]: held["latest"]["resource"] for held in whole["deletes"]}
        plan = self.provisioning_plan(whole["plan"], builds, deletes, state["snapshot"])
        provisioner = self.target.provisioner
        if plan.preparation is not None:
            chosen = provisioner.prepare(copy.deepcopy(plan), copy.deepcopy(snapshot))
            if not chosen.success:
                raise Refusal(in_words(errors_among(chosen.diagnostics)))
            operations = [raes("raes_contracts.plan_projection._plan_operation_model")(op) for op in chosen.operations]
            plan = typed_plan("provisioning", {**whole["plan"], "operations": operations})
        if errors := errors_among(provisioner.validate(copy.deepcopy(plan))):
            raise Refusal(in_words(errors))

        presences = state["presences"]
        presences.update(dict.fromkeys([*builds, *deletes], (None, {"unknown": "its last change has not finished"})))
        self.save(state, snapshot)
        result = provisioner.apply(plan, snapshot)
        outcomes = outcomes_of(result, builds, deletes)
        for address in [address for address in presences if address not in result.snapshot.entries]:
            del presences[address]
        for address, outcome in outcomes.items():
            if "error" in outcome:
                presences[address] = (None, {"different": "its last change failed"})
            elif address in builds:
                presences[address] = (fingerprint(builds[address]["payload"]), {"present": outcome["result"]})
        self.save(state, result.snapshot)
        return outcomes

    @staticmethod
    def provisioning_plan(document: Json, builds: Json, deletes: Json, snapshot: Json) -> Any:
        """Reeve's plan is against its own snapshot, which lacks what failed, or what its gate refused."""
        entries = snapshot.get("entries", {})
        named = {op["address"] for op in document["operations"]}
        for op in document["operations"]:
            if op["address"] in builds:
                op["action"] = "update" if op["address"] in entries else "create"
        gone = {op["address"] for op in document["operations"] if op["action"] == "delete"} | deletes.keys()
        orphans = {
            address: entry
            for address, entry in entries.items()
            if entry["domain"] == "provisioning" and gone.intersection(entry["ordering_dependencies"])
        }
        leftovers = [deletion(held) for address, held in {**orphans, **deletes}.items() if address not in named]
        wanted = [op for op in document["operations"] if op["action"] != "delete"]
        document["operations"] = wanted + leftovers + [op for op in document["operations"] if op["action"] == "delete"]
        document["realization_envelope"] = document.get("realization_envelope") or snapshot.get("realization_envelope")
        return typed_plan("provisioning", document)

    def start(self, domain: str, scope: Json, plan: Json) -> Json:
        state, snapshot = self.claim(scope)
        loaded = [op for op in plan["operations"] if op["action"] in ("create", "update")]
        for op in loaded:
            op["action"] = "update" if op["address"] in snapshot.entries else "create"
        component = getattr(self.target, COMPONENTS[domain])
        staying = {address for address, entry in snapshot.entries.items() if entry.domain == domain}
        staying -= {op["address"] for op in plan["operations"] if op["action"] == "delete"}
        if not staying and not loaded:
            result = component.stop(snapshot)
        else:
            result = component.start(typed_plan(domain, plan), snapshot)
        after = self.settle(state, result)
        results = {**getattr(after, f"{domain}_results"), **after.proposition_truth_results}
        return reports_on([op["address"] for op in loaded], results, getattr(after, f"{domain}_history"))

    def reports(self, domain: str, scope: Json, addresses: list[str]) -> Json:
        component = getattr(self.target, COMPONENTS[domain])
        return reports_on(addresses, component.results(), component.history())

    def episode(self, scope: Json, participant: str, request: Json, before: Json | None) -> Any:
        state, snapshot = self.claim(scope)
        for records, part in (
            (snapshot.participant_episode_results, "result"),
            (snapshot.participant_episode_history, "history"),
        ):
            records.pop(participant, None)
            records.update({participant: before[part]} if before else {})
        action, contracts = request.pop("action"), "raes_contracts.participant_episode.ParticipantEpisode"
        if "terminal_reason" in request:
            request["terminal_reason"] = raes(f"{contracts}TerminalReason")(request["terminal_reason"])
        typed = raes(f"{contracts}{EPISODE_REQUESTS[action]}Request")(participant_address=participant, **request)
        after = self.settle(state, getattr(self.target.participant_runtime, action)(typed, snapshot))
        reports = reports_on([participant], after.participant_episode_results, after.participant_episode_history)
        return reports[participant]

    def release(self, scope: Json) -> None:
        """The snapshot is all that knows what the backend made, so it goes only once it is empty."""
        entries = self.claim(scope)[0]["snapshot"].get("entries", {})
        for domain in DOMAINS:
            left = [entry for entry in reversed(entries.values()) if entry["domain"] == domain]
            plan: Json = {"operations": [deletion(entry) for entry in left]}
            if left and domain in COMPONENTS:
                self.start(domain, scope, plan)
            elif left:
                deletes = [{"latest": {"resource": entry}} for entry in left]
                self.apply_plan(
                    scope, {"plan": {**plan, "realization_authority": []}, "builds": [], "deletes": deletes}
                )
        if presences := self.load()["presences"]:
            raise Refusal(f"the backend has not removed {min(presences)}", may_have_effect=True)
        if self.file.parent.exists():
            shutil.rmtree(self.file.parent)

    def settle(self, state: Json, result: Any) -> Any:
        self.save(state, result.snapshot)
        if not result.success:
            raise Refusal(in_words(errors_among(result.diagnostics)), may_have_effect=bool(result.changed_addresses))
        return result.snapshot


def reports_on(addresses: list[str], results: Json, histories: Json) -> Json:
    return {at: {"result": results[at], "history": histories.get(at, [])} for at in addresses if at in results}


def outcomes_of(result: Any, builds: Json, deletes: Json) -> Json:
    """Splits one `ApplyResult` by resource. Of a failed one, what it changed and does not complain of stands."""
    entries, errors = result.snapshot.entries, errors_among(result.diagnostics)
    asked = builds.keys() | deletes.keys()
    failed: set[str] = set()
    if errors or not result.success:
        failed = asked - set(result.changed_addresses) | asked & {error.address for error in errors} or set(asked)
    evidence: dict[str, list[Json]] = {}
    for seen in (*result.snapshot.realization_observations, *result.operational_realization_observations):
        evidence.setdefault(seen.address, []).append(observation(seen))

    def outcome(address: str) -> Json:
        if address in failed:
            return {"error": {"message": in_words([error for error in errors if error.address == address] or errors)}}
        if (address in entries) != (address in builds):
            return {"error": {"message": "the backend reported success, but its snapshot says otherwise"}}
        if address in deletes:
            return {"result": {}}
        payload = entries[address].payload
        is_as_planned = fingerprint(payload) == fingerprint(builds[address]["payload"])
        return {"result": {"payload": None if is_as_planned else payload, "observations": evidence.get(address, [])}}

    return {address: outcome(address) for address in asked}


class Bridge:
    """The protocol's side. Each environment takes one change at a time, as RAES's runtime gives them."""

    def __init__(self, factory: str, replies: TextIO) -> None:
        self.factory = factory
        self.replies = replies
        self.writing = threading.Lock()
        self.options: Json = {}
        self.spare_targets: list[Any] = []
        self.environments: dict[str, tuple[Environment, ThreadPoolExecutor]] = {}
        self.queued: dict[int, Future[None]] = {}

    def make_target(self) -> Any:
        if self.spare_targets:
            return self.spare_targets.pop()
        module, _, name = self.factory.partition(":")
        if not (module and name):
            raise Refusal(f"write the backend as MODULE:FACTORY, not as `{self.factory}`")
        try:
            target = getattr(importlib.import_module(module), name)(**self.options)
        except ModuleNotFoundError as missing:
            hint = "name the interpreter that has it with `reeve bridge --python`"
            raise Refusal(f"{sys.executable} has no module `{missing.name}`", hint=hint) from None
        if not hasattr(target, "manifest") or not hasattr(target, "provisioner"):
            raise Refusal(f"`{self.factory}` must return a RuntimeTarget, and returned a {type(target).__name__}")
        return target

    def hello(self, protocol: int, options: dict[str, str]) -> Json:
        self.options = {key: json_or_text(value) for key, value in options.items()}
        target = self.make_target()
        self.spare_targets.append(target)
        calls = ["observe", "apply_plan", "release"]
        calls += ["orchestrate", "orchestration_reports"] if target.orchestrator is not None else []
        calls += ["evaluate", "evaluation_reports"] if target.evaluator is not None else []
        calls += ["episode"] if target.participant_runtime is not None else []
        manifest = without_newer(raes("raes_backend_protocols.manifest.backend_manifest_payload")(target.manifest))
        envelope = target.manifest.realization_envelope
        described = {"manifest": manifest, "realization_envelope": envelope and envelope.model_dump(mode="json")}
        return {"protocol": PROTOCOL, "calls": calls, "builds": {"target": described}}

    def take(self, number: int, call: str, params: Json) -> None:
        if call == "hello":
            return self.answer(number, self.hello, params)
        if call == "cancel":
            # Python cannot stop a call that has begun. If it takes too long, Reeve ends the whole bridge.
            if number in self.queued and self.queued[number].cancel():
                self.send(number, "error", Refusal("the call was cancelled").error)
            return None
        directory = params["scope"]["directory"]
        if directory not in self.environments:
            self.environments[directory] = Environment(Path(directory), self.make_target), ThreadPoolExecutor(1)
        environment, worker = self.environments[directory]
        if call == "observe":
            return self.answer(number, environment.observe, params)
        methods: dict[str, Callable[..., Any]] = {
            "apply_plan": environment.apply_plan,
            "release": environment.release,
            "orchestrate": functools.partial(environment.start, "orchestration"),
            "orchestration_reports": functools.partial(environment.reports, "orchestration"),
            "evaluate": functools.partial(environment.start, "evaluation"),
            "evaluation_reports": functools.partial(environment.reports, "evaluation"),
            "episode": environment.episode,
        }
        self.queued = {queued: future for queued, future in self.queued.items() if not future.done()}
        self.queued[number] = worker.submit(self.answer, number, methods[call], params)
        return None

    def answer(self, number: int, method: Callable[..., Any], params: Json) -> None:
        try:
            self.send(number, "result", method(**params))
        except Refusal as refusal:
            self.send(number, "error", refusal.error)
        except BaseException as error:  # noqa: BLE001 - whatever a backend raises, its call needs an answer
            # What it says may hold a secret. Reeve masks those in an error, and cannot in a log.
            traceback.print_tb(error.__traceback__)
            self.send(number, "error", {"message": f"the backend raised {type(error).__name__}: {error}"})

    def send(self, number: int, kind: str, body: Any) -> None:
        line = json.dumps({"id": number, kind: body}, allow_nan=False)
        with self.writing:
            print(line, file=self.replies, flush=True)


def json_or_text(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value


def main() -> None:
    if len(sys.argv) != 2 or sys.stdin.isatty():
        sys.exit("the bridge is a backend; run it with `reeve up --backend 'remote:reeve bridge MODULE:FACTORY'`")
    # The protocol gets stdin and stdout to itself, whatever the backend or its children read and print.
    with open(os.dup(0), encoding="utf-8") as requests, open(os.dup(1), "w", encoding="utf-8") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        bridge = Bridge(sys.argv[1], replies)
        for line in requests:
            request = json.loads(line)
            bridge.take(request["id"], request["call"], request["params"])


if __name__ == "__main__":
    main()
