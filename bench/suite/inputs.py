"""Scenarios of any size. Each node has a fixed address, an account and a file: three resources."""

import json
import math
from collections.abc import Callable
from ipaddress import IPv4Network
from typing import Any

Json = dict[str, Any]
# The nodes that one depends on, given its number and how many there are.
Shape = Callable[[int, int], list[int]]

NODES_PER_NETWORK = 200


def star(number: int, _: int) -> list[int]:
    return [0][:number]


def chain(number: int, _: int) -> list[int]:
    return [number - 1][:number]


def layers(number: int, nodes: int) -> list[int]:
    """As many layers as each has nodes. A node depends on up to two of the layer before."""
    width = math.ceil(math.sqrt(nodes))
    before = number - number % width - width
    return sorted({before + number * step % width for step in (1, 7)}) if before >= 0 else []


def network(number: int) -> IPv4Network:
    return IPv4Network(f"10.0.{number}.0/24")


def resources(nodes: int) -> int:
    return 3 * nodes + math.ceil(nodes / NODES_PER_NETWORK)


def scenario(nodes: int, shape: Shape = layers, edition: int = 0) -> str:
    """Editions differ in the text of the last node's file."""
    networks = range(math.ceil(nodes / NODES_PER_NETWORK))
    lines = ["name: bench", "nodes:", *(f"  lan-{it}:\n    type: switch" for it in networks)]
    lines += [
        f"  node-{it}:\n    type: compute\n    resources:\n      ram: 128 MiB\n      cpu: 1" for it in range(nodes)
    ]
    lines += ["infrastructure:"]
    lines += [
        f"  lan-{it}:\n    properties:\n      cidr: {network(it)}\n      gateway: {network(it)[1]}" for it in networks
    ]
    for it in range(nodes):
        lan, host = divmod(it, NODES_PER_NETWORK)
        lines += [f"  node-{it}:\n    links: [lan-{lan}]\n    properties:\n      - lan-{lan}: {network(lan)[host + 2]}"]
        if needs := shape(it, nodes):
            lines += [f"    dependencies: [{', '.join(f'node-{need}' for need in needs)}]"]
    lines += ["accounts:"]
    lines += [f"  user-{it}:\n    username: user{it}\n    node: node-{it}\n    groups: [staff]" for it in range(nodes)]
    lines += ["content:"]
    for it in range(nodes):
        text = f"the note of node {it}, edition {edition if it == nodes - 1 else 0}"
        lines += [
            f"  file-{it}:\n    type: file\n    target: node-{it}\n    path: /srv/data/note.txt\n    text: {text}"
        ]
    return "\n".join(lines) + "\n"


def tofu_module(threes: int) -> str:
    """Resources that build nothing, in threes, of which two depend on the first."""
    made: Json = {}
    for it in range(threes):
        made[f"node_{it}"] = {"input": f"node-{it}"}
        for kind in "user", "file":
            made[f"{kind}_{it}"] = {"input": f"{kind}-{it}", "depends_on": [f"terraform_data.node_{it}"]}
    return json.dumps({"resource": {"terraform_data": made}})


def drill(probe: str, steps: dict[str, Json]) -> Json:
    """One node, `app`, an objective that is met when `probe` passes, and a workflow that takes `steps` in turn."""
    pairs = zip(steps.items(), [*steps, "done"][1:], strict=True)
    linked = {name: {"type": "objective", "objective": "it", "on_success": to} | step for (name, step), to in pairs}
    evidence = {
        "source_class": "scenario_state",
        "scope": "run",
        "window": "run",
        "channel": "log",
        "sensitivity": "plain",
        "redaction": "none",
        "integrity": "checksum",
        "retention": "run_lifetime",
        "loss_disclosure": "required",
    }
    return {
        "name": "lab",
        "nodes": {"app": {"type": "compute", "conditions": ["it"]}},
        "entities": {"crew": {"role": "blue"}},
        "evidence_requirements": {"output": evidence},
        "conditions": {"it": {"proposition": "it", "interval": 3600, "timeout": 120, "command": probe}},
        "propositions": {
            "it": {
                "description": "The probe passes.",
                "subjects": ["nodes.app"],
                "basis": "observed_state",
                "predicate": {"kind": "presence", "property": "it", "semantic_ref": "urn:bench:it"},
                "evidence_requirements": ["output"],
            }
        },
        "assertions": {"it": {"proposition": "it", "role": "postcondition"}},
        "objectives": {"it": {"entity": "crew", "success": {"assertions": ["it"]}}},
        "workflows": {"w": {"start": next(iter(steps)), "steps": linked | {"done": {"type": "end"}}}},
    }
