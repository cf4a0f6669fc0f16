"""Whether a formula is likely to blow up between the rows that it was fitted on."""

import numpy as np

from islands_engine.formulas.evaluation.tape import BLOCK, Tape
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.tree.nodes import (
    Tree,
    arity_of,
    code_of,
    first_child,
    is_among,
    number_at,
)
from islands_engine.formulas.tree.operators import DIV, KEEPS_ZERO, LOG, POW
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import FrozenTable, helper
from islands_engine.jit.lanes import count_negative

# With a pole, a formula's error counts for this much more.
POLE_PENALTY = 1.25

_BELOW_ZERO, _ABOVE_ZERO = 1, 2


@helper
def has_pole(tree: Tree, table: FrozenTable, tape: Tape) -> bool:
    """True if a factor of some divisor takes both signs, and so passes through zero."""
    divides, signs = scratch(len(tree), np.int64), scratch(len(tree), np.int64)
    divides[len(tree) - 1] = divisors = 0
    for index in range(len(tree) - 1, -1, -1):
        code, signs[index] = code_of(tree[index]), 0
        divisors += divides[index]
        if arity_of(tree[index]):
            passed = divides[index] if is_among(code, KEEPS_ZERO) else 0
            divides[index - 1] = code in (DIV, LOG) or (passed != 0 and code != POW)
            if arity_of(tree[index]) == 2:
                inverted = code == POW and number_at(tree, index - 1) < 0
                divides[first_child(tree, index)] = passed != 0 or inverted
    for start in range(0, table.shape[1] if divisors else 0, BLOCK):
        rows = min(BLOCK, table.shape[1] - start)
        forward(tree, table, start, rows, True, tape)
        for index in range(len(tree)):
            if divides[index] and tape.steps[index]:
                negative = count_negative(rows, tape.addresses[index])
                signs[index] |= _BELOW_ZERO * (negative > 0) | _ABOVE_ZERO * (negative < rows)
                if signs[index] == _BELOW_ZERO | _ABOVE_ZERO:
                    return True
    return False
