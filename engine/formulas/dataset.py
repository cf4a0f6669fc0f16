"""The cases of a formula problem, and how losses on them are measured."""

import functools
import math
from decimal import Decimal
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.formulas.cases import MAX_COLUMNS, TARGET, WEIGHT, lay_out
from engine.formulas.desk import desk
from engine.formulas.evaluate import measure
from engine.formulas.lanes import WIDTH
from engine.programs import Programs, from_words

EXACT = 1e-12  # an RMS error of this share of the target's RMS solves it
ROUNDING = 1e-13  # and differences below this share mean nothing
LARGEST_TARGET = 1e140  # its square must be a float, with room to spare
_ROWS_FOR_COUNTING = 4096
_ROWS_FOR_DIGITS = 100


class Dataset:
    def __init__(self, table: Any, rows: Any, columns: int, loss: str) -> None:
        # The data may come from a file, and kernels trust its shape.
        if not (
            isinstance(table, np.ndarray)
            and isinstance(rows, int)
            and rows > 0
            and 0 < columns <= MAX_COLUMNS
            and table.dtype == float
            and table.shape == (columns + 2, math.ceil(rows / WIDTH) * WIDTH)
        ):
            raise InputError("the stored table does not fit its description")
        self.table, self.rows = np.ascontiguousarray(table), rows
        self.absolute = loss != "squared"
        self.scale = 1.0 if loss == "total-absolute" else 1 / rows

        y = self.table[TARGET, :rows]
        largest = max(y.max(), -y.min())
        if largest and not 1 / LARGEST_TARGET < largest < LARGEST_TARGET:
            raise InputError(f"the target reaches {largest:g}; rescale it to within 1e±140")
        power = 1 if self.absolute else 2
        magnitude, spread = (self.loss_of(np.array([c]).view(np.int64)) for c in (0.0, y.mean()))
        magnitude = magnitude or 1.0
        self.rounding, self.exact = ROUNDING**power * magnitude, EXACT**power * magnitude
        self.baseline = spread if spread > self.rounding else magnitude  # of the best constant

    def measure(self, programs: Programs) -> int:
        return measure(programs, self.table, self.absolute, self.scale, desk())

    def loss_of(self, tree: np.ndarray) -> float:
        self.measure(programs := from_words([tree], len(tree)))
        return float(programs.info["loss"][0])

    @functools.cached_property
    def resolution(self) -> float:
        """The squared error that comes from writing the target to so few digits.

        A value with trailing zeros is taken to be as precise as the others. Numbers of one or two
        digits are more likely counts or classes than rounded.
        """
        written = self.table[TARGET, : min(self.rows, _ROWS_FOR_DIGITS)].tolist()
        numbers = [Decimal(repr(value)).normalize() for value in written if value]
        digits = max((len(number.as_tuple().digits) for number in numbers), default=0)
        if digits < 3:
            return 0.0
        finest = min(int(number.as_tuple().exponent) for number in numbers)
        steps = [10.0 ** max(finest, number.adjusted() + 1 - digits) for number in numbers]
        return float(np.mean(np.square(steps))) / 12

    def distinct_rows(self, enough: int) -> int:
        """How many different inputs there are, counted up to `enough`."""
        seen: set[bytes] = set()
        for row in self.table[:TARGET, : self.rows : 1 + self.rows // _ROWS_FOR_COUNTING].T:
            seen.add(row.tobytes())
            if len(seen) == enough:
                break
        return len(seen)

    def draw(self, most: int, seed: int) -> np.ndarray:
        """Up to `most` cases, weighted so that their squared error is loss / baseline."""
        if self.rows > most:
            rng = np.random.default_rng(seed)
            sample = self.table[:, np.sort(rng.choice(self.rows, most, replace=False))]
        else:
            sample = self.table[:, : self.rows]
        weights = sample[WEIGHT] / math.sqrt(self.baseline * sample.shape[1])
        return lay_out(sample[:TARGET], sample[TARGET], weights)
