"""Working memory that is too large for a thread's stack. Compiled code gets it as one pointer."""

import threading
from typing import Annotated, Any

import numba
import numpy as np

from engine.formulas.lanes import WIDTH
from engine.formulas.nodes import MAX_NODES
from engine.kernels import aligned

BLOCK = 256  # rows evaluated at a time
# A stride that is no power of two spreads short rows over the whole cache.
STRIDE = BLOCK + WIDTH // 2
MAX_FREE = 31  # constants fitted at once
SIDE = MAX_FREE + 1  # of a triangle that has the residuals as its last column
MAX_TERMS = 512
TERM_NODES = 32
_VECTORS = ("misfit", "node", "slope", "effect", "target", "weights", "goal", "residual", "trial")

_DESK = np.dtype(
    [
        ("tape", float, ((MAX_NODES + 1) * BLOCK,)),  # the nodes' values on a block of rows
        ("still", float, (MAX_NODES * WIDTH,)),  # those of nodes that are the same on every row
        ("slopes", float, (MAX_NODES, STRIDE)),  # of the weighted formula in each node's value
        ("columns", float, (SIDE + 2, STRIDE)),  # of a least-squares problem
        ("term_values", float, (MAX_TERMS, STRIDE)),  # the palette
        ("term_logs", float, (MAX_TERMS, STRIDE)),
        ("column", float, (1, STRIDE)),  # a table of one input
        *[(name, float, (STRIDE,)) for name in _VECTORS],
        ("terms", int, (MAX_TERMS, TERM_NODES)),
        ("term_lengths", int, (MAX_TERMS,)),
        ("term_keys", float, (MAX_TERMS,)),
        ("term_means", float, (MAX_TERMS,)),
        ("term_spreads", float, (MAX_TERMS,)),
        ("addresses", int, (MAX_NODES,)),  # of each node's values
        ("steps", int, (MAX_NODES,)),  # MOVING or STILL
        ("barred", int, (MAX_TERMS,)),  # terms that may not be chosen just now
        ("term_count", int),
        ("variable_count", int),  # the palette starts with variables,
        ("seed_count", int),  # and the other seeds follow
        ("log_count", int),  # terms whose logarithms have been worked out
        ("spent", int),  # work
    ],
    align=True,
)
Desk = Annotated[Any, numba.from_dtype(_DESK)]

_own = threading.local()


def desk() -> Any:
    """This thread's desk. Nothing on it outlives the kernel call that put it there."""
    if not hasattr(_own, "desk"):
        _own.desk = aligned(1, _DESK.itemsize // 8).view(_DESK)[0, 0]
    return _own.desk
