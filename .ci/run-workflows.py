"""Run every scenario that has workflows on the simulated backend, and check that each workflow ends.

A workflow that nothing reached may stay pending. The last line is `N of M workflows ended`.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

ENDINGS = {"succeeded", "failed", "cancelled", "timed_out"}
FASTEST = 1_000_000


def run(reeve: str, scenario: Path) -> list[dict[str, Any]]:
    """The workflows of a run's report."""
    with tempfile.TemporaryDirectory() as state:
        command = [reeve, "--state", state]
        token = subprocess.check_output([*command, "token", "create", "--role", "operator"], text=True).strip()
        serve = [*command, "serve", "--listen", "127.0.0.1:0", "--backend", "sim"]
        with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
            try:
                found = (re.search(r"http://[0-9.:]+", line) for line in server.stderr or ())
                url = next(match.group() for match in found if match)

                def call(path: str, body: object = None) -> Any:
                    headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
                    data = None if body is None else json.dumps(body).encode()
                    with urllib.request.urlopen(urllib.request.Request(url + path, data, headers), timeout=90) as reply:
                        return json.load(reply)

                subprocess.run([*command, "up", "--stand-in", str(scenario)], check=True, capture_output=True)
                call("/runs", {"speed": FASTEST})
                page = call("/runs/1/events")
                while not page["ended"]:
                    page = call(f"/runs/1/events?after={page['next']}")
                return list(call("/runs/1")["workflows"])
            finally:
                server.terminate()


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
