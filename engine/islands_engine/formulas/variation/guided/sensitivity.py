"""What the data ask of one node of a formula.

To first order, changing a node's values by v changes the weighted formula by slope·v.
"""

from typing import NamedTuple

import numpy as np

from islands_engine.chance import Stream, below, happens
from islands_engine.formulas.evaluation.derivatives import want_all
from islands_engine.formulas.evaluation.tape import Tape
from islands_engine.formulas.evaluation.values import forward, output_root, spread_out
from islands_engine.formulas.objectives.residuals import Objective
from islands_engine.formulas.optimize.irls import SOFT, residuals_and_slopes
from islands_engine.formulas.tree.nodes import Tree, is_exponent, span_of
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, helper
from islands_engine.jit.lanes import address_of, assign, finite_or_zero, multiply

_AT_THE_ROOT = 1 / 8  # the odds of a change's being there, over and above its share


class Scope(NamedTuple):
    """What a variation may change."""

    root: int  # of a subtree
    only_root: bool  # whether that may be changed only as a whole


class Sensitivity(NamedTuple):
    misfit: Floats  # the weighted residuals
    node: Floats  # its values
    slope: Floats
    effect: Floats  # the product of those two


@helper
def study(formula: Tree, place: int, objective: Objective, out: Sensitivity, tape: Tape) -> None:
    """It leaves the slopes of all the nodes on the tape."""
    tree, rows = formula[: len(formula) - objective.link], objective.table.shape[1]
    wanted, output = scratch(len(tree) + 1, np.int64), 0
    while place > output_root(tree, output, objective.outputs):
        output += 1
    want_all(wanted)
    forward(tree, objective.table, 0, rows, True, tape)
    residuals_and_slopes(tree, output, wanted, objective, 0, SOFT, out.misfit, tape)
    assign(out.node, rows, spread_out(place, address_of(out.node), rows, tape))
    finite_or_zero(out.slope, rows, tape.slopes[place])
    multiply(out.effect, rows, out.slope, out.node)


@helper
def draw_place(tree: Tree, scope: Scope, stream: Stream) -> int:
    place = scope.root
    if not (scope.only_root or happens(stream, _AT_THE_ROOT)):
        place -= below(stream, span_of(tree[place]))
    return place + is_exponent(tree, place)
