"""Mutates the valid fixtures of the installed RAES and our samples, and expects Reeve to accept what RAES accepts.

Reeve may refuse more only where docs/contracts.md says so; STRICTER has those places. What both accept must come back
from Reeve whole. Run it with the Python in which RAES 5.0.0 is installed.
"""

import argparse
import copy
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from contract_samples import documents
from reread import CARRIED, CORPUS, losses, reread, valid_fixtures

models = import_module("raes_contracts.contracts")
budgets = import_module("raes_contracts.contracts.participant_resource_budgets")
judge = import_module("raes_conformance.conformance.semantics")._fixture_case_diagnostics

PROFILE = json.loads((CORPUS / "profiles/backend/full-remote-control-plane.json").read_text())["required_contracts"]
JUDGED = [
    *PROFILE,
    "artifact-transformation-report-v1",
    "participant-implementation-manifest-v1",
    "participant-implementation-provenance-v1",
    "realization-envelope-v1",
]
# RAES's judge does not know these, so their models speak for it.
MODELS = {
    "participant-context-view-v1": models.ParticipantContextViewModel,
    "participant-history-view-v1": models.ParticipantHistoryViewModel,
    "participant-information-state-record-v1": models.ParticipantInformationStateRecordModel,
    "participant-joint-action-record-v1": models.ParticipantJointActionRecordModel,
    "participant-resource-budget-event-v1": budgets.ParticipantResourceBudgetEventModel,
    "participant-resource-budget-state-v1": budgets.ParticipantResourceBudgetStateModel,
    "participant-status-view-v1": models.ParticipantStatusViewModel,
    "participant-time-management-context-v1": models.ParticipantTimeManagementContextModel,
    "proposition-truth-result-v1": models.PropositionTruthResultModel,
    "time-runtime-state-v1": import_module("raes_contracts.contracts.time_model").TimeRuntimeStateModel,
}
# Its judge lets any word through in these, and its runtime then refuses the event.
EVENTS = {
    "workflow-history-event-stream-v1": import_module("raes_contracts.workflow").WorkflowHistoryEvent,
    "evaluation-history-event-stream-v1": import_module("raes_contracts.evaluation").EvaluationHistoryEvent,
}
# Where Reeve refuses what RAES takes, as patterns over `CONTRACT PLACE: Reeve's reason`.
STRICTER = {
    "words": r"^(\S+-plan-v1 \S+action`|runtime-snapshot-v1 \S+resource_type`|\S+-view-v1 `episode_\S+): expected one of",
    "addresses": r"^runtime-snapshot-v1 `(realization_provenance|\w+_history)\S*: an address is",
    "types": r"^(runtime-snapshot-v1 `\S*(payload|closure_records)|\S+-view-v1 `episode_)\S*: expected (an? |u64)|expected a JSON number",
    "blanks": r"^(backend-manifest-v2 .*(a media type|a processor|a kind|a name|propositions need predicate)"
    r"|\S+ `\S*(operation_id|timestamp|_at)`: expected some text)",
    "ids": r"^\S+-plan-v1 `(run|instantiation)_id`: an id is",
    "closure records": r"^runtime-snapshot-v1 `participant_episode_closure_records\S+: unknown field",
    "whole results": r"^runtime-snapshot-v1 `\w+_results\S*: missing field",
}

Place = tuple[str | int, ...]
GONE = object()


def accepts(contract: str, document: Any) -> bool:
    try:
        if contract in MODELS:
            MODELS[contract].model_validate(document)
            return True
        if judge(contract, document):
            return False
        for event in document if contract in EVENTS else []:
            EVENTS[contract].from_payload(event)
    except (TypeError, ValueError):
        return False
    return True


def members(value: Any, at: Place = ()) -> Iterator[tuple[Place, Any]]:
    yield at, value
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for name, member in inner:
        yield from members(member, (*at, name))


def vocabularies(contract: str) -> list[list[Any]]:
    """Each list of words in the contract's schema."""
    schemas = [json.loads(path.read_text()) for path in CORPUS.glob(f"schemas/*/{contract}.json")]
    return [words for at, words in members(schemas) if at[-1:] == ("enum",) and isinstance(words, list)]


