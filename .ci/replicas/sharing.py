#!/usr/bin/env python3
"""What a user sees of replicas: any of them serves any environment, over TLS, whichever owns it and whichever dies."""

import argparse
import http.client
import json
import os
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cluster import PATIENCE, Cluster, Refused, Replica, lab, running, until

SERVICE = "echo started; exec python3 -m http.server 8000 --directory /srv"
REAL = {
    "name": "real",
    "nodes": {
        "web": {"type": "compute", "runtime": {"processes": [{"name": "site", "command": ["sh", "-c", SERVICE]}]}}
    },
    "content": {"page": {"type": "file", "target": "web", "path": "/srv/page", "text": "served"}},
}
STUCK = {
    "sdl": json.dumps(
        {
            "name": "stuck",
            "nodes": {"web": {"type": "compute", "features": ["slow"]}},
            "features": {"slow": {"type": "configuration"}},
        }
    ),
    "side_file": "[feature.slow]\nrun = 'sleep 1000'\n",
    "backend": "local",
}
TIMELINE = {
    "name": "timeline",
    "nodes": {"app": {"type": "compute", "injects": ["early", "late"]}},
    "injects": {"early": {}, "late": {}},
    "events": {"first": {"injects": ["early"]}, "second": {"injects": ["late"]}},
    "scripts": {"day": {"start_time": 0, "end_time": "3 s", "speed": 1, "events": {"first": 0, "second": "3 s"}}},
    "stories": {"all": {"scripts": ["day"]}},
}
CREW = {
    "name": "crew",
    "nodes": {"app": {"type": "compute"}},
    "entities": {"staff": {"role": "blue"}},
    "agents": {"guest": {"entity": "staff"}, "played": {"entity": "staff"}},
}
SCRIPT = '[[turn]]\ncalls = [{ tool = "task", arguments = {} }]\n[[turn]]\ndelay_ms = 1000\ntext = "All done."\n'
ASYNC = {"Prefer": "respond-async"}


def refusal(request: Callable[[], object]) -> Refused:
    try:
        answer = request()
    except Refused as refused:
        return refused
    raise AssertionError(f"it was answered: {answer}")


def owner_and_other(cluster: Cluster, environment: str) -> tuple[Replica, Replica]:
    owner = until("it had an owner", lambda: cluster.owners().get(environment))
    return owner, cluster.other_than(owner)


def bearer(replica: Replica, **terms: str) -> tuple[dict[str, str], str]:
    token = replica.ask("POST /tokens", terms)
    return {"Authorization": f"Bearer {token['token']}"}, token["id"]


@contextmanager
def command_beside(replica: Replica, *arguments: str) -> Iterator[Callable[[], str]]:
    """Gives a way to read the next line that the command prints."""
    line = [str(replica.reeve), *arguments]
    pipes: Any = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(line, env=replica.variables, text=True, **pipes) as process:
        try:
            assert process.stdout
            yield process.stdout.readline
        finally:
            process.kill()


def work_for_a_node_reaches_its_owner(cluster: Cluster) -> None:
    _, other = owner_and_other(cluster, "real")
    assert other.command("exec", "--env", "real", "web", "--", "cat", stdin="there and back") == "there and back"
    assert "served" in other.ask("POST /environments/real/nodes/web/exec", {"argv": ["cat", "/srv/page"]})["stdout"]
    assert not other.ask("GET /environments/real/drift")["unknown"]
    for request in ("stop", "start"):
        receipt = other.ask(f"POST /environments/real/nodes/web/{request}")
        assert other.await_end("real", receipt)["state"] == "succeeded"

    sent, back = cluster.scratch / "sent", cluster.scratch / "back"
    sent.write_bytes(os.urandom(3 << 20))
    other.command("cp", "--env", "real", str(sent), "web:/srv/blob")
    other.command("cp", "--env", "real", "web:/srv/blob", str(back))
    assert back.read_bytes() == sent.read_bytes()

    with command_beside(other, "logs", "--env", "real", "--follow") as line:
        assert "started" in line()
    with command_beside(other, "forward", "--env", "real", "web:8000") as line:
        port = int(line().rsplit(":", 1)[1])

        def is_served() -> bool:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), PATIENCE) as connection:
                connection.sendall(b"GET /page HTTP/1.0\r\n\r\n")
                return connection.makefile().read().endswith("served")
            return False

        until("the node's port answered", is_served)


