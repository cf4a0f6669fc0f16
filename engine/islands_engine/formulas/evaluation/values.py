"""The vector evaluator: node by node, over a block of rows."""

import math
from collections.abc import Sequence

import numpy as np

from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT, lay_out
from islands_engine.formulas.evaluation.dispatch import MOVING, STILL, apply, apply_loss
from islands_engine.formulas.evaluation.tape import BLOCK, PLAIN, Desk, Setup, desk
from islands_engine.formulas.objectives.losses import SQUARED
from islands_engine.formulas.tree.nodes import (
    CODE_MASK,
    Tree,
    arity_of,
    column_of,
    first_child,
    is_constant,
    value_at,
)
from islands_engine.jit.kernels import Floats, FrozenTable, helper, kernel
from islands_engine.jit.lanes import FLOAT_BYTES, WIDTH, address_of, assign, lanesum
from islands_engine.programs import Programs

# Rows that stay in the cache while a whole batch of formulas is run on them.
_TILE = 8 * BLOCK
# With no values kept, at most half the nodes are on the tape at once, so twice the rows fit.
_LONG_BLOCK = 2 * BLOCK

_squared_error = lanesum(lambda total, f, y, w: ((f - y) * w).times_plus((f - y) * w, total))
_nan_unless_finite = lanesum(lambda total, f: f.times_plus(0, total))
weighted_sum = lanesum(lambda total, loss, w: (loss * w).times_plus(w, total))


@helper
def spread_out(index: int, spare: int, rows: int, desk: Desk) -> int:
    """The address of a node's values on every row; `spare`, filled in, if they are all alike."""
    if desk.steps[index]:
        return desk.addresses[index]
    assign(spare, rows, desk.still[index * WIDTH])
    return spare


@helper
def forward(tree: Tree, table: FrozenTable, start: int, rows: int, keep: bool, desk: Desk) -> int:
    """Evaluates a formula on a block of rows, and returns the address of its values.

    If `keep`, every node's values stay at `desk.addresses`. Otherwise a result overwrites its
    arguments, which spares the cache. A subtree with no variable is worked out on one lane's width.
    """
    addresses, steps = desk.addresses, desk.steps
    tape, still = address_of(desk.tape), address_of(desk.still)
    inputs, block = address_of(table) + start * FLOAT_BYTES, rows * FLOAT_BYTES
    height = 0  # of the stack of arguments
    for index in range(len(tree)):
        node, own = tree[index], still + index * WIDTH * FLOAT_BYTES
        if arity_of(node):
            first, last = np.uint64(first_child(tree, index)), np.uint64(index - 1)
            a, b, step = addresses[first], addresses[last], steps[first] | steps[last]
            height += 1 if keep else 1 - arity_of(node)
            out = tape + (height - 1) * block if step else own
            operands = a, steps[first], b, steps[last], 0, 0
            apply(desk.own_apply, node & CODE_MASK, rows & step, out, *operands)
            addresses[index], steps[index] = out, step
        else:
            # Without a branch, which would be mispredicted: a variable wastes two stores.
            assign(own, WIDTH, value_at(tree, index))
            column, moving = inputs + column_of(node) * table.strides[0], is_constant(node) - 1
            addresses[index], steps[index] = own + (column - own & moving), moving
            height += not keep
    desk.spent += len(tree) * (3 + rows // 16)
    return spread_out(len(tree) - 1, tape, rows, desk)


@helper
def row_losses(out: Floats, rows: int, values: int, targets: int, desk: Desk) -> None:
    operands = values, MOVING, targets, MOVING, address_of(desk.delta), STILL
    apply_loss(desk.own_apply, desk.loss, rows, address_of(out), *operands)
    desk.spent += 3 + rows // 8


@helper
def _error(tree: Tree, table: FrozenTable, start: int, stop: int, desk: Desk) -> float:
    total = 0.0
    for at in range(start, stop, _LONG_BLOCK):
        rows = min(_LONG_BLOCK, stop - at)
        values = forward(tree, table, at, rows, False, desk)
        if desk.loss == SQUARED:
            total += _squared_error(rows, values, table[TARGET, at:], table[WEIGHT, at:])
        else:
            row_losses(desk.row_losses, rows, values, address_of(table[TARGET, at:]), desk)
            total += weighted_sum(rows, desk.row_losses, table[WEIGHT, at:])
            # A loss may be finite where the formula is not.
            total += _nan_unless_finite(rows, values)
        if not total < math.inf:
            return math.inf
    return max(total, 0.0)


@helper
def total_error(tree: Tree, table: FrozenTable, desk: Desk) -> float:
    """The sum of the weighted losses of all cases; infinite if the formula is not finite on one."""
    return _error(tree, table, 0, table.shape[1], desk)


@kernel
def measure(programs: Programs, table: FrozenTable, scale: float, desk: Desk) -> int:
    """Sets each loss to `scale` times the total error. Returns the work."""
    desk.spent = 0
    for start in range(0, table.shape[1], _TILE):
        stop = min(start + _TILE, table.shape[1])
        for index in range(len(programs.info)):
            info = programs.info[index]
            loss = info.loss if start else 0.0
            if loss < math.inf:
                tree = programs.code[index][: info.length]
                info.loss = loss + scale * _error(tree, table, start, stop, desk)
    return desk.spent


@kernel
def _predict(tree: Tree, table: FrozenTable, out: Floats, desk: Desk) -> None:
    for at in range(0, len(out), BLOCK):
        rows = min(BLOCK, len(out) - at)
        assign(out[at:], rows, forward(tree, table, at, rows, False, desk))


def values_on(tree: np.ndarray, table: np.ndarray, setup: Setup = PLAIN) -> np.ndarray:
    """A formula's value on each case of a table that is laid out, padding included."""
    out = np.empty(table.shape[1])
    _predict(tree, table, out, desk(setup))
    return out


def predict(tree: np.ndarray, inputs: Sequence[np.ndarray]) -> np.ndarray:
    return values_on(tree, lay_out(inputs, inputs[0]))[: len(inputs[0])]
