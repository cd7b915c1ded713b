#!/usr/bin/env python3
"""Time how long a killed node stays away under `reeve serve`, and what a quiet lab costs. Needs root.

A node counts as back once a neighbour reaches its service and its own rule is seen to block another port.
"""

import argparse
import contextlib
import json
import os
import select
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

SCENARIO = Path(__file__).parent.parent / "crates/reeve/tests/it/web-tier.sdl.yaml"

# Runs in the client. It prints the time at which the shop answers again, and then what it finds on the guarded port.
PROBE = """
import socket, sys, time, urllib.request
def dial(port, patience):
    try:
        socket.create_connection(("web", port), timeout=patience).close()
        return True
    except OSError:
        return False
print("ready", flush=True)
sys.stdin.readline()
while not dial(8080, 0.02):
    time.sleep(0.005)
assert b"42" in urllib.request.urlopen("http://web:8080/stock/bolts", timeout=5).read()
print(time.time(), flush=True)
sys.stdin.readline()
print("open" if dial(9090, 0.3) else "blocked", flush=True)
"""


class Lab:
    def __init__(self, reeve: str, state: Path) -> None:
        self.command = [reeve, "--state", str(state)]
        self.state = state

    def run(self, *words: str) -> str:
        return subprocess.run([*self.command, *words], check=True, capture_output=True, text=True).stdout

    def init_of(self, node: str) -> int:
        """The host's pid of a node's init, which is the one of that name in the node's network namespace."""
        namespace = self.run("exec", node, "--", "readlink", "/proc/self/ns/net").strip()
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(process / "ns/net") == namespace and (process / "comm").read_text() == "reeve-init\n":
                    return int(process.name)
        raise SystemExit(f"{node} has no init")

    def repair_after(self, moment: float) -> float:
        """Waits for a repair that began after `moment`, and returns when it ended."""
        while True:
            status = json.loads(self.run("history", "--limit", "1", "--format", "json"))["operations"][0]["status"]
            if datetime.fromisoformat(status["submitted_at"]).timestamp() > moment and status["state"] == "succeeded":
                return datetime.fromisoformat(status["updated_at"]).timestamp()
            if time.time() > moment + 60:
                raise SystemExit(f"no repair succeeded: {status}")
            time.sleep(0.2)


@contextlib.contextmanager
def served(lab: Lab) -> Iterator[int]:
    lab.run("up", str(SCENARIO))
    with subprocess.Popen([*lab.command, "serve", "--listen", "127.0.0.1:0"], stderr=subprocess.DEVNULL) as server:
        try:
            while (lab.state / "engine.lock").read_text().strip() != str(server.pid):
                if server.poll() is not None:
                    raise SystemExit("the server did not start")
                time.sleep(0.05)
            yield server.pid
        finally:
            lab.run("down")
            server.terminate()


def kill_once(lab: Lab) -> tuple[float, float]:
    """Returns the seconds until the node served again, and until its repair had ended."""
    victim = os.pidfd_open(lab.init_of("web"))
    command = [*lab.command, "exec", "client", "--", "python3", "-c", PROBE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as probe:
        assert probe.stdin and probe.stdout and probe.stdout.readline() == "ready\n"
        killed = time.time()
        signal.pidfd_send_signal(victim, signal.SIGKILL)
        # The descriptor is readable once every process of the node is dead.
        select.select([victim], [], [])
        os.close(victim)
        probe.stdin.write("\n")
        serves = float(probe.stdout.readline())
        ended = lab.repair_after(killed)
        probe.stdin.write("\n")
        if probe.stdout.readline() != "blocked\n":
            raise SystemExit("the node came back without its rule")
    return serves - killed, ended - killed


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reeve", default="target/release/reeve")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--quiet-seconds", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(options.reeve, Path(folder) / "state")
        with served(lab) as server:
            samples = [kill_once(lab) for _ in range(options.kills)]
            for what, times in zip(["serves again", "repair has ended"], zip(*samples, strict=True), strict=True):
                millis = [round(seconds * 1000) for seconds in times]
                print(f"{what}: {statistics.median(millis):.0f} ms ({min(millis)} to {max(millis)})")

            time.sleep(1)
            log = lab.state / "reeve.db-wal"
            written, cpu = log.stat().st_mtime_ns, cpu_seconds(server)
            time.sleep(options.quiet_seconds)
            share = (cpu_seconds(server) - cpu) / options.quiet_seconds
            writes = "nothing" if log.stat().st_mtime_ns == written else "to the store"
            print(f"quiet: the server takes {share:.1%} of a core, and writes {writes}")


if __name__ == "__main__":
    main()
