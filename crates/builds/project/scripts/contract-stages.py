"""The script stages of the contract pipeline: a function for each, from the stage's context to its output.

Only `take_tests` and `take_source` run where an agent has been, and all that they can do there is name a text.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

WORKSPACE = Path("/workspace")
JOB: Json = json.loads(Path("/opt/build/job.json").read_bytes())
NOBODY = 65534
BROKEN_TESTS, NOT_RUN = 125, (126, 127)
MAX_FILE_BYTES, MAX_FEEDBACK_BYTES = 256 << 10, 8 << 10


def lay_out(folder: Path, files: dict[str, str | None]) -> Json:
    """Copies the workspace, with these files replaced or removed. Gives the options for running as nobody there."""
    shutil.copytree(WORKSPACE, folder, dirs_exist_ok=True)
    for name, text in files.items():
        (folder / name).unlink(missing_ok=True)
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
    try:
        for path in (folder, *folder.rglob("*")):
            os.chown(path, NOBODY, NOBODY)
    except OSError:  # This node has a single user.
        return {}
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []}


def run(command: str, files: dict[str, str | None], stdin: str = "") -> tuple[int, list[str]]:
    """Runs one of the language's commands in a copy of its own, and gives its status and what it says is wrong."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        process: subprocess.Popen[Any] = subprocess.Popen(
            JOB[command]["argv"],
            env={**os.environ, "HOME": folder, **JOB[command]["env"]},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **lay_out(Path(folder), files),
        )
        try:
            process.communicate(stdin.encode(), timeout=JOB["timeout"])
        except subprocess.TimeoutExpired:
            return 1, [f"`{command}` did not end in {JOB['timeout']:g} seconds"]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        said = [line for line in output.read(MAX_FEEDBACK_BYTES).decode(errors="replace").splitlines() if line.strip()]
    status = process.returncode
    return status, (said or [f"`{command}` ended with status {status}"]) if status else []


def judge(files: dict[str, str | None], exports: list[str]) -> list[str]:
    lines = "".join(" ".join(export.split()) + "\n" for export in exports)
    missing = run("exports", files, lines)[1] if JOB["source"] else []
    return missing or run("test", files)[1]


def take(name: str) -> Json:
    path = WORKSPACE / name
    if not path.is_file():
        return {"problem": f"there is no file {path}"}
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        return {"problem": f"{path} is larger than {MAX_FILE_BYTES >> 10} KiB"}
    try:
        return {"text": data.decode()}
    except UnicodeDecodeError:
        return {"problem": f"{path} is not UTF-8"}


def written(outputs: Json) -> dict[str, str | None]:
    stages = (("take-tests", JOB["tests"]), ("take-source", JOB["source"]))
    return {path: outputs[stage]["text"] for stage, path in stages if "text" in outputs.get(stage, {})}


def exports_of(outputs: Json) -> list[str]:
    return list(outputs.get("vet-tests", {}).get("exports", JOB["signatures"]))


def survey(_: Json) -> Json:
    """Decides which agents have work."""
    failures = judge({}, JOB["signatures"]) if JOB["retest"] else JOB["failures"]
    write_source = JOB["write_source"] and bool(failures or not JOB["retest"])
    return {"write_tests": JOB["write_tests"], "write_source": write_source, "failures": failures}


def vet_tests(outputs: Json) -> Json:
    exports = outputs["test-author"].get("exports") if JOB["proposes"] else JOB["signatures"]
    is_listed = isinstance(exports, list) and exports and all(isinstance(it, str) and it.strip() for it in exports)
    if "text" not in outputs["take-tests"]:
        failures = [str(outputs["take-tests"].get("problem"))]
    elif JOB["proposes"] and not is_listed:
        failures = ["the contract declares no exports, so your answer must propose them, as a list of signatures"]
    else:
        status, said = run("test", {**dict.fromkeys(JOB["under_test"]), **written(outputs)})
        if status in NOT_RUN:
            sys.exit(f"the `test` command of [build] cannot be run: {' '.join(said)}")
        failures = {0: ["the tests pass while there is no implementation"], BROKEN_TESTS: said}.get(status, [])
    return {"summary": "the tests cannot be used", "failures": failures, "exports": exports}


def brief(outputs: Json) -> Json:
    """All that the builder learns of earlier stages."""
    return {"exports": exports_of(outputs), "failing_now": outputs["survey"]["failures"]}


def verdict(outputs: Json) -> Json:
    taken = outputs["take-source"]
    failures = judge(written(outputs), exports_of(outputs)) if "text" in taken else [str(taken.get("problem"))]
    return {"summary": "the source does not pass", "failures": failures}


def result(outputs: Json) -> Json:
    files = written(outputs)
    if "verdict" in outputs:
        failures = outputs["verdict"]["failures"]
    else:
        failures = outputs["survey"]["failures"] if JOB["retest"] else judge(files, exports_of(outputs))
    return {"failures": failures, "files": files, "exports": exports_of(outputs)}


STAGES: dict[str, Callable[[Json], Json]] = {
    "survey": survey,
    "take-tests": lambda _: take(JOB["tests"]),
    "vet-tests": vet_tests,
    "brief": brief,
    "take-source": lambda _: take(JOB["source"]),
    "verdict": verdict,
    "result": result,
}

if __name__ == "__main__":
    context = json.loads(sys.stdin.buffer.read())
    output = STAGES[context["stage_name"]](context.get("previous_outputs", {}))
    sys.stdout.buffer.write(json.dumps(output, ensure_ascii=False).encode(errors="replace"))
