"""Turns a table, or a known formula, into the cases of a formula problem."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from engine.errors import InputError, unknown
from engine.formulas.cases import MAX_COLUMNS, lay_out
from engine.formulas.evaluate import predict
from engine.formulas.parse import parse, variable_names
from islands.inputs.table import Column

Names = str | Sequence[str] | None
MAX_GRID = 10_000_000


def from_columns(
    table: list[Column], target: str | None, columns: Names, exclude: Names
) -> tuple[dict[str, Any], list[str]]:
    """A formula problem's data, and lines that say which rows and columns are in it."""
    left_out = set(_find(table, exclude, numeric=False))
    numeric = [place for place, column in enumerate(table) if _has_numbers(column)]
    offered = [place for place in numeric if place not in left_out]
    inputs = _find(table, columns)
    goals = (
        _find(table, [target]) if target is not None else [p for p in offered if p not in inputs]
    )
    if not goals:
        raise InputError("no column of numbers is left to be the target")
    if target is not None and len(goals) > 1:
        raise InputError(f"{len(goals)} columns are named {target!r}; rename the target")
    goal = goals[-1]
    if goal in inputs:
        raise InputError(f"{table[goal].heading!r} cannot be both the target and an input")
    inputs = [place for place in inputs or offered if place != goal and place not in left_out]
    if not inputs:
        raise InputError(f"no column of numbers is left to explain {table[goal].heading!r}")
    if len(inputs) > MAX_COLUMNS:
        raise InputError(
            f"{len(inputs):,} input columns are more than the limit of {MAX_COLUMNS:,}"
        )
    values: list[Any] = [table[place].values for place in [*inputs, goal]]
    usable = np.logical_and.reduce([np.isfinite(column) for column in values])
    rows = int(usable.sum())
    if rows < 2:
        raise InputError(f"a formula needs at least 2 complete rows, and there are {rows}")
    if rows < len(usable):
        values = [column[usable] for column in values]
    headings = [table[place].heading for place in inputs]
    notes = [f"{rows:,} rows; explaining {table[goal].heading} by {', '.join(headings)}"]
    if rows < len(usable):
        notes.append(f"Rows skipped for a blank, NaN or infinite cell: {len(usable) - rows:,}")
    if text := [column.heading for place, column in enumerate(table) if place not in numeric]:
        notes.append(f"Columns left out for having no numbers: {', '.join(text)}")
    data = {
        "table": lay_out(values[:-1], values[-1]),
        "rows": rows,
        "variables": dict(zip(variable_names(headings), headings, strict=True)),
        "target": table[goal].heading,
    }
    return data, notes


def from_formula(formula: str, ranges: Sequence[str]) -> list[Column]:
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
    return [*map(Column, axes, grid), Column(target, predict(tree, grid))]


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


def _has_numbers(column: Column) -> bool:
    return column.values is not None and not np.isnan(column.values).all()


def _find(table: list[Column], names: Names, numeric: bool = True) -> list[int]:
    headings = [column.heading for column in table]
    if isinstance(names, str):
        names = [names] if names in headings else [name.strip() for name in names.split(",")]
    places = []
    for name in dict.fromkeys(() if names is None else map(str, names)):
        if name not in headings:
            raise unknown("column", name, headings)
        places += [place for place, heading in enumerate(headings) if heading == name]
        if numeric and not _has_numbers(table[places[-1]]):
            raise InputError(f"column {name!r} holds no numbers")
    return places
