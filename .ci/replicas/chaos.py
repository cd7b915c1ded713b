#!/usr/bin/env python3
"""Edits many environments through three replicas while those are killed, paused and cut off, and PostgreSQL restarts.

Then it looks for operations that were lost or doubled, for writes by a deposed owner, and for slow takeovers.
"""

import argparse
import http.client
import itertools
import json
import random
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import Cluster, Refused, Replica, lab, running, until

CLIENTS = 8
UNFINISHED = "operations WHERE state IN ('accepted', 'running')"
#: With it a takeover no longer raises the fence, so every check of the fence passes.
NO_FENCE = """
CREATE FUNCTION witness.keep_fence() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN NEW.fence := OLD.fence; RETURN NEW; END $$;
CREATE TRIGGER keep_fence BEFORE UPDATE ON environments FOR EACH ROW EXECUTE FUNCTION witness.keep_fence();
"""


class Load:
    """Clients that each edit their own environments in turn, and send a request again until it has a receipt."""

    def __init__(self, cluster: Cluster, environments: list[str]) -> None:
        self.cluster, self.environments = cluster, environments
        self.acknowledged: dict[str, list[str]] = {name: [] for name in environments}
        self.resent = 0
        self.stopping = threading.Event()

    def edit(self, environment: str, edition: int) -> str:
        request = {"sdl": json.dumps(lab(f"edition {edition}."))}
        headers = {"Idempotency-Key": str(edition), "Prefer": "respond-async"}
        route = f"PUT /environments/{environment}/scenario"

        def send() -> str | None:
            try:
                # Its patience is short, so that some requests are admitted after their sender has given up.
                receipt = random.choice(self.cluster.replicas).ask(route, request, headers, self.cluster.lease / 4)
            except (OSError, http.client.HTTPException, Refused) as error:
                assert not isinstance(error, Refused) or error.status == 503, error
                self.resent += 1
                return None
            assert receipt["accepted"], receipt
            return str(receipt["operation_id"])

        return until("a request was acknowledged", send)

    def step(self, environment: str) -> None:
        receipts = self.acknowledged[environment]
        receipts.append(self.edit(environment, len(receipts)))
        try:
            route = f"GET /environments/{environment}/operations/{receipts[-1]}?wait=1"
            random.choice(self.cluster.replicas).ask(route, patience=self.cluster.lease / 4)
        except (OSError, http.client.HTTPException, Refused) as error:
            assert not isinstance(error, Refused) or error.status == 503, error

    def client(self, index: int) -> None:
        for environment in itertools.cycle(self.environments[index::CLIENTS]):
            if self.stopping.is_set():
                return
            self.step(environment)

    def await_progress(self) -> None:
        enough = self.total() + CLIENTS
        until("the clients went on", lambda: self.total() >= enough)

    def total(self) -> int:
        return sum(map(len, self.acknowledged.values()))


def busiest(cluster: Cluster) -> tuple[Replica, list[str]]:
    owners = cluster.owners()
    victim = Counter(owners.values()).most_common(1)[0][0]
    return victim, [name for name, owner in owners.items() if owner is victim]


def takeover(cluster: Cluster, victim: Replica, owned: list[str], since: float) -> float:
    """Waits until others have claimed all that was the victim's, and returns how long that took."""
    claims = f"""SELECT environment, extract(epoch FROM min(at)) - {since} FROM witness.claims
                 WHERE at > to_timestamp({since}) AND process <> '{victim.name}' GROUP BY environment"""

    def look() -> float | None:
        delays = {name: float(delay) for name, delay in cluster.database.rows(claims)}
        return max(delays[name] for name in owned) if delays.keys() >= set(owned) else None

    return until("the environments were taken over", look, 0.2)


def end(cluster: Cluster, how: signal.Signals) -> float:
    victim, owned = busiest(cluster)
    since = time.time()
    status = cluster.stop(victim, how)
    assert status == (0 if how == signal.SIGTERM else -how), victim.log.read_text()
    settling = 0.0
    if how == signal.SIGTERM:
        # It stays the owner while its calls settle, and then nobody has to wait for its lease to run out.
        settling = time.time() - since
        assert not cluster.database.count(f"replicas WHERE url = '{victim.url}' AND ended = 0"), "it did not hand over"
    delay = max(0, takeover(cluster, victim, owned, since) - settling)
    cluster.start(victim.state.name)
    return delay


def pause(cluster: Cluster) -> float:
    victim, owned = busiest(cluster)
    victim.process.send_signal(signal.SIGSTOP)
    delay = takeover(cluster, victim, owned, time.time())
    victim.process.send_signal(signal.SIGCONT)
    return delay


def cut_off(cluster: Cluster) -> float:
    victim, owned = busiest(cluster)
    # It has stored a plan then, and its next step is to write. That write arrives after the takeover.
    victim.relay.cut_after_commit_of(b'"kind":"planned"')
    until("the relay was cut", lambda: victim.relay.is_cut, 0.005)
    delay = takeover(cluster, victim, owned, time.time())
    victim.relay.heal()
    return delay


def restart_database(cluster: Cluster, action: str, away: float) -> float:
    """The time is counted from when it is back."""
    cluster.database.control(action)
    if action != "restart":
        time.sleep(away)
        cluster.database.control("start")
    since = time.time()
    unkept = """environments e WHERE NOT EXISTS (SELECT FROM replicas WHERE id = e.owner AND ended = 0
                AND expires_at > extract(epoch FROM clock_timestamp()) * 1e6)"""
    until("every environment had an owner again", lambda: not cluster.database.count(unkept), 0.2)
    return time.time() - since


