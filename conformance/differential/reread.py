"""Hands documents to Reeve's readers, through the `reread` example of `reeve-conformance`."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

CORPUS = Path(import_module("raes_contracts").__path__[0]) / "_corpus"
# Members that Reeve carries as JSON, and does not look into.
CARRIED = {"preparation", "profile_authority", "profile_bindings", "structure", "opacity_enforcement"}


def reread(program: str, documents: Sequence[tuple[str, Any]]) -> list[dict[str, Any]]:
    """For each kind and document: what was `written` again, or why it was `refused`."""
    lines = "".join(json.dumps(document) + "\n" for document in documents)
    done = subprocess.run([program], input=lines, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def valid_fixtures(contract: str) -> list[Any]:
    return [json.loads(path.read_text()) for path in sorted(CORPUS.glob(f"fixtures/*/{contract}/valid/*.json"))]


def losses(given: Any, written: Any, at: str = "") -> Iterator[str]:
    """The places where `written` lacks what `given` has. Defaults may be filled in, and empty members left out."""
    if isinstance(given, dict) and isinstance(written, dict):
        for name, member in given.items():
            if name in written or member not in (None, [], {}):
                yield from losses(member, written.get(name), f"{at}/{name}")
    elif isinstance(given, list) and isinstance(written, list) and len(given) == len(written):
        for index, (item, again) in enumerate(zip(given, written, strict=True)):
            yield from losses(item, again, f"{at}/{index}")
    elif given != written and not same_instant(given, written):
        yield at


def same_instant(given: Any, written: Any) -> bool:
    try:
        return datetime.fromisoformat(given) == datetime.fromisoformat(written)
    except (TypeError, ValueError):
        return False
