#!/usr/bin/env python3
"""Measures what idle environments on `sim` cost one daemon, and fails if that grows with their number."""

import argparse
import os
import re
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from cluster import PATIENCE, Daemon, Database, lab, running

LEASE = 10
#: A renewal, the ending of leases that have run out, and a look for vacancies, four times a lease.
STATEMENTS_PER_SECOND = 3 * 4 / LEASE


TABLES = ("operations", "journal", "holdings", "history", "provenance", "observations", "snapshot", "results")


@dataclass(frozen=True)
class Size:
    built: int
    #: How many times each is there in the end.
    copies: int
    seconds: float


def multiply(state: Path, database: Database | None, copies: int) -> None:
    """Copies the rows and the world of each environment `000-N` to `001-N` and so on, while no daemon runs."""
    script = ["BEGIN"]
    for table, column in [("environments", "name"), *((table, "environment") for table in TABLES)]:
        script.append(f"CREATE TEMPORARY TABLE copy AS SELECT * FROM {table}")
        for copy in range(1, copies):
            id = f", id = '{copy:03}' || substr(id, 4)" * (table == "operations")
            script.append(f"UPDATE copy SET {column} = '{copy:03}' || substr({column}, 4){id}")
            script.append(f"INSERT INTO {table} SELECT * FROM copy")
        script.append("DROP TABLE copy")
    query(state, database, ";".join([*script, "COMMIT", "ANALYZE" if database else ""]))
    for world in list(state.glob("environments/*")):
        for copy in range(1, copies):
            shutil.copytree(world, world.with_name(f"{copy:03}{world.name[3:]}"))


def query(state: Path, database: Database | None, script: str) -> None:
    if database:
        database.rows(script)
        return
    with closing(sqlite3.connect(state / "reeve.db")) as connection:
        connection.executescript(script)


def count(state: Path, database: Database | None, rows: str) -> int:
    if database:
        return database.count(rows)
    with closing(sqlite3.connect(state / "reeve.db")) as connection:
        return int(connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])


def field(daemon: Daemon, files: str, name: str) -> int:
    texts = (file.read_text() for file in Path(f"/proc/{daemon.process.pid}").glob(files))
    return sum(int(value) for text in texts for value in re.findall(rf"^{name}:\s+(\d+)", text, re.MULTILINE))


def cpu_seconds(daemon: Daemon) -> float:
    user, system = Path(f"/proc/{daemon.process.pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def await_quiet(daemon: Daemon, deadline: float) -> None:
    def is_quiet() -> bool:
        before = cpu_seconds(daemon)
        time.sleep(1.5)
        return cpu_seconds(daemon) - before < 0.015

    while not is_quiet():
        assert time.monotonic() < deadline, "the daemon never fell quiet"


def statements(database: Database | None) -> int:
    log = (database.directory / "log").read_text() if database else ""
    return len(re.findall(r"LOG:  (?:statement|execute)", log))


def measure(start: Callable[[], Daemon], database: Database | None, size: Size) -> bool:
    builder, total, seconds = start(), size.built * size.copies, size.seconds
    empty = field(builder, "status", "VmRSS")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda index: builder.up(f"000-{index}", lab("idle")), range(size.built)))
    print(
        f"  building {size.built}: {cpu_seconds(builder):.1f} s of CPU, {field(builder, 'status', 'VmRSS') >> 10} MiB after it"
    )
    builder.end(signal.SIGTERM)
    multiply(builder.state, database, size.copies)

    daemon, began = start(), time.monotonic()
    await_quiet(daemon, began + PATIENCE + total / 10)
    print(f"  taking them up again: {cpu_seconds(daemon):.1f} s of CPU, quiet after {time.monotonic() - began:.1f} s")
    # Each has been looked at by now, and one that was not sound would have been repaired.
    assert count(daemon.state, database, "operations") == total and not count(daemon.state, database, "drift")
    assert "not repaired" not in daemon.log.read_text(), "the daemon could not take them all up at the first try"
    if database:
        assert database.count("environments JOIN replicas ON id = owner AND ended = 0") == total
        database.rows("ALTER SYSTEM SET log_statement = 'all'; SELECT pg_reload_conf()")

    def counters() -> tuple[float, int, int]:
        return cpu_seconds(daemon), field(daemon, "task/*/status", "voluntary_ctxt_switches"), statements(database)

    before = counters()
    time.sleep(seconds)
    cpu, wakeups, sent = (late - early for early, late in zip(before, counters()))
    memory, files = field(daemon, "status", "VmRSS"), len(os.listdir(f"/proc/{daemon.process.pid}/fd"))
    print(
        f"  idle for {seconds} s: {cpu:.2f} s of CPU, {max(wakeups, 0)} wake-ups"
        + f", {sent} statements" * bool(database)
    )
    print(f"  {memory >> 10} MiB, {(memory - empty) // total} KiB for each environment; {files} open files")
    began = time.monotonic()
    daemon.up(f"{size.copies - 1:03}-0", lab("edited"))
    print(f"  an edit of one: {time.monotonic() - began:.3f} s")
    # With SQLite, a statement would wake a thread. So does the end of one that has had nothing to do for a while.
    return 0 < sent <= STATEMENTS_PER_SECOND * seconds + 3 if database else wakeups < 10


def on_sqlite(reeve: Path, size: Size) -> bool:
    daemons: list[Daemon] = []

    def start() -> Daemon:
        daemons.append(daemon := Daemon(reeve, Path(scratch, "state"), {}, ["--backend", "sim"]))
        daemon.await_url()
        daemon.token = daemon.command("token", "create", "--role", "operator").strip()
        return daemon

    with tempfile.TemporaryDirectory() as scratch:
        try:
            return measure(start, None, size)
        finally:
            for daemon in daemons:
                daemon.end()


def on_postgres(reeve: Path, size: Size) -> bool:
    with running(reeve, LEASE) as cluster:
        return measure(lambda: cluster.start("a")[0], cluster.database, size)


def main() -> int:
    stores = {"sqlite": on_sqlite, "postgres": on_postgres}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reeve", type=Path)
    parser.add_argument("--environments", type=int, default=10_000, help="how many to build")
    parser.add_argument("--copies", type=int, default=1, help="then copy their records, to have this many of each")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--stores", nargs="+", choices=stores, default=list(stores))
    arguments = parser.parse_args()
    holds = True
    for store in arguments.stores:
        print(f"{arguments.environments * arguments.copies} environments on {store}", flush=True)
        holds &= stores[store](
            arguments.reeve.resolve(), Size(arguments.environments, arguments.copies, arguments.seconds)
        )
    return not holds


if __name__ == "__main__":
    sys.exit(main())