def a_forwarded_request_has_its_callers_authority(cluster: Cluster) -> None:
    owner, other = owner_and_other(cluster, "real")
    route, command = "POST /environments/real/nodes/web/exec", {"argv": ["true"]}
    other.ask(route, command, bearer(owner, role="operator", name="ada")[0])
    assert owner.ask("GET /environments/real/audit?actor=ada")["records"][0]["action"] == "exec web"
    auditor, outsider = bearer(owner, role="auditor")[0], bearer(owner, role="operator", environment="another")[0]
    assert refusal(lambda: other.ask(route, command, auditor)).status == 403
    assert refusal(lambda: other.ask(route, command, outsider)).status == 403
    lease = cluster.database.rows("SELECT owner FROM environments WHERE name = 'real'")[0][0]
    unsigned = refusal(lambda: owner.ask(route, command, {"reeve-replica": f"{lease} owner 0 sha256:{'0' * 64}"}))
    assert unsigned.status == 401 and "not signed" in str(unsigned)


def any_replica_streams_events_until_another_revokes_the_token(cluster: Cluster) -> None:
    builder, watcher, revoker = cluster.replicas
    headers, token = bearer(revoker, role="auditor")
    with watcher.open("GET /environments/followed/events", headers=headers) as stream:
        for edition in ("first", "second"):
            builder.up("followed", lab(edition))
            assert any(b'"state":"succeeded"' in line for line in iter(stream.readline, b""))
        revoker.ask(f"DELETE /tokens/{token}")
        stream.read()
    assert refusal(lambda: builder.ask("GET /environments", headers=headers)).status == 401


def any_replica_stops_the_operation_at_work(cluster: Cluster) -> None:
    stuck = cluster.replicas[0].ask("PUT /environments/stuck/scenario", STUCK, ASYNC)
    _, other = owner_and_other(cluster, "stuck")
    queued = other.ask("PUT /environments/stuck/scenario", STUCK, ASYNC)
    assert other.ask(f"POST /environments/stuck/operations/{queued['operation_id']}/cancel")["state"] == "cancelled"
    begun = "journal WHERE environment = 'stuck' AND kind = 'begun' AND address LIKE '%feature%'"
    until("the feature began", lambda: cluster.database.count(begun))
    assert other.await_end("stuck", other.ask("DELETE /environments/stuck/scenario"))["state"] == "succeeded"
    assert other.await_end("stuck", stuck)["state"] in ("cancelled", "indeterminate")


def an_owner_that_is_cut_off_stops_its_commands(cluster: Cluster) -> None:
    owner, other = owner_and_other(cluster, "real")
    with command_beside(other, "exec", "--env", "real", "web", "--", "sh", "-c", "echo $$; exec sleep 1000") as line:
        pid = line().strip()
        owner.relay.cut()
        assert not line()
    assert "no-lease" in str(refusal(lambda: owner.ask("GET /health/ready")))
    owner.relay.heal()

    def is_dead() -> bool:
        with suppress(Refused):
            ran = other.ask("POST /environments/real/nodes/web/exec", {"argv": ["test", "-e", f"/proc/{pid}"]})
            return bool(ran["exit"] == {"code": 1})
        return False

    until("the command was dead", is_dead)


def a_dead_owners_run_and_expiry_move_and_its_local_lab_stays(cluster: Cluster) -> None:
    owner, other = owner_and_other(cluster, "real")
    rest = [replica for replica in cluster.replicas if replica is not owner]
    # Whoever admits the first operation claims the environment, unless another is looking for one just then.
    mine: list[str] = []
    for name in (f"roaming-{index}" for index in range(100) if len(mine) < 2):
        owner.up(name, TIMELINE, side_file="[inject.early]\nrun = 'true'\n[inject.late]\nrun = 'true'\n")
        mine += [name] * (cluster.owners()[name] is owner)
    running, expiring = (f"/environments/{name}" for name in mine)
    other.ask("POST /environments/real/nodes/web/exec", {"argv": ["touch", "/srv/kept"]})
    other.ask(f"PUT {expiring}/upkeep/ttl", {"seconds": 2})
    other.ask(f"POST {running}/runs", {})
    cluster.stop(owner, signal.SIGKILL)

    until("the run ended", lambda: other.ask(f"GET {running}/runs")["runs"][0].get("ended_at"))
    log = other.ask(f"GET {running}/runs/1/events")["events"]
    told = [event.get("inject", event["kind"]) for event in log if event["kind"] in ("recovered", "inject")]
    assert told.count("late") == told.count("recovered") == 1 and told.count("early") <= 1, log
    until("the lab expired", lambda: not other.ask(f"GET {expiring}/scenario").get("scenario_name"))

    edit = REAL | {"accounts": {"ada": {"node": "web", "username": "ada"}}}
    waiting = other.ask("PUT /environments/real/scenario", {"sdl": json.dumps(edit)}, ASYNC)
    pinned = refusal(lambda: other.ask("GET /environments/real/status"))
    assert pinned.status == 503 and (owner.state / "site").read_text().strip() in str(pinned), pinned
    assert cluster.owners().get("real") not in rest
    cluster.start(owner.state.name)
    assert other.await_end("real", waiting)["state"] == "succeeded"
    assert (
        other.command("exec", "--env", "real", "web", "--", "sh", "-c", "ls /srv/kept; id -un ada")
        == "/srv/kept\nada\n"
    )


