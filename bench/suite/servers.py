"""Reeve's daemon and RAES's, each durable and on loopback, behind one client."""

import contextlib
import http.client
import json
import re
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from .context import Context, expect
from .inputs import Json
from .measure import Process, run

EMPTY_PLAN = b'{"operations": [], "realization_authority": []}'


def compact(document: Json) -> bytes:
    """RAES takes at most 1 MB, which the plan of 30 nodes nearly fills."""
    return json.dumps(document, separators=(",", ":")).encode()


class Client:
    """One connection, kept open."""

    def __init__(self, url: str, token: str) -> None:
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=600)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def call(self, method: str, path: str, body: bytes | Json | None = None) -> Json:
        self.connection.request(
            method, path, compact(body) if isinstance(body, dict) else body, self.headers
        )
        reply = self.connection.getresponse()
        text = reply.read()
        expect(f"the status of {method} {path}, which says {text[:300]!r}", reply.status, 200)
        document: Json = json.loads(text)
        return document

    def outcome(self, receipt: Json, environment: str = "") -> Json:
        """The status of an operation, which must succeed."""
        while (status := self.call("GET", f"{environment}/operations/{receipt['operation_id']}"))["state"] in (
            "accepted",
            "running",
        ):
            time.sleep(0.005)
        expect(f"the end of an operation, with {status['diagnostics']}", status["state"], "succeeded")
        return status

    def up(self, scenario: str, environment: str = "") -> Json:
        return self.outcome(self.call("PUT", f"{environment}/scenario", {"sdl": scenario}), environment)

    def operate(self, environment: str = "") -> Json:
        """The least that is an operation. Both servers answer once it has ended."""
        receipt = self.call("POST", f"{environment}/operations/provisioning", EMPTY_PLAN)
        expect("the receipt", receipt["accepted"], True)
        return receipt


@dataclass(frozen=True)
class Server:
    process: Process
    url: str
    token: str

    def client(self) -> Client:
        return Client(self.url, self.token)


@contextlib.contextmanager
def started(command: list[str | Path], log: Path, greeting: str) -> Iterator[tuple[int, str]]:
    """Gives the server's pid, and what matches `greeting` in its output."""
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            while not (found := re.search(greeting, log.read_text())):
                expect(f"the exit of a server that said {log.read_text()!r}", server.poll(), None)
                time.sleep(0.01)
            yield server.pid, found[0]
        finally:
            server.terminate()


@contextlib.contextmanager
def reeve(context: Context, state: str, backend: str = "sim") -> Iterator[Server]:
    cli = context.cli(state)
    command = [*cli, "serve", "--listen", "127.0.0.1:0", "--backend", backend, "--rate-limit", "1000000"]
    with started(command, context.folder / f"{state}.log", r"http://[\d.:]+(?=\n)") as (pid, url):
        yield Server(Process(pid), url, run([*cli, "token", "create", "--role", "operator"])[1].decode().strip())


@contextlib.contextmanager
def raes(context: Context, state: str) -> Iterator[Server]:
    command = [*context.raes_server, "--port", "0", "--store", context.folder / state]
    with started(command, context.folder / f"{state}.log", r"\{.*\}") as (_, greeting):
        said = json.loads(greeting)
        server = Server(Process(said["pid"]), said["url"], said["token"])
        server.client().call("GET", "/snapshot")
        yield server
