"""Whether a formula is right on every row, to rounding. A low loss alone does not show that:
a few huge rows, or an offset, can make up nearly all of the target.

What rounding can do to a row follows from a running error bound: the sum, over the formula's nodes,
of each one's value times the formula's slope in it.
"""

from typing import NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.cases import TARGET
from islands_engine.formulas.evaluation.derivatives import backward_all
from islands_engine.formulas.evaluation.tape import BLOCK, Tape
from islands_engine.formulas.evaluation.values import forward, spread_out
from islands_engine.formulas.tree.nodes import Tree
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import FrozenTable, kernel
from islands_engine.jit.lanes import Lanes, address_of, assign, lanesum, lanewise

EPSILON = float(np.finfo(float).eps)
# The target was worked out by other steps than ours, and may be written to fewer digits. That may
# cost this share of the bound, but never of an offset.
_LENIENCY = 1e-11


class Precision(NamedTuple):
    """Of a table's target."""

    spread: float  # its standard deviation
    least: float  # an error that is excused on any row


def _is_wrong(total: Lanes, f: Lanes, y: Lanes, bound: Lanes, spread: Lanes, least: Lanes) -> Lanes:
    allowed = 2 * EPSILON * bound + _LENIENCY * (bound < spread).pick(bound, spread) + least
    return total + (abs(f - y) <= allowed).pick(0, 1)


_count_wrong = lanesum(_is_wrong)
_magnitude = lanewise(lambda a: abs(a))
# At a cusp such as sqrt(0) the slope is taken to be zero.
_add_effect = lanewise(lambda sum_, a, b: sum_ + (abs(a * b) < np.inf).pick(abs(a * b), 0))


@kernel
def is_right_on_every_row(tree: Tree, table: FrozenTable, precision: Precision, tape: Tape) -> bool:
    bound, spare = scratch(BLOCK, np.float64), scratch(BLOCK, np.float64)
    for start in range(0, table.shape[1], BLOCK):
        rows, targets = min(BLOCK, table.shape[1] - start), table[TARGET, start:]
        values = forward(tree, table, start, rows, True, tape)
        _magnitude(bound, rows, values)
        if not _count_wrong(rows, values, targets, bound, precision.spread, precision.least):
            continue  # the root's share of the bound is enough
        assign(spare, rows, 1.0)
        backward_all(tree, address_of(spare), rows, tape)
        for index in range(len(tree) - 1):
            node = spread_out(index, address_of(spare), rows, tape)
            _add_effect(bound, rows, bound, node, tape.slopes[index])
        if _count_wrong(rows, values, targets, bound, precision.spread, precision.least):
            return False
    return True
