"""Have RAES 8.1.0 plan scenarios for a server's backend, and check that the server admits and carries out its plans.

Run it with a Python that has RAES 8.1.0, with the server in REEVE_URL and an operator's token in REEVE_TOKEN. Each
scenario gets an environment of its own. The last line is `N of M admitted`, and the exit status is 0 only if all are.
"""

import argparse
import importlib
import importlib.metadata
import json
import os
import sys
import urllib.error
import urllib.request
import uuid
from pathlib import Path
from typing import Any

from newer_spelling import differences, respell

raes = importlib.import_module("raes")
compiler = importlib.import_module("raes_processor.compiler")
contracts = importlib.import_module("raes_contracts.contracts")
envelopes = importlib.import_module("raes_contracts.realization_envelope")
manifests = importlib.import_module("raes_backend_protocols.manifest")
planner = importlib.import_module("raes_processor.planner")
projection = importlib.import_module("raes_contracts.plan_projection")

DOMAINS = ("provisioning", "evaluation", "orchestration")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(path: str, body: Any = None) -> tuple[int, Any]:
    headers = {"Authorization": f"Bearer {os.environ['REEVE_TOKEN']}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    try:
        with DIRECT.open(urllib.request.Request(os.environ["REEVE_URL"] + path, data, headers), timeout=90) as reply:
            return reply.status, json.load(reply)
    except urllib.error.HTTPError as refusal:
        return refusal.code, json.load(refusal)


def newer_plans(text: str, recorded: dict[str, Any]) -> dict[str, Any]:
    """What an 8.1.0 client would send to an empty environment."""
    manifest = manifests.backend_manifest_from_v2_model_with_envelope(
        contracts.BackendManifestV2Model.model_validate(recorded["manifest"]),
        envelopes.BackendRealizationEnvelopeModel.model_validate(recorded["realization_envelope"]),
    )
    planned = planner.plan(compiler.compile_scenario_runtime_model(raes.parse_sdl(text)), manifest)
    project = {domain: getattr(projection, f"{domain}_plan_model") for domain in DOMAINS}
    return {domain: project[domain](getattr(planned, domain)).model_dump(mode="json") for domain in DOMAINS}


def objection(file: Path) -> str | None:
    text = json.dumps(respell(raes.load_sdl_fragment(file.read_text(encoding="utf-8-sig"))), ensure_ascii=False)
    environment = f"/environments/newer-{uuid.uuid4()}"
    status, recorded = call(f"{environment}/plans", {"sdl": text, "stand_in": True})
    if status != 200 or not recorded["authorized"]:
        return f"its plans were not recorded: {recorded.get('obstacles', recorded)}"
    plans = newer_plans(text, recorded)
    for domain, plan in plans.items():
        status, receipt = call(f"{environment}/operations/{domain}", plan)
        if status != 200:
            unequal = [line for line in differences(plan, recorded[domain]) if "only one side" not in line]
            return f"{domain} got {status}: {receipt['detail']}; {unequal[:3]}"
        if not receipt["accepted"]:
            return f"{domain} was refused: {receipt['diagnostics']}"
        _, ended = call(f"{environment}/operations/{receipt['operation_id']}?wait=60")
        if ended["state"] != "succeeded" or len(ended["changed_addresses"]) != len(plan["operations"]):
            return f"{domain} ended {ended['state']}: {ended['diagnostics']}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="scenarios with no imports")
    files = parser.parse_args().files
    if importlib.metadata.version("raes") != "8.1.0":
        sys.exit("this Python's RAES is not 8.1.0")
    admitted = 0
    for file in files:
        why = objection(file)
        print(f"FAIL {file}\n  {why}" if why else f"admitted {file}")
        admitted += not why
    print(f"{admitted} of {len(files)} admitted")
    return int(admitted != len(files))


if __name__ == "__main__":
    sys.exit(main())
