"""A problem that has no table: the user's fitness, and the variables of its candidates."""

import math
import re
from typing import Any

from islands.inputs.code.problem_files import ProblemFile
from islands.inputs.formulas.data import FormulaData
from islands.inputs.options import Options, Source, several
from islands_engine.errors import InputError, unknown
from islands_engine.formulas.evaluation.cases import MAX_COLUMNS
from islands_engine.formulas.tree.parsing import variable_names


def read_fitness(options: Options) -> Source[FormulaData]:
    """`options.fitness` is the name by which the user knows it."""
    problem, name = options.problem, str(options.fitness)
    if problem is not None and not (isinstance(problem, ProblemFile) and problem.has_fitness):
        raise InputError("--fitness takes the place of a table or any other problem")
    if options.loss is not None:
        raise InputError("a fitness has no table, so it takes no loss")
    names = _names(options.variables)
    data = FormulaData(variables=dict(zip(names, names, strict=True)))
    if ranges := several(options.range):
        data["ranges"] = dict(_range(text, names) for text in ranges)
    note = f"Judging formulas of {', '.join(names)} by your function {name}"
    return Source(problem.path.stem if problem else name, data, [note])


def _names(variables: Any) -> list[str]:
    names = re.findall(r"[^\s,]+", variables) if isinstance(variables, str) else variables
    if not (isinstance(names, list | tuple) and names and all(type(n) is str for n in names)):
        raise InputError("a fitness needs `variables`, the names of a candidate's arguments")
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{len(names):,} variables are more than the limit of {MAX_COLUMNS:,}")
    for name, free in zip(names, variable_names(names), strict=True):
        if name != free:
            raise InputError(f"{name!r} is taken, or cannot be the name of a variable")
    return list(names)


def _range(text: str, names: list[str]) -> tuple[str, list[float]]:
    name, _, numbers = text.partition("=")
    try:
        low, high = map(float, numbers.split(":"))
    except ValueError:
        raise InputError(f"with a fitness, --range takes NAME=LOW:HIGH, not {text!r}") from None
    if not -math.inf < low < high < math.inf:
        raise InputError(f"--range {text} must rise from one finite number to another")
    if name.strip() not in names:
        raise unknown("variable", name.strip(), names)
    return name.strip(), [low, high]
