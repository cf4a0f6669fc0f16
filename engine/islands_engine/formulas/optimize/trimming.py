"""Drops the terms that earn nothing, and rounds coefficients to 1 and exponents to halves."""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.tape import Tape
from islands_engine.formulas.objectives.residuals import Objective, total_error
from islands_engine.formulas.optimize.covariance import covariance_root
from islands_engine.formulas.optimize.least_squares import Effort, fit, move, read_parameters
from islands_engine.formulas.optimize.qr import Solver, remove_component
from islands_engine.formulas.tree.nodes import (
    Tree,
    is_exponent,
    push_fixed,
    push_parameter,
    value_at,
)
from islands_engine.jit.intrinsics import as_square, scratch
from islands_engine.jit.kernels import Ints, helper
from islands_engine.jit.lanes import assign, dot, padded

VAGUE = 0.03  # a constant with a larger relative error is never taken for a round one
_REFIT_STEPS = 4
_MOST_REFUSALS = 3
_OPEN, _NOT_ZERO, _CLOSED = range(3)  # what may yet be tried on a parameter


class Price(NamedTuple):
    share: float  # of the error, that a parameter must earn
    floor: float  # errors below this are rounding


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
    objective: Objective,
    error: float,
    price: Price,
    tape: Tape,
    solver: Solver,
) -> None:
    """Fixes parameters one by one, each if it raises the error by less than the price.

    The cheapest goes first, and the others move as the linear model says to make up for it.
    """
    count, side = len(places), padded(len(places) + 1)
    origin, step = scratch(side, np.float64), scratch(side, np.float64)
    free, states = scratch(side, np.int64), scratch(side, np.int64)
    covariance_root(tree, places, objective, tape, solver)
    spread, refusals = as_square(solver.inverse, side), 0
    for column in range(count):
        states[column] = _OPEN
    while refusals < _MOST_REFUSALS:
        allowance = error * price.share + price.floor
        chosen, goal, least = -1, 0.0, allowance
        for column in range(count):
            variance = dot(side, spread[column], spread[column])
            reach = math.sqrt(allowance * variance)
            target = _goal(tree, places[column], reach, states[column] == _OPEN)
            cost = (value_at(tree, places[column]) - target) ** 2 / variance
            if states[column] != _CLOSED and cost < least:
                chosen, goal, least = column, target, cost
        if chosen < 0:
            break
        value, variance, left = (
            value_at(tree, places[chosen]),
            dot(side, spread[chosen], spread[chosen]),
            0,
        )
        for column in range(count):
            free[left], step[left] = (
                places[column],
                dot(side, spread[column], spread[chosen]) / variance,
            )
            left += column != chosen and states[column] != _CLOSED
        read_parameters(tree, free[:left], origin)
        move(tree, free[:left], origin, step, goal - value)
        push_fixed(tree, places[chosen], goal)
        reached = total_error(tree, objective, tape)
        if not reached <= error + allowance:
            effort = Effort(_REFIT_STEPS, price.share, math.inf)
            reached = fit(tree, free[:left], objective, effort, tape, solver).error
        if reached <= error + allowance:
            assign(step, side, spread[chosen])
            for column in range(count):
                remove_component(spread[column], step, variance, side)
            states[chosen], error = _CLOSED, reached
        else:
            move(tree, free[:left], origin, step, 0.0)
            push_parameter(tree, places[chosen], value)
            states[chosen], refusals = (
                _CLOSED if states[chosen] or goal else _NOT_ZERO,
                refusals + 1,
            )
        solver.work += 12 * count
