"""Reads the table that the user's PROBLEM stands for."""

import os
from pathlib import Path
from typing import Any

from islands.inputs import builtin
from islands.inputs.code.problem_files import ProblemFile
from islands.inputs.columns.measures import Measures
from islands.inputs.formulas import regression
from islands.inputs.formulas.data import FormulaData
from islands.inputs.options import Options, Source, several
from islands.inputs.table import STANDARD_INPUT, Reading, Table
from islands.inputs.table.opening import open_table
from islands_engine.errors import InputError


def reading_of(options: Options) -> Reading:
    reading = Reading(options.decimal, options.encoding, options.sheet, options.missing)
    return reading._replace(keep_text=options.loss == "logistic")


def read_problem(options: Options) -> Source[FormulaData]:
    problem, formula, ranges = options.problem, options.formula, several(options.range)
    if (problem is None) == (formula is None):
        raise InputError(
            "give either a problem (a table, or one of `islands problems`) or --formula"
        )
    if ranges and formula is None:
        raise InputError("--range goes with --formula")
    name, target, columns = "formula", options.target, options.columns
    if isinstance(problem, str) and problem in builtin.FORMULAS:
        name, formula, ranges = (
            problem,
            builtin.FORMULAS[problem][0],
            [builtin.FORMULAS[problem][1]],
        )
    if formula is None:
        name, table = _open(problem, reading_of(options))
    else:
        table = regression.from_formula(formula, ranges)
        target = target or table.columns[-1].heading
        columns = columns or [each.heading for each in table.columns if each.heading != target]
    measures = Measures(options.weights, options.sigma, options.units, options.loss == "logistic")
    data, notes = regression.from_columns(table, target, columns, options.exclude, measures)
    return Source(name, data, notes)


def _open(problem: Any, reading: Reading) -> tuple[str, Table]:
    if isinstance(problem, ProblemFile):
        return problem.path.stem, _open(problem.table, reading)[1]
    if not (isinstance(problem, str | os.PathLike | Table) or hasattr(problem, "items")):
        raise InputError("a problem is a name, a path, a DataFrame or a dictionary of columns")
    if isinstance(problem, str | os.PathLike) and problem != STANDARD_INPUT:
        builtin.require_file(Path(problem))
    return open_table(problem, reading)
