"""Have RAES's validator judge the pipeline runs that Reeve's tests produce.

Run the tests with REEVE_TEST_SNAPSHOTS naming a directory, and then this script, under RAES's Python, on that
directory. The last line is `N of M pipeline runs are valid`, and the exit status is 0 only if all are.
"""

import argparse
import copy
import importlib
import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# RAES ships no type information, and is installed only where this runs.
read_snapshot = importlib.import_module("raes_runtime.control_plane_store_snapshots")._snapshot_from_payload
diagnostics = importlib.import_module("raes_runtime.workflow_result_contracts").workflow_result_contract_diagnostics


def complaints(history: Json) -> list[str]:
    """Each workflow gets an entry made of its compiled contracts, as a planned one would have."""
    snapshot: Json = {"entries": {}, "orchestration_results": {}, "orchestration_history": {}}
    for workflow in history["workflows"]:
        address = workflow["address"]
        entry = {"address": address, "domain": "orchestration", "resource_type": "workflow"}
        snapshot["entries"][address] = {**entry, "payload": workflow["contracts"]}
        snapshot["orchestration_results"][address] = workflow["result"]
        snapshot["orchestration_history"][address] = workflow["history"]
    return [f"{found.address}: {found.message}" for found in diagnostics(read_snapshot(snapshot))]


def can_fail(history: Json) -> bool:
    """Whether the validator notices a success that cites no check."""
    broken = copy.deepcopy(history)
    for workflow in broken["workflows"]:
        for step in workflow["result"]["steps"].values():
            for attempt in step["attempt_provenance"]:
                attempt["assertion_truth_refs"] = []
    return bool(complaints(broken))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    total, valid, noticed = 0, 0, False
    for path in sorted(parser.parse_args().directory.glob("pipe-*.json")):
        history = json.loads(path.read_text())
        found = complaints(history)
        for complaint in found[:3]:
            print(f"{path.name}: {complaint}")
        total, valid, noticed = total + 1, valid + (not found), noticed or can_fail(history)
    if not noticed:
        print("the validator found no fault in runs that were broken on purpose")
    print(f"{valid} of {total} pipeline runs are valid")
    return 0 if noticed and valid == total else 1


if __name__ == "__main__":
    sys.exit(main())
