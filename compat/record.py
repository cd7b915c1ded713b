#!/usr/bin/env python3
"""Records what a release stores and promises, as compat/VERSION.tar.gz: record.py REEVE

It uses the given binary until every table of the store has rows. It needs the `local` backend, and Debian's PostgreSQL.
"""

import contextlib
import hashlib
import hmac
import http.server
import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
REEVE = Path(sys.argv[1]).resolve()
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
LONGEST_RETENTION = "3650d"
WEBHOOK_SECRET = "not-a-secret"
# Their rows last only while a replica runs, a run is about to start, or a pipeline is at work.
TRANSIENT_TABLES = {"replicas", "run_cues", "pipeline_inputs"}

LAB = """\
name: kept
imports: [{source: "local:kit.sdl.yaml", namespace: kit}]
nodes:
  lan: {type: switch}
  web: {type: compute}
infrastructure:
  lan: {properties: {cidr: 10.0.0.0/24, gateway: 10.0.0.1, internal: true}}
  web: {links: [lan]}
accounts:
  ada:
    node: web
    username: ada
    auth_method: password
    credential_bindings:
      - credential_id: login
        purpose: primary_authentication
        auth_method: password
        material: {classification: secret_fixture, value: not-a-secret}
content:
  motd: {type: file, target: web, path: /etc/motd, text: first}
"""
KIT = "name: kit\nmodule: {id: kept/kit, version: '1', exports: {nodes: [db]}}\nnodes: {db: {type: compute}}\n"
FAILING = """\
name: failing
nodes:
  web: {type: compute, source: nginx}
  db: {type: compute, runtime: {processes: [{name: db, command: ["false"]}]}}
"""

# What is asked of each environment. `{PATH:LIST:KEY}` stands for KEY of each item of LIST in the answer of PATH.
OF_EACH_ENVIRONMENT = [
    "/snapshot",
    "/scenario",
    "/operations",
    "/operations/{/operations:operations:status.operation_id}/events",
    "/audit",
    "/runs/{/runs:runs:number}",
    "/runs/{/runs:runs:number}/events",
    "/agents/{/agents:agents:participant}/calls",
    "/agents/{/agents:agents:participant}/transcript",
    "/agents/{/agents:agents:participant}/checkpoints",
    "/agents/{/agents:agents:participant}/mail",
    "/agent-provenance",
    "/pipeline-runs/{/pipeline-runs:runs:id}",
    "/pipeline-runs/{/pipeline-runs:runs:id}/history",
    "/webhook-deliveries",
]
OF_THE_SERVER = [
    "/tokens",
    "/server/retention",
    "/environments/kept/resources/provision.content.motd/history",
    "/environments/books/builds/default",
    "/environments/books/builds/default/files",
]


def reeve(line: str, exits: int = 0) -> str:
    ended = subprocess.run([REEVE, *shlex.split(line)], check=False, stdout=subprocess.PIPE, text=True)
    assert ended.returncode == exits, line
    return ended.stdout.strip()


