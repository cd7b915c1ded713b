"""`reeve serve` beside RAES's server, both with a durable store."""

import contextlib
import sqlite3
import time

from . import inputs, report, servers
from .context import Context, expect
from .inputs import Json
from .measure import Sample
from .servers import Client, Server

IDLE_SECONDS = 5


def plan_and_submit(client: Client, scenario: str) -> Json:
    """The two steps of a RAES client."""
    return client.call(
        "POST", "/operations/provisioning", client.call("POST", "/plans", {"sdl": scenario})["provisioning"]
    )


def edits(server: Server, nodes: int, editions: range, by_raes_routes: bool = False) -> list[Sample]:
    """Both servers hold their receipt until the operation has ended."""
    client, samples = server.client(), list[Sample]()
    for scenario in (inputs.scenario(nodes, edition=edition) for edition in editions):
        with server.process.timed(samples):
            if by_raes_routes:
                receipt = plan_and_submit(client, scenario)
            else:
                receipt = client.call("PUT", "/scenario", {"sdl": scenario})
        changed = client.outcome(receipt)["changed_addresses"]
        if editions.start:
            expect("what an edit changed", changed, [f"provision.content.file-{nodes - 1}"])
    return samples


def rows(context: Context, state: str) -> dict[str, int]:
    with contextlib.closing(sqlite3.connect(f"file:{context.folder / state}/reeve.db?mode=ro", uri=True)) as store:
        tables = [name for (name,) in store.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        return {table: store.execute(f'SELECT COUNT(*) FROM "{table}"').fetchone()[0] for table in tables}


def edit(context: Context) -> None:
    with servers.raes(context, "raes") as server:
        edits(server, 30, range(1), by_raes_routes=True)
        theirs = edits(server, 30, range(1, 1 + context.runs), by_raes_routes=True)
    count, ours, added = 4 * context.runs, {}, {}
    for nodes in 30, 1000:
        with servers.reeve(context, f"state-{nodes}") as server:
            edits(server, nodes, range(1))
            before = rows(context, f"state-{nodes}")
            ours[nodes] = edits(server, nodes, range(1, 1 + count))
            added[nodes] = {table: now - before[table] for table, now in rows(context, f"state-{nodes}").items()}
            if nodes == 30:
                two_steps = edits(server, nodes, range(1 + count, 1 + 2 * count), by_raes_routes=True)
    work = "one edited file, planned and applied through the daemon"
    report.faster(f"{work}, 30 nodes", ours[30], "raes", theirs, 200)
    report.side("by RAES's routes", two_steps)
    print(f"{work}, 1,000 nodes")
    report.side("reeve", ours[1000])
    each = [f"{sum(tables.values()) / count:g}" for tables in added.values()]
    report.verdict(work, f"each adds {each[1]} rows, and {each[0]} at 30 nodes", added[30] == added[1000])


def batches(server: Server, count: int, size: int) -> list[Sample]:
    """The cost of one operation, in each of `count` batches."""
    client, samples = server.client(), list[Sample]()
    for _ in range(count):
        with server.process.timed(samples):
            receipts = [client.operate() for _ in range(size)]
        expect("distinct operations", len({receipt["operation_id"] for receipt in receipts}), size)
        client.outcome(receipts[-1])
    return [sample.per(size) for sample in samples]


def operations(context: Context) -> None:
    with servers.raes(context, "raes") as server:
        # It slows down as its history grows, so its best batch is the baseline.
        theirs = min(batches(server, 5, 10), key=lambda sample: sample.seconds)
    with servers.reeve(context, "old") as old, servers.reeve(context, "new") as new:
        batches(old, 1, context.operations)
        first, late = [], []
        for _ in range(2 * context.runs):
            first += batches(new, 1, 200)
            late += batches(old, 1, 200)
    work = "a durable operation, from one HTTP client"
    report.faster(work, first, "raes, its best", [theirs], 25)
    print(f"  {'a second':<18}{report.figure(1 / report.median(first))}, against {report.figure(1 / theirs.seconds)}")
    # A tenth is the noise between two equal servers.
    report.within(f"the same, after {context.operations:,}", "after", late, "at first", first, 1.1)


def idle(context: Context) -> None:
    with servers.raes(context, "raes") as theirs, servers.reeve(context, "state") as ours:
        ours.client().call("GET", "/snapshot")
        time.sleep(IDLE_SECONDS)
        before = [server.process.cpu_seconds() for server in (ours, theirs)]
        time.sleep(IDLE_SECONDS)
        used = [server.process.cpu_seconds() - then for server, then in zip((ours, theirs), before, strict=True)]
        sizes = [server.process.mib() for server in (ours, theirs)]
        owned = [server.process.mib("RssAnon") for server in (ours, theirs)]
    work = f"the idle daemon, over {IDLE_SECONDS} s"
    print(work)
    for name, size, own, cpu in zip(("reeve", "raes"), sizes, owned, used, strict=True):
        print(f"  {name:<18}{report.figure(size)} MiB, of which {report.figure(own)} are not files; CPU {cpu * 1000:.1f} ms")
    report.memory(work, sizes[0], sizes[1], 0.2)
    report.verdict(work, f"{used[0] * 1000:.1f} ms of CPU; the target is none", used[0] < 0.001)
