"""The vector evaluator: node by node, over a block of rows."""

import math
from collections.abc import Sequence

import numpy as np

from engine.formulas.cases import TARGET, WEIGHT, lay_out
from engine.formulas.desk import BLOCK, Desk, desk
from engine.formulas.dispatch import MOVING, STILL, apply
from engine.formulas.lanes import FLOAT_BYTES, WIDTH, address_of, assign, lanesum
from engine.formulas.nodes import (
    Tree,
    arity_of,
    column_of,
    first_child,
    is_constant,
    value_at,
)
from engine.kernels import Floats, FrozenTable, Ints, helper, kernel
from engine.programs import Programs

# Rows that stay in the cache while a whole batch of formulas is run on them.
_TILE = 8 * BLOCK

_squared_error = lanesum(lambda total, f, y, w: ((f - y) * w).times_plus((f - y) * w, total))
_absolute_error = lanesum(lambda total, f, y, w: abs(f - y).times_plus(w, total))


@helper
def step_of(tree: Ints, index: int) -> int:
    return STILL if is_constant(tree[np.uint64(index)]) else MOVING


@helper
def forward(tree: Tree, table: FrozenTable, start: int, rows: int, desk: Desk) -> int:
    """Evaluates every node on a block of rows, and returns the address of the root's values."""
    addresses, free = desk.addresses, address_of(desk.tape)
    inputs = address_of(table) + start * FLOAT_BYTES
    for index in range(len(tree)):
        node = tree[index]
        if arity_of(node):
            first, last = first_child(tree, index), index - 1
            a, b = addresses[np.uint64(first)], addresses[np.uint64(last)]
            apply(node & 0xFF, rows, free, a, step_of(tree, first), b, step_of(tree, last))
            addresses[index] = free
            free += rows * FLOAT_BYTES
        else:
            # Without a branch, which would be mispredicted: a variable wastes two stores.
            assign(free, WIDTH, value_at(tree, index))
            column = inputs + column_of(node) * table.strides[0]
            addresses[index] = free if is_constant(node) else column
            free += WIDTH * FLOAT_BYTES * is_constant(node)
    if is_constant(tree[len(tree) - 1]):
        assign(addresses[0], rows, value_at(tree, 0))
    desk.spent += len(tree) * (3 + rows // 16)
    return addresses[len(tree) - 1]


@helper
def _error(
    tree: Tree, table: FrozenTable, start: int, stop: int, absolute: bool, desk: Desk
) -> float:
    total = 0.0
    for at in range(start, stop, BLOCK):
        rows = min(BLOCK, stop - at)
        values = forward(tree, table, at, rows, desk)
        if absolute:
            total += _absolute_error(rows, values, table[TARGET, at:], table[WEIGHT, at:])
        else:
            total += _squared_error(rows, values, table[TARGET, at:], table[WEIGHT, at:])
        if not total < math.inf:
            return math.inf
    return total


@helper
def squared_error(tree: Tree, table: FrozenTable, desk: Desk) -> float:
    """The sum over all cases; infinite if the formula is not finite on one."""
    return _error(tree, table, 0, table.shape[1], False, desk)


@kernel
def measure(
    programs: Programs, table: FrozenTable, absolute: bool, scale: float, desk: Desk
) -> int:
    """Sets each loss to `scale` times the sum of squared or absolute errors. Returns the work."""
    desk.spent = 0
    for start in range(0, table.shape[1], _TILE):
        stop = min(start + _TILE, table.shape[1])
        for index in range(len(programs.info)):
            info = programs.info[index]
            loss = info.loss if start else 0.0
            if loss < math.inf:
                tree = programs.code[index][: info.length]
                info.loss = loss + scale * _error(tree, table, start, stop, absolute, desk)
    return desk.spent


@kernel
def _predict(tree: Tree, table: FrozenTable, out: Floats, desk: Desk) -> None:
    for at in range(0, len(out), BLOCK):
        rows = min(BLOCK, len(out) - at)
        assign(out[at:], rows, forward(tree, table, at, rows, desk))


def values_on(tree: np.ndarray, table: np.ndarray) -> np.ndarray:
    """A formula's value on each case of a table that is laid out, padding included."""
    out = np.empty(table.shape[1])
    _predict(tree, table, out, desk())
    return out


def predict(tree: np.ndarray, inputs: Sequence[np.ndarray]) -> np.ndarray:
    return values_on(tree, lay_out(inputs, inputs[0]))[: len(inputs[0])]
