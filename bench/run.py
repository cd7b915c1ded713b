#!/usr/bin/env python3
"""Time Reeve beside its baselines, in one run, and check that both sides did the same work.

It exits 1 if a target is missed. It needs GNU time; `local`, `growth` and `gateway` need root.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from suite import building, containers, daemon, gateway, growth, measure, planning, report, soak
from suite.context import Context

ROOT = Path(__file__).resolve().parent.parent
BENCHMARKS: dict[str, Callable[[Context], None]] = {
    "plan": planning.plan,
    "sim": building.sim,
    "edit": daemon.edit,
    "operations": daemon.operations,
    "local": building.local,
    "docker": containers.docker,
    "gateway": gateway.gateway,
    "idle": daemon.idle,
    "growth": growth.growth,
    "refusals": growth.refusals,
    "soak": soak.soak,
}


def release_build() -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked", "--target-dir", "target"], cwd=ROOT, check=True)
    return ROOT / "target/release/reeve"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=BENCHMARKS, nargs="+", default=list(BENCHMARKS))
    parser.add_argument("--reeve", type=Path, help="a release build; by default one is made")
    parser.add_argument("--raes", type=shlex.split, default="raes", help="the command of RAES 5.0.0")
    server = "a command that serves RAES's control plane; docs/performance.md has its terms"
    parser.add_argument("--raes-server", type=shlex.split, default="peer-server", help=server)
    parser.add_argument("--tofu", type=shlex.split, default="tofu", help="OpenTofu's command")
    parser.add_argument("--compose", type=shlex.split, default="docker compose", help="Docker Compose's command")
    parser.add_argument("--image", default="reeve-test:latest", help="NAME:TAG of an image that the Engine has")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--slow-runs", type=int, default=3, help="of what takes many seconds")
    parser.add_argument("--operations", type=int, default=100_000, help="the history after which the rate must hold")
    parser.add_argument("--soak-seconds", type=float, default=120)
    options = vars(parser.parse_args())
    names, options["reeve"] = options.pop("only"), (options["reeve"] or release_build()).resolve()

    measure.adopt_orphans()
    for name in names:
        # Not in /tmp, which may be in memory, where a sync costs nothing.
        with tempfile.TemporaryDirectory(prefix="reeve-bench-", dir="/var/tmp") as folder:
            BENCHMARKS[name](Context(**options, folder=Path(folder)))
    if report.misses:
        sys.exit("\n".join(["", "Missed:", *report.misses]))


if __name__ == "__main__":
    main()
