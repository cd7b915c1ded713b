#!/usr/bin/env python3
"""Follows README.md and docs/tutorial.md, each in a new folder, with the given binary as `reeve`: manual.py REEVE

An `sh` block is one script. In a `console` block, each `$ ` line is a command, which must print the lines below it.
There `…` stands for any text, and times and spacing may differ. All must exit 0, unless `$ echo $?` shows otherwise.
"""

import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
# Each page, with the folders that its reader has.
PAGES = {"README.md": ["examples"], "docs/tutorial.md": []}
BLOCK = re.compile(r"^```(\w*).*?\n(.*?)^```", re.DOTALL | re.MULTILINE)
# Other checks cover these.
LEFT_OUT = re.compile(r"^cargo (test|install)\b", re.MULTILINE)
# The exit statuses of commands that are meant to fail, where the page does not show one.
UNSHOWN_STATUSES = {"reeve exec visitor -- python3 /opt/fetch.py http://server:9090/": 1}
TIME = re.compile(r"\b\d+\.\d+s\b|\b\d+:\d\d\b")
PATIENCE_SECONDS = 60


@dataclass
class Step:
    line: int
    script: str
    shown: list[str] = field(default_factory=list)
    status: int = 0


def session(block: str, first_line: int) -> list[Step]:
    found: list[Step] = []
    lines = enumerate(block.splitlines(), first_line)
    for number, line in lines:
        if line == "$ echo $?":
            found[-1].status = int(next(lines)[1])
        elif line.startswith("$ "):
            command = line.removeprefix("$ ")
            found.append(Step(number, command, status=UNSHOWN_STATUSES.get(command, 0)))
        else:
            found[-1].shown.append(line)
    return found


def steps(text: str) -> Iterator[Step]:
    for match in BLOCK.finditer(text):
        language, block, line = match[1], match[2], text.count("\n", 0, match.start(2)) + 1
        if language == "console":
            yield from session(block, line)
        elif language == "sh" and not LEFT_OUT.search(block):
            yield Step(line, block.rstrip())


def plain(line: str) -> str:
    return " ".join(TIME.sub("TIME", line).split())


def is_printed(line: str, output: str) -> bool:
    pattern = ".*".join(map(re.escape, plain(line).split("…")))
    return any(re.fullmatch(pattern, plain(printed)) for printed in output.split("\n"))


def run(script: str, folder: Path, variables: dict[str, str]) -> tuple[int, str]:
    with subprocess.Popen(
        ["sh", "-ec", script.replace("cargo run --", "reeve")],
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        process_group=0,
    ) as shell:
        try:
            output = shell.communicate(timeout=PATIENCE_SECONDS)[0]
        except BaseException:
            os.killpg(shell.pid, signal.SIGKILL)
            raise
        return shell.returncode, output


def clear(folder: Path, variables: dict[str, str]) -> None:
    """Takes every lab down, and waits for the engine to leave."""
    lock = folder / ".reeve/engine.lock"
    if not lock.exists():
        return
    for name in {"default", *(path.name for path in folder.glob(".reeve/environments/*"))}:
        subprocess.run(["reeve", "down", "--env", name], cwd=folder, env=variables, check=True, capture_output=True)
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)


def follow(page: str, folder: Path, variables: dict[str, str]) -> None:
    to_take = list(steps((REPOSITORY / page).read_text(encoding="utf-8")))
    if not to_take:
        sys.exit(f"{page} shows no command")
    for step in to_take:
        status, output = run(step.script, folder, variables)
        faults = [f"it exited {status}, not {step.status}"] if status != step.status else []
        faults += [f"it did not print: {line}" for line in step.shown if not is_printed(line, output)]
        if faults:
            sys.exit("\n".join([f"{page}:{step.line}: {step.script}", *faults, "It printed:", output]))
    print(f"{page}: {len(to_take)} steps went as shown")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        programs = Path(scratch, "bin")
        programs.mkdir()
        (programs / "reeve").symlink_to(Path(sys.argv[1]).resolve(strict=True))
        variables = {name: value for name, value in os.environ.items() if not name.startswith("REEVE_")}
        variables |= {"PATH": f"{programs}:{os.environ['PATH']}", "NO_COLOR": "1"}
        for page, given in PAGES.items():
            folder = Path(scratch, Path(page).stem)
            folder.mkdir()
            for name in given:
                shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns(".reeve"))
            try:
                follow(page, folder, variables)
            finally:
                clear(folder, variables)


if __name__ == "__main__":
    main()