FAULTS: dict[str, Callable[[Cluster], float]] = {
    "kill": lambda cluster: end(cluster, signal.SIGKILL),
    "pause": pause,
    "cut-off": cut_off,
    "database-restart": lambda cluster: restart_database(cluster, "restart", 0),
    "database-crash": lambda cluster: restart_database(cluster, "crash", cluster.lease),
    "shutdown": lambda cluster: end(cluster, signal.SIGTERM),
}


def lost(cluster: Cluster, load: Load) -> int:
    """An edit is carried out by its operation or by one that continues it, unless a later edit has overtaken it."""
    rows = cluster.database.rows(
        """SELECT id, state, context::json ->> 'parent_operation_id', EXISTS (
               SELECT FROM operations later WHERE later.environment = o.environment AND later.number > o.number
               AND later.idempotency_key IS NOT NULL AND later.number < (
                   SELECT max(sequence) FROM journal WHERE environment = o.environment AND operation = o.number)
           ), diagnostics LIKE '%control-plane.interrupted%' OR state = 'cancelled' FROM operations o"""
    )
    children = {parent: id for id, _, parent, _, _ in rows}
    done = {id for id, state, _, overtaken, cut in rows if state == "succeeded" or overtaken == cut == "t"}

    def is_done(id: str | None) -> bool:
        return id is not None and (id in done or is_done(children.get(id)))

    def is_behind(environment: str) -> bool:
        replica, at = random.choice(cluster.replicas), f"GET /environments/{environment}"
        latest = f"edition {len(load.acknowledged[environment]) - 1}."
        seen = replica.ask(f"{at}/drift")
        return latest not in json.dumps(replica.ask(f"{at}/snapshot")) or bool(seen["drifted"] or seen["unknown"])

    with ThreadPoolExecutor(4) as pool:
        behind = sum(pool.map(is_behind, load.environments))
    return behind + sum(not is_done(id) for receipts in load.acknowledged.values() for id in receipts)


def doubled(cluster: Cluster, load: Load) -> int:
    count = cluster.database.count
    admitted = max(0, count("operations WHERE context::json ->> 'parent_operation_id' IS NULL") - load.total())
    continued = count(
        """(SELECT FROM operations o JOIN audit a ON a.operation_id = o.id AND a.action = 'resume'
            GROUP BY context::json ->> 'parent_operation_id' HAVING count(*) > 1) twice"""
    )
    moved = count(
        """(SELECT FROM transitions GROUP BY operation_id,
            CASE WHEN state IN ('accepted', 'running') THEN state END HAVING count(*) > 1) twice"""
    )
    # Each edit has texts of its own, and the simulated world has a line for each time that a file was written.
    worlds = list(cluster.scratch.glob("worlds/*/*/*.jsonl"))
    assert len(worlds) == len(load.environments)
    writes = Counter((world, line) for world in worlds for line in world.read_text().split() if ".content." in line)
    return admitted + continued + moved + sum(times - 1 for times in writes.values())


def writes(cluster: Cluster, by: str) -> int:
    return int(cluster.database.rows(f"SELECT nextval('witness.by_{by}') - 1")[0][0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reeve", type=Path)
    parser.add_argument("--environments", type=int, default=100)
    parser.add_argument("--lease", type=float, default=3, metavar="SECONDS")
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=list(FAULTS))
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--without-fence", action="store_true", help="succeed only if a deposed owner is seen to write")
    arguments = parser.parse_args()

    with running(arguments.reeve, arguments.lease) as cluster, ThreadPoolExecutor(CLIENTS) as pool:
        cluster.options += ["--backend-option", f"worlds={cluster.scratch}/worlds"]
        cluster.start("a", "b", "c")
        cluster.database.rows(Path(__file__).with_name("witness.sql").read_text() + NO_FENCE * arguments.without_fence)
        load = Load(cluster, [f"lab-{index}" for index in range(arguments.environments)])
        list(pool.map(load.step, load.environments))
        until("every environment was built", lambda: not cluster.database.count(UNFINISHED))
        clients, slowest = [pool.submit(load.client, index) for index in range(CLIENTS)], 0.0
        try:
            for fault in arguments.faults * arguments.rounds:
                load.await_progress()
                delay = FAULTS[fault](cluster)
                print(f"{fault}: every environment had an owner after {delay / cluster.lease:.2f} leases", flush=True)
                slowest = max(slowest, delay / cluster.lease)
                until("all had leases", lambda: cluster.database.count("replicas WHERE ended = 0") == 3, 0.2)
            load.await_progress()
        finally:
            load.stopping.set()
            for client in clients:
                client.result()
        until("every operation ended", lambda: not cluster.database.count(UNFINISHED), 0.2)
        missing, twice, deposed = lost(cluster, load), doubled(cluster, load), writes(cluster, "others")
        interrupted = cluster.database.count("audit WHERE action = 'resume'")
        print(f"{load.total()} operations acknowledged, {load.resent} requests sent again, {interrupted} continued")
        print(
            f"{missing} lost, {twice} doubled; {deposed} rows written by the deposed, {writes(cluster, 'owners')} by owners"
        )
        print(f"the slowest takeover took {slowest:.2f} leases of {cluster.lease} s")
    return not deposed if arguments.without_fence else bool(missing or twice or deposed or slowest > 2)


if __name__ == "__main__":
    sys.exit(main())