def replacements(value: Any, words: list[list[Any]], texts: list[str], rng: random.Random) -> list[Any]:
    """No number is spelt as text, nor a boolean as a number: Python would convert those, and Reeve does not."""
    others: list[Any] = [GONE, None]
    if isinstance(value, bool):
        return [*others, not value, "perhaps"]
    if isinstance(value, int | float):
        return [*others, 0, -1, value + 1, value - 1, 0.5, "many"]
    if isinstance(value, list):
        return [*others, [], value + value[-1:], value[::-1], [*value, ""], [*value, "other"], "other"]
    if isinstance(value, dict):
        return [*others, {}, {**value, "unheard_of": "other"}, "other"]
    if value is None:
        return [GONE, "", "other", 7, {}, rng.choice(texts), *rng.choice(words or [[]])]
    siblings = [word for vocabulary in words if value in vocabulary for word in vocabulary]
    return [*others, "", " ", "other", "x-a:b", 7, value.upper(), value + "0", rng.choice(texts), *siblings]


def replaced(document: Any, at: Place, value: Any) -> Any:
    root = [copy.deepcopy(document)]
    *path, last = (0, *at)
    parent: Any = root
    for name in path:
        parent = parent[name]
    if value is GONE:
        del parent[last]
    else:
        parent[last] = value
    return root[0] if root else None


def mutations(contract: str, seeds: list[Any], count: int, rng: random.Random) -> Iterator[tuple[str, Any, bool]]:
    """Each changes one place. One that RAES accepts becomes a seed too, so that rules between fields are reached."""
    words, pool = vocabularies(contract), list(seeds)
    for _ in range(count):
        seed = rng.choice(rng.choice([seeds, pool[-8:]]))
        places = [(at, member) for at, member in members(seed) if CARRIED.isdisjoint(at)]
        at, old = rng.choice(places)
        texts = [text for _, text in places if isinstance(text, str)] or ["other"]
        new = rng.choice(replacements(old, words, texts, rng))
        mutant = replaced(seed, at, new)
        accepted = accepts(contract, mutant)
        if accepted:
            pool.append(mutant)
        yield f"/{'/'.join(map(str, at))} = {'gone' if new is GONE else json.dumps(new)[:60]}", mutant, accepted


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reread", help="the `reread` example of reeve-conformance")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=50, help="mutations for each valid document")
    arguments = parser.parse_args()

    tally: Counter[str] = Counter()
    more = documents()
    for contract in [*JUDGED, *MODELS]:
        seeds = valid_fixtures(contract) + more.get(contract, [])
        # As Reeve writes them, they have every optional member, which can then be mutated too.
        seeds += [answer.get("written") for answer in reread(arguments.reread, [(contract, seed) for seed in seeds])]
        cases = [("unchanged", seed, accepts(contract, seed)) for seed in seeds]
        if not seeds or not all(accepted for _, _, accepted in cases):
            print(f"{contract}: a valid fixture is missing or refused, or RAES refuses it as Reeve writes it")
            tally["disagree"] += 1
            continue
        cases += mutations(contract, seeds, arguments.count * len(seeds), random.Random(f"{arguments.seed} {contract}"))
        answers = reread(arguments.reread, [(contract, document) for _, document, _ in cases])
        for (change, document, accepted), answer in zip(cases, answers, strict=True):
            verdict, problem = compare(contract, document, accepted, answer)
            tally[verdict] += 1
            if problem:
                print(f"{contract} {change}: {problem}")
    print(", ".join(f"{number} {verdict}" for verdict, number in tally.most_common()))
    return 1 if tally["disagree"] else 0


def compare(contract: str, document: Any, accepted: bool, answer: dict[str, Any]) -> tuple[str, str]:
    if "written" in answer:
        problem = (
            ", ".join(f"{at} is lost" for at in losses(document, answer["written"])) if accepted else "RAES refuses"
        )
        return "disagree" if problem else "accepted by both", problem
    if not accepted:
        return "refused by both", ""
    for departure, pattern in STRICTER.items():
        if re.search(pattern, f"{contract} {answer['refused']}"):
            return f"refused by Reeve alone ({departure})", ""
    return "disagree", f"RAES accepts, and Reeve says {answer['refused']}"


if __name__ == "__main__":
    sys.exit(main())
