"""The evaluator's workspace: each node's values and slopes on a block of rows."""

from typing import Annotated, Any, NamedTuple

from islands_engine.formulas.tree.nodes import MAX_NODES, MAX_PARAMETERS, MAX_PARTS
from islands_engine.jit.lanes import WIDTH
from islands_engine.jit.workspaces import PerThread

BLOCK = 256  # rows evaluated at a time
# A stride that is no power of two spreads short rows over the whole cache.
STRIDE = BLOCK + WIDTH // 2
_NODES = MAX_NODES + 2

_tapes = PerThread(
    [
        ("values", float, (_NODES * BLOCK,)),
        ("still", float, (_NODES * WIDTH,)),  # the values of nodes that are the same on every row
        ("part_values", float, (MAX_PARTS * 2 * BLOCK,)),  # kept for the references to them
        ("slopes", float, (_NODES, STRIDE)),  # of the weighted formula in each node's value
        ("addresses", int, (_NODES,)),  # of each node's values
        ("steps", int, (_NODES,)),  # MOVING or STILL
        ("part_places", int, (MAX_PARAMETERS,)),  # only a template of parameters has so many
        ("part_count", int),
        ("custom_apply", int),
        ("custom_chain", int),
        ("work", int),
    ]
)
Tape = Annotated[Any, _tapes.type]


class Switches(NamedTuple):
    """The addresses of the compiled switches over a run's custom operators and loss."""

    apply: int = 0
    chain: int = 0


BUILT_IN_ONLY = Switches()


def tape_for(switches: Switches = BUILT_IN_ONLY) -> Tape:
    tape = _tapes.record
    if tape["custom_apply"] != switches.apply:
        tape["custom_apply"], tape["custom_chain"] = switches
    return tape
