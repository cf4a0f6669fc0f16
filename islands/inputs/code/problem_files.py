"""A problem written as a Python file: a table, a fitness or an exercise, and its settings."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from islands.inputs.code.functions import anchored
from islands.inputs.code.python_files import run_file
from islands_engine.errors import InputError
from islands_engine.problem import FITNESS

_PATHS = ("test", "guess")  # options that may name a file


class ProblemFile:
    """Its `settings` may hold options of `run` too; those that are `known` become `options`."""

    def __init__(self, path: Path, known: Collection[str] = ()) -> None:
        self.path, self.names = path, run_file(path)
        self.has_fitness = FITNESS in self.names
        self.is_exercise = not self.has_fitness and bool({"draw", "cases"} & self.names.keys())
        self.is_problem = self.has_fitness or self.is_exercise or "table" in self.names
        given = self.names.get("settings", {}) if self.is_problem else {}
        if not isinstance(given, Mapping):
            raise InputError(f"{path}: `settings` must be a dictionary")
        given = {str(key).replace("-", "_"): v for key, v in given.items() if v is not None}
        # A fitness may well have a helper named `loss`.
        defined = ["operators"] * (not self.is_exercise)
        defined += [FITNESS, "variables"] if self.has_fitness else ["loss"] * (not self.is_exercise)
        given |= {name: self.names[name] for name in defined if name in self.names}
        self.options = {key: given.pop(key) for key in list(given) if key in known}
        for key in self.options.keys() & _PATHS:
            if os.path.isfile(beside := path.parent / str(self.options[key])):
                self.options[key] = str(beside)
        self.settings = anchored(given, path.parent)

    @property
    def table(self) -> Any:
        """Its columns, or the path of its table from the file's own folder."""
        if not self.is_problem:
            raise InputError(
                f"{self.path} must define a `table`, a function `fitness(candidate)`,"
                " or a function `draw(random)` that returns one case"
            )
        table = self.names["table"]
        if isinstance(table, str | os.PathLike):
            return self.path.parent / table
        if not hasattr(table, "items"):
            raise InputError(f"{self.path}: `table` must be a path or a dictionary of columns")
        return table
