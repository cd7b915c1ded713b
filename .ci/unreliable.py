"""RAES's stub backend, going wrong in the way that the file `fault` names. `.ci/bridge.py` runs it."""

import dataclasses
import importlib
import os
from pathlib import Path
from typing import Any


def create_target() -> Any:
    target = importlib.import_module("raes_backend_stubs.stubs").create_stub_target()
    diagnostic = importlib.import_module("raes_contracts.diagnostics").Diagnostic
    faithful = target.provisioner.apply

    def apply(plan: Any, snapshot: Any) -> Any:
        print("this must not reach the protocol")
        with open("asked", "w") as asked:
            asked.writelines(f"{op.action.value} {op.address}\n" for op in plan.operations if op.action != "unchanged")
        fault, result = Path("fault").read_text(), faithful(plan, snapshot)
        if fault == "raise":
            raise RuntimeError("the hypervisor is away")
        if fault == "die":
            os._exit(9)
        if fault == "stray":
            result.snapshot.entries["provision.content.motd"].payload["spec"]["text"] = "something else"
        if fault == "partial":
            del result.snapshot.entries["provision.content.motd"]
            result.changed_addresses.remove("provision.content.motd")
            full = diagnostic("example.full", "provisioning", "provision.content.motd", "the disk is full")
            return dataclasses.replace(result, success=False, diagnostics=[full])
        return result

    target.provisioner.apply = apply
    return target
