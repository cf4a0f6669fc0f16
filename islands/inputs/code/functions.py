"""How the user's own functions enter a run: as `FILE.py:NAME`, or as objects.

A run stores their names and fingerprints. It never stores them, or runs a path that it stored.
"""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from islands.inputs.code.fingerprint import fingerprint
from islands.inputs.code.python_files import is_python_file, run_file
from islands.inputs.portable import Portable
from islands_engine.errors import InputError, unknown
from islands_engine.problem import FITNESS, Code

STAND_IN = "CODE.py"  # in a command, for the file of a function that came from memory
_REFERENCE = re.compile(r"(.+\.py):(.*)", re.IGNORECASE)


class CustomFunctions:
    """Collects the functions that a run's options name. Each file is run once."""

    def __init__(self) -> None:
        self.functions = Portable()
        self._files: dict[Path, dict[str, Any]] = {}

    def settings(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """The same settings, with its plain name in place of each function."""
        return _each(chosen, self._take)

    def fitness(self, given: Any) -> str:
        """Returns the name by which the user knows it."""
        if not (found := self.find(FITNESS, given)):
            raise InputError("--variables goes with --fitness, which is a function or FILE.py:NAME")
        self._add(FITNESS, found[1])
        return found[0]

    def fingerprints(self) -> dict[str, str]:
        return {name: fingerprint(each) for name, each in sorted(self.functions.items())}

    def _take(self, setting: str, given: Any) -> Any:
        if not (found := self.find(setting, given)):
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

    def find(self, setting: str, given: Any) -> tuple[str, Callable[..., Any]] | None:
        if callable(given):
            return name_of(given, setting), given
        if is_python_file(given) and not _REFERENCE.fullmatch(str(given)):
            raise InputError(f"say which function of {given} is meant, as {given}:NAME")
        if not (isinstance(given, str) and (match := _REFERENCE.fullmatch(given))):
            return None
        path, name = Path(match[1]).expanduser(), match[2]
        if path.resolve() not in self._files:
            self._files[path.resolve()] = run_file(path)
        defined = functions_in(self._files[path.resolve()])
        if name not in defined:
            raise InputError(f"{path}: {unknown('function', name, defined)}")
        return name, defined[name]


def defined_in_file(reference: str) -> Callable[..., Any]:
    if not (found := CustomFunctions().find("", reference)):
        raise InputError(f"{reference[:80]!r} is not of the form FILE.py:NAME")
    return found[1]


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
    return f"{STAND_IN}:{name_of(value, option)}" if callable(value) else value


def functions_in(names: dict[str, Any]) -> Code:
    return {name: value for name, value in names.items() if callable(value)}


def name_of(function: Any, otherwise: str) -> str:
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
