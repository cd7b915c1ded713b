"""Have RAES's validators judge the workflow, evaluation and truth results that Reeve's tests produce.

Run the tests with REEVE_TEST_SNAPSHOTS naming a directory, and then this script, under RAES's Python, on that
directory. The last line is `N of M snapshots are valid`, and the exit status is 0 only if all are.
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
Envelope = importlib.import_module("raes_contracts.contracts").RuntimeSnapshotEnvelopeModel
VALIDATORS = [
    getattr(importlib.import_module(f"raes_runtime.{kind}_contracts"), f"{kind}_contract_diagnostics")
    for kind in ("workflow_result", "evaluation_result", "proposition_truth")
]
# Each field of results, and the histories that go with it.
FIELDS = [
    ("orchestration_results", "orchestration_history"),
    ("evaluation_results", "evaluation_history"),
    ("proposition_truth_results",),
]


def complaints(snapshot: Json) -> list[str]:
    try:
        Envelope.model_validate(snapshot)
        read = read_snapshot(snapshot)
    except ValueError as error:
        return [str(error)]
    return [f"{found.address}: {found.message}" for validate in VALIDATORS for found in validate(read)]


def news(snapshot: Json, before: Json) -> Json:
    """What differs from the snapshot before, with the entries that it needs. Results are judged one by one."""
    part: Json = {"entries": {}}
    for fields in FIELDS:
        for key, result in snapshot[fields[0]].items():
            if any(snapshot[name].get(key) != before[name].get(key) for name in (*fields, "entries")):
                cited = [(name, key) for name in (*fields, "entries")]
                for name, address in [*cited, ("entries", result.get("proposition_address"))]:
                    if address in snapshot[name]:
                        part.setdefault(name, {})[address] = snapshot[name][address]
    return part


def can_fail(snapshot: Json) -> bool:
    """Whether the validators notice a history that begins with its second event."""
    broken = copy.deepcopy(snapshot)
    for history in broken["orchestration_history"].values():
        del history[:1]
    return bool(complaints(broken))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    total, valid, noticed = 0, 0, False
    for path in sorted(parser.parse_args().directory.glob("*.jsonl")):
        before: Json = {}
        with path.open() as lines:
            for number, line in enumerate(lines, 1):
                snapshot = json.loads(line)
                is_new = not before or snapshot["entries"].keys() != before["entries"].keys()
                found = complaints(snapshot if is_new else news(snapshot, before))
                for complaint in found[:3]:
                    print(f"{path.name}:{number}: {complaint}")
                total, valid, before = total + 1, valid + (not found), snapshot
        noticed = noticed or can_fail(before)
    if not noticed:
        print("the validators found no fault in histories that were broken on purpose")
    print(f"{valid} of {total} snapshots are valid")
    return 0 if noticed and valid == total else 1


if __name__ == "__main__":
    sys.exit(main())
