"""Finds the functions that a stored run used, among those that the user names again."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from islands.inputs.code.fingerprint import PYTHON, has_fingerprint
from islands.inputs.code.functions import CustomFunctions, functions_in, name_of
from islands.inputs.code.problem_files import ProblemFile
from islands.inputs.code.python_files import is_python_file
from islands.inputs.portable import Portable
from islands_engine.errors import InputError
from islands_engine.problem import FITNESS, Code


def recall(fingerprints: Any, given: Any) -> Code:
    """The functions that a stored run used, from files or objects that the user names again.

    `fingerprints` is the run's `data["code"]`. `given` is a path, a function, or a list or
    dictionary of them.
    """
    if not isinstance(fingerprints, dict):
        raise InputError("the run's record of its code is damaged")
    offered = _offered(given) if fingerprints else []
    if given and not fingerprints:
        raise InputError("this run uses none of your functions, so it takes no --code")
    functions = Portable()
    for name, expected in fingerprints.items():
        # A function with no name of its own is known by its fingerprint alone.
        alike = [function for known, function in offered if known in (name, "")]
        if not alike:
            raise InputError(
                f"this run needs your function {name!r}; name the file that defines it"
                " with --code FILE.py"
            )
        if (python := str(expected).partition(":")[0]) != PYTHON:
            raise InputError(f"your code can be checked only under Python {python}, as at first")
        if not (same := [function for function in alike if has_fingerprint(function, expected)]):
            raise InputError(
                f"{name!r}, or something that it uses, has changed since this run began;"
                " restore it, or start a new run"
            )
        functions[name] = same[0]
    return functions


def is_same_code(fingerprints: Any, code: Code) -> bool:
    """Whether these are the functions that a stored run used."""
    if not isinstance(fingerprints, dict) or fingerprints.keys() != code.keys():
        return False
    return all(has_fingerprint(code[name], stored) for name, stored in fingerprints.items())


def _offered(given: Any) -> list[tuple[str, Callable[..., Any]]]:
    if isinstance(given, Mapping):
        return list(given.items())
    if isinstance(given, list | tuple):
        return [pair for item in given for pair in _offered(item)]
    if callable(given):
        return _under_its_names(name_of(given, ""), given)
    if found := not is_python_file(given) and CustomFunctions().find("", given):
        return _under_its_names(*found)
    if not is_python_file(given):
        raise InputError(f"--code takes a Python file, not {given!r}")
    file, gatherer = ProblemFile(Path(given)), CustomFunctions()
    gatherer.settings(file.settings if file.is_problem else {})
    defined = functions_in(file.names).items()
    return [*gatherer.functions.items(), *(p for pair in defined for p in _under_its_names(*pair))]


def _under_its_names(name: str, function: Callable[..., Any]) -> list[Any]:
    """A fitness is stored as `fitness`, whatever the user calls it."""
    return [(name, function), (FITNESS, function)]
