"""Values of RAES's types, with the fields filled in that its fixtures leave empty. RAES itself makes or checks each."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from reread import valid_fixtures

raes = import_module("raes")
diagnostics, planning, state, workflow, evaluation, episode, models = (
    import_module(f"raes_contracts.{name}")
    for name in (
        "diagnostics",
        "planning",
        "runtime_state",
        "workflow",
        "evaluation",
        "participant_episode",
        "contracts",
    )
)

SCENARIO = Path(__file__).with_name("contracts.sdl.yaml")
AT, DIGEST = "2026-01-02T03:04:05Z", "sha256:" + "5a" * 32
ANN, POLICY, CLOCK = "participant.behavior.ann", "participant.autonomous-execution.day", "time.clock.day"
WHO = {"participant_address": ANN, "episode_id": "second"}
ACTION = {**WHO, "action_contract_address": "participant.action-contract.look"}


def scenario_file() -> Any:
    return raes.parse_sdl_file(SCENARIO, migration_policy="accept")


def planned() -> Any:
    model = import_module("raes_processor.compiler").compile_scenario_runtime_model(scenario_file())
    manifest = import_module("raes_backend_stubs.stubs").create_stub_target().manifest
    scope = planning.PlanScope(run_id="one", instantiation_id="two")
    return import_module("raes_processor.planner").plan(model, manifest, scope=scope)


def compensated() -> dict[str, Any]:
    """A snapshot in which the scenario's workflow has failed and has been compensated."""
    plan, snapshot = planned(), state.RuntimeSnapshot()
    target = import_module("raes_backend_stubs.stubs").create_stub_target()
    snapshot = target.orchestrator.start(plan.orchestration, target.evaluator.start(plan.evaluation, snapshot).snapshot)
    envelope = state.RuntimeSnapshotEnvelope(snapshot=snapshot.snapshot)
    document = import_module("raes_runtime.control_plane_api_models")._snapshot_model(envelope).model_dump(mode="json")
    for entry in document["entries"].values():
        kept = ("result_contract", "execution_contract", "proposition_address", "polarity", "evaluation_basis")
        entry["payload"] = {name: member for name, member in entry["payload"].items() if name in kept}

    attempt = {
        **dict.fromkeys(["objective_address", "procedure_ref", "selected_action_family", "selected_tool_ref"], "a"),
        **dict.fromkeys(["selected_affordance_ref", "participant_report", "attempt_id"], "b"),
        **{name: ["c"] for name in ("exposed_scaffold_refs", "allowed_action_families", "fact_versions")},
        **{name: ["d"] for name in ("evidence_refs", "assertion_truth_refs")},
        "step_name": "check",
        "execution_mode": "scripted",
        "outcome": "succeeded",
    }
    result = document["orchestration_results"]["orchestration.workflow.main"]
    result.update(workflow_status="failed", terminal_reason="a step failed", compensation_status="failed")
    result.update(compensation_started_at=AT, compensation_updated_at=AT, compensation_failures=[{"reason": "gone"}])
    result["steps"]["check"] = {
        "lifecycle": "completed",
        "outcome": "succeeded",
        "attempts": 1,
        "attempt_provenance": [attempt],
    }
    undo = {"step_name": "check", "details": {"workflow_address": "orchestration.workflow.undo"}}
    events: dict[str, dict[str, Any]] = {
        "workflow_started": {"step_name": "check"},
        "step_completed": {"step_name": "check", "outcome": "succeeded"},
        "branch_converged": {"branch_name": "left", "join_step": "meet"},
        "call_completed": {**undo, "step_name": "left"},
        "workflow_failed": {},
        "compensation_started": {},
        "compensation_registered": undo,
        "compensation_workflow_failed": undo,
        "compensation_failed": {},
    }
    history = [{"event_type": kind, "timestamp": AT, **rest} for kind, rest in events.items()]
    document["orchestration_history"]["orchestration.workflow.main"] = history
    return dict(document)


