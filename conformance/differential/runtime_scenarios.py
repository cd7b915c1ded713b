"""Writes seeded scenarios that exercise every family of `nodes.*.runtime`, to plan with both Reeve and RAES.

Run it with a Python that can import RAES 5.0.0, whose models say which fields there are. Each seed grows one
scenario from a part of runtime.sdl.yaml by edits that RAES accepts, and then gives variants of it, each with one edit
that nobody has checked.
"""

# mypy: disable-error-code="import-not-found"

import argparse
import copy
import enum
import functools
import json
import random
import typing
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from raes import SDLError, load_sdl_fragment
from raes.nodes import Node
from raes.relationships import Relationship
from raes.runtime_configuration import RuntimeConfiguration
from raes.scenario import Scenario
from raes.validator import SemanticValidator
from raes_contracts.software_versions import version_relation

Document = dict[str, Any]
Edit = Callable[[Document], None]
Steps = tuple[str | int, ...]

NAMES = ["alpha", "beta", "gamma", "delta", "http", "a", "b", "lan"]
TEXTS = [
    *NAMES,
    *["/etc/a", "/etc/b", "/", "10.0.0.7", "10.9.0.7", "127.0.0.1", "0.0.0.0", "::1", "*", "localhost", "tcp", "UDP"],
    *["get", "POST", "cap_chown", "CAP-NET-RAW", "0644", "a@example.org", "a.service", "internal-sftp", "apt", "amd64"],
    *["1.2.3", "2:1.0~rc1-4", "1.10.0", "02:00:00:00:00:01", "seccomp=unconfined", "https://example.org/apt", "naïve"],
    *["sha256:" + "ab" * 32, "nodes.a.services.http", "nodes.b.services.http", "alpha:/x", "guest", "other", "8"],
]
NUMBERS = [1, 2, 8, 80, 80, 301, 404, 4096]
ODD: list[Any] = [
    *[None, "", " ", " padded ", "two words", True, False, 0, -1, 65536, 1.0, 1.5, "7", "yes", "1 GiB", "unlimited"],
    *[[], {}, [""], ["a", "a"], "unknown", "Other", "x-acme:thing", "redacted", "\\\\.\\pipe\\x"],
    *["a=b", "fe80::1%eth0"],
]
DETAILS = ["database_access", "mail_access", "forwarding_edge", "service_integration", "proxy_upstream"]
START = load_sdl_fragment(Path(__file__).with_name("runtime.sdl.yaml").read_text(encoding="utf-8"))


