"""Drops the terms that earn nothing, and rounds coefficients to 1 and exponents to halves."""

import math

import numpy as np

from islands_engine.formulas.evaluation.tape import SIDE, Desk
from islands_engine.formulas.evaluation.values import total_error
from islands_engine.formulas.model.parameters import is_exponent
from islands_engine.formulas.optimize.irls import SOFT
from islands_engine.formulas.optimize.least_squares import (
    LEAST_DAMPING,
    fit,
    linearise,
    move,
    read_constants,
)
from islands_engine.formulas.optimize.qr import damp, invert, remove_component
from islands_engine.formulas.tree.nodes import Tree, push_constant, value_at
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import FloatTable, FrozenTable, Ints, helper
from islands_engine.jit.lanes import assign, dot

VAGUE = 0.03  # a constant with a larger relative error is never taken for a round one
_REFIT_STEPS = 4
_MOST_REFUSALS = 3


@helper
def sensitivities(
    tree: Tree, places: Ints, count: int, table: FrozenTable, out: FloatTable, desk: Desk
) -> None:
    """A row for each constant, whose dot products are their covariances for unit noise."""
    triangle, damped = scratch((SIDE, SIDE), np.float64), scratch((SIDE, SIDE), np.float64)
    linearise(tree, places, count, table, SOFT, triangle, desk)
    damp(triangle, count, LEAST_DAMPING, damped, desk)
    invert(damped, count, out)


@helper
def _goal(tree: Tree, place: int, reach: float, may_vanish: bool) -> float:
    """The simplest value that a constant might have, or NaN. `reach` is how far it may move."""
    value = value_at(tree, place)
    if is_exponent(tree, place):
        whole = np.rint(value)
        return whole if abs(value - whole) <= reach and may_vanish else np.rint(2 * value) / 2
    if abs(value) <= reach and may_vanish:
        return 0.0
    # A coefficient is 1 if the data say so, or if other constants can stand in for it.
    return math.copysign(1.0, value) if reach < 2 * VAGUE or reach > abs(value) else math.nan


@helper
def trim(
    tree: Tree,
    places: Ints,
    count: int,
    table: FrozenTable,
    error: float,
    price: float,
    floor: float,
    desk: Desk,
) -> int:
    """Fixes constants one by one, each if it raises the error by under the share `price`.

    The cheapest goes first, and the others move as the linear model says to make up for it.
    Returns how many were fixed.
    """
    spread = scratch((SIDE, SIDE), np.float64)
    origin, step = scratch(SIDE, np.float64), scratch(SIDE, np.float64)
    kept = scratch(SIDE, np.int64)
    sensitivities(tree, places, count, table, spread, desk)
    fixed = refused = 0  # sets of columns, as bits
    done = refusals = 0
    while refusals < _MOST_REFUSALS:
        allowance = error * price + floor
        chosen, goal, least = -1, 0.0, allowance
        for column in range(count):
            variance = dot(SIDE, spread[column], spread[column])
            reach = math.sqrt(allowance * variance)
            target = _goal(tree, places[column], reach, not refused >> column & 1)
            cost = (value_at(tree, places[column]) - target) ** 2 / variance
            if not fixed >> column & 1 and cost < least:
                chosen, goal, least = column, target, cost
        if chosen < 0:
            break
        read_constants(tree, places, count, origin)
        variance, left = dot(SIDE, spread[chosen], spread[chosen]), 0
        for column in range(count):
            is_open = column != chosen and not fixed >> column & 1
            step[column] = dot(SIDE, spread[column], spread[chosen]) / variance if is_open else 0.0
            kept[left] = places[column]
            left += is_open
        move(tree, places, count, origin, step, goal - origin[chosen])
        push_constant(tree, places[chosen], goal)
        reached = total_error(tree, table, desk)
        if not reached <= error + allowance:
            reached = fit(tree, kept, left, table, _REFIT_STEPS, price, desk)
        if reached <= error + allowance:
            assign(step, SIDE, spread[chosen])
            for column in range(count):
                remove_component(spread[column], step, variance, SIDE)
            fixed, error, done = fixed | 1 << chosen, reached, done + 1
        else:
            move(tree, places, count, origin, step, 0.0)
            fixed |= (refused >> chosen & 1 or goal != 0) << chosen
            refused, refusals = refused | 1 << chosen, refusals + 1
        desk.spent += 12 * count
    return done
