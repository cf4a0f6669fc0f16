"""Fits constants: Levenberg-Marquardt with exact derivatives, solving for the linear ones anew
after each step (variable projection)."""

import math

import numpy as np

from engine.formulas.cases import TARGET, WEIGHT
from engine.formulas.desk import BLOCK, SIDE, Desk
from engine.formulas.dispatch import chain
from engine.formulas.evaluate import forward, squared_error
from engine.formulas.fitted.constants import find_linear
from engine.formulas.fitted.squares import absorb, clear, solve
from engine.formulas.lanes import address_of, assign, finite_or_zero, lanewise
from engine.formulas.nodes import (
    CODE_MASK,
    ROOM,
    Tree,
    arity_of,
    first_child,
    push_constant,
    start_of,
    value_at,
)
from engine.kernels import Floats, FloatTable, FrozenTable, Ints, helper, scratch

LEAST_DAMPING = 1e-26
_FIRST_DAMPING = 1e-7
_MOST_DAMPING = 1e3

weighted_residual = lanewise(lambda f, y, w: (y - f) * w)


@helper
def backward(tree: Tree, wanted: Ints, weights: int, rows: int, desk: Desk) -> None:
    """After `forward`, finds the slope of the weighted formula in some nodes' values.

    `wanted[i]` counts those nodes before place i.
    """
    at, steps, slopes = desk.addresses, desk.steps, desk.slopes
    assign(slopes[len(tree) - 1], rows, weights)
    for index in range(len(tree) - 1, 0, -1):
        node = tree[index]
        if wanted[index] == wanted[start_of(tree, index)]:
            continue
        first, last = first_child(tree, index), index - 1
        operands = at[first], steps[first], at[last], steps[last]
        given = (address_of(slopes[index]), at[index], steps[index], *operands)
        for argument in range(arity_of(node)):
            child = last if argument else first
            if wanted[child + 1] > wanted[start_of(tree, child)]:
                chain(node & CODE_MASK, argument, rows, address_of(slopes[child]), given)
                desk.spent += 5 + rows // 12


@helper
def backward_all(tree: Tree, weights: int, rows: int, desk: Desk) -> None:
    everything = scratch(ROOM, np.int64)
    for index in range(len(tree) + 1):
        everything[index] = index
    backward(tree, everything, weights, rows, desk)


@helper
def linearise(
    tree: Tree, places: Ints, count: int, table: FrozenTable, triangle: FloatTable, desk: Desk
) -> None:
    """The least-squares problem for a step in the constants at `places`."""
    wanted = scratch(ROOM, np.int64)
    for index in range(len(tree) + 1):
        wanted[index] = 0
    for place in places[:count]:
        wanted[place + 1] = 1
    for index in range(len(tree)):
        wanted[index + 1] += wanted[index]
    clear(triangle, count)
    for start in range(0, table.shape[1], BLOCK):
        rows, weights = min(BLOCK, table.shape[1] - start), address_of(table[WEIGHT, start:])
        values = forward(tree, table, start, rows, True, desk)
        weighted_residual(desk.columns[count], rows, values, table[TARGET, start:], weights)
        backward(tree, wanted, weights, rows, desk)
        for column in range(count):
            # At a cusp such as sqrt(0) the slope is taken to be zero.
            finite_or_zero(desk.columns[column], rows, desk.slopes[places[column]])
        absorb(triangle, count, rows, desk)


@helper
def read_constants(tree: Tree, places: Ints, count: int, values: Floats) -> None:
    for column in range(count):
        values[column] = value_at(tree, places[column])


@helper
def move(tree: Tree, places: Ints, count: int, origin: Floats, step: Floats, share: float) -> None:
    """Sets the constants to `origin + share * step`, or to `origin` where that is not finite."""
    for column in range(count):
        value = origin[column] + share * step[column]
        push_constant(tree, places[column], value if abs(value) < math.inf else origin[column])


@helper
def _project(tree: Tree, linear: Ints, count: int, table: FrozenTable, desk: Desk) -> float:
    """Solves for the linear constants, and returns the error that is left."""
    if not count:
        return squared_error(tree, table, desk)
    triangle = scratch((SIDE, SIDE), np.float64)
    origin, step = scratch(SIDE, np.float64), scratch(SIDE, np.float64)
    # From zero, so that no precision is lost to a start that is far too large.
    assign(origin, SIDE, 0.0)
    move(tree, linear, count, origin, origin, 0.0)
    linearise(tree, linear, count, table, triangle, desk)
    left = solve(triangle, count, LEAST_DAMPING, step, desk)
    move(tree, linear, count, origin, step, 1.0)
    return left if left < math.inf else math.inf


@helper
def fit(
    tree: Tree, places: Ints, count: int, table: FrozenTable, steps: int, gain: float, desk: Desk
) -> float:
    """Fits the constants at `places`, and returns the sum of squared errors.

    It stops after `steps` trials, or when a full step promises less than the share `gain`.
    """
    triangle = scratch((SIDE, SIDE), np.float64)
    origin, step = scratch(SIDE, np.float64), scratch(SIDE, np.float64)
    linear = scratch(SIDE, np.int64)
    linears = find_linear(tree, places, count, linear)
    error = _project(tree, linear, linears, table, desk)
    damping, moved = _FIRST_DAMPING, True
    for _ in range(steps if linears < count and error < math.inf else 0):
        if moved:
            read_constants(tree, places, count, origin)
            linearise(tree, places, count, table, triangle, desk)
            if not triangle[count, count] ** 2 < error * (1 - gain):
                break
        promised = error - solve(triangle, count, damping, step, desk)
        move(tree, places, count, origin, step, 1.0)
        reached = _project(tree, linear, linears, table, desk)
        moved = reached < error
        if moved:
            kept_promise = error - reached > 0.5 * promised
            damping = max(damping * (0.02 if kept_promise else 1.0), LEAST_DAMPING)
            stalled, error = reached > error * (1 - gain) and not kept_promise, reached
            if stalled:
                break
        else:
            move(tree, places, count, origin, step, 0.0)
            damping = max(damping * 30, _FIRST_DAMPING)
            if damping > _MOST_DAMPING:
                break
    return error
