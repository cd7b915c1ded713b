"""The default `test` and `exports` commands of a contract build.

    check_python.py test FILE       runs the tests, and prints the name and message of each that fails
    check_python.py exports FILE    prints each signature on standard input that the module has nothing for

It prints no line of a test, because its output goes to the builder.
"""

import ast
import functools
import importlib
import json
import os
import re
import sys
import traceback
import unittest
from collections.abc import Callable
from types import ModuleType
from typing import Any

BROKEN_TESTS = 125


def load(path: str) -> ModuleType:
    sys.path.insert(0, os.getcwd())
    return importlib.import_module(path.removesuffix(".py").removesuffix("/__init__").replace("/", "."))


def describe(error: BaseException, hidden: str = "") -> str:
    """Names the deepest line that raised it, outside the standard library and the file `hidden`."""
    here = os.getcwd() + "/"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(here)]
    places = [f" (at {it.filename.removeprefix(here)}:{it.lineno})" for it in frames if it.filename != here + hidden]
    return f"{type(error).__name__}: {str(error)[:1000]}{''.join(places[-1:])}"


class Results(unittest.TestResult):
    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = path
        self.problems: list[str] = []

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        name = test.id().split(" ")[0].split(".")[-1]
        self.problems.append(f"{name}: {describe(err[1], self.path)}")

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        self.addError(test, err)

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err is not None:
            self.addError(test, err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self.problems.append(f"{test.id().split('.')[-1]}: it was skipped, which is no pass")


def failed_tests(path: str) -> list[str]:
    module, results = load(path), Results(path)
    suite = unittest.defaultTestLoader.loadTestsFromModule(module)
    for name, function in list(vars(module).items()):
        if name.startswith("test") and callable(function) and getattr(function, "__module__", "") == module.__name__:
            suite.addTest(unittest.FunctionTestCase(function))
    suite.run(results)
    return results.problems or ([] if results.testsRun else ["no test ran"])


def missing_exports(path: str, signatures: list[str]) -> list[str]:
    module, missing = load(path), []
    for signature in signatures:
        name = "".join(re.split(r"[(\[<{:=]", signature)[0].split()[-1:])
        try:
            functools.reduce(getattr, name.split("."), module)
        except AttributeError:
            missing.append(f"{path} does not export {signature}")
    return missing


def apart(check: Callable[[], list[str]], hidden: str = "") -> list[str]:
    """Runs `check` in a child, so that code which ends its process early does not seem to have passed."""
    reading, writing = os.pipe()
    if os.fork() == 0:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        try:
            problems = check()
        except BaseException as error:  # noqa: BLE001 - `sys.exit` is a failure too
            problems = [f"on import: {describe(error, hidden)}"]
        with open(writing, "w") as pipe:
            print(json.dumps(problems), file=pipe)
        os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        return list(json.loads(pipe.readline() or '["the process ended before the check did"]'))


def flaw_in_tests(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            tree = ast.parse(file.read(), path)
    except (SyntaxError, ValueError) as error:
        return f"the tests are not Python: {error}"
    functions = (node for node in ast.walk(tree) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)))
    return None if any(it.name.startswith("test") for it in functions) else "no function's name starts with `test`"


def main() -> int:
    command, path = sys.argv[1:]
    if command == "exports":
        signatures = sys.stdin.read().splitlines()
        problems = apart(lambda: missing_exports(path, signatures))
    elif flaw := flaw_in_tests(path):
        print(flaw)
        return BROKEN_TESTS
    else:
        problems = apart(lambda: failed_tests(path), path)
    print("\n".join(problems).encode(errors="replace").decode())
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
