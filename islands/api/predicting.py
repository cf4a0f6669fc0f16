"""Applies a formula to a table, matching the columns by their headings."""

import numpy as np

from islands.inputs.matching import match
from islands.inputs.sentinels import Sentinels, without_sentinels
from islands.inputs.table import Table
from islands.outputs.formula import Formula


def predict_table(formula: Formula, table: Table, missing: Sentinels | None = None) -> np.ndarray:
    """One value for each row; NaN where an input is missing or the formula has no value.

    `missing` holds the numbers that the run took as missing.
    """
    columns = match(table, list(formula.variables.values()), formula.target, formula.used)
    columns = without_sentinels(columns, missing or {})[0]
    first = table.columns[0]
    rows = len(first.text if first.values is None else first.values)
    return formula.values([column.numbers() for column in columns], rows)
