"""Applies a formula to a table, matching the columns by their headings."""

import numpy as np

from engine.errors import InputError
from islands.inputs.roles import listed
from islands.inputs.table import Column, Table
from islands.outputs.formula import Formula


def predict_table(formula: Formula, table: Table) -> np.ndarray:
    """One value for each row; NaN where an input is missing or the formula has no value."""
    headings = list(formula.variables.values())
    present = [column.heading for column in table.columns]
    if missing := [headings[i] for i in formula.used if headings[i] not in present]:
        raise InputError(
            f"the table lacks {', '.join(map(repr, missing))}, which the formula needs;"
            f" its columns are {listed(present)}"
        )
    inputs = [_match(formula, place, table).numbers() for place in formula.used]
    first = table.columns[0]
    return formula.values(inputs, len(first.text if first.values is None else first.values))


def _match(formula: Formula, place: int, table: Table) -> Column:
    """Columns that share a heading are matched in order, if there are as many as before."""
    headings = list(formula.variables.values())
    heading = headings[place]
    found = [column for column in table.columns if column.heading == heading]
    inputs = headings.count(heading)
    if len(found) not in (inputs, inputs + (formula.target == heading)):
        raise InputError(
            f"the table has {len(found)} columns named {heading!r}, and the run used {inputs}"
        )
    return found[headings[:place].count(heading)]
