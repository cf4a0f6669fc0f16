"""Near given predictions, stands a weighted squared error in for any loss.

The two have the same slope in each prediction, so least squares that are reweighted until they
settle find the least of the loss itself. Slopes and curvatures come from differences.
"""

from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT
from islands_engine.formulas.evaluation.tape import BLOCK, Desk
from islands_engine.formulas.evaluation.values import forward, row_losses, weighted_sum
from islands_engine.formulas.objectives.losses import SQUARED
from islands_engine.formulas.tree.nodes import Tree
from islands_engine.jit.elementary import sqrt
from islands_engine.jit.kernels import Floats, FrozenTable, helper, kernel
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


weighted_residual = lanewise(lambda f, y, w: (y - f) * w)
_add = lanewise(lambda a, b: a + b)
_subtract = lanewise(lambda a, b: a - b)
_point = lanewise(_off_target)
_reach = lanewise(lambda f, y: abs(f - y).times_plus(_REACH, abs(f)) - abs(f))
_curvatures, _aims = lanewise(_curvature), lanewise(_aim)
_root = lanewise(lambda c, w: ((c > 0) & (c < 1e300)).pick(w * sqrt(0.5 * c), 0))


@helper
def reweight(
    values: int, table: FrozenTable, start: int, rows: int, softness: float, desk: Desk
) -> tuple[int, int]:
    """The addresses of the targets and the weights of the least-squares problem."""
    targets, weights = address_of(table[TARGET, start:]), address_of(table[WEIGHT, start:])
    if desk.loss == SQUARED:
        return targets, weights
    point, reach, at, above, below = desk.point, desk.reach, desk.row_losses, desk.above, desk.below
    if softness == AFRESH:
        _add(point, rows, targets, desk.nudge)
        values = address_of(point)
    _point(point, rows, values, targets, desk.nudge)
    _reach(reach, rows, point, targets)
    _add(above, rows, point, reach)
    _subtract(below, rows, point, reach)
    row_losses(at, rows, address_of(point), targets, desk)
    row_losses(above, rows, address_of(above), targets, desk)
    row_losses(below, rows, address_of(below), targets, desk)
    floor = max(softness, 0.0) * weighted_sum(rows, at, weights) / dot(rows, weights, weights)
    _curvatures(desk.working, rows, point, targets, reach, below, at, above, floor)
    _aims(desk.aim, rows, point, targets, reach, below, at, above, desk.working)
    _root(desk.working, rows, desk.working, weights)
    desk.spent += 20 + 2 * rows
    return address_of(desk.aim), address_of(desk.working)


@kernel
def working_rows(
    tree: Tree, table: FrozenTable, residuals: Floats, weights: Floats, desk: Desk
) -> None:
    """Writes the weighted residuals and the weights that stand in for the loss."""
    for start in range(0, table.shape[1], BLOCK):
        rows = min(BLOCK, table.shape[1] - start)
        values = forward(tree, table, start, rows, False, desk)
        aims, working = reweight(values, table, start, rows, 0.0, desk)
        weighted_residual(residuals[start:], rows, values, aims, working)
        assign(weights[start:], rows, working)
