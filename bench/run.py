#!/usr/bin/env python3
"""Time Reeve beside its baselines, in one run, and check that both sides did the same work.

plan   `reeve plan --format json` against `raes processor plan --format json`.
local  `reeve up` and `reeve down` against `ip -batch` making bare network namespaces. Needs root.
docker `reeve up`, a second `up` and `down` against Docker Compose, on 20 nodes of one image.
"""

import argparse
import ipaddress
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

NETWORK = ipaddress.ip_network("10.0.0.0/22")
GATEWAY = NETWORK[1]


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_mib: float = 0


def scenario(nodes: int) -> str:
    """One network, and nodes that each have an address, an account and a file and depend on the first."""
    names = [f"node-{number}" for number in range(nodes)]
    lines = ["name: bench", "nodes:", "  lan: {type: switch}"]
    lines += [f"  {name}: {{type: compute, resources: {{ram: 128 MiB, cpu: 1}}}}" for name in names]
    lines += ["infrastructure:", f"  lan: {{properties: {{cidr: {NETWORK}, gateway: {GATEWAY}}}}}"]
    for number, name in enumerate(names):
        needs = names[0] if number else ""
        lines += [f"  {name}: {{links: [lan], properties: [{{lan: {NETWORK[number + 2]}}}], dependencies: [{needs}]}}"]
    lines += ["accounts:", *(f"  user-{name}: {{node: {name}, username: user, groups: [staff]}}" for name in names)]
    lines += ["content:"]
    lines += [f"  file-{name}: {{type: file, target: {name}, path: /srv/note, text: {name}}}" for name in names]
    return "\n".join(lines) + "\n"


def measure(command: Sequence[str | Path], output: Path) -> Sample:
    """Run a command to its end, with its standard output in a file."""
    errors = output.with_suffix(".stderr")
    with output.open("wb") as stdout, errors.open("wb") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{shlex.join(map(str, command))} exited {process.returncode}:\n{errors.read_text()}")
    return Sample(seconds, usage.ru_maxrss / 1024)


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        sys.exit(f"the two sides did not do the same work: {what}")


def describe(name: str, samples: Sequence[Sample]) -> float:
    """Print one line for a side, and return its median time."""
    times = [sample.seconds * 1000 for sample in samples]
    peak = max(sample.peak_mib for sample in samples)
    memory = f", peak {peak:.0f} MiB" if peak else ""
    print(f"  {name:<12}{statistics.median(times):9.1f} ms  ({min(times):.1f} to {max(times):.1f}){memory}")
    return statistics.median(times)


def bench_plan(options: argparse.Namespace, file: Path) -> None:
    ours, theirs = file.with_name("reeve.json"), file.with_name("raes.json")
    reeve, raes = [], []
    for _ in range(options.runs):
        raes.append(measure([*shlex.split(options.raes), "processor", "plan", file, "--format", "json"], theirs))
        reeve.append(measure([options.reeve, "plan", file, "--format", "json"], ours))
    expect("the plans differ", json.loads(ours.read_bytes()), json.loads(theirs.read_bytes()))
    print(f"plan --format json, {options.nodes} nodes, median of {options.runs}")
    ratio = describe("raes", raes) / describe("reeve", reeve)
    print(f"  reeve is {ratio:.0f} times as fast")


def bare_namespaces(nodes: int) -> str:
    """A script that prints when it began and when its last namespace had reached the gateway."""
    hub = ["link add hub type bridge", f"address add {GATEWAY}/{NETWORK.prefixlen} dev hub", "link set hub up"]
    inside = []
    for number in range(nodes):
        hub += [f"netns add n{number}", f"link add p{number} up master hub type veth peer name eth0 netns n{number}"]
        steps = [
            f"address add {NETWORK[number + 2]}/{NETWORK.prefixlen} dev eth0",
            "link set eth0 up",
            "link set lo up",
        ]
        inside += [f"ip -n n{number} -batch - <<END", *steps, f"route add default via {GATEWAY}", "END"]
    ping = f"ip netns exec n{nodes - 1} ping -c 1 -W 5 {GATEWAY} >/dev/null"
    clock = "date +%s.%N"
    return "\n".join(
        ["set -e", "mount -t tmpfs none /run", clock, "ip -batch - <<END", *hub, "END", *inside, ping, clock]
    )


def bench_local(options: argparse.Namespace, file: Path) -> None:
    script, output = file.with_name("bare.sh"), file.with_name("output")
    script.write_text(bare_namespaces(options.nodes))

    def reeve(*words: str | Path) -> Sample:
        # The engine is another process, so this one's memory would say nothing.
        return Sample(measure([options.reeve, "--state", file.with_name("state"), *words], output).seconds)

    bare, up, again, down = [], [], [], []
    for _ in range(options.runs):
        # In namespaces of its own, so that nothing reaches the host and all ends with the script.
        measure(["unshare", "--net", "--mount", "sh", script], output)
        began, ended = map(float, output.read_text().split())
        bare.append(Sample(ended - began))
        time.sleep(options.rest)
        try:
            up.append(reeve("up", file, "--backend", "local"))
            again.append(reeve("up", file))
            reeve("status", "--format", "json")
            nodes: list[dict[str, Any]] = json.loads(output.read_text())["nodes"]
            expect("not every node is ready", [node["condition"] for node in nodes], ["ready"] * options.nodes)
            reeve("exec", nodes[-1]["name"], "--", "test", "-s", "/etc/hosts")
        finally:
            down.append(reeve("down"))
        time.sleep(options.rest)
    print(f"local, {options.nodes} nodes, median of {options.runs}")
    ratio = describe("reeve up", up) / describe("ip -batch", bare)
    describe("second up", again)
    describe("reeve down", down)
    print(f"  reeve up takes {ratio:.1f} times as long as ip -batch")