def ask(path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> Any:
    headers = headers or {"Authorization": f"Bearer {os.environ['REEVE_TOKEN']}", "Content-Type": "application/json"}
    return json.load(DIRECT.open(urllib.request.Request(os.environ["REEVE_URL"] + path, body, headers)))


@contextlib.contextmanager
def serving(line: str) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("r") as log:
        server = subprocess.Popen([REEVE, *shlex.split(line), "--listen", "127.0.0.1:0"], stderr=log)
        try:
            while not (url := re.search(r"http://[\d.]+:\d+\b", Path(log.name).read_text())):
                assert server.poll() is None, Path(log.name).read_text()
                time.sleep(0.1)
            yield url[0]
        finally:
            server.terminate()
            server.wait()


class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()


def edit(path: str, old: str, new: str) -> None:
    Path(path).write_text(Path(path).read_text().replace(old, new))


def keep_a_lab() -> None:
    """One that a later release must go on with: its saved plan is still to be applied."""
    Path("lab.sdl.yaml").write_text(LAB)
    Path("kit.sdl.yaml").write_text(KIT)
    reeve("lock lab.sdl.yaml")
    reeve("up lab.sdl.yaml --env kept --backend sim")
    edit("lab.sdl.yaml", "first", "second")
    reeve("up lab.sdl.yaml --env kept")
    edit("lab.sdl.yaml", "second", "third")
    reeve("plan lab.sdl.yaml --env kept --out lab.plan")


def fail_to_build() -> None:
    Path("failing.sdl.yaml").write_text(FAILING)
    reeve("up failing.sdl.yaml --env failing --stand-in", exits=4)
    reeve("env policy off --env failing")


def leave_a_run() -> None:
    reeve("up examples/outage.sdl.yaml --env paused --backend sim")
    ask("/environments/paused/runs", b"{}")
    while not ask("/environments/paused/runs")["runs"]:
        time.sleep(0.1)
    reeve("runs pause --env paused")


def score() -> None:
    reeve("run examples/outage.sdl.yaml --env outage")
    reeve("run examples/orders.sdl.yaml --env orders --agent clerk=runner --model-script examples/orders.model.toml")
    reeve("export --env orders --out run.tar.gz")


def build_a_contract() -> None:
    Path("one.json").write_text(json.dumps(json.loads(Path("examples/build/contracts.json").read_text())[:1]))
    reeve("build apply one.json --env books --out books --model-script examples/build/model.toml")


def play_the_crew() -> None:
    """It stays up, and is recorded without its nodes, as a host that has restarted would have it."""
    edit("examples/crew/crew.reeve.toml", "[participant.lead]", "[participant.lead]\nkeep_memory = true")
    limited = reeve("token create --role operator --name limited --expires never --max-nodes 9")
    variables = os.environ | {"REEVE_TOKEN": limited}
    up = [str(REEVE), "up", "examples/crew/crew.sdl.yaml", "--server", os.environ["REEVE_URL"]]
    subprocess.run(up, env=variables, check=True)
    reeve("env policy report")
    subprocess.run(["examples/crew/play.py"], check=True)
    while not ask("/drift")["recorded"]:
        time.sleep(0.2)


def answer_a_webhook() -> None:
    side_file = Path("examples/pipeline/pipelines.reeve.toml")
    receiver = http.server.HTTPServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    with side_file.open("a") as file:
        file.write(f'\n[webhook.chat]\nsecret_env = "RELEASE_SECRET"\nurl = "http://127.0.0.1:{receiver.server_port}"\n')
    with serving("model serve examples/pipeline/model.toml") as url:
        edit(str(side_file), "http://127.0.0.1:8080", url)
        reeve("up examples/pipeline/pipelines.sdl.yaml --env notes")
        reeve("exec desk --env notes -- mkdir -p /workspace")
        reeve("cp examples/pipeline/changes.txt desk:/workspace --env notes")
        body = b'{"action": "published", "release": {"tag": "1.4.0"}}'
        signature = hmac.new(WEBHOOK_SECRET.encode(), body, hashlib.sha256).hexdigest()
        started = ask("/environments/notes/webhooks/release", body, {"X-Reeve-Signature": signature})
        reeve(f"pipeline logs {started['run_id']} --follow --env notes")
    while any(it["state"] != "delivered" for it in ask("/environments/notes/webhook-deliveries")["deliveries"]):
        time.sleep(0.2)
    reeve("down --env notes")


def paths(root: str, template: str) -> list[str]:
    slot = re.search(r"\{(.*):(.*):(.*)\}", template)
    if not slot:
        return [root + template]
    values = ask(root + slot[1])[slot[2]]
    for key in slot[3].split("."):
        values = [value[key] for value in values]
    return [root + template.replace(slot[0], str(value)) for value in values]


def answers() -> dict[str, Any]:
    roots = [f"/environments/{it['name']}" for it in ask("/environments")["environments"]]
    asked = [path for root in roots for template in OF_EACH_ENVIRONMENT for path in paths(root, template)]
    found = {path: ask(path) for path in OF_THE_SERVER}
    for path in asked:
        # Not every environment has a scenario, nor every agent a transcript.
        with contextlib.suppress(urllib.error.HTTPError):
            found[path] = ask(path)
    return found


def commands(words: str = "") -> dict[str, list[str]]:
    """Each command with its options."""
    text = reeve(f"{words} --help")
    found = {words: re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.MULTILINE)}
    listed = re.search(r"^Commands:\n(.*?)\n\n", text, re.MULTILINE | re.DOTALL)
    for name in re.findall(r"^  (?!help\b)(\S+)", listed[1] if listed else "", re.MULTILINE):
        found |= commands(f"{words} {name}".strip())
    return found


