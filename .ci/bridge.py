"""Applies scenarios on a stub backend of RAES, through the bridge: bridge.py REEVE PYTHON VERSION

Importing RAES takes seconds, so the commands share an engine, which is restarted once to see that nothing is lost.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

REEVE, PYTHON, VERSION = os.path.abspath(sys.argv[1]), sys.argv[2], sys.argv[3]
HERE = Path(__file__).resolve().parent
BRIDGE = "remote:" + shlex.join([REEVE, "bridge", "--python", PYTHON])
BACKEND = ("--backend", f"{BRIDGE} raes_backend_stubs.stubs:create_stub_target", "--backend-option", "with_time=false")
MOTD, WORKFLOW, OBJECTIVE = "provision.content.motd", "orchestration.workflow.check", "evaluation.objective.have-web"
PARTICIPANT = "participant.ada"


def reeve(*words: str) -> str:
    ran = subprocess.run([REEVE, *words], capture_output=True, text=True, check=False)
    assert ran.returncode == 0, f"reeve {shlex.join(words)}\n{ran.stdout}{ran.stderr}"
    return ran.stdout


def document(*words: str) -> Any:
    return json.loads(reeve(*words, "--format", "json"))


@contextmanager
def engine() -> Iterator[str]:
    """It is given no backend, so it has to find the one that `up` names."""
    with subprocess.Popen([REEVE, "serve", "--listen", "127.0.0.1:0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr or [] if (found := re.search(r"http://[0-9.:]+", line)))
        finally:
            server.terminate()
            server.communicate()


def move_episode(url: str, action: str) -> None:
    token = reeve("token", "create", "--role", "operator").strip()
    route = f"{url}/environments/drill/participants/{PARTICIPANT}/episodes/{action}"
    request = urllib.request.Request(route, method="POST", headers={"Authorization": f"Bearer {token}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        assert json.load(reply)["accepted"]


def backend_snapshot(name: str) -> Any:
    return json.loads(Path(f".reeve/environments/{name}/bridge.json").read_text())["snapshot"]


def agree(name: str, text: str) -> Any:
    """Reeve's snapshot, once it is seen to hold what the backend's does."""
    ours, theirs = document("snapshot", "--env", name), backend_snapshot(name)
    assert ours["entries"][MOTD]["payload"]["spec"]["text"] == text
    # The stub leaves out a field that has a default. Reeve writes it, as RAES's own `to_payload` does.
    for workflow in theirs["orchestration_results"].values():
        for step in workflow["steps"].values():
            step.setdefault("attempt_provenance", [])
    for snapshot in ours, theirs:
        snapshot["payloads"] = {address: entry["payload"] for address, entry in snapshot["entries"].items()}
    for field in "payloads", "orchestration_results", "orchestration_history", "participant_episode_results":
        assert ours[field] == theirs[field], f"{field}: {ours[field]} != {theirs[field]}"
    return ours


def check(drill: str) -> None:
    scenarios = {"plain": drill.partition("# The check also")[0], "drill": drill}
    with engine() as url:
        for name, text in scenarios.items():
            Path(f"{name}.sdl.yaml").write_text(text)
            reeve("up", f"{name}.sdl.yaml", "--env", name, *BACKEND)
        move_episode(url, "initialize")
        assert not agree("plain", "before")["orchestration_results"]
        results = agree("drill", "before")
        assert results["orchestration_results"][WORKFLOW]["workflow_status"] == "running"
        assert results["evaluation_results"][OBJECTIVE]["detail"] == f"stub result for {OBJECTIVE}"
    with engine() as url:
        move_episode(url, "reset")
        assert backend_snapshot("drill")["participant_episode_results"][PARTICIPANT]["sequence_number"] == 1
        for name, text in scenarios.items():
            Path(f"{name}.sdl.yaml").write_text(text.replace("text: before", "text: after"))
            changed = document("up", f"{name}.sdl.yaml", "--env", name)["operation"]["changed_addresses"]
            assert changed == [MOTD], changed
            agree(name, "after")
            assert "1 of 1 node" in reeve("status", "--env", name)
            reeve("down", "--env", name)
            assert not document("snapshot", "--env", name)["entries"]
            assert not Path(f".reeve/environments/{name}").exists()
        reeve("up", "drill.sdl.yaml", "--env", "drill", *BACKEND)
        move_episode(url, "terminate")
        assert agree("drill", "after")["participant_episode_results"][PARTICIPANT]["status"] == "terminated"


def check_faults() -> None:
    """Whatever goes wrong, the user is told, the rest is kept, and the backend is next asked for just what is left."""

    def attempt(fault: str, *words: str) -> tuple[str, list[str]]:
        Path("fault").write_text(fault)
        ran = subprocess.run([REEVE, *words], capture_output=True, text=True, check=False)
        assert ran.returncode == (4 if fault else 0), ran.stderr
        return ran.stderr, Path("asked").read_text().splitlines()

    shutil.copy(HERE / "unreliable.py", ".")
    up = ("up", "plain.sdl.yaml", "--backend", f"{BRIDGE} unreliable:create_target")
    with engine():
        said, asked = attempt("partial", *up)
        assert "the disk is full" in said and len(asked) == 4 and len(document("snapshot")["entries"]) == 3
        said, asked = attempt("stray", *up)
        assert "backend-contract-invalid" in said and asked == [f"create {MOTD}"]
        said, asked = attempt("raise", *up)
        assert "RuntimeError: the hypervisor is away" in said and asked == [f"update {MOTD}"]
        assert "may have done a part of its work" in attempt("die", "down")[0]
        asked = attempt("", "down")[1]
        assert len(asked) == 4 and f"delete {MOTD}" in asked and not Path(".reeve/environments/default").exists()


def main() -> None:
    drill = (HERE / "bridged.sdl.yaml").read_text()
    os.environ.pop("REEVE_STATE", None)
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        check(drill if VERSION == "5.0.0" else drill.replace("{entity: crew", "{owner: crew"))
        check_faults()
    print(f"the stub backend of RAES {VERSION} applied both scenarios")


if __name__ == "__main__":
    main()
