"""The daemon under a steady, mixed load. Its memory, descriptors and latency must stay flat."""

import itertools
import statistics
import time
from dataclasses import dataclass

from . import inputs, report, servers
from .context import Context, expect
from .servers import Client, Server

STRETCHES = 6
LABS = 8


@dataclass(frozen=True)
class Stretch:
    rounds: int
    round_ms: float
    mib: float
    descriptors: int


def one_round(client: Client, number: int) -> None:
    """Edits and reads a lab that stays, and builds and removes one under a name that is new."""
    lasting, passing = f"/environments/lab-{number % LABS}", f"/environments/passing-{number}"
    client.up(inputs.scenario(10, edition=number), lasting)
    client.operate(lasting)
    expect("the nodes", len(client.call("GET", f"{lasting}/status")["nodes"]), 10)
    for view in "snapshot", "operations", "audit":
        client.call("GET", f"{lasting}/{view}")
    client.up(inputs.scenario(3), passing)
    client.outcome(client.call("DELETE", f"{passing}/scenario"), passing)


def stretch(server: Server, numbers: "itertools.count[int]", seconds: float) -> Stretch:
    times, end = [], time.monotonic() + seconds
    while (began := time.monotonic()) < end:
        client = server.client()
        one_round(client, next(numbers))
        client.connection.close()
        times.append(time.monotonic() - began)
    return Stretch(len(times), statistics.median(times) * 1000, server.process.mib(), server.process.descriptors())


def soak(context: Context) -> None:
    work, numbers, stretches = f"a soak of {context.soak_seconds:g} s", itertools.count(), []
    print(work)
    with servers.reeve(context, "state") as server:
        for _ in range(STRETCHES):
            stretches.append(it := stretch(server, numbers, context.soak_seconds / STRETCHES))
            figures = f"{it.round_ms:.1f} ms a round, {it.mib:.1f} MiB, {it.descriptors} descriptors"
            print(f"  {f'{it.rounds} rounds':<18}{figures}", flush=True)
    # The first stretch fills the caches.
    warm, last = stretches[1], stretches[-1]
    report.verdict(work, f"memory goes from {warm.mib:.1f} to {last.mib:.1f} MiB", last.mib <= warm.mib * 1.1)
    descriptors = f"descriptors go from {warm.descriptors} to {last.descriptors}"
    report.verdict(work, descriptors, last.descriptors <= warm.descriptors + 2)
    latency = f"a round goes from {warm.round_ms:.1f} to {last.round_ms:.1f} ms"
    report.verdict(work, latency, last.round_ms <= warm.round_ms * 1.25)
