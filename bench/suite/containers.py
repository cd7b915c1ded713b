"""The `docker` backend beside Docker Compose.

Both sides make one internal network and containers with fixed addresses, of which the first starts first.
"""

import json
import os
from collections import defaultdict
from collections.abc import Callable

from . import inputs, report
from .context import Command, Context, expect
from .inputs import Json
from .measure import Sample, run, run_with_engine

NETWORK = inputs.network(0)
ADDRESSES = {f"node-{number}": str(NETWORK[number + 2]) for number in range(20)}
NEEDS = {name: ["node-0"][:number] for number, name in enumerate(ADDRESSES)}
COMMAND = ["sleep", "infinity"]


def scenario(image: str) -> Json:
    name, _, version = image.rpartition(":")
    source = {"name": name, "version": version}
    node = {"type": "compute", "source": source, "runtime": {"container": {"command": COMMAND}}}
    lan = {"cidr": str(NETWORK), "gateway": str(NETWORK[1]), "internal": True}
    links = {
        name: {"links": ["lan"], "properties": [{"lan": ip}], "dependencies": NEEDS[name]}
        for name, ip in ADDRESSES.items()
    }
    return {
        "name": "bench",
        "nodes": {"lan": {"type": "switch"}} | dict.fromkeys(ADDRESSES, node),
        "infrastructure": {"lan": {"properties": lan}} | links,
    }


def project(image: str) -> Json:
    # Reeve kills a container that it removes, so Compose is spared its ten seconds of grace.
    service = {"image": image, "command": COMMAND, "stop_signal": "SIGKILL"}
    services = {
        name: service | {"hostname": name, "depends_on": NEEDS[name], "networks": {"lan": {"ipv4_address": ip}}}
        for name, ip in ADDRESSES.items()
    }
    lan = {"internal": True, "ipam": {"config": [{"subnet": str(NETWORK), "gateway": str(NETWORK[1])}]}}
    return {"services": services, "networks": {"lan": lan}}


def running() -> set[str]:
    return set(run(["docker", "ps", "--quiet"])[1].decode().split())


def cycle(side: str, up: Callable[[], Sample], down: Callable[[], Sample], times: dict[str, list[Sample]]) -> None:
    before = running()
    try:
        times["up"].append(up())
        made = running() - before
        times["a second up"].append(up())
        expect(f"the containers after {side}'s second up", running() - before, made)
        shown = run(
            ["docker", "inspect", "--format", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", *made]
        )
        expect(f"{side}'s addresses", sorted(shown[1].decode().split()), sorted(ADDRESSES.values()))
    finally:
        times["down"].append(down())
    expect(f"what {side} left", running() - before, set())


def docker(context: Context) -> None:
    file = context.write("lab.sdl.yaml", json.dumps(scenario(context.image)))
    compose: Command = [*context.compose, "--project-name", f"bench-{os.getpid()}", "--file"]
    compose.append(context.write("compose.yaml", json.dumps(project(context.image))))
    ours: dict[str, list[Sample]] = defaultdict(list)
    theirs: dict[str, list[Sample]] = defaultdict(list)
    for _ in range(context.runs):
        cycle(
            "Reeve",
            lambda: run_with_engine(context, "state", "up", file, "--backend", "docker")[0],
            lambda: run_with_engine(context, "state", "down")[0],
            ours,
        )
        cycle("Compose", lambda: run([*compose, "up", "--detach"])[0], lambda: run([*compose, "down"])[0], theirs)
    for step, samples in ours.items():
        report.within(f"{step} on docker, {len(ADDRESSES)} nodes", "reeve", samples, "compose", theirs[step], 1)
