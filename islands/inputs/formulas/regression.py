"""Turns a table, or a known formula, into the cases of a formula problem."""

import math
import shlex
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from islands.inputs.columns.classes import classes_note, with_classes
from islands.inputs.columns.measures import Measures
from islands.inputs.columns.roles import Names, Roles, assign, find, listed
from islands.inputs.columns.sentinels import sentinels_in, without_sentinels
from islands.inputs.columns.units import Units
from islands.inputs.columns.weights import counted_rows, heading_of
from islands.inputs.formulas.data import FormulaData
from islands.inputs.table import Column, Table
from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.cases import MAX_COLUMNS, lay_out
from islands_engine.formulas.evaluation.values import predict
from islands_engine.formulas.tree.parsing import parse, variable_names

MAX_GRID = 10_000_000


def from_columns(
    table: Table,
    target: str | None,
    columns: Names,
    exclude: Names,
    measures: Measures | None = None,
) -> tuple[FormulaData, list[str]]:
    """A formula problem's data, and lines that say which rows and columns are in it.

    Weights or uncertainties are laid out as they are given; `weights.weigh` comes after this.
    """
    measures, data, remarks = measures or Measures(), FormulaData(), []
    weights = heading_of(measures.weights, measures.sigma)
    if measures.yes_no:
        taken = [columns, exclude, None if weights is None else [weights]]
        barred = {place for names in taken for place in find(table.columns, names, numeric=False)}
        table, target, data["classes"] = with_classes(table, target, barred)
        remarks.append(classes_note(target, data["classes"]))
    every = [column.heading for column in table.columns]
    units = Units(measures.units, every)
    roles = assign(table.columns, target, columns, exclude, weights, units.by_place)
    sentinels = sentinels_in(table, [table.columns[p] for p in [*roles.inputs, roles.target]])
    if sentinels:
        cleared, lines = without_sentinels(table.columns, sentinels)
        table = table._replace(columns=cleared, notes=[*table.notes, *lines])
        # A column may now be mostly empty.
        roles = assign(table.columns, target, columns, exclude, weights, units.by_place)
    if (count := len(roles.inputs)) > MAX_COLUMNS:
        raise InputError(f"{count:,} input columns are more than the limit of {MAX_COLUMNS:,}")
    used = [table.columns[place] for place in [*roles.inputs, roles.target]]
    weighing = None if roles.weights is None else table.columns[roles.weights]
    data["table"], data["rows"], skipped = cases_of(used, weighing, least=2)
    *headings, goal = (column.heading for column in used)
    data["variables"] = dict(zip(variable_names(headings), headings, strict=True))
    data["target"] = goal
    missing = {each.heading: [*table.marks, *sentinels.get(each.heading, ())] for each in used}
    if any(missing.values()):
        data["missing"] = {heading: values for heading, values in missing.items() if values}
    if weighing and measures.sigma is None:
        data["weights"] = weighing.heading
    elif weighing:
        data["sigma"] = weighing.heading
    if measures.units:
        data["units"], lines = units.of([*roles.inputs, roles.target])
        remarks += lines
    summary = f"{data['rows']:,} rows; explaining {goal} by {listed(headings)}"
    return data, [summary, *table.notes, *skipped, *_role_notes(roles, data), *remarks]


def _role_notes(roles: Roles, data: FormulaData) -> list[str]:
    notes = [f"Columns left out: {listed(roles.left_out)}"] * bool(roles.left_out)
    if "sigma" in data:
        notes.append(f"Errors are measured against the uncertainties in {data['sigma']}")
    elif "weights" in data:
        notes.append(f"Rows are weighted by {data['weights']}")
    elif roles.unused_sigma:
        notes.append(f"To use the uncertainties, add --sigma {shlex.quote(roles.unused_sigma)}")
    return notes


def cases_of(
    used: list[Column], weighing: Column | None, least: int
) -> tuple[np.ndarray, int, list[str]]:
    """The inputs and the target laid out, the number of rows, and lines about those skipped."""
    usable, skipped = _complete_rows([*used, weighing] if weighing else used)
    if weighing:
        usable, weightless = counted_rows(weighing, usable)
        skipped += weightless
    if (rows := int(usable.sum())) < least:
        wanted = f"at least {least} complete rows" if least > 1 else "a complete row"
        raise InputError(". ".join([f"a formula needs {wanted}, and there are {rows}", *skipped]))
    weights = weighing.numbers()[usable] if weighing else 1.0
    return _laid_out([column.numbers() for column in used], usable, weights), rows, skipped


def _laid_out(values: list[np.ndarray], usable: np.ndarray, weights: Any) -> np.ndarray:
    """Rows are dropped a column at a time, so that the table is never held a third time."""
    rows, first = int(usable.sum()), usable.argmax()
    if rows == len(usable):
        return lay_out(values[:-1], values[-1], weights)
    table = lay_out(
        [np.broadcast_to(v[first], rows) for v in values[:-1]], values[-1][usable], weights
    )
    for row, column in zip(table, values[:-1], strict=False):
        row[:rows] = column[usable]
    return table


def _complete_rows(used: list[Column]) -> tuple[np.ndarray, list[str]]:
    """Which rows have every value, and a line about the others if there are any."""
    usable, gaps = np.ones(len(used[0].numbers()), bool), []
    for column in used:
        usable &= (finite := np.isfinite(column.numbers()))
        if not finite.all():
            gaps.append(f"{np.count_nonzero(~finite):,} in {column.heading}")
    count = np.count_nonzero(~usable)
    line = f"Rows skipped for a blank, NaN or infinite cell: {count:,} ({listed(gaps)})"
    return usable, [line] * bool(count)


def from_formula(formula: str, ranges: Sequence[str]) -> Table:
    """A known formula's values at every point of a grid."""
    if not ranges:
        raise InputError("--formula needs a --range for each variable, such as x=-3:3:0.5")
    axes = dict(map(_axis, ranges))
    if len(axes) < len(ranges):
        raise InputError("a variable has more than one --range")
    if (points := math.prod(count for _, _, count in axes.values())) > MAX_GRID:
        raise InputError(f"the ranges make {points:,} rows, more than the limit of {MAX_GRID:,}")
    tree = parse(formula, list(axes))
    ticks = [
        (float(start * step.denominator) + step.numerator * np.arange(count, dtype=float))
        / step.denominator
        for start, step, count in axes.values()
    ]
    grid = [axis.ravel() for axis in np.meshgrid(*ticks, indexing="ij")]
    target = "y" if "y" not in axes else f"f({', '.join(axes)})"
    return Table(
        [*map(Column, axes, grid), Column(target, predict(tree, grid))], [], numbers_stand=True
    )


def _axis(text: str) -> tuple[str, tuple[Fraction, Fraction, int]]:
    """A range's name, start, step and count. Fractions keep 0.1 + 0.2 from missing 0.3."""
    name, _, numbers = text.partition("=")
    try:
        start, stop, step = (Fraction(repr(float(number))) for number in numbers.split(":"))
    except ValueError:
        raise InputError(f"--range takes NAME=START:STOP:STEP, not {text!r}") from None
    if step <= 0 or stop <= start:
        raise InputError(f"--range {text} must rise from its start to its stop by a positive step")
    if variable_names([name := name.strip()]) != [name]:
        raise InputError(f"{name!r} cannot be the name of a variable")
    return name, (start, step, (stop - start) // step + 1)
