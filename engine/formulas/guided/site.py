"""What the data ask of one node of a formula.

To first order, changing a node's values by v changes the weighted formula by slope·v.
"""

from engine.chance import Stream, below
from engine.formulas.cases import TARGET, WEIGHT
from engine.formulas.desk import Desk
from engine.formulas.evaluate import forward, spread_out
from engine.formulas.fitted.constants import is_exponent
from engine.formulas.fitted.fit import backward_all, weighted_residual
from engine.formulas.lanes import address_of, assign, finite_or_zero, multiply
from engine.formulas.nodes import Tree
from engine.kernels import FrozenTable, helper


@helper
def study(tree: Tree, table: FrozenTable, desk: Desk) -> None:
    """Finds every node's values and slopes, and the weighted residuals `desk.misfit`."""
    rows = table.shape[1]
    values = forward(tree, table, 0, rows, True, desk)
    weighted_residual(desk.misfit, rows, values, table[TARGET], table[WEIGHT])
    backward_all(tree, address_of(table[WEIGHT]), rows, desk)


@helper
def visit(place: int, rows: int, desk: Desk) -> None:
    """After `study`, sets `desk.node`, `desk.slope` and their product `desk.effect`."""
    assign(desk.node, rows, spread_out(place, address_of(desk.node), rows, desk))
    finite_or_zero(desk.slope, rows, desk.slopes[place])
    multiply(desk.effect, rows, desk.slope, desk.node)


@helper
def draw_place(tree: Tree, stream: Stream) -> int:
    place = below(stream, len(tree)) if below(stream, 8) else len(tree) - 1
    return place + is_exponent(tree, place)
