"""Finds an exercise: built in, in a TOML file, in a Python file, or given as a function."""

import bisect
import functools
import operator
import os
import tomllib
from pathlib import Path
from typing import Any

from islands.inputs.code.problem_files import ProblemFile
from islands.inputs.code.python_files import run_file, users_code
from islands.inputs.exercises.builtin import EXERCISES
from islands.inputs.exercises.entries import ENTRIES, MistakeError, Place, exercise_data
from islands.inputs.text import read_text
from islands_engine.errors import InputError, unknown

# What may complete a TOML file that was cut off inside a list or an inline table.
_CLOSERS = ("", "]", "]}", "]}}", "]}}]")


def read_exercise(exercise: Any, seed: int = 0) -> tuple[str, dict[str, Any]]:
    """Its name and its data. `seed` chooses the cases that are drawn."""
    if callable(exercise):
        code = getattr(exercise, "__code__", None)
        with users_code(code.co_filename if code else "the exercise", exercise):
            return getattr(exercise, "__name__", "draw"), exercise_data({"draw": exercise}, seed)
    if isinstance(exercise, ProblemFile):
        return exercise.path.stem, _from_python(exercise.path, exercise.names, seed)
    if exercise in EXERCISES:
        return exercise, exercise_data(EXERCISES[exercise].entries, seed)
    path = Path(exercise)
    if path.suffix.lower() == ".toml":
        return path.stem, _from_toml(path)
    if path.suffix.lower() == ".py":
        return path.stem, _from_python(path, run_file(path), seed)
    raise unknown("exercise", str(exercise), EXERCISES)


def _from_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return exercise_data(tomllib.loads(text))
    except MistakeError as error:
        raise InputError(f"{path}, line {_line_of(error.place, text)}: {error}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: its brackets are nested too deeply") from None


def _line_of(place: Place, text: str) -> int:
    """The parser keeps no line numbers, so this finds the shortest start that reaches a place."""
    lines = text.split("\n")

    def reaches(count: int) -> bool:
        for closer in _CLOSERS:
            try:
                start = tomllib.loads("\n".join([*lines[:count], closer]))
                functools.reduce(operator.getitem, place, start)  # type: ignore[arg-type]
            except tomllib.TOMLDecodeError:
                continue
            except LookupError:
                break
            return True
        return False

    return bisect.bisect_left(range(len(lines)), True, key=reaches)


def _from_python(path: Path, names: dict[str, Any], seed: int) -> dict[str, Any]:
    if not {"draw", "cases"} & names.keys():
        raise InputError(f"{path} must define a function `draw(random)` that returns one case")
    with users_code(os.fspath(path), names.get("draw")):
        return exercise_data({key: names[key] for key in ENTRIES if key in names}, seed)