def episodes() -> dict[str, Any]:
    """The fields of a snapshot in which one participant has had two episodes."""
    runtime, snapshot = import_module("raes_backend_stubs.stubs").StubParticipantRuntime(), state.RuntimeSnapshot()
    snapshot = runtime.initialize(episode.ParticipantEpisodeInitializeRequest(ANN, "first"), snapshot).snapshot
    done = episode.ParticipantEpisodeTerminateRequest(ANN, episode.ParticipantEpisodeTerminalReason.COMPLETED)
    snapshot = runtime.terminate(done, snapshot).snapshot
    snapshot = runtime.restart(episode.ParticipantEpisodeRestartRequest(ANN, "second"), snapshot).snapshot
    closure = {**WHO, "episode_id": "first", "sequence_number": 0, "source_signal": "rl_termination", "derived_at": AT}
    closure.update(mapped_terminal_reason="completed", deriving_authority="gym", evidence_refs=["log"])
    return {
        "participant_episode_results": snapshot.participant_episode_results,
        "participant_episode_history": snapshot.participant_episode_history,
        "participant_episode_closure_records": {ANN: [closure]},
    }


def scheduled() -> dict[str, Any]:
    """A snapshot in which a backend drives a participant, by a clock and within a budget."""
    tick, later = {"segment": 0, "tick": 0, "microstep": 0}, {"segment": 0, "tick": 4, "microstep": 0}
    moves = [("initialize", None, tick), ("advance", tick, later)]
    clock: dict[str, Any] = {"clock_address": CLOCK, "time_domain_address": "time.domain.day", "state": "running"}
    clock.update(authority_kind="runtime", authority_ref="engine", coordinate=later, sequence=1)
    clock["history"] = [
        {"sequence": number, "kind": kind, "previous": before, "resulting": after, "resulting_state": "running"}
        for number, (kind, before, after) in enumerate(moves)
    ]
    schedule: dict[str, Any] = {**WHO, "policy_address": POLICY, "policy_digest": DIGEST, "clock_address": CLOCK}
    schedule.update(participant_implementation_ref="robots.one", time_segment=0, lifecycle_state="running", next_tick=5)
    schedule.update(next_action_index=2, attempted_actions=3, succeeded_actions=1, failed_actions=1, in_flight=1)
    schedule.update(profile="participant-autonomous-execution/v2", completed_candidate_ids=["look"])
    schedule.update(random_control_id="dice", random_profile_id="blake", random_namespace="day")

    pool = {"pool_ref": "hands", "owner_kind": "participant", "owner_ref": ANN, "resource_kind": "concurrent_actions"}
    pool.update(unit="actions", accounting_mode="reservable_gauge", meter_profile_ref="count")
    pool_name = import_module(
        "raes_contracts.contracts.participant_resource_types"
    ).participant_resource_pool_state_ref(**pool)
    name = f"{POLICY}.resource-budget-state.hands"
    use = {
        "policy_address": POLICY,
        "budget_id": "hands",
        "generation": 1,
        "reserved": 0,
        "current_use": 1,
        "cumulative_use": 3,
    }
    terms = {"borrowing": "none", "reclaim": "none", "max_queue_ticks": 5, "starvation_bound_ticks": 9}
    budget = {**pool, **use, "state_ref": name, "reset": "run", "limit": 2, "configured_capacity": 2, "throttled": 0}
    budget.update(rejected=0, reconciliation_status="reconciled", last_event_ref="taken")
    share = {**use, **terms, "budget_state_ref": name, "priority_class": "usual", "weight": 1, "protected": False}
    pool_state = {**pool, **terms, "pool_state_ref": pool_name, "capacity": 2, "protected_capacity": 0}
    pool_state.update(fairness_policy="turns", priority_classes=["usual"], allocations={name: share})

    service: dict[str, Any] = dict.fromkeys(["policy_digest", "binding_digest", "time_declaration_digest"], DIGEST)
    service.update(dict.fromkeys(["draining", "quiescent", "resources_released"], False), accepting_new_work=True)
    service.update(execution_scope_ref="day", policy_address=POLICY, desired_lifecycle="running", health="healthy")
    service.update(observed_lifecycle="running", generation=1, observed_generation=1, readiness="ready", capacity=2)
    service.update(
        reserved=0, in_flight=1, last_transition_ref="start", evidence_refs=["log"], resource_budget_state_refs=[name]
    )
    return {
        **episodes(),
        "time_model_state": {"declaration_digest": DIGEST, "clocks": {CLOCK: clock}},
        "participant_autonomous_execution_states": {f"{POLICY}.state.{ANN}": schedule},
        "participant_resource_budget_states": {name: budget},
        "participant_resource_pool_states": {pool_name: pool_state},
        "participant_execution_services": {"day": service},
    }


