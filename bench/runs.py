#!/usr/bin/env python3
"""Strain runs on the local backend: huge output, many probes, many copies, and kills at random moments.

Each trial prints its figures, and fails if what it is about does not hold.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from suite.inputs import Json, drill
from suite.measure import Process

# What a flat engine may still gain, as its caches fill.
MOST_GROWTH_MIB = 32
SAMPLERS = 200
SERVER = """
import socket, uuid
name = uuid.uuid4().hex
open("/name", "w").write(name)
server = socket.create_server(("", 7000))
while True:
    with server.accept()[0] as caller:
        caller.sendall(name.encode())
"""
CLIENT = "import socket; print(socket.create_connection(('10.0.0.10', 7000), 30).recv(99).decode(), end='')"


class Lab:
    def __init__(self, reeve: str, folder: Path) -> None:
        self.folder = folder
        self.command = [reeve, "--state", str(folder / "state")]

    def write(self, scenario: Json, actions: dict[str, str]) -> None:
        (self.folder / "lab.sdl.yaml").write_text(json.dumps(scenario))
        table = "[step.w.{}]\nnode = 'app'\npause = 0\ntimeout = 600\nrun = '{}'\n"
        (self.folder / "lab.reeve.toml").write_text("".join(table.format(*action) for action in actions.items()))

    def run(self, *words: str, check: bool = True) -> str:
        done = subprocess.run([*self.command, *words], cwd=self.folder, capture_output=True, text=True, check=False)
        require(not check or done.returncode == 0, f"{' '.join(words)}: exit {done.returncode}\n{done.stderr[-2000:]}")
        return done.stdout

    def sh(self, script: str) -> str:
        return self.run("exec", "app", "--", "sh", "-c", script, check=False)

    def start(self) -> subprocess.Popen[bytes]:
        command = [*self.command, "run", "lab.sdl.yaml", "--keep"]
        return subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def environments(self) -> list[str]:
        return [it["name"] for it in json.loads(self.run("env", "list", "--format", "json"))["environments"]]

    @contextlib.contextmanager
    def served(self) -> Iterator[subprocess.Popen[bytes]]:
        command = [*self.command, "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                lock = self.folder / "state/engine.lock"
                while not lock.exists() or lock.read_text().strip() != str(server.pid):
                    require(server.poll() is None, "the server did not start")
                    time.sleep(0.01)
                yield server
            finally:
                server.terminate()

    def cancel(self, command: subprocess.Popen[bytes]) -> str:
        began = time.monotonic()
        self.run("runs", "cancel")
        took = time.monotonic() - began
        require(command.wait() == 4, "the run was not stopped")
        return f"cancelled in {took:.2f} s"


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise SystemExit(otherwise)


def flat(before: float, after: float) -> str:
    figures = f"the engine's peak goes from {before:.1f} to {after:.1f} MiB"
    require(after - before < MOST_GROWTH_MIB, figures)
    return figures


def output(lab: Lab, options: argparse.Namespace) -> str:
    actions = {
        "gate": "touch /gate; until test -e /go; do sleep 0.1; done",
        "flood": "head -c 100000000 /dev/urandom",
        "endless": "touch /endless; yes",
    }
    lab.write(drill("true", {name: {} for name in actions}), actions)
    with lab.served() as server, lab.start() as command:
        peaks = []
        for mark in "/gate", "/endless":
            while not lab.sh(f"ls {mark}"):
                require(command.poll() is None, "the run ended too soon")
                time.sleep(0.2)
            peaks.append(Process(server.pid).mib("VmHWM"))
            lab.sh("touch /go")
        return f"100 MB: {lab.cancel(command)} of endless output; {flat(*peaks)}"


def probes(lab: Lab, options: argparse.Namespace) -> str:
    """A condition is due at most once a second, so many invariants sample it, beside a step that retries it."""
    watched = drill("echo >>/probes; false", {"try": {"type": "retry", "max_attempts": 10**9}})
    watched["conditions"]["it"]["interval"] = 1
    watched["assertions"]["never"] = {"proposition": "it", "role": "invariant", "polarity": "negative"}
    for number in range(SAMPLERS):
        watched["objectives"][f"o{number}"] = {"entity": "crew", "success": {"assertions": ["never"]}}
    lab.write(watched, {"try": "true"})
    with lab.served() as server, lab.start() as command:
        began, peaks = time.monotonic(), []
        for count in options.probes // 20, options.probes:
            while int(lab.sh("wc -c </probes") or 0) < count:
                require(command.poll() is None, "the run ended too soon")
                time.sleep(2)
            peaks.append(Process(server.pid).mib("VmHWM"))
        took = time.monotonic() - began
        return f"{options.probes} in {took:.0f} s: {lab.cancel(command)}; after the first 5%, {flat(*peaks)}"


def copies(lab: Lab, options: argparse.Namespace) -> str:
    pair = drill(f'python3 -S -c "{CLIENT}"', {"ask": {}})
    runtime = {
        "processes": [{"name": "names", "command": ["python3", "-S", "-c", SERVER]}],
        "service_listeners": [{"service_listener_id": "names", "address": "0.0.0.0", "port": 7000}],
    }
    pair["nodes"] |= {"lan": {"type": "switch"}, "server": {"type": "compute", "runtime": runtime}}
    pair["infrastructure"] = {
        "lan": {"properties": {"cidr": "10.0.0.0/24", "gateway": "10.0.0.1", "internal": True}},
        "server": {"links": ["lan"], "properties": [{"lan": "10.0.0.10"}]},
        "app": {"links": ["lan"], "properties": [{"lan": "10.0.0.11"}]},
    }
    lab.write(pair, {})
    with lab.served() as server:
        began, count = time.monotonic(), str(options.copies)
        lab.run("run", "lab.sdl.yaml", "--keep", "--repeat", count, "--jobs", count)
        took, names = time.monotonic() - began, set()
        for copy in (name for name in lab.environments() if name.startswith("repeat-")):
            heard = lab.run("exec", "--env", copy, "app", "--", "python3", "-S", "-c", CLIENT)
            require(heard == lab.run("exec", "--env", copy, "server", "--", "cat", "/name"), f"{copy} reached another")
            names.add(heard)
        require(len(names) == options.copies, f"only {len(names)} servers were reached")
        return f"{count} passed in {took:.1f} s, and each reached its own server; peak {Process(server.pid).mib('VmHWM'):.0f} MiB"


def kills(lab: Lab, options: argparse.Namespace) -> str:
    chance, names = random.Random(options.seed), [f"s{number}" for number in range(20)]
    lab.write(drill("true", {name: {} for name in names}), {name: f"echo {name} >>/log" for name in names})
    began = time.monotonic()
    lab.run("run", "lab.sdl.yaml")
    longest, killed, runs = (time.monotonic() - began) / 2, 0, 1
    while killed < options.kills:
        while True:
            with lab.served() as server, lab.start() as command:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    command.wait(chance.uniform(0, longest))
                command.send_signal(signal.SIGKILL)
                server.send_signal(signal.SIGKILL)
            # Its report is on the shelf just before it leaves, and a command that is given after that runs again.
            if (lab.folder / f"state/runs/{runs + 1}/report.html").exists():
                break
            require(command.returncode == -signal.SIGKILL, f"the command exited {command.returncode}")
            killed += 1
        runs += 1
        report, log = json.loads(lab.run("runs", "show", "--format", "json")), lab.sh("cat /log").split()
        require((report["outcome"], report["run"]["number"]) == ("passed", runs), f"run {runs}: {report['run']}")
        require(log == [name for name in names if name in log], f"a step was repeated: {log}")
        lab.run("down")
    return f"{killed} kills of command and engine in {runs - 1} runs, which all passed and repeated no step"


def main() -> None:
    trials = {trial.__name__: trial for trial in (output, probes, copies, kills)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reeve", default="target/release/reeve", type=os.path.abspath)
    parser.add_argument("--probes", type=int, default=100_000)
    parser.add_argument("--copies", type=int, default=64)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", action="append", choices=trials)
    options = parser.parse_args()
    for name in options.only or trials:
        with tempfile.TemporaryDirectory() as folder:
            lab = Lab(options.reeve, Path(folder))
            try:
                print(f"{name}: {trials[name](lab, options)}", flush=True)
            finally:
                for environment in lab.environments():
                    lab.run("down", "--env", environment)


if __name__ == "__main__":
    main()
