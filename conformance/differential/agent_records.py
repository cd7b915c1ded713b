"""Have RAES's validators judge what agents left in a snapshot, and the provenance of what played them.

Run it under RAES's Python after `examples/crew/play.py`, with the server in REEVE_URL and a token in REEVE_TOKEN.
The last line counts the violations, and the exit status is 0 only if there are none.
"""

import argparse
import copy
import importlib
import os
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

httpx = importlib.import_module("httpx")
raes = importlib.import_module("raes")
compiler = importlib.import_module("raes_processor.compiler")
contracts = importlib.import_module("raes_contracts.contracts")
models = importlib.import_module("raes_processor.models")
results = importlib.import_module("raes_runtime.participant_result_contracts")
mediation = importlib.import_module("raes_runtime.participant_control_mediation")
read_snapshot = importlib.import_module("raes_runtime.control_plane_store_snapshots")._snapshot_from_payload

FIELDS = [
    "participant_behavior_history",
    "participant_control_history",
    "participant_execution_services",
    "participant_resource_budget_events",
    "participant_resource_budget_states",
    "shared_state_history",
]


def get(path: str) -> Any:
    headers = {"Authorization": f"Bearer {os.environ['REEVE_TOKEN']}"}
    return httpx.get(os.environ["REEVE_URL"] + path, headers=headers, trust_env=False).raise_for_status().json()


def violations(snapshot: Json, model: Any) -> list[str]:
    contracts.RuntimeSnapshotEnvelopeModel.model_validate(snapshot)
    read = read_snapshot(snapshot)
    found = [f"{it.address}: {it.message}" for it in results.participant_runtime_state_contract_diagnostics(read)]
    for participant, history in snapshot["participant_behavior_history"].items():
        # An agent without contracts has the gateway's own, which no scenario declares.
        declared = {"action_contracts": model.action_contracts, "observation_boundaries": model.observation_boundaries}
        found += map(
            str,
            models.iter_participant_behavior_history_violations(
                history,
                expected_participant_address=participant,
                participant_episode_history=snapshot["participant_episode_history"][participant],
                **(declared if model.participant_behaviors[participant].action_contract_addresses else {}),
            ),
        )
    for policy in model.behavior_specifications.values():
        history = snapshot["participant_control_history"].get(policy.mixed_control_participant_address, [])
        mediation._validate_candidate_history(
            policy, history, known_targets=mediation.participant_control_target_contexts(read)
        )
        for episode in {event["episode_id"] for event in history}:
            mediation._fold_controller_state(policy, history, episode_id=episode)
    return found


def can_fail(snapshot: Json, model: Any) -> bool:
    """Whether the validators notice a history that has lost its last event."""
    broken = copy.deepcopy(snapshot)
    next(iter(broken["participant_behavior_history"].values())).pop()
    return bool(violations(broken, model))


def main() -> int:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("scenario", type=Path)
    model = compiler.compile_scenario_runtime_model(raes.parse_sdl(arguments.parse_args().scenario.read_text()))
    snapshot, provenance = get("/snapshot"), get("/agent-provenance")
    found = violations(snapshot, model) + [f"{field} is empty" for field in FIELDS if not snapshot[field]]
    contracts.ParticipantImplementationProvenanceModel.model_validate(provenance)
    for selection in provenance["participant_implementations"]:
        contracts.ParticipantImplementationManifestModel.model_validate(get("/" + selection["manifest_ref"]))
    if not can_fail(snapshot, model):
        found.append("the validators passed a broken history")
    counts = {field: sum(len(it) if isinstance(it, list) else 1 for it in snapshot[field].values()) for field in FIELDS}
    print(*found, counts, f"{len(found)} violations", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