def observed() -> dict[str, Any]:
    """A snapshot that discloses a substrate, an operating system and an artifact."""
    concern = {"address": "provision.node.web", "field_path": "nodes.web", "domain": "runtime-realization"}
    bound = {**concern, "verification_scope": "configuration", "observation_strength": "guest-observed", "sequence": 0}
    bound.update(
        operation_id="one",
        envelope_digest=DIGEST,
        configuration_digest=DIGEST,
        observer_version="1",
        binding_verified=True,
    )
    system = {"family": "linux", "distribution": "debian", "version": "12"}
    artifact = {
        "requirement_id": "image",
        "acquisition": "pull",
        "timing": "realization",
        "integrity_refs": ["sum"],
        "provenance_refs": ["log"],
        "backend": {"name": "stub", "version": "1"},
        "artifact": {"artifact_id": "web", "version": "1", "digest": DIGEST, "media_type": "text/plain"},
        "mechanism": {"mechanism": "exact-artifact", "profile": "plain", "version": "1", "digest": DIGEST},
    }
    chosen = {"requirement_kind": "source-artifact", "explicitness": "exact", "provenance": "author-declared"}
    return {
        "realization_observations": [
            {**bound, "requirement_kind": "compute-substrate", "observed_value": "virtual-machine"},
            {**bound, "requirement_kind": "operating-system", "operating_system": system},
        ],
        "realization_provenance": [
            {**concern, **chosen, "governing_scope": "#/nodes", "artifact_satisfaction": artifact}
        ],
        "realization_envelope": {"envelope_id": "stub", "digest": DIGEST, "configuration_digest": DIGEST},
        "metadata": {"note": 1},
    }


def behavior() -> list[dict[str, Any]]:
    """One action, with its result, an attribution and an interpretation."""
    event, point = {**ACTION, "timestamp": AT, "action_instance_id": "act"}, {**WHO, "observation_point": "act:end"}
    cited = {"evidence_refs": ["log"], "limitations": ["one trial"]}
    condition = {**ACTION, **point, "precondition_id": "may", "precondition_class": "authority", "status": "satisfied"}
    effect = {"effect_id": "seen", "effect_class": "intended_effect", "description": "It saw.", "target_refs": ["web"]}
    result = {**ACTION, **point, "action_instance_id": "act", "status": "succeeded", "evidence_refs": ["log"]}
    basis = dict.fromkeys(["capture_apparatus", "granularity", "loss_model", "redaction_policy"], "plain")
    edge = {
        **point,
        **cited,
        "edge_id": "why",
        "support_class": "replay_support",
        "confidence": "high",
        "strength": "strong",
        "cause_candidate": {"candidate_kind": "action", "ref": "act", "description": "It looked."},
        "effect_candidate": {"candidate_kind": "observation", "ref": "web", "description": "It saw."},
        "ordering_basis": {"basis_kind": "replay_order", "relation_ref": "replay", "description": "Again."},
        "evidence_basis": {**basis, "observer_effects": ["none"]},
    }
    source = {"source_id": "did", "source_layer": "participant_action_outcome", "observed_value": "succeeded"}
    target = {
        **cited,
        "target_id": "won",
        "target_layer": "scenario_meaning",
        "ref": "goal",
        "interpreted_value": "met",
    }
    reading: dict[str, Any] = {
        **point,
        **cited,
        "interpretation_id": "so",
        "rule_address": "participant.outcome-interpretation-rule.won",
    }
    reading.update(source_bindings=[{**source, "ref": ACTION["action_contract_address"]}], target_bindings=[target])
    joint = {
        "joint_action_set_id": "both",
        "realized_order": 0,
        "interaction_class": "coordination",
        "interaction_ref": "bob",
    }
    phase = {
        "lifecycle_phase": "selection_or_admission",
        "phase_realization": "observed",
        "admission_disposition": "admitted",
    }
    return [
        {**event, **joint, **phase, "event_type": "action_attempted", "actor_provenance": "ann"},
        {
            **event,
            "event_type": "state_transition_recorded",
            "state_transition_kind": "looked",
            "post_state_digest": "s",
        },
        {
            **event,
            "event_type": "observation_emitted",
            "observation_status": "terminal",
            "post_state_digest": "s",
            "observation_boundary_address": "participant.observation-boundary.desk",
            "action_result": {**result, "preconditions": [condition], "effects": [effect]},
            "attribution_edges": [edge],
            "outcome_interpretations": [reading],
            "details": {"visible_refs": ["web"]},
        },
    ]


