"""Turns a table, or a known formula, into the cases of a formula problem."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.formulas.cases import MAX_COLUMNS, lay_out
from engine.formulas.evaluate import predict
from engine.formulas.parse import parse, variable_names
from islands.inputs.roles import Names, assign, listed
from islands.inputs.table import Column, Table

MAX_GRID = 10_000_000


def from_columns(
    table: Table, target: str | None, columns: Names, exclude: Names
) -> tuple[dict[str, Any], list[str]]:
    """A formula problem's data, and lines that say which rows and columns are in it."""
    roles = assign(table.columns, target, columns, exclude)
    if (count := len(roles.inputs)) > MAX_COLUMNS:
        raise InputError(f"{count:,} input columns are more than the limit of {MAX_COLUMNS:,}")
    used = [table.columns[place] for place in [*roles.inputs, roles.target]]
    values = [column.numbers() for column in used]
    usable, skipped = _complete_rows(used)
    if (rows := int(usable.sum())) < 2:
        cause = f". {skipped[0]}" if skipped else ""
        raise InputError(f"a formula needs at least 2 complete rows, and there are {rows}{cause}")
    weights = 1.0 if table.weights is None else table.weights[usable]
    *headings, goal = (column.heading for column in used)
    notes = [f"{rows:,} rows; explaining {goal} by {listed(headings)}", *table.notes, *skipped]
    if roles.left_out:
        notes.append(f"Columns left out: {listed(roles.left_out)}")
    data = {
        "table": _laid_out(values, usable, weights),
        "rows": rows,
        "variables": dict(zip(variable_names(headings), headings, strict=True)),
        "target": goal,
    }
    return data, notes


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
    return Table([*map(Column, axes, grid), Column(target, predict(tree, grid))], [])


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
