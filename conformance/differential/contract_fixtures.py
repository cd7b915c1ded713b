"""Expects `reeve conformance --corpus` to judge the fixtures of the installed RAES as RAES judges them.

Run it with the Python in which RAES 5.0.0 is installed.
"""

import json
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Any

from reread import CORPUS

PROFILE = "full-remote-control-plane"
BESIDE = ["participant-implementation-manifest-v1", "participant-implementation-provenance-v1"]

# A contract, a fixture's name and whether it is valid, to whether it passed and the codes that it drew.
Verdicts = dict[tuple[str, str, bool], tuple[bool, set[str]]]


def by_raes() -> Verdicts:
    verdicts: Verdicts = {}
    for case in import_module("raes_conformance.conformance").run_fixture_suite(profile=PROFILE).cases:
        verdicts[case.contract_name, case.name, case.valid] = case.passed, {found.code for found in case.diagnostics}
    print(f"{len(verdicts)} cases in {PROFILE}")
    for contract in BESIDE:
        for path in CORPUS.glob(f"fixtures/*/{contract}/*valid/*.json"):
            judge = import_module("raes_conformance.conformance.validators").validate_contract_payload
            codes, valid = (
                {found.code for found in judge(contract, json.loads(path.read_text()))},
                path.parent.name == "valid",
            )
            verdicts[contract, path.stem, valid] = valid != bool(codes), codes
    for case in (
        import_module("raes_conformance.artifact_transformations").run_artifact_transformation_fixture_suite().cases
    ):
        verdicts["artifact-transformations-v1", case.case_id, True] = case.passed, set()
    return verdicts


def by_reeve(reeve: str, profile: str) -> Any:
    command = [reeve, "conformance", "--corpus", str(CORPUS), "--profile", profile, "--format", "json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def main(reeve: str) -> int:
    theirs, report = by_raes(), by_reeve(reeve, PROFILE)
    ours: Verdicts = {
        (case["contract_name"], case["name"], case["valid"]): (
            case["passed"],
            {it["code"] for it in case["diagnostics"]},
        )
        for case in report["cases"]
    }
    problems = [
        f"{case}: RAES says {theirs.get(case)}, and Reeve {ours.get(case)}"
        for case in sorted({*theirs, *ours})
        if theirs.get(case) != ours.get(case)
    ]
    print(f"{len(theirs) - len(problems)} of {len(theirs)} verdicts and codes agree")
    if [corpus["version"] for corpus in report["corpora"]] != [version("raes")]:
        problems.append(f"the report names the corpus as {report['corpora']}")
    unspoken = by_reeve(reeve, "observability-evidence")
    if unspoken["passed"] or any(
        it["passed"] for it in unspoken["cases"] if it["contract_name"].startswith("experiment-")
    ):
        problems.append("a contract that Reeve does not speak has passed")
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