def controls() -> Iterator[dict[str, Any]]:
    """An occurrence of each kind that the fixtures lack."""
    [fixture] = valid_fixtures("participant-control-occurrence-v1")
    shared = import_module(
        "raes_contracts.contracts.participant_control"
    ).ParticipantControlOccurrenceBaseModel.model_fields
    base = {name: member for name, member in fixture["occurrence"].items() if name in shared}
    decision = {"proposal_ref": "p", "proposal_revision": 1, "decision_ref": "d", "decision_revision": 1}
    target = {"target_kind": "proposal", "target_ref": "p", "target_revision": 1}
    states = {
        "prior_controller_state_ref": "a",
        "resulting_controller_state_ref": "b",
        "completion_evidence_ref": "log",
    }
    kinds: dict[str, dict[str, Any]] = {
        "approval": decision,
        "denial": decision,
        "external-direction": target,
        "intervention": {
            "affected_target_kind": "action",
            "affected_occurrence_ref": "a",
            "affected_revision": 1,
            "intervention_ref": "i",
        },
        "handoff": {**states, "resulting_state_revision": base["expected_state_revision"] + 1},
        "override": {
            "superseded_target_kind": "control",
            "superseded_occurrence_ref": "c",
            "superseded_revision": 1,
            "replacement_ref": "r",
        },
        "cancellation": {**target, "cancellation_effect": "prevented"},
    }
    return ({**fixture, "occurrence": {**base, **own, "kind": kind}} for kind, own in kinds.items())


