"""Wall time, CPU time and peak memory, of commands and of servers."""

import contextlib
import ctypes
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .context import Command, Context

PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu_seconds: float | None = None
    peak_mib: float | None = None

    def per(self, count: int) -> "Sample":
        return Sample(self.seconds / count, self.cpu_seconds and self.cpu_seconds / count, self.peak_mib)


def adopt_orphans() -> None:
    """An engine outlives the command that started it. Adopted, it can be waited for, and its cost counted."""
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("cannot adopt orphans")


def run(command: Command, exits: int = 0) -> tuple[Sample, bytes]:
    """Runs a command to its end. GNU time reports its peak, since a child of Python's starts with Python's."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile() as peak:
        timed = ["time", "--quiet", "--format", "%M", "--output", peak.name, *command]
        started = time.perf_counter()
        process = subprocess.Popen(timed, stdin=subprocess.DEVNULL, stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if process.returncode != exits:
            said = errors.read().decode(errors="replace")[-2000:]
            sys.exit(f"{shlex.join(map(str, command))} exited {process.returncode}:\n{said}")
        return Sample(seconds, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024), out.read()


def run_with_engine(context: Context, state: str, *words: str | Path) -> tuple[Sample, bytes]:
    """Runs a command of Reeve's that starts its own engine. CPU time and memory are those of both."""
    client, output = run([*context.cli(state), *words])
    try:
        _, _, usage = os.wait4(int((context.folder / state / "engine.lock").read_text()), 0)
    except ChildProcessError:
        # The command has waited for the engine itself, so its CPU time is counted.
        return client, output
    cpu = (client.cpu_seconds or 0) + usage.ru_utime + usage.ru_stime
    return Sample(client.seconds, cpu, (client.peak_mib or 0) + usage.ru_maxrss / 1024), output


@dataclass(frozen=True)
class Process:
    pid: int

    def cpu_seconds(self) -> float:
        clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock))
        return time.clock_gettime(clock.value)

    def mib(self, field: str = "VmRSS") -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    @contextlib.contextmanager
    def timed(self, samples: list[Sample]) -> Iterator[None]:
        """Adds the time that the block takes, and what it costs this process."""
        cpu, started = self.cpu_seconds(), time.perf_counter()
        yield
        samples.append(Sample(time.perf_counter() - started, self.cpu_seconds() - cpu, self.mib("VmHWM")))
