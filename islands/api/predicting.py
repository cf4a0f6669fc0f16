"""Applies a formula to a table, matching the columns by their headings."""

from collections.abc import Mapping, Sequence

import numpy as np

from islands.inputs.columns.matching import match
from islands.inputs.columns.sentinels import without_sentinels
from islands.inputs.table import Reading, Table, read_table
from islands.outputs.formulas.formula import Formula

Marks = Mapping[str, Sequence[str | float]]  # what a run took as missing, by heading


def read_whole(path: str, reading: Reading, missing: Marks) -> Table:
    """Every row and cell of a table, in which the run's words for a missing cell hold too."""
    words = [mark for marks in missing.values() for mark in marks if isinstance(mark, str)]
    marks = [*reading.marks(), *words]
    return read_table(path, reading._replace(missing=marks, keep_text=True, every_row=True))


def predict_table(formula: Formula, table: Table, missing: Marks | None = None) -> np.ndarray:
    """One value for each row; NaN where an input is missing or the formula has no value."""
    columns = match(table, list(formula.variables.values()), formula.target, formula.used)
    if missing and not table.numbers_stand:
        columns = without_sentinels(columns, missing)[0]
    first = table.columns[0]
    rows = len(first.text if first.values is None else first.values)
    return formula.values([column.numbers() for column in columns], rows)
