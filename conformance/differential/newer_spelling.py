#!/usr/bin/env python3
"""Respell scenarios for RAES 8.1.0, and check that Reeve plans them as it does.

Plans are compared as JSON values, without the wording of diagnostics. The last line is `N of M equal`,
and the exit status is 0 only if all are.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# RAES's own reader, so that YAML 1.2 scalars and keys mean what they mean to it.
READ = "import json, sys, raes; print(json.dumps(raes.load_sdl_fragment(sys.stdin.read())))"
OBJECTIVE_FIELDS = {"entity": "owner", "agent": "assigned_participant"}


def respell(scenario: dict[str, Any]) -> dict[str, Any]:
    agents = scenario.get("agents", {}).values()
    objectives = scenario.get("objectives", {}).values()
    for agent in agents:
        if "entity" in agent:
            agent["affiliations"] = [agent.pop("entity")]
    for objective in objectives:
        for older in OBJECTIVE_FIELDS.keys() & objective.keys():
            objective[OBJECTIVE_FIELDS[older]] = objective.pop(older)
    # In 8.1.0 an action must name an action contract.
    for actor in (*agents, *objectives):
        actor["actions"] = [name for name in actor.get("actions", []) if name in scenario.get("action_contracts", {})]
    return scenario


def answer(command: list[str], text: str = "") -> Any:
    """The JSON that a command prints. A plan with errors is printed too, so the exit status is not looked at."""
    run = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if not run.stdout.strip():
        sys.exit(f"{shlex.join(command)} printed nothing:\n{run.stderr}")
    return json.loads(run.stdout)


def differences(want: Any, got: Any, pointer: str = "") -> Iterator[str]:
    if isinstance(want, dict) and isinstance(got, dict):
        yield from (f"{pointer}/{key}: only one side has it" for key in sorted(want.keys() ^ got.keys()))
        for key in sorted(want.keys() & got.keys()):
            if key != "message" or "severity" not in want:
                yield from differences(want[key], got[key], f"{pointer}/{key}")
    elif isinstance(want, list) and isinstance(got, list) and len(want) == len(got):
        for index, (theirs, ours) in enumerate(zip(want, got)):
            yield from differences(theirs, ours, f"{pointer}/{index}")
    elif want != got:
        yield f"{pointer}: RAES {json.dumps(want):.80}, Reeve {json.dumps(got):.80}"


def compare(peer: list[str], reeve: str, file: Path) -> list[str]:
    scenario = respell(answer([*peer, "python", "-c", READ], file.read_text(encoding="utf-8-sig")))
    with tempfile.TemporaryDirectory() as folder:
        respelt = Path(folder, file.name)
        respelt.write_text(json.dumps(scenario, ensure_ascii=False), encoding="utf-8")
        plan = ["plan", str(respelt), "--format", "json"]
        return list(differences(answer([*peer, "raes", "processor", *plan]), answer([reeve, *plan])))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="a command that runs `raes` or `python` where RAES 8.1.0 is")
    parser.add_argument("--reeve", required=True, help="the reeve binary")
    parser.add_argument("files", nargs="+", type=Path, help="scenarios with no imports")
    options = parser.parse_args()
    equal = 0
    for file in options.files:
        found = compare(shlex.split(options.peer), options.reeve, file)
        print("DIFF " if found else "equal", file, *(f"\n  {line}" for line in found[:5]))
        equal += not found
    print(f"{equal} of {len(options.files)} equal")
    return int(equal != len(options.files))


if __name__ == "__main__":
    sys.exit(main())