def options(annotation: Any) -> list[Any]:
    """The alternatives of a type, without `None` and annotations."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return options(arguments[0])
    if origin in (list, dict, tuple, typing.Literal) or not arguments:
        return [] if annotation is type(None) else [annotation]
    return [option for argument in arguments for option in options(argument)]


def is_a(annotation: Any, base: type) -> bool:
    return isinstance(annotation, type) and typing.get_origin(annotation) is None and issubclass(annotation, base)


def places(value: Any, steps: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    yield steps, value
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, child in children:
        yield from places(child, (*steps, step))


def records(annotation: Any, value: Any, steps: Steps) -> Iterator[tuple[Steps, type[BaseModel]]]:
    """Each mapping in `value` that is a model, with that model."""
    kind = options(annotation)[0]
    if typing.get_origin(kind) is list and isinstance(value, list):
        for index, item in enumerate(value):
            yield from records(typing.get_args(kind)[0], item, (*steps, index))
    elif is_a(kind, BaseModel) and isinstance(value, dict):
        yield steps, kind
        for name in value.keys() & kind.model_fields.keys():
            yield from records(kind.model_fields[name].annotation, value[name], (*steps, name))


def at(document: Any, steps: Steps) -> Any:
    for step in steps:
        document = document[step]
    return document


def remove(steps: Steps, document: Document) -> None:
    del at(document, steps[:-1])[steps[-1]]


def accepts(document: Document) -> bool:
    try:
        SemanticValidator(Scenario.model_validate(copy.deepcopy(document))).validate()
    except (ValueError, TypeError, SDLError):
        return False
    return True


class Grower:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        topics = [*RuntimeConfiguration.model_fields, *DETAILS, "source", "top"]
        self.topic = topics[seed % len(topics)]
        self.known: list[str] = []
        self.document: Document = copy.deepcopy(START)

    def value(self, annotation: Any, name: str) -> Any:
        choose, kind = self.random.choice, options(annotation)[0]
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if origin in (list, tuple):
            return [self.value(arguments[0], name) for _ in range(choose([1, 1, 2]))]
        if origin is dict:
            return {choose([*NAMES, "description"]): self.value(arguments[1], name) for _ in range(2)}
        if origin is typing.Literal:
            return choose(arguments)
        if name == "relation":
            return version_relation(choose(["debian", "rpm", "numeric-triplet"])).model_dump(mode="json")
        if is_a(kind, BaseModel):
            return self.record(kind)
        if is_a(kind, enum.Enum):
            return choose(list(kind)).value
        if kind is str and name.endswith("_id"):
            return f"{choose(NAMES)}-{self.random.randrange(30)}"
        if kind is str:
            return choose(self.known if self.known and self.random.random() < 0.5 else TEXTS)
        scalars: dict[Any, list[Any]] = {bool: [True, False], int: NUMBERS, float: [0.5, 2]}
        return choose(scalars.get(kind, ["x", 1, [1, {"name": "n"}]]))

    def record(self, model: type[BaseModel]) -> Document:
        """Redraws whatever the model refuses, until it is valid or patience runs out."""
        fields = model.model_fields
        draft: Document = {}
        redraw = [name for name, field in fields.items() if field.is_required() or name in ("methods", "privileges")]
        for _ in range(0 if model.__name__.endswith("Refinement") else 60):
            draft.update({name: self.value(fields[name].annotation, name) for name in redraw})
            try:
                model.model_validate(copy.deepcopy(draft))
                break
            except ValueError as error:
                errors: list[Document] = getattr(error, "errors", list)()
                redraw = [fault["loc"][0] for fault in errors if fault["loc"]]
                if not redraw:
                    draft = {name: draft[name] for name in draft if fields[name].is_required()}
                    redraw = self.random.sample(list(fields), min(3, len(fields)))
        return draft

    def targets(self) -> list[tuple[Steps, type[BaseModel]]]:
        found = list(records(Scenario, {"forwarding_agents": self.document.get("forwarding_agents")}, ()))
        found += records(Node, self.document["nodes"]["a"], ("nodes", "a"))
        for name, edge in self.document.get("relationships", {}).items():
            found += records(Relationship, edge, ("relationships", name))
        ours = {"runtime", "build", "forwarding_agents", *DETAILS}
        return sorted(((steps, model) for steps, model in found if ours.intersection(steps)), key=str)

    def attempt(self, edit: Edit, tries: int = 6) -> None:
        self.known = [value for _, value in places(self.document["nodes"]["a"]) if isinstance(value, str)]
        for _ in range(tries):
            draft = copy.deepcopy(self.document)
            edit(draft)
            if accepts(draft):
                self.document = draft
                return

    def setter(self, steps: Steps, model: type[BaseModel], name: str) -> Edit:
        def edit(draft: Document) -> None:
            record, value = at(draft, steps), self.value(model.model_fields[name].annotation, name)
            record[name] = record[name] + value if isinstance(record.get(name), list) else value

        return edit

    def any_setter(self) -> Edit:
        fields = [(steps, model, name) for steps, model in self.targets() for name in model.model_fields]
        weights = [0.2 if model is RuntimeConfiguration else 1 for _, model, _ in fields]
        return self.setter(*self.random.choices(fields, weights)[0])

    def prune(self) -> None:
        """Keeps the seed's topic, what that needs, and by chance a little more."""
        edges = [("relationships", name) for name, edge in START["relationships"].items() if self.topic not in edge]
        families = [("nodes", "a", "runtime", name) for name in START["nodes"]["a"]["runtime"] if name != self.topic]
        source = [] if self.topic == "source" else [("nodes", "a", "source")]
        for steps in [*edges, *reversed(families), *source]:
            if self.random.random() < 0.97:
                self.attempt(functools.partial(remove, steps), 1)

    def grow(self) -> None:
        self.prune()
        if self.topic in RuntimeConfiguration.model_fields:
            self.attempt(self.setter(("nodes", "a", "runtime"), RuntimeConfiguration, self.topic), 30)
        if self.topic == "top":
            self.attempt(self.setter((), Scenario, "forwarding_agents"), 30)
        for _ in range(self.random.choice([0, 10, 40])):
            self.attempt(self.any_setter())
        for _ in range(self.random.choice([0, 0, 1, 3])):
            self.attempt(self.random.choice([self.use_variable, self.add_scope]), 1)

    def leaves(self, draft: Document) -> list[Steps]:
        below = [(*steps, *rest) for steps, _ in self.targets() for rest, _ in places(at(draft, steps)) if rest]
        return sorted(set(below), key=str) or [("nodes", "a", "runtime")]

    def add_scope(self, draft: Document) -> None:
        steps, choose = self.random.choice(self.leaves(draft)), self.random.choice
        realization = draft.setdefault("realization", {"default": choose(["open", "closed", "unspecified"])})
        pointer = "".join(f"/{step}" for step in steps[: self.random.randint(2, len(steps))])
        scope = {"field_pointer": pointer, "posture": choose(["open", "open", "closed"])}
        realization.setdefault("scopes", []).append(scope)

    def use_variable(self, draft: Document) -> None:
        kinds = {str: "string", bool: "boolean", int: "integer", float: "number"}
        scalars = [steps for steps in self.leaves(draft) if type(at(draft, steps)) in kinds]
        for steps in self.random.sample(scalars, min(1, len(scalars))):
            value, variables = at(draft, steps), draft.setdefault("variables", {})
            other = "zeta" if isinstance(value, str) else type(value)(value - 1)
            allowed = self.random.choice([[], [value], [value, other], [other, value]])
            name = f"v{len(variables)}"
            variables[name] = {"type": kinds[type(value)], "default": value, "allowed_values": allowed}
            at(draft, steps[:-1])[steps[-1]] = self.random.choice(["", "", "", "", "/x-"]) + "${" + name + "}"

    def spoil(self, draft: Document) -> None:
        steps, choose = self.random.choice(self.leaves(draft)), self.random.choice
        value = at(draft, steps)
        near = [value[0], value + value[:1]] if isinstance(value, list) and value else [choose(self.known)]
        near += [value.upper().replace("_", "-")] if isinstance(value, str) else []
        at(draft, steps[:-1])[steps[-1]] = choose(choose([near, ODD]))

    def vary(self) -> Document:
        """The scenario with one unchecked edit."""
        draft = copy.deepcopy(self.document)
        removal = functools.partial(remove, self.random.choice(self.leaves(draft)))
        edits: list[Edit] = [self.spoil, self.any_setter(), self.use_variable, self.add_scope, removal]
        self.random.choices(edits, [3, 2, 3, 1, 1])[0](draft)
        return draft


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the scenarios")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=40, help="40 seeds give each family one")
    parser.add_argument("--variants", type=int, default=6, help="for each seed")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for seed in range(arguments.first, arguments.first + arguments.seeds):
        grower = Grower(seed)
        grower.grow()
        documents = [grower.document, *(grower.vary() for _ in range(arguments.variants))]
        for number, document in enumerate(documents):
            text = json.dumps(document, indent=1, ensure_ascii=False)
            (arguments.folder / f"{seed}-{number}.sdl.yaml").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
