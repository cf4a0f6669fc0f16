"""How a table lies in memory: a row for each input, then the target, then the weights.

Each further output has its target and weights before those. Cases are padded to whole lanes with
copies of the first that weigh nothing.
"""

from collections.abc import Sequence

import numpy as np

from islands_engine.jit.intrinsics import aligned
from islands_engine.jit.lanes import WIDTH

TARGET, WEIGHT = -2, -1
MAX_COLUMNS = 10_000
_CACHED_CELLS, _FEWEST_ROWS = 1 << 17, 1024


def lay_out(
    inputs: Sequence[np.ndarray] | np.ndarray, target: np.ndarray, weights: np.ndarray | float = 1
) -> np.ndarray:
    """A weight multiplies a case's error before it is squared."""
    rows = len(target)
    table = aligned(len(inputs) + 2, -(-rows // WIDTH) * WIDTH)
    # The columns may be those of one array of rows, which should be read from memory only once.
    step = max(_CACHED_CELLS // len(table), _FEWEST_ROWS)
    for start in range(0, rows, step):
        block = slice(start, min(start + step, rows))
        for row, values in zip(table, [*inputs, target], strict=False):
            row[block] = values[block]
    table[:WEIGHT, rows:] = table[:WEIGHT, :1]
    table[WEIGHT, :rows] = weights
    return table
