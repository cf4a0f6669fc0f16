"""Decides what the user's PROBLEM is, and reads it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from islands.inputs import builtin
from islands.inputs.builtin_exercises import EXERCISES
from islands.inputs.measures import Measures
from islands.inputs.opening import existing, open_table
from islands.inputs.problem_files import ProblemFile
from islands.inputs.table import STANDARD_INPUT, Reading, Table
from islands_engine.errors import InputError, unknown


class Source(NamedTuple):
    name: str  # for its run directory
    kind: str
    data: dict[str, Any]
    notes: list[str]  # what was read, and what was left out


def read_problem(
    problem: Any,
    target: str | None = None,
    columns: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    formula: str | None = None,
    ranges: Sequence[str] = (),
    reading: Reading | None = None,
    measures: Measures | None = None,
) -> Source:
    measures = measures or Measures()
    reading = (reading or Reading())._replace(keep_text=measures.yes_no)
    if (problem is None) == (formula is None):
        raise InputError(
            "give either a problem (a table, or one of `islands problems`) or --formula"
        )
    if ranges and formula is None:
        raise InputError("--range goes with --formula")
    if _is_exercise(problem):
        if (target, columns, exclude) != (None, None, None):
            raise InputError("--target, --columns and --exclude go with a table, not an exercise")
        if measures.are_given:
            raise InputError("--weights, --sigma and --units go with a table, not an exercise")
        return _exercise(problem)
    if isinstance(problem, ProblemFile):
        source = read_problem(problem.table, target, columns, exclude, None, (), reading, measures)
        return source._replace(name=problem.path.stem)
    name = "formula"
    if isinstance(problem, str) and problem in builtin.FORMULAS:
        name, formula, ranges = problem, builtin.FORMULAS[problem][0], builtin.FORMULAS[problem][1:]
    elif isinstance(problem, str | os.PathLike | Table) or hasattr(problem, "items"):
        if isinstance(problem, str | os.PathLike) and problem != STANDARD_INPUT:
            _existing(Path(problem))
        name, table = open_table(problem, reading)
    elif formula is None:
        raise InputError("a problem is a name, a path, a DataFrame or a dictionary of columns")

    from islands.inputs import regression  # only the kind in use is imported, and so compiled

    if formula is not None:
        table = regression.from_formula(formula, ranges)
        target = target or table.columns[-1].heading
        columns = columns or [each.heading for each in table.columns if each.heading != target]
    data, notes = regression.from_columns(table, target, columns, exclude, measures)
    return Source(name, "formulas", data, notes)


def _is_exercise(problem: Any) -> bool:
    if isinstance(problem, ProblemFile):
        return problem.is_exercise
    if isinstance(problem, str | os.PathLike):
        return problem in EXERCISES or Path(problem).suffix.lower() in (".toml", ".py")
    return callable(problem)


def _exercise(problem: Any) -> Source:
    from islands.inputs.exercise_files import read_exercise

    if not (callable(problem) or isinstance(problem, ProblemFile) or problem in EXERCISES):
        _existing(Path(problem))
    name, data = read_exercise(problem)
    searched = len(data["cases"]) - data["fresh"]
    note = f"Cases: {searched:,} to search on, {data['fresh']:,} fresh ones to check on"
    return Source(name, "assembly", data, [note])


def _existing(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a directory; to carry on a run, use `islands resume`")
    if not (path.suffix or path.exists()):
        raise unknown("problem", str(path), builtin.catalogue())
    existing(path)