def move_to_postgres(release: Path) -> None:
    """Writes the dump of the database, and the file that names the state directory to which its labs are pinned."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as state:
        url = subprocess.check_output([REPOSITORY / ".ci/postgres", "start", folder], text=True).strip()
        try:
            subprocess.run(["psql", url, "--command", "CREATE SCHEMA released_schema"], check=True)
            database = f"--database-url {url}?options=-csearch_path%3Dreleased_schema"
            reeve(f"restore {release}/store.backup --state {state} {database}")
            shutil.copy(Path(state, "site"), release / ".reeve")
            dump = subprocess.check_output(["pg_dump", url, "--schema", "released_schema", "--no-owner"], text=True)
            # The test makes the schema, and an older psql does not know these commands.
            (release / "postgres.sql").write_text(re.sub(r"(?m)^(CREATE SCHEMA|\\(un)?restrict) .*", "", dump))
        finally:
            subprocess.run([REPOSITORY / ".ci/postgres", "stop", folder], check=True)


def empty_tables(database: Path) -> set[str]:
    with contextlib.closing(sqlite3.connect(database)) as store:
        tables = [name for (name,) in store.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        return {name for name in tables if not store.execute(f'SELECT 1 FROM "{name}"').fetchone()}


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def record(release: Path) -> None:
    shutil.copytree(REPOSITORY / "examples", "examples", ignore=shutil.ignore_patterns("*-backend", "*-sandbox"))
    os.environ["RELEASE_SECRET"] = WEBHOOK_SECRET
    os.environ["REEVE_TOKEN"] = reeve("token create --role operator --name keeper --expires never")
    reeve(f"retention {LONGEST_RETENTION}")
    with serving("serve") as os.environ["REEVE_URL"]:
        for use in keep_a_lab, fail_to_build, score, build_a_contract, play_the_crew, answer_a_webhook:
            use()
        (release / "answers.json").write_text(json.dumps(answers()))
        # It goes on, so no answer about it would last.
        leave_a_run()
    reeve(f"backup {release}/store.backup")
    (release / "token").write_text(os.environ["REEVE_TOKEN"])
    (release / "commands.json").write_text(json.dumps(commands()))
    shutil.copytree(REPOSITORY / "api", release / "api")
    shutil.copytree("examples", release / "examples")
    for name in "lab.sdl.yaml", "kit.sdl.yaml", "raes.lock.json", "lab.plan", "run.tar.gz":
        shutil.copy(name, release)
    for world in ".reeve/environments/kept", ".reeve/environments/paused":
        shutil.copytree(world, release / world)
    for file in Path(".reeve").glob("reeve.*"):
        shutil.copy(file, release / ".reeve")
    move_to_postgres(release)
    unused = empty_tables(release / ".reeve/reeve.db") - TRANSIENT_TABLES
    assert not unused, f"nothing here writes to {sorted(unused)}"


def main() -> None:
    archive = REPOSITORY / "compat" / f"{reeve('--version').split()[1]}.tar.gz"
    if archive.exists():
        sys.exit(f"{archive} exists, and a release is recorded once")
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as release, contextlib.chdir(work):
        try:
            record(Path(release))
        finally:
            for environment in json.loads(reeve("env list --format json"))["environments"]:
                reeve(f"down --env {environment['name']}")
        with tarfile.open(archive, "w:gz") as tar:
            tar.add(release, ".", filter=anonymous)


if __name__ == "__main__":
    main()