def an_agent_calls_through_any_replica_and_outlives_its_owner(cluster: Cluster) -> None:
    cluster.replicas[0].up("guests", CREW)
    owner, other = owner_and_other(cluster, "guests")
    token = other.ask("POST /environments/guests/agents/guest/join", {})["token"]
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": "once"}
    first = other.ask("POST /gateway/tools/task", {}, headers)["call_id"]
    assert cluster.stop(owner, signal.SIGTERM) == 0
    for replica in cluster.replicas:
        assert replica.ask("POST /gateway/tools/task", {}, headers)["call_id"] == first
        assert (
            replica.ask("POST /gateway/tools/task", {}, headers | {"Idempotency-Key": replica.name})["call_id"] != first
        )
    cluster.start(owner.state.name)


def the_runner_goes_on_at_the_next_owner(cluster: Cluster) -> None:
    at, script = "/environments/crew", cluster.scratch / "model.toml"
    script.write_text(SCRIPT)
    with command_beside(cluster.replicas[0], "model", "serve", str(script), "--listen", "127.0.0.1:0") as line:
        model = f'[model.default]\napi = "openai"\nmodel = "scripted"\nbase_url = "{line().strip()}"\n'
        cluster.replicas[0].up("crew", CREW, side_file=model)
        owner, other = owner_and_other(cluster, "crew")
        with other.open(f"GET {at}/events?agents=true") as stream:
            other.ask(f"POST {at}/agents/played/run", {})
            assert any(b"agent.tool_complete" in line for line in iter(stream.readline, b""))
            cluster.stop(owner, signal.SIGKILL)

        # Nothing asks for the runner: its new owner takes it up.
        ended = "results WHERE environment = 'crew' AND document::json ->> 'terminal_reason' IS NOT NULL"
        until("the runner's episode ended", lambda: cluster.database.count(ended))
    entries = other.ask(f"GET {at}/agents/played/transcript")["entries"]
    assert [entry["kind"] for entry in entries if entry["kind"] in ("reply", "result")] == [
        "reply",
        "result",
        "reply",
    ], entries
    cluster.start(owner.state.name)


def a_command_with_no_server_of_its_own_uses_the_owners(cluster: Cluster) -> None:
    owners, variables = cluster.owners(), cluster.replicas[0].variables | {"REEVE_STATE": str(cluster.scratch / "desk")}
    line = [str(cluster.reeve), "exec", "--env", "real", "web", "--", "cat", "/srv/page"]
    assert subprocess.check_output(line, env=variables, stdin=subprocess.DEVNULL) == b"served"
    assert cluster.owners() == owners


CHECKS = (
    work_for_a_node_reaches_its_owner,
    a_forwarded_request_has_its_callers_authority,
    any_replica_streams_events_until_another_revokes_the_token,
    any_replica_stops_the_operation_at_work,
    a_command_with_no_server_of_its_own_uses_the_owners,
    an_owner_that_is_cut_off_stops_its_commands,
    a_dead_owners_run_and_expiry_move_and_its_local_lab_stays,
    an_agent_calls_through_any_replica_and_outlives_its_owner,
    the_runner_goes_on_at_the_next_owner,
)


def speak_tls(cluster: Cluster) -> None:
    """With a certificate for a public name, and not for the addresses at which the replicas reach each other."""
    certificate, key = str(cluster.scratch / "certificate.pem"), str(cluster.scratch / "key.pem")
    make = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=reeve.example"]
    subprocess.run([*make, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    cluster.options += ["--tls-cert", certificate, "--tls-key", key]
    cluster.authority = certificate


def take_down(cluster: Cluster) -> None:
    """Namespaces outlive their engine, and only their own state directory's can remove them."""
    for replica in cluster.replicas:
        replica.relay.heal()
    cluster.start(*{"a", "b", "c"} - {replica.state.name for replica in cluster.replicas})
    for environment in ("real", "stuck"):
        with suppress(Refused, http.client.HTTPException):
            receipt = cluster.replicas[0].ask(f"DELETE /environments/{environment}/scenario")
            cluster.replicas[0].await_end(environment, receipt)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reeve", type=Path)
    parser.add_argument("--lease", type=float, default=2, metavar="SECONDS")
    parser.add_argument("--only", default="", help="run the checks that have this in their names")
    arguments = parser.parse_args()
    with running(arguments.reeve, arguments.lease) as cluster:
        speak_tls(cluster)
        cluster.start("a", "b", "c")
        try:
            cluster.replicas[0].up("real", REAL, backend="local")
            for check in (check for check in CHECKS if arguments.only in check.__name__):
                check(cluster)
                print("holds:", check.__name__.replace("_", " "), flush=True)
        finally:
            take_down(cluster)


if __name__ == "__main__":
    main()
