"""Whether a formula is likely to blow up between the rows that it was fitted on."""

import numpy as np

from islands_engine.formulas.evaluation.tape import BLOCK, Desk
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.tree.nodes import ROOM, Tree, arity_of, code_of, first_child, value_at
from islands_engine.formulas.tree.operators import (
    ABS,
    CUBE,
    DIV,
    LOG,
    MUL,
    NEG,
    PART,
    POW,
    SQRT,
    SQUARE,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import FrozenTable, helper
from islands_engine.jit.lanes import count_negative

# With a pole, a formula's error counts for this much more.
POLE_PENALTY = 1.25

_BELOW_ZERO, _ABOVE_ZERO = 1, 2
_ZERO_WITH_ARGUMENT = (MUL, DIV, NEG, SQUARE, CUBE, SQRT, ABS, POW, PART)


@helper
def has_pole(tree: Tree, table: FrozenTable, desk: Desk) -> bool:
    """True if a factor of some divisor takes both signs, and so passes through zero."""
    divides, signs = scratch(ROOM, np.int64), scratch(ROOM, np.int64)
    divides[len(tree) - 1] = divisors = 0
    for index in range(len(tree) - 1, -1, -1):
        code, signs[index] = code_of(tree[index]), 0
        divisors += divides[index]
        if arity_of(tree[index]):
            passed = divides[index] if code in _ZERO_WITH_ARGUMENT else 0
            divides[index - 1] = code in (DIV, LOG) or (passed != 0 and code != POW)
            if arity_of(tree[index]) == 2:
                inverted = code == POW and value_at(tree, index - 1) < 0
                divides[first_child(tree, index)] = passed != 0 or inverted
    for start in range(0, table.shape[1] if divisors else 0, BLOCK):
        rows = min(BLOCK, table.shape[1] - start)
        forward(tree, table, start, rows, True, desk)
        for index in range(len(tree)):
            if divides[index] and desk.steps[index]:
                negative = count_negative(rows, desk.addresses[index])
                signs[index] |= _BELOW_ZERO * (negative > 0) | _ABOVE_ZERO * (negative < rows)
                if signs[index] == _BELOW_ZERO | _ABOVE_ZERO:
                    return True
    return False