def bench_docker(options: argparse.Namespace, file: Path) -> None:
    """Both sides make one internal network and containers with fixed addresses, of which the first starts first."""
    addresses = {f"node-{number}": str(NETWORK[number + 2]) for number in range(options.containers)}
    needs = {name: ["node-0"][:number] for number, name in enumerate(addresses)}
    image, _, version = options.image.rpartition(":")
    command = ["sleep", "infinity"]
    node = {
        "type": "compute",
        "source": {"name": image, "version": version},
        "runtime": {"container": {"command": command}},
    }
    lan = {"cidr": str(NETWORK), "gateway": str(GATEWAY), "internal": True}
    links = {
        name: {"links": ["lan"], "properties": [{"lan": ip}], "dependencies": needs[name]}
        for name, ip in addresses.items()
    }
    ours, theirs, output = (file.with_name(name) for name in ["docker.sdl.yaml", "compose.yaml", "output"])
    ours.write_text(
        json.dumps(
            {
                "name": "bench",
                "nodes": {"lan": {"type": "switch"}} | dict.fromkeys(addresses, node),
                "infrastructure": {"lan": {"properties": lan}} | links,
            }
        )
    )
    # Reeve kills a container that it removes, so Compose is spared its ten seconds of grace.
    service = {"image": options.image, "command": command, "stop_signal": "SIGKILL"}
    theirs.write_text(
        json.dumps(
            {
                "services": {
                    name: service
                    | {"hostname": name, "depends_on": needs[name], "networks": {"lan": {"ipv4_address": ip}}}
                    for name, ip in addresses.items()
                },
                "networks": {
                    "lan": {"internal": True, "ipam": {"config": [{"subnet": str(NETWORK), "gateway": str(GATEWAY)}]}}
                },
            }
        )
    )
    reeve: list[str | Path] = [options.reeve, "--state", file.with_name("state")]
    compose: list[str | Path] = [
        *shlex.split(options.compose),
        "--project-name",
        f"bench-{os.getpid()}",
        "--file",
        theirs,
    ]
    sides = {
        "reeve": ([*reeve, "up", ours, "--backend", "docker"], [*reeve, "down"]),
        "compose": ([*compose, "up", "--detach"], [*compose, "down"]),
    }

    def running() -> set[str]:
        measure(["docker", "ps", "--quiet"], output)
        return set(output.read_text().split())

    steps = ["up", "second up", "down"]
    times: dict[tuple[str, str], list[Sample]] = {(side, step): [] for side in sides for step in steps}
    for _ in range(options.runs):
        for side, (up, down) in sides.items():
            before = running()
            try:
                times[side, "up"].append(Sample(measure(up, output).seconds))
                made = running() - before
                times[side, "second up"].append(Sample(measure(up, output).seconds))
                expect(f"the second up of {side} changed a container", running() - before, made)
                measure(
                    [
                        "docker",
                        "inspect",
                        "--format",
                        "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}",
                        *made,
                    ],
                    output,
                )
                expect(f"{side} has other addresses", sorted(output.read_text().split()), sorted(addresses.values()))
            finally:
                times[side, "down"].append(Sample(measure(down, output).seconds))
            expect(f"{side} left a container", running() - before, set())
    for step in steps:
        print(f"docker, {step}, {options.containers} nodes, median of {options.runs}")
        ratio = describe("reeve", times["reeve", step]) / describe("compose", times["compose", step])
        print(f"  reeve takes {ratio:.2f} times as long")


BENCHMARKS: dict[str, Callable[[argparse.Namespace, Path], None]] = {
    "plan": bench_plan,
    "local": bench_local,
    "docker": bench_docker,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reeve", default="target/release/reeve", type=os.path.abspath, help="a release build")
    parser.add_argument("--raes", default="raes", help="the command that runs RAES")
    parser.add_argument("--compose", default="docker compose", help="the command that runs Docker Compose")
    parser.add_argument("--image", default="reeve-test:latest", help="NAME:TAG of an image that the Engine has")
    parser.add_argument("--containers", type=int, default=20)
    parser.add_argument("--only", choices=BENCHMARKS)
    parser.add_argument("--nodes", type=int, default=100, help="up to 1,000")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--rest", type=float, default=1, help="seconds for the kernel to free namespaces between runs")
    parser.add_argument("--scenario", type=Path, help="a file with that many nodes, instead of the generated one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="reeve-bench-") as folder:
        file = Path(folder, "bench.sdl.yaml")
        file.write_text(options.scenario.read_text() if options.scenario else scenario(options.nodes))
        for name in [options.only] if options.only else BENCHMARKS:
            BENCHMARKS[name](options, file)


if __name__ == "__main__":
    main()
