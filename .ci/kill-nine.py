#!/usr/bin/env python3
"""Kills `reeve` and its engine with SIGKILL at random moments of `up`, an edit and `down` on the local backend.

After each kill the same command is run again, and the lab is searched for anything lost, doubled or left over.
Every process that this script signals is one of its own descendants.
"""

import argparse
import ctypes
import json
import os
import random
import shutil
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
UNFINISHED = ("accepted", "running")
ENGINE, SUPERVISOR, SERVICE = "on-demand-engine", "reeve-local", "service-of-"
PATIENCE = 300

# Every run of a feature and every start of a service leaves a line in a volume that outlives the nodes.
SIDE_FILE = "[feature.setup]\nrun = 'echo setup $(uname -n) >>/ledger/lines'\n"
RUN_SERVICE = "echo start $(uname -n) $MODE >>/ledger/lines; sleep 100000; true"


@dataclass(frozen=True)
class Phase:
    name: str
    command: tuple[str, ...]
    #: Each node's mode, which is in its environment and in one of its files.
    nodes: dict[str, str]


# The edit leaves `a` and `b` alone, restarts `c`, deletes `d` and adds `e`.
PHASES = (
    Phase("up", ("up", "lab.sdl.yaml"), {"a": "old", "b": "old", "c": "old", "d": "old"}),
    Phase("edit", ("up", "lab.sdl.yaml"), {"a": "old", "b": "old", "c": "new", "e": "new"}),
    Phase("down", ("down",), {}),
)


def scenario(nodes: dict[str, str]) -> dict[str, object]:
    def node(name: str, mode: str) -> dict[str, object]:
        service = {"name": "service", "command": ["sh", "-c", RUN_SERVICE, SERVICE + name]}
        runtime = {"environment": [{"name": "MODE", "value": mode}], "processes": [service]}
        return {"type": "compute", "features": ["setup"], "runtime": runtime}

    mounts = [{"node": name, "mount_destination": "/ledger", "access_mode": "read_write"} for name in nodes]
    return {
        "name": "lab",
        "nodes": {"lan": {"type": "switch"}} | {name: node(name, mode) for name, mode in nodes.items()},
        "infrastructure": {"lan": {}}
        | {name: {"links": ["lan"], "dependencies": [] if name == "a" else ["a"]} for name in nodes},
        "features": {"setup": {"type": "configuration"}},
        "content": {
            f"mode-{name}": {"type": "file", "target": name, "path": "/mode", "text": mode}
            for name, mode in nodes.items()
        },
        "persistent_volumes": {
            "ledger": {"lifecycle": "ephemeral", "access_mode": "read_write_many", "consumers": mounts}
        },
    }


@dataclass(frozen=True)
class Process:
    pid: int
    name: str
    last_argument: str
    is_engine: bool


def descendants(pid: int, depth: int = sys.maxsize) -> Iterator[Process]:
    """The living processes below `pid`. This script adopts orphans, so nothing that it started can slip out."""
    children: list[str] = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children += (task / "children").read_text().split()
    for child in map(int, children):
        try:
            arguments = Path(f"/proc/{child}/cmdline").read_text().split("\0")[:-1]
            name = Path(f"/proc/{child}/comm").read_text().strip()
        except OSError:
            continue
        if arguments:
            yield Process(child, name, arguments[-1], ENGINE in arguments)
        if depth > 1:
            yield from descendants(child, depth - 1)


def kill_engines(parent: int) -> None:
    for process in descendants(parent, depth=1):
        if process.is_engine:
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)


def wait_for_engines_to_end() -> None:
    deadline = time.monotonic() + PATIENCE
    while any(process.is_engine for process in descendants(os.getpid(), depth=1)):
        if time.monotonic() > deadline:
            raise TimeoutError("an engine with no client and no work did not leave")
        time.sleep(0.005)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


@dataclass
class Findings:
    lost: list[str] = field(default_factory=list)
    doubled: list[str] = field(default_factory=list)
    left_over: list[str] = field(default_factory=list)

    def compare(self, what: str, expected: Counter[str], found: Counter[str]) -> None:
        self.lost += [f"{what} `{item}`" for item in expected - found]
        for item in found - expected:
            (self.doubled if item in expected else self.left_over).append(f"{what} `{item}`")


