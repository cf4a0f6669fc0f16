"""Reads a table into named columns of numbers."""

import csv
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engine.errors import InputError


class Column(NamedTuple):
    heading: str
    values: np.ndarray | None  # None for a column of text; NaN where a cell is blank


def read_table(path: Path) -> list[Column]:
    """A CSV file in UTF-8 whose first row holds the headings."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file)
            lines = [(reader.line_num, row) for row in reader if any(map(str.strip, row))]
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"cannot read {path} as CSV in UTF-8: {error}") from None
    if len(lines) < 2:
        raise InputError(f"{path} needs a row of headings and at least one row of numbers")
    (_, headings), *body = lines
    if len(headings) < 2:
        raise InputError(f"{path} needs at least two columns, separated by commas")
    if all(_cell(heading) is not None for heading in headings):
        raise InputError(f"the first row of {path} holds numbers; it must name the columns")
    for number, row in body:
        if len(row) != len(headings):
            raise InputError(
                f"{path}, line {number}: {len(row)} cells under {len(headings)} headings"
            )
    columns = []
    for place, heading in enumerate(map(str.strip, headings)):
        cells = [_cell(row[place]) for _, row in body]
        if None not in cells:
            columns.append(Column(heading, np.array(cells)))
        elif all(cell is None or math.isnan(cell) for cell in cells):
            columns.append(Column(heading, None))
        else:
            number, row = body[cells.index(None)]
            raise InputError(
                f"{path}, line {number}: {row[place]!r} in {heading!r} is not a number"
            )
    return columns


def from_mapping(table: Any) -> list[Column]:
    """The columns of a dictionary or a DataFrame."""
    columns = []
    for heading, cells in table.items():
        values = np.asarray(cells)
        if values.ndim != 1:
            raise InputError(f"column {heading!r} must be one value per row")
        try:
            numbers = values.astype(float, copy=False) if values.dtype.kind in "biufO" else None
        except (TypeError, ValueError):
            numbers = None
        columns.append(Column(str(heading), numbers))
    if len({len(cells) for _, cells in table.items()}) > 1:
        raise InputError("the columns differ in length")
    return columns


def _cell(text: str) -> float | None:
    try:
        return float(text) if text.strip() else math.nan
    except ValueError:
        return None
