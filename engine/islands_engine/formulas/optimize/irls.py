"""Iteratively reweighted least squares: near given predictions, a weighted squared error stands in
for any loss.

The two have the same slope in each prediction, so least squares that are reweighted until they
settle find the least of the loss itself. Slopes and curvatures come from differences.
"""

import numpy as np

from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT
from islands_engine.formulas.evaluation.derivatives import backward, want
from islands_engine.formulas.evaluation.tape import BLOCK, Tape
from islands_engine.formulas.evaluation.values import forward, output_root, spread_out
from islands_engine.formulas.objectives.losses import SQUARED
from islands_engine.formulas.objectives.residuals import Objective, row_losses, weighted_sum
from islands_engine.formulas.tree.nodes import Tree
from islands_engine.jit.elementary import sqrt
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, FloatTable, Ints, helper, kernel
from islands_engine.jit.lanes import Lanes, address_of, assign, dot, lanewise, larger

# Softness is the share of the mean loss below which a row's weight stops rising as its error falls.
# Without it, the absolute loss would be pinned to whichever rows it happens to pass through.
SOFT = 0.1
AFRESH = -1.0  # as a softness: take the weights from near the target, for a start from nothing

_LEAST_ERROR = 1e-9  # relative; differences would be lost to rounding any nearer
_REACH = 2e-3  # of the error, for a difference


def _off_target(f: Lanes, y: Lanes, nudge: Lanes) -> Lanes:
    least = (abs(y) + nudge) * _LEAST_ERROR
    return (abs(f - y) < least).pick(y + least.call("copysign", f - y), f)


def _model(error: Lanes, reach: Lanes, below: Lanes, at: Lanes, above: Lanes) -> tuple[Lanes, ...]:
    """The loss's slope, its curvature, that of a parabola that keeps it from overshooting, and the
    factor on that last which makes it the parabola about the target, or 0 if that is far off."""
    slope, bend = (above - below) / (2 * reach), (above - at - (at - below)) / reach / reach
    safe = larger(slope / at * slope - bend, bend)
    factor = slope / error / safe
    return slope, bend, safe, ((factor > 0.5) & (factor < 2)).pick(factor, 0)


def _curvature(*given: Lanes) -> Lanes:
    point, y, reach, below, at, above, floor = given
    slope, bend, _, factor = _model(point - y, reach, below, at, above)
    return larger(slope / (at + floor) * slope - bend, bend) * (factor > 0).pick(factor, 1)


def _aim(*given: Lanes) -> Lanes:
    point, y, reach, below, at, above, curvature = given
    slope, _, _, factor = _model(point - y, reach, below, at, above)
    aim = point - slope / curvature
    return (factor > 0).pick(y, (abs(aim) < 1e150).pick(aim, y))


_weighted_residual = lanewise(lambda f, y, w: (y - f) * w)
_add = lanewise(lambda a, b: a + b)
_subtract = lanewise(lambda a, b: a - b)
_point = lanewise(_off_target)
_reach = lanewise(lambda f, y: abs(f - y).times_plus(_REACH, abs(f)) - abs(f))
_curvatures, _aims = lanewise(_curvature), lanewise(_aim)
_root = lanewise(lambda c, w: ((c > 0) & (c < 1e300)).pick(w * sqrt(0.5 * c), 0))


@helper
def reweight(
    values: int,
    output: int,
    objective: Objective,
    start: int,
    rows: int,
    softness: float,
    working: FloatTable,
    tape: Tape,
) -> tuple[int, int]:
    """The addresses of the targets and the weights of the least-squares problem.

    Unless they are the table's own, they are in the first two rows of `working`.
    """
    targets = address_of(objective.table[TARGET - 2 * output, start:])
    weights = address_of(objective.table[WEIGHT - 2 * output, start:])
    if objective.loss == SQUARED:
        return targets, weights
    room, aims, curvatures = scratch((5, BLOCK), np.float64), working[0], working[1]
    point, reach, at, above, below = room[0], room[1], room[2], room[3], room[4]
    if softness == AFRESH:
        _add(point, rows, targets, objective.nudge)
        values = address_of(point)
    _point(point, rows, values, targets, objective.nudge)
    _reach(reach, rows, point, targets)
    _add(above, rows, point, reach)
    _subtract(below, rows, point, reach)
    row_losses(at, rows, address_of(point), targets, objective, tape)
    row_losses(above, rows, address_of(above), targets, objective, tape)
    row_losses(below, rows, address_of(below), targets, objective, tape)
    floor = max(softness, 0.0) * weighted_sum(rows, at, weights) / dot(rows, weights, weights)
    _curvatures(curvatures, rows, point, targets, reach, below, at, above, floor)
    _aims(aims, rows, point, targets, reach, below, at, above, curvatures)
    _root(curvatures, rows, curvatures, weights)
    tape.work += 20 + 2 * rows
    return address_of(aims), address_of(curvatures)


@helper
def residuals_and_slopes(
    tree: Tree,
    output: int,
    wanted: Ints,
    objective: Objective,
    start: int,
    softness: float,
    residuals: Floats,
    tape: Tape,
) -> None:
    """After `forward` on a block, writes one output's weighted residuals there, and leaves on the
    tape their Jacobian in the `wanted` nodes."""
    working, rows = scratch((3, BLOCK), np.float64), min(BLOCK, objective.table.shape[1] - start)
    root = output_root(tree, output, objective.outputs)
    values = spread_out(root, address_of(working[2]), rows, tape)
    targets, weights = reweight(values, output, objective, start, rows, softness, working, tape)
    _weighted_residual(residuals, rows, values, targets, weights)
    backward(tree, root, wanted, weights, rows, tape)


@kernel
def working_rows(
    formula: Tree, objective: Objective, residuals: Floats, weights: Floats, tape: Tape
) -> None:
    """Writes the weighted residuals and the weights that stand in for the loss."""
    tree, wanted = formula[: len(formula) - objective.link], scratch(len(formula) + 1, np.int64)
    want(tree, wanted[:0], wanted)
    for start in range(0, len(residuals), BLOCK):
        rows = min(BLOCK, len(residuals) - start)
        forward(tree, objective.table, start, rows, True, tape)
        residuals_and_slopes(tree, 0, wanted, objective, start, 0.0, residuals[start:], tape)
        assign(weights[start:], rows, tape.slopes[len(tree) - 1])