def crossings() -> Iterator[dict[str, Any]]:
    """An occurrence at each stage that the fixtures lack."""
    [fixture] = valid_fixtures("participant-crossing-occurrence-v1")
    crossing = import_module("raes_contracts.contracts.participant_crossing")
    shared = crossing.ParticipantCrossingOccurrenceBaseModel.model_fields
    base = {name: member for name, member in fixture["occurrence"].items() if name in shared}
    gates = dict.fromkeys(crossing.ParticipantCrossingDecisionGatesModel.model_fields, "permit")
    marked = {"decision_ref": "d", "source_marking_refs": ["red"], "result_marking_refs": ["red", "amber"]}
    owned = {"decision_ref": "d", "owning_occurrence_ref": "o"}
    subjects = {"source_subject": {**base["subject"], "subject_ref": "raw"}, "result_subject": base["subject"]}
    decided = {
        "request_ref": "r",
        "decision_id": "d",
        "decision_revision": 1,
        "reason_code": "fine",
        "required_evidence_refs": ["log"],
    }
    stages: dict[str, dict[str, Any]] = {
        "decided": {**decided, "gates": gates, "disposition": "transform", "required_operation": "masking"},
        "transformed": {
            **marked,
            **subjects,
            "transformation_id": "t",
            "operation": "masking",
            "rule_ref": "r",
            "rule_revision": "1",
        },
        "disclosed": {**marked, "disclosure_id": "s", "operation": "disclosure"},
        "delivery-attempted": {**owned, "attempt_id": "a", "disposition": "attempted"},
        "delivered": {**owned, "attempt_ref": "a", "delivery_id": "v", "delivery_order": 1, "disposition": "delivered"},
        "observed": {
            "decision_ref": "d",
            "delivery_ref": "v",
            "observation_id": "o",
            "owning_observation_ref": "w",
            "observation_order": 2,
        },
        "audited": {"audited_event_ref": "e", "audit_record_ref": "a", "retained_evidence_refs": ["log"]},
    }
    return ({**fixture, "occurrence": {**base, **own, "stage": stage}} for stage, own in stages.items())


def plans() -> dict[str, Any]:
    """The scenario's plans, cut down to what a mutation should be spent on."""
    printed = import_module("raes_cli.processor")._execution_plan_payload(planned())
    for domain in ("provisioning", "orchestration", "evaluation"):
        for operation in printed[domain]["operations"]:
            operation["payload"] = {}
    authority = printed["provisioning"]["realization_authority"]
    authority[:] = {(entry["mode"], entry["source"]): entry for entry in authority}.values()
    return {f"{domain}-plan-v1": [printed[domain]] for domain in ("provisioning", "orchestration", "evaluation")}


def documents() -> dict[str, list[Any]]:
    """More valid documents, by contract."""
    manifest = import_module("raes_backend_stubs.stubs").create_stub_target().manifest
    return {
        **plans(),
        "backend-manifest-v2": [import_module("raes_backend_protocols.manifest").backend_manifest_payload(manifest)],
        "runtime-snapshot-v1": [compensated(), episodes(), scheduled(), observed()],
        "participant-behavior-history-event-stream-v1": [behavior()],
        "participant-control-occurrence-v1": list(controls()),
        "participant-crossing-occurrence-v1": list(crossings()),
    }


def full_snapshot() -> Any:
    """A snapshot with something in every field. Its records do not all belong together."""
    document = {**compensated(), **scheduled(), **observed(), "participant_behavior_history": {ANN: behavior()}}
    for field, contract, key in [
        ("proposition_truth_results", "proposition-truth-result-v1", "assertion_address"),
        ("participant_resource_budget_events", "participant-resource-budget-event-v1", "event_id"),
        ("shared_state_records", "participant-shared-state-record-v1", "state_address"),
        ("joint_action_records", "participant-joint-action-record-v1", "joint_action_set_id"),
        ("time_management_contexts", "participant-time-management-context-v1", "context_id"),
        ("shared_state_history", "participant-shared-state-record-v1", "state_address"),
        ("participant_control_history", "participant-control-occurrence-v1", "participant_address"),
        ("participant_crossing_history", "participant-crossing-occurrence-v1", "participant_address"),
        ("information_state_history", "participant-information-state-record-v1", "participant_address"),
    ]:
        document[field] = {it[key]: [it] if field.endswith("_history") else it for it in valid_fixtures(contract)}
    checked = models.RuntimeSnapshotEnvelopeModel.model_validate(document).model_dump(mode="json")
    return import_module("raes_runtime.control_plane_store_snapshots")._snapshot_from_payload(checked)


