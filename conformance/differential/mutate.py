"""Write seeded mutations of scenario files into a folder, for comparing Reeve's verdicts and plans with RAES's.

Each is one file with one small change, in a section that is drawn first, so that small sections are tried as often
as large ones. Run it with a Python that has RAES 5.0.0, whose reader loads the files.
"""

import argparse
import copy
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from raes import load_sdl_fragment  # type: ignore[import-not-found]

ODD_VALUES: list[Any] = [
    *(None, True, False, 0, 1, 2, -1, 1.0, 0.5, 70000),
    *("", " ", "1", " 2 ", "yes", "x", "X y", "other", "unknown", "x-a:b", "${nope}", "/a/../b", "10.0.0.5", "4G"),
    *([], {}, ["x"], [1], {"x": "y"}, [{}]),
]
VARIABLE_TYPES: dict[type, str] = {str: "string", int: "integer", bool: "boolean", float: "number"}


@dataclass(frozen=True)
class Slot:
    """One value in a document, and where it is."""

    path: tuple[str | int, ...]
    holder: Any

    @property
    def value(self) -> Any:
        return self.holder[self.path[-1]]

    def put(self, value: Any) -> None:
        self.holder[self.path[-1]] = copy.deepcopy(value)


@dataclass(frozen=True)
class Target:
    """The slot to change, among the others of its section."""

    slot: Slot
    section: list[Slot]
    document: dict[str, Any]
    random: Random


def slots(holder: Any, path: tuple[str | int, ...]) -> Iterator[Slot]:
    keys = holder if isinstance(holder, dict) else range(len(holder)) if isinstance(holder, list) else ()
    for key in keys:
        yield Slot((*path, key), holder)
        yield from slots(holder[key], (*path, key))


def remove(target: Target) -> None:
    del target.slot.holder[target.slot.path[-1]]


def spoil(target: Target) -> None:
    target.slot.put(target.random.choice(ODD_VALUES))


def borrow(target: Target) -> None:
    """Another value of the same type, which is often valid and often names the wrong thing."""
    alike = [other.value for other in target.section if type(other.value) is type(target.slot.value)]
    target.slot.put(target.random.choice(alike))


def respell(target: Target) -> None:
    text = str(target.slot.value)
    spellings = [text.upper(), text.title(), text.replace("_", "-"), text.replace("-", "_"), f"{text} "]
    target.slot.put(target.random.choice(spellings))


def make_variable(target: Target) -> None:
    value = target.slot.value
    if type(value) not in VARIABLE_TYPES:
        return borrow(target)
    target.slot.put("${mutated}")
    target.document.setdefault("variables", {})["mutated"] = {"type": VARIABLE_TYPES[type(value)], "default": value}


def graft(target: Target) -> None:
    """A repeat of a list's item, or a field that a neighbour has."""
    holder = target.slot.holder
    if isinstance(holder, list):
        return holder.append(copy.deepcopy(target.slot.value))
    peers = [other for other in target.section if len(other.path) == len(target.slot.path)]
    donor = target.random.choice([other for other in peers if isinstance(other.holder, dict)])
    holder[donor.path[-1]] = copy.deepcopy(donor.value)


MUTATIONS: list[Callable[[Target], None]] = [remove, remove, spoil, borrow, borrow, respell, make_variable, graft]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("folder", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()

    by_section: dict[str, list[dict[str, Any]]] = {}
    for file in sorted(options.files):
        original = load_sdl_fragment(file.read_text(), migration_policy="accept")
        for name in (name for name, section in original.items() if isinstance(section, dict | list) and section):
            by_section.setdefault(name, []).append(original)

    random = Random(options.seed)
    options.folder.mkdir(parents=True, exist_ok=True)
    for number in range(options.count):
        name = random.choice(sorted(by_section))
        document = copy.deepcopy(random.choice(by_section[name]))
        section = list(slots(document[name], (name,)))
        mutation = random.choice(MUTATIONS)
        mutation(Target(random.choice(section), section, document, random))
        file = options.folder / f"{number:04}-{name}-{mutation.__name__}.sdl.yaml"
        file.write_text(json.dumps(document, indent=1, ensure_ascii=False))
    print(f"{options.count} mutations of {len(by_section)} sections")


if __name__ == "__main__":
    main()