@dataclass
class Lab:
    reeve: Path
    folder: Path

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        command = [str(self.reeve), "--state", ".reeve", *arguments]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True)

    def run(self, *arguments: str) -> str:
        with self.start(*arguments) as process:
            output, errors = process.communicate(timeout=PATIENCE)
        if process.returncode:
            raise RuntimeError(f"reeve {' '.join(arguments)} exited {process.returncode}:\n{errors}")
        return output

    def kill_after(self, seconds: float, *arguments: str) -> bool:
        """Returns whether the command was still running."""
        with self.start(*arguments) as command:
            time.sleep(seconds)
            if command.poll() is None:
                kill_engines(command.pid)
                command.kill()
        # An engine that was being started just then is an orphan by now.
        kill_engines(os.getpid())
        wait_for_engines_to_end()
        return command.returncode != 0

    def operations(self) -> dict[str, str]:
        """Each operation's state, read from a copy so that the next engine finds the files as they were left."""
        with tempfile.TemporaryDirectory() as copy:
            for name in ("reeve.db", "reeve.db-wal"):
                with suppress(FileNotFoundError):
                    shutil.copy(self.folder / ".reeve" / name, copy)
            with closing(sqlite3.connect(Path(copy) / "reeve.db")) as database:
                if database.execute("SELECT 1 FROM sqlite_schema WHERE name = 'operations'").fetchone() is None:
                    return {}
                return dict(database.execute("SELECT id, state FROM operations").fetchall())

    def examine(self, phase: Phase, acknowledged: dict[str, str], ledger: Counter[str]) -> Findings:
        findings = Findings()
        status = json.loads(self.run("status", "--format", "json"))
        seen = Counter(f"{node['name']} {node['condition']}" for node in status["nodes"])
        findings.compare("node", Counter(f"{name} ready" for name in phase.nodes), seen)
        others = [resource for resource in status["resources"] if resource["condition"] != "ready"]
        findings.lost += [resource["address"] for resource in others]
        if phase.nodes:
            findings.compare("line", ledger, Counter(self.run("exec", "a", "--", "cat", "/ledger/lines").splitlines()))
            if self.run("exec", "c", "--", "cat", "/mode") != phase.nodes["c"]:
                findings.lost.append("the file of c")
        wait_for_engines_to_end()

        states = self.operations()
        findings.lost += [f"operation {id}" for id in acknowledged if states.get(id, "running") in UNFINISHED]
        processes = list(descendants(os.getpid()))
        notable = [it.last_argument for it in processes if it.last_argument.startswith(SERVICE)]
        notable += [it.name for it in processes if it.name == SUPERVISOR]
        expected = [SERVICE + name for name in phase.nodes] + [SUPERVISOR] * bool(phase.nodes)
        findings.compare("process", Counter(expected), Counter(notable))
        if not phase.nodes:
            # Every namespace, link and mount hangs on a process.
            findings.left_over += [f"process `{it.name}`" for it in processes]
            findings.left_over += [str(path) for path in (self.folder / ".reeve").glob("environments/*")]
            findings.left_over += [resource["address"] for resource in status["resources"]]
        return findings


def cycle(lab: Lab, rng: random.Random, durations: dict[str, list[float]], tally: Counter[str], kills: int) -> None:
    """Takes a new lab through each phase. A phase is killed once its usual duration is known, until `kills` is met."""
    (lab.folder / "lab.reeve.toml").write_text(SIDE_FILE)
    lines: set[str] = set()
    for phase in PHASES:
        if phase.nodes:
            (lab.folder / "lab.sdl.yaml").write_text(json.dumps(scenario(phase.nodes)))
        for name, mode in phase.nodes.items():
            lines |= {f"setup {name}", f"start {name} {mode}"}
        acknowledged: dict[str, str] = {}
        moment = None
        if durations[phase.name] and tally["kills"] < kills:
            moment = rng.uniform(0, statistics.median(durations[phase.name][-5:]))
            if lab.kill_after(moment, *phase.command):
                acknowledged = lab.operations()
                tally["kills"] += 1
                if any(state in UNFINISHED for state in acknowledged.values()):
                    tally[phase.name] += 1
        started = time.monotonic()
        lab.run(*phase.command)
        if moment is None:
            durations[phase.name].append(time.monotonic() - started)
        for kind, items in vars(lab.examine(phase, acknowledged, Counter(lines))).items():
            tally[kind] += len(items)
            for item in items:
                print(f"{phase.name}, killed after {moment} s: {kind}: {item}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reeve", type=Path, help="the binary")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        parser.error("this host does not let a process adopt its orphans")

    rng, tally = random.Random(options.seed), Counter[str]()
    durations: dict[str, list[float]] = {phase.name: [] for phase in PHASES}
    while tally["kills"] < options.kills:
        # The host's load changes, so one cycle in ten is only timed.
        kills = options.kills if tally["cycles"] % 10 else 0
        tally["cycles"] += 1
        with tempfile.TemporaryDirectory(prefix="reeve-kill-") as folder:
            lab = Lab(options.reeve.resolve(), Path(folder))
            try:
                cycle(lab, rng, durations, tally, kills)
            except BaseException:
                lab.run("down")
                raise

    inside = sum(tally[phase.name] for phase in PHASES)
    by_phase = ", ".join(f"{tally[phase.name]} in {phase.name}" for phase in PHASES)
    print(f"{tally['kills']} kills, {inside} of them inside an operation ({by_phase})")
    print(f"{tally['lost']} lost, {tally['doubled']} doubled, {tally['left_over']} left over")
    return int(inside == 0 or any(tally[kind] for kind in vars(Findings())))


if __name__ == "__main__":
    sys.exit(main())