def samples() -> Iterator[Any]:
    problem = diagnostics.Diagnostic(
        "a.problem", "runtime", "/place", "Something is amiss.", diagnostics.Severity.WARNING
    )
    yield diagnostics.diagnostic_model(problem)

    plan = planned()
    entry = next(entry for entry in plan.provisioning.realization_authority if entry.mode == "closed")
    bound = planning.RealizationAuthorityBound(
        "/a", import_module("raes_contracts.bounded_domains").EnumDomain(values=[1]), DIGEST
    )
    mode, source = planning.RealizationAuthorityMode.CONSTRAINED, planning.RealizationResolutionSource.AUTHORED_LEAF
    yield replace(entry, mode=mode, source=source, bounds=(bound,))
    demand = import_module("raes_contracts.observation_demand").EffectiveObservationDemand(
        scope="/nodes",
        purpose="operational",
        mode="none",
        basis="operational",
        **dict.fromkeys(["collection", "retention", "export"], "disable"),
    )
    yield replace(plan.provisioning, operation_id="one")
    for part in (plan.provisioning, plan.orchestration, plan.evaluation):
        yield replace(part, diagnostics=[problem], observation_demands=(demand,))
    yield from (planning.PlanOperation(**vars(operation)) for operation in plan.evaluation.operations)

    snapshot, changed = full_snapshot(), ["provision.node.web"]
    yield state.RuntimeSnapshotEnvelope(snapshot=snapshot)
    yield state.ApplyResult(True, snapshot, [problem], changed, {"a": 1}, snapshot.realization_observations)
    context = state.OperationAdmissionContext.model_validate(valid_fixtures("operation-receipt-v1")[0]["context"])
    admitted = {"operation_id": "01890000-0000-7000-8000-000000000000", "domain": planning.RuntimeDomain.ORCHESTRATION}
    admitted.update(submitted_at=AT, context=context, diagnostics=[problem])
    yield state.OperationReceipt(**admitted, accepted=True)
    yield state.OperationStatus(**admitted, state=state.OperationState.FAILED, updated_at=AT, changed_addresses=changed)

    for entry in snapshot.entries.values():
        module, kind = (workflow, "Workflow") if entry.resource_type == "workflow" else (evaluation, "Evaluation")
        for part in ("result", "execution") if entry.payload.get("result_contract") else ():
            yield getattr(module, f"{kind}{part.title()}Contract").from_mapping(entry.payload[f"{part}_contract"])
    yield from map(workflow.WorkflowExecutionState.from_payload, snapshot.orchestration_results.values())
    yield from map(
        workflow.WorkflowHistoryEvent.from_payload, snapshot.orchestration_history["orchestration.workflow.main"]
    )
    yield workflow.WorkflowCancellationRequest("orchestration.workflow.main", "one")

    verdict = {
        "status": "ready",
        "passed": True,
        "score": 2.5,
        "max_score": 3,
        "detail": "Nearly.",
        "evidence_refs": ["log"],
    }
    yield evaluation.EvaluationResultContract(resource_type="metric", supports_score=True, fixed_max_score=3)
    yield evaluation.EvaluationExecutionState.from_payload(
        {**valid_fixtures("evaluation-result-envelope-v1")[0], **verdict}
    )
    yield evaluation.EvaluationHistoryEvent.from_payload(
        {**verdict, "event_type": "evaluation_ready", "timestamp": AT, "details": {"a": 1}}
    )

    ended = {"status": "terminated", "terminal_reason": "truncated", "terminated_at": AT}
    yield episode.ParticipantEpisodeExecutionState.from_payload({**snapshot.participant_episode_results[ANN], **ended})
    yield from map(episode.ParticipantEpisodeHistoryEvent.from_payload, snapshot.participant_episode_history[ANN])
    yield from (
        getattr(episode, f"ParticipantEpisode{verb}Request")(ANN, "next") for verb in ("Initialize", "Reset", "Restart")
    )
    yield episode.ParticipantEpisodeTerminateRequest(ANN)

    edit, scenario = import_module("raes.transformations"), scenario_file()
    yield edit.rename_sdl_declaration(scenario, edit.RenameSDLDeclarationRequest("objectives.stay", "remain")).report
    yield edit.remove_sdl_declaration(scenario, edit.RemoveSDLDeclarationRequest("nodes.web")).report
