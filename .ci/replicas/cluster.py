"""Replicas of `reeve serve` on a PostgreSQL server of their own, all on loopback. Only children are signalled."""

import http.client
import json
import os
import re
import shutil
import signal
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from relay import Relay

T = TypeVar("T")
POSTGRES = Path(__file__).resolve().parent.parent / "postgres"
#: It only turns a hang into a failure.
PATIENCE = 180


def until(what: str, look: Callable[[], T | None], pause: float = 0.05) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"it never happened that {what}"
        time.sleep(pause)
    return found


def lab(text: str, nodes: int = 2) -> dict[str, Any]:
    names = [f"n{index}" for index in range(nodes)]
    return {
        "name": "lab",
        "nodes": {"lan": {"type": "switch"}} | {name: {"type": "compute"} for name in names},
        "infrastructure": {"lan": {}} | {name: {"links": ["lan"]} for name in names},
        "content": {f"note-{name}": {"type": "file", "target": name, "path": "/note", "text": text} for name in names},
    }


class Database:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.url = self.control("start")

    def control(self, action: str) -> str:
        ran = subprocess.run([POSTGRES, action, self.directory], check=True, text=True, stdout=subprocess.PIPE)
        return ran.stdout.strip()

    def rows(self, statement: str) -> list[list[str]]:
        psql = ["psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set", "ON_ERROR_STOP=1", self.url]
        answer = subprocess.run(psql, input=statement, check=True, text=True, stdout=subprocess.PIPE).stdout
        return [line.split("|") for line in answer.splitlines()]

    def count(self, rows: str) -> int:
        return int(self.rows(f"SELECT count(*) FROM {rows}")[0][0])


class Refused(Exception):
    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"{status} {body[:400].decode(errors='replace')}")
        self.status = status


class Daemon:
    """One process of `reeve serve`."""

    def __init__(self, reeve: Path, state: Path, variables: dict[str, str], options: Sequence[str]) -> None:
        own = {name: value for name, value in os.environ.items() if not name.startswith("REEVE_")}
        self.reeve, self.state, self.token, self.authority = reeve, state, "", ""
        self.variables = own | {"REEVE_STATE": str(state), "REEVE_LOG": "warn"} | variables
        self.log = Path(tempfile.mkdtemp(dir=state.parent)) / "log"
        with self.log.open("w") as log:
            serve = [str(reeve), "serve", "--listen", "127.0.0.1:0", *options]
            self.process = subprocess.Popen(serve, env=self.variables, stdin=subprocess.DEVNULL, stderr=log)

    def await_url(self) -> None:
        def look() -> re.Match[str] | None:
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"Serving .* at (https?://[0-9.:]+)\n", self.log.read_text())

        self.url = until("the server listened", look)[1]

    def command(self, *arguments: str, stdin: str = "") -> str:
        """Runs the command line against this server's socket."""
        ran = subprocess.run(
            [self.reeve, *arguments],
            env=self.variables,
            input=stdin,
            text=True,
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
        assert ran.returncode == 0, f"reeve {' '.join(arguments)}: {ran.stderr}"
        return ran.stdout

    def connection(self, patience: float = PATIENCE) -> http.client.HTTPConnection:
        url = urlsplit(self.url)
        if url.scheme == "http":
            return http.client.HTTPConnection(url.netloc, timeout=patience)
        trust = ssl.create_default_context(cafile=self.authority)
        trust.check_hostname = False
        return http.client.HTTPSConnection(url.netloc, timeout=patience, context=trust)

    @contextmanager
    def open(
        self, route: str, body: object = None, headers: dict[str, str] | None = None, patience: float = PATIENCE
    ) -> Iterator[http.client.HTTPResponse]:
        method, path = route.split(" ")
        usual = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        with closing(self.connection(patience)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body), usual | (headers or {}))
            response = connection.getresponse()
            if response.status >= 400:
                raise Refused(response.status, response.read())
            yield response

    def ask(
        self, route: str, body: object = None, headers: dict[str, str] | None = None, patience: float = PATIENCE
    ) -> Any:
        with self.open(route, body, headers, patience) as response:
            return json.loads(response.read() or "null")

    def await_end(self, environment: str, receipt: Any) -> Any:
        def look() -> Any:
            status = self.ask(f"GET /environments/{environment}/operations/{receipt['operation_id']}?wait=60")
            return None if status["state"] in ("accepted", "running") else status

        return until("the operation ended", look)

    def up(self, environment: str, scenario: object, **more: object) -> None:
        receipt = self.ask(f"PUT /environments/{environment}/scenario", {"sdl": json.dumps(scenario)} | more)
        status = self.await_end(environment, receipt)
        assert status["state"] == "succeeded", status

    def end(self, how: signal.Signals = signal.SIGKILL) -> int:
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)


class Replica(Daemon):
    """It reaches the database through a relay of its own, under an `application_name` that no other process has."""

    def __init__(self, cluster: "Cluster", state: Path, name: str) -> None:
        url = urlsplit(cluster.database.url)
        self.name, self.relay = name, cluster.stack.enter_context(Relay([url.port or 0]))
        relayed = url.geturl().replace(f":{url.port}/", f":{self.relay.port}/")
        variables = {
            "REEVE_DATABASE_URL": f"{relayed}?application_name={name}&sslmode=disable",
            "REEVE_KEY_FILE": str(cluster.scratch / "key"),
        }
        super().__init__(cluster.reeve, state, variables, cluster.options)
        self.authority = cluster.authority
        cluster.stack.callback(self.end)


class Cluster:
    def __init__(self, stack: ExitStack, reeve: Path, lease: float) -> None:
        self.stack, self.reeve, self.lease = stack, reeve.resolve(), lease
        self.scratch, home = (Path(tempfile.mkdtemp(prefix="reeve-replicas-")) for _ in range(2))
        for directory in (self.scratch, home):
            stack.callback(shutil.rmtree, directory)
        self.database = Database(home)
        stack.callback(self.database.control, "crash")
        self.options = ["--lease", f"{lease}s", "--backend", "sim"]
        self.replicas: list[Replica] = []
        self.started, self.token, self.authority = 0, "", ""

    def start(self, *states: str) -> list[Replica]:
        """Starts a replica in each of these state directories, all at once."""
        new = [Replica(self, self.scratch / state, f"{state}.{self.started}") for state in states]
        self.started += 1
        for replica in new:
            replica.await_url()
            self.token = replica.token = self.token or replica.command("token", "create", "--role", "operator").strip()
        self.replicas = self.replicas + new
        return new

    def stop(self, replica: Replica, how: signal.Signals) -> int:
        self.replicas = [other for other in self.replicas if other is not replica]
        return replica.end(how)

    def owners(self) -> dict[str, Replica]:
        """Of the environments whose owner is running and has a lease."""
        by_url = {replica.url: replica for replica in self.replicas}
        rows = self.database.rows("SELECT name, url FROM environments JOIN replicas ON id = owner AND ended = 0")
        return {name: by_url[url] for name, url in rows if url in by_url}

    def other_than(self, replica: Replica) -> Replica:
        return next(other for other in self.replicas if other is not replica)


@contextmanager
def running(reeve: Path, lease: float) -> Iterator[Cluster]:
    with ExitStack() as stack:
        cluster = Cluster(stack, reeve, lease)
        try:
            yield cluster
        except BaseException:
            for log in cluster.scratch.glob("*/log"):
                print(f"--- a replica's log\n{log.read_text()[-3000:]}")
            raise
