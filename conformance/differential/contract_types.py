"""Holds the table of docs/contracts.md to the installed RAES.

Every type of the table's modules must have a row. Values of each type, made by RAES, go through the row's Rust item and
must come back whole. Every word of an enum is tried, and every field of a record has a value in some sample. A field
that a row's note begins a clause with is not on the wire. Run it with the Python in which RAES 5.0.0 is installed.
"""

import dataclasses
import enum
import inspect
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from contract_samples import samples
from reread import CARRIED, losses, reread

DOCS = Path(__file__).parents[2] / "docs/contracts.md"
MODULES = [
    *("diagnostics", "planning", "runtime_state", "workflow", "evaluation", "participant_episode"),
    "contracts.artifact_transformations",
]


def rows() -> dict[str, tuple[str, set[str]]]:
    """For each of RAES's types, the Rust item and the fields that are not written."""
    section = DOCS.read_text().split("## RAES's types")[1].split("\n## ")[0]
    cells = [line.split("|")[2:5] for line in section.splitlines() if line.startswith("|")][2:]
    return {
        name: (item.strip(" `"), set(re.findall(r"(?:^|;) `(\w+)`", note)))
        for names, item, note in cells
        for name in re.findall(r"`(\w+)`", names)
    }


def types() -> Iterator[type]:
    for name in MODULES:
        module = import_module(f"raes_contracts.{name}")
        for title, found in inspect.getmembers(module, inspect.isclass):
            if f"{found.__module__}.".startswith(f"{module.__name__}.") and not title.startswith("_"):
                yield found


def fields(value: Any) -> dict[str, Any] | None:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(value) if hasattr(value, "model_dump") else None


def parts(value: Any) -> Iterator[Any]:
    """`value` and every record within it."""
    members = fields(value)
    if members is not None:
        yield value
    inner = members or value
    for member in inner.values() if isinstance(inner, Mapping) else inner if isinstance(inner, list | tuple) else ():
        yield from parts(member)


def wire(value: Any, table: dict[str, tuple[str, set[str]]]) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, list | tuple):
        return [wire(item, table) for item in value]
    members = fields(value) or value
    if not isinstance(members, Mapping):
        return value
    if type(value).__name__ == "RuntimeSnapshotEnvelope":
        return {"schema_version": value.schema_version, **wire(value.snapshot, table)}
    _, unwritten = table.get(type(value).__name__, ("", set()))
    return {name: wire(member, table) for name, member in members.items() if name not in unwritten - {"snapshot"}}


def main(program: str) -> int:
    table, kinds = rows(), list(types())
    problems = [
        f"{name}: only one of RAES and the table has it" for name in {kind.__name__ for kind in kinds} ^ {*table}
    ]
    values: dict[type, list[Any]] = defaultdict(list)
    for value in parts(list(samples())):
        values[type(value)].append(value)

    documents = []
    for kind in (kind for kind in kinds if kind.__name__ in table):
        item, unwritten = table[kind.__name__]
        found = list(kind) if issubclass(kind, enum.Enum) else values[kind]
        if not found:
            problems.append(f"{kind.__name__}: there is no sample")
        elif not issubclass(kind, enum.Enum):
            given = {
                name for value in found for name, it in (fields(value) or {}).items() if it not in (None, (), [], {})
            }
            untried = {*(fields(found[0]) or {})} - given - unwritten - CARRIED
            problems += [f"{kind.__name__}.{name}: no sample has it" for name in sorted(untried)]
        documents += [(item, wire(value, table)) for value in found]

    for (item, document), answer in zip(documents, reread(program, documents), strict=True):
        if "refused" in answer:
            problems.append(f"{item}: {answer['refused']}")
        else:
            problems += [f"{item}: {at} is lost" for at in losses(document, answer["written"])]
    for problem in sorted(set(problems)):
        print(problem)
    print(f"{len(kinds)} types, {len(documents)} values, {len(set(problems))} problems")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
