"""Rows that count more or less, by a column of weights or of uncertainties."""

import numpy as np

from islands.inputs.formulas.data import FormulaData
from islands.inputs.table import Column
from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.cases import WEIGHT
from islands_engine.formulas.objectives.noise import SIGMA_POWERS
from islands_engine.formulas.objectives.table import LARGEST_TARGET


def heading_of(weights: str | None, sigma: str | None) -> str | None:
    if weights is not None and sigma is not None:
        raise InputError("give --weights or --sigma, not both")
    heading = sigma if weights is None else weights
    if not isinstance(heading, str | None):
        raise InputError("weights and sigma take the heading of a column of the table")
    return heading


def counted_rows(column: Column, usable: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Which of the usable rows have a weight or an uncertainty above 0, and a line if not all."""
    values = column.numbers()
    if (negative := usable & (values < 0)).any():
        raise InputError(
            f"weights and uncertainties cannot be negative, and {column.heading!r}"
            f" holds {values[negative][0]:g}"
        )
    count = np.count_nonzero(usable & (values == 0))
    line = f"Rows skipped for a 0 in {column.heading}: {count:,}"
    return usable & (values > 0), [line] * bool(count)


def weigh(data: FormulaData, loss: str) -> None:
    """Turns the column's values, which the tables hold at first, into the engine's weights."""
    if "sigma" in data and loss not in SIGMA_POWERS:
        raise InputError(
            f"--sigma goes with the losses {', '.join(SIGMA_POWERS)}; with this one use --weights"
        )
    for table, rows in ((data["table"], data["rows"]), (data.get("test"), data.get("test_rows"))):
        if table is not None and ("sigma" in data or "weights" in data):
            values = table[WEIGHT, :rows]
            if "weights" in data:
                values /= values.max()  # so that their sum cannot overflow
                values[:] = np.sqrt(values / values.mean())
            elif 1 / LARGEST_TARGET < values.min() and values.max() < LARGEST_TARGET:
                values **= SIGMA_POWERS[loss]
            else:
                raise InputError(f"the uncertainties in {data['sigma']!r} must be within 1e±140")
