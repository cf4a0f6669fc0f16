"""What the data ask of one node of a formula.

To first order, changing a node's values by v changes the weighted formula by slope·v.
"""

from islands_engine.chance import Stream, below
from islands_engine.formulas.evaluation.tape import Desk
from islands_engine.formulas.evaluation.values import forward, spread_out
from islands_engine.formulas.model.parameters import is_exponent
from islands_engine.formulas.optimize.irls import SOFT, reweight, weighted_residual
from islands_engine.formulas.optimize.least_squares import backward_all
from islands_engine.formulas.tree.nodes import Tree, span_of
from islands_engine.jit.kernels import FrozenTable, helper
from islands_engine.jit.lanes import address_of, assign, finite_or_zero, multiply


@helper
def study(tree: Tree, table: FrozenTable, desk: Desk) -> None:
    """Finds every node's values and slopes, and the weighted residuals `desk.misfit`."""
    rows = table.shape[1]
    values = forward(tree, table, 0, rows, True, desk)
    targets, weights = reweight(values, table, 0, rows, SOFT, desk)
    weighted_residual(desk.misfit, rows, values, targets, weights)
    backward_all(tree, weights, rows, desk)


@helper
def visit(place: int, rows: int, desk: Desk) -> None:
    """After `study`, sets `desk.node`, `desk.slope` and their product `desk.effect`."""
    assign(desk.node, rows, spread_out(place, address_of(desk.node), rows, desk))
    finite_or_zero(desk.slope, rows, desk.slopes[place])
    multiply(desk.effect, rows, desk.slope, desk.node)


@helper
def draw_place(tree: Tree, stream: Stream, desk: Desk) -> int:
    place = desk.root
    if below(stream, 8) and not desk.only_root:
        place += 1 + below(stream, span_of(tree[place])) - span_of(tree[place])
    return place + is_exponent(tree, place)
