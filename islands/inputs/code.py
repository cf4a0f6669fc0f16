"""How the user's own functions enter a run: as `FILE.py:NAME`, or as objects.

A run stores their names and fingerprints. It never stores them, or runs a path that it stored.
"""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from islands.inputs.fingerprint import PYTHON, fingerprint, has_fingerprint
from islands.inputs.portable import Portable
from islands.inputs.python_files import is_python_file, run_file
from islands_engine.errors import InputError, unknown
from islands_engine.problem import FITNESS, Code

STAND_IN = "CODE.py"  # in a command, for the file of a function that came from memory
_REFERENCE = re.compile(r"(.+\.py):(.*)", re.IGNORECASE)


class OwnFunctions:
    """Collects the functions that a run's options name. Each file is run once."""

    def __init__(self) -> None:
        self.functions = Portable()
        self.operators: list[str] = []
        self._files: dict[Path, dict[str, Any]] = {}

    def settings(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """The same settings, with its plain name in place of each function."""
        plain = _each(chosen, self._take)
        self.operators = [
            name for name in _items(plain.get("operators")) if name in list(self.functions)
        ]
        return plain

    def fitness(self, given: Any) -> str:
        """Returns the name by which the user knows it."""
        if not (found := self._find(FITNESS, given)):
            raise InputError("--variables goes with --fitness, which is a function or FILE.py:NAME")
        self._add(FITNESS, found[1])
        return found[0]

    def record(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """What a problem's data gains."""
        if not self.functions:
            return {}
        if "variables" not in data:
            raise InputError("your own operators and losses go with formulas, not an exercise")
        for name in self.operators:
            _check_operator_name(name, data["variables"])
        return {"code": {name: fingerprint(each) for name, each in sorted(self.functions.items())}}

    def _take(self, setting: str, given: Any) -> Any:
        if not (found := self._find(setting, given)):
            return given
        name, function = found
        if name == FITNESS:
            raise InputError(f"an operator or a loss cannot be named {FITNESS!r}; rename it")
        if name == "operators":
            raise InputError("an operator needs a name to be written by; define it with `def`")
        self._add(name, function)
        return name

    def _add(self, name: str, function: Callable[..., Any]) -> None:
        if self.functions.setdefault(name, function) is not function:
            raise InputError(f"two different functions are named {name!r}; rename one")

    def _find(self, setting: str, given: Any) -> tuple[str, Callable[..., Any]] | None:
        if callable(given):
            return _name_of(given, setting), given
        if is_python_file(given) and not _REFERENCE.fullmatch(str(given)):
            raise InputError(f"say which function of {given} is meant, as {given}:NAME")
        if not (isinstance(given, str) and (match := _REFERENCE.fullmatch(given))):
            return None
        path, name = Path(match[1]).expanduser(), match[2]
        if path.resolve() not in self._files:
            self._files[path.resolve()] = run_file(path)
        defined = _functions_in(self._files[path.resolve()])
        if name not in defined:
            raise InputError(f"{path}: {unknown('function', name, defined)}")
        return name, defined[name]


def anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A file of settings names other files from its own folder."""

    def anchor(_: str, given: Any) -> Any:
        named = isinstance(given, str) and _REFERENCE.fullmatch(given)
        return str(folder / os.path.expanduser(given)) if named else given

    return _each(settings, anchor)


def spelt(option: str, value: Any) -> Any:
    """An option's value as a command can hold it."""
    if isinstance(value, list | tuple):
        return [spelt(option, item) for item in value]
    return f"{STAND_IN}:{_name_of(value, option)}" if callable(value) else value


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
        return _under_its_names(_name_of(given, ""), given)
    if found := not is_python_file(given) and OwnFunctions()._find("", given):
        return _under_its_names(*found)
    if not is_python_file(given):
        raise InputError(f"--code takes a Python file, not {given!r}")
    from islands.inputs.problem_files import ProblemFile

    file, gatherer = ProblemFile(Path(given)), OwnFunctions()
    gatherer.settings(file.settings if file.is_problem else {})
    defined = _functions_in(file.names).items()
    return [*gatherer.functions.items(), *(p for pair in defined for p in _under_its_names(*pair))]


def _under_its_names(name: str, function: Callable[..., Any]) -> list[Any]:
    """A fitness is stored as `fitness`, whatever the user calls it."""
    return [(name, function), (FITNESS, function)]


def _functions_in(names: dict[str, Any]) -> Code:
    return {name: value for name, value in names.items() if callable(value)}


def _name_of(function: Any, otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else otherwise


def _items(operators: Any) -> list[Any]:
    if isinstance(operators, str):
        return [item for text in operators.split(",") if (item := text.strip(" []\"'"))]
    return list(operators) if isinstance(operators, list | tuple) else [operators]


def _each(settings: Mapping[str, Any], change: Callable[[str, Any], Any]) -> dict[str, Any]:
    """Changes whatever may be a function. Operators that name none stay as they were given."""
    changed = dict(settings)
    if "loss" in settings:
        changed["loss"] = change("loss", settings["loss"])
    before = _items(settings.get("operators"))
    if (after := [change("operators", item) for item in before]) != before:
        changed["operators"] = after
    return changed


def _check_operator_name(name: str, variables: Mapping[str, str]) -> None:
    from islands_engine.formulas.tree.operators import OPERATORS
    from islands_engine.formulas.tree.parsing import variable_names

    if name in variables:
        raise InputError(f"your operator {name!r} has the name of a variable; rename it")
    if variable_names([name]) != [name] or name in [operator.name for operator in OPERATORS]:
        raise InputError(f"the name {name!r} is taken in formulas; rename your operator")
