"""Run every scenario that has workflows on the simulated backend, and check that each workflow ends.

A workflow that nothing reached may stay pending. The last line is `N of M workflows ended`.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ENDINGS = {"succeeded", "failed", "cancelled", "timed_out"}
FASTEST = 1_000_000


def run(reeve: str, scenario: Path) -> list[dict[str, Any]]:
    """The workflows of a run's report."""
    with tempfile.TemporaryDirectory() as state:
        options = ["--state", state, "--backend", "sim", "--stand-in", "--speed", str(FASTEST), "--format", "json"]
        done = subprocess.run([reeve, "run", scenario, *options], capture_output=True, text=True, check=False)
    if not done.stdout or json.loads(done.stdout)["run"] is None:
        sys.exit(f"{scenario} did not run:\n{done.stderr}")
    return list(json.loads(done.stdout)["workflows"].values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reeve")
    parser.add_argument("directory", type=Path)
    args = parser.parse_args()
    total, ended = 0, 0
    for scenario in sorted(args.directory.rglob("*.sdl.yaml")):
        if not re.search(r"^workflows:", scenario.read_text(), re.MULTILINE):
            continue
        if subprocess.run([args.reeve, "validate", scenario], capture_output=True, check=False).returncode:
            print(f"{scenario}: not a valid scenario")
            continue
        for workflow in run(args.reeve, scenario):
            status = workflow["result"]["workflow_status"]
            print(f"{scenario}: {workflow['name']}: {status}")
            if workflow["root"] or status != "pending":
                total, ended = total + 1, ended + (status in ENDINGS)
    print(f"{ended} of {total} workflows ended")
    return 0 if 0 < total == ended else 1


if __name__ == "__main__":
    sys.exit(main())
