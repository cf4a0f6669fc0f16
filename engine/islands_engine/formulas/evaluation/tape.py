"""Working memory that is too large for a thread's stack. Compiled code gets it as one pointer."""

import threading
from typing import Annotated, Any, NamedTuple

import numba
import numpy as np

from islands_engine.formulas.tree.nodes import MAX_NODES
from islands_engine.jit.intrinsics import aligned
from islands_engine.jit.lanes import WIDTH

BLOCK = 256  # rows evaluated at a time
# A stride that is no power of two spreads short rows over the whole cache.
STRIDE = BLOCK + WIDTH // 2
MAX_FREE = 31  # constants fitted at once
SIDE = MAX_FREE + 1  # of a triangle that has the residuals as its last column
MAX_TERMS = 512
TERM_NODES = 32
_VECTORS = (
    *("misfit", "node", "slope", "effect", "target", "weights", "goal", "residual", "trial"),
    *("point", "reach", "above", "below", "working", "aim"),  # for reweighting
)

_DESK = np.dtype(
    [
        ("tape", float, ((MAX_NODES + 1) * BLOCK,)),  # the nodes' values on a block of rows
        ("still", float, (MAX_NODES * WIDTH,)),  # those of nodes that are the same on every row
        ("slopes", float, (MAX_NODES, STRIDE)),  # of the weighted formula in each node's value
        ("columns", float, (SIDE + 2, STRIDE)),  # of a least-squares problem
        ("term_values", float, (MAX_TERMS, STRIDE)),  # the palette
        ("term_logs", float, (MAX_TERMS, STRIDE)),
        ("column", float, (1, STRIDE)),  # a table of one input
        ("row_losses", float, (2 * BLOCK,)),
        ("delta", float, (WIDTH,)),
        *[(name, float, (STRIDE,)) for name in _VECTORS],
        ("terms", int, (MAX_TERMS, TERM_NODES)),
        ("term_lengths", int, (MAX_TERMS,)),
        ("term_keys", float, (MAX_TERMS,)),
        ("term_means", float, (MAX_TERMS,)),
        ("term_spreads", float, (MAX_TERMS,)),
        ("term_units", float, (MAX_TERMS,)),
        ("addresses", int, (MAX_NODES,)),  # of each node's values
        ("steps", int, (MAX_NODES,)),  # MOVING or STILL
        ("barred", int, (MAX_TERMS,)),  # terms that may not be chosen just now
        ("term_count", int),
        ("variable_count", int),  # the palette starts with variables,
        ("seed_count", int),  # and the other seeds follow
        ("log_count", int),  # terms whose logarithms have been worked out
        ("part", int),  # of a fixed outer form, the one that is being bred
        ("root", int),  # of the subtree that may be changed: that part, or less
        ("only_root", int),  # whether it may be changed only as a whole
        ("pure", int),  # whether new terms must do without constants that have units
        ("spent", int),  # work
        *[(name, int) for name in ("own_apply", "own_chain", "loss")],
        ("nudge", float),
    ],
    align=True,
)
Desk = Annotated[Any, numba.from_dtype(_DESK)]


class Setup(NamedTuple):
    """What a desk knows of the problem."""

    own_apply: int = 0  # the addresses of the switches over the user's own functions
    own_chain: int = 0
    loss: int = 0  # its code
    delta: float = 0  # Huber's
    nudge: float = 0  # an error that is small on every row


PLAIN = Setup()
_thread = threading.local()


def desk(setup: Setup = PLAIN) -> Any:
    """This thread's desk. Nothing on it outlives the kernel call that put it there."""
    if not hasattr(_thread, "desk"):
        _thread.desk, _thread.setup = aligned(1, _DESK.itemsize // 8).view(_DESK)[0, 0], PLAIN
    if _thread.setup is not setup:
        _thread.setup = setup
        for name, value in setup._asdict().items():
            _thread.desk[name] = value
    return _thread.desk
