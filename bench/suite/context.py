"""What every benchmark is given."""

import sys
from dataclasses import dataclass
from pathlib import Path

Command = list[str | Path]


@dataclass(frozen=True)
class Context:
    reeve: Path
    raes: Command
    raes_server: Command
    tofu: Command
    compose: Command
    image: str
    runs: int
    # For baselines that take many seconds.
    slow_runs: int
    operations: int
    soak_seconds: float
    # Its own, and empty.
    folder: Path

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def cli(self, state: str) -> Command:
        return [self.reeve, "--state", self.folder / state]


def expect(what: str, got: object, wanted: object) -> None:
    """A figure counts only if the work was done."""
    if got != wanted:
        sys.exit(f"{what}: got {got!r:.300}, expected {wanted!r:.300}")
