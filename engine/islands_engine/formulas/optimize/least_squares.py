"""Fits constants: Levenberg-Marquardt with exact derivatives, solving for the linear ones anew
after each step (variable projection)."""

import math

import numpy as np

from islands_engine.formulas.evaluation.dispatch import chain
from islands_engine.formulas.evaluation.tape import BLOCK, SIDE, Desk
from islands_engine.formulas.evaluation.values import forward, total_error
from islands_engine.formulas.model.parameters import find_linear
from islands_engine.formulas.objectives.losses import SQUARED
from islands_engine.formulas.optimize.irls import AFRESH, reweight, weighted_residual
from islands_engine.formulas.optimize.qr import absorb, clear, solve
from islands_engine.formulas.tree.nodes import (
    CODE_MASK,
    ROOM,
    Tree,
    arity_of,
    first_child,
    push_constant,
    start_of,
    value_at,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, FloatTable, FrozenTable, Ints, helper
from islands_engine.jit.lanes import address_of, assign, finite_or_zero

LEAST_DAMPING = 1e-26
_FIRST_DAMPING = 1e-7
_MOST_DAMPING = 1e3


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
                key = 2 * (node & CODE_MASK) + argument
                chain(desk.own_chain, key, rows, address_of(slopes[child]), *given)
                desk.spent += 5 + rows // 12


@helper
def backward_all(tree: Tree, weights: int, rows: int, desk: Desk) -> None:
    everything = scratch(ROOM, np.int64)
    for index in range(len(tree) + 1):
        everything[index] = index
    backward(tree, everything, weights, rows, desk)


@helper
def linearise(
    tree: Tree,
    places: Ints,
    count: int,
    table: FrozenTable,
    softness: float,
    triangle: FloatTable,
    desk: Desk,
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
        rows = min(BLOCK, table.shape[1] - start)
        values = forward(tree, table, start, rows, True, desk)
        targets, weights = reweight(values, table, start, rows, softness, desk)
        weighted_residual(desk.columns[count], rows, values, targets, weights)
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
def _project(
    tree: Tree, linear: Ints, count: int, table: FrozenTable, softness: float, desk: Desk
) -> float:
    """Solves for the linear constants, and returns the error that is left.

    Under a loss other than the squared one that is only a step, and is taken if it helps.
    """
    squared = desk.loss == SQUARED
    before = math.inf if squared and count else total_error(tree, table, desk)
    if not count:
        return before
    triangle, kept = scratch((SIDE, SIDE), np.float64), scratch(SIDE, np.float64)
    origin, step = scratch(SIDE, np.float64), scratch(SIDE, np.float64)
    read_constants(tree, linear, count, kept)
    read_constants(tree, linear, count, origin)
    if squared or not before < math.inf or softness == AFRESH:
        # From zero, so that no precision is lost to a start that is far too large.
        softness = AFRESH
        assign(origin, SIDE, 0.0)
        move(tree, linear, count, origin, origin, 0.0)
    linearise(tree, linear, count, table, softness, triangle, desk)
    left = solve(triangle, count, LEAST_DAMPING, step, desk)
    move(tree, linear, count, origin, step, 1.0)
    if squared:
        return left if left < math.inf else math.inf
    left = total_error(tree, table, desk)
    if not left < before:
        move(tree, linear, count, kept, kept, 0.0)
    return min(left, before)


@helper
def fit(
    tree: Tree, places: Ints, count: int, table: FrozenTable, steps: int, gain: float, desk: Desk
) -> float:
    """Fits the constants at `places`, and returns the total error.

    It stops after `steps` trials, or when a full step promises less than the share `gain`.
    """
    triangle = scratch((SIDE, SIDE), np.float64)
    origin, step = scratch(SIDE, np.float64), scratch(SIDE, np.float64)
    linear = scratch(SIDE, np.int64)
    linears = find_linear(tree, places, count, linear)
    error = _project(tree, linear, linears, table, AFRESH, desk)
    if linears == count and (desk.loss == SQUARED or not count):
        return error
    linears *= linears < count
    damping, moved, modelled = _FIRST_DAMPING, True, 0.0
    for _ in range(steps if error < math.inf else 0):
        if moved:
            read_constants(tree, places, count, origin)
            linearise(tree, places, count, table, gain, triangle, desk)
            modelled = 0.0
            for row in range(count + 1):
                modelled += triangle[row, count] ** 2
            if not modelled - triangle[count, count] ** 2 > gain * min(error, modelled):
                break
        promised = modelled - solve(triangle, count, damping, step, desk)
        move(tree, places, count, origin, step, 1.0)
        reached = _project(tree, linear, linears, table, gain, desk)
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
