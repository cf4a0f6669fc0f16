"""Fits parameters: Levenberg-Marquardt with exact derivatives, solving for the linear ones anew
after each step (variable projection, with Kaufman's Jacobian)."""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.derivatives import want
from islands_engine.formulas.evaluation.tape import BLOCK, Tape
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.model.parameters import find_linear
from islands_engine.formulas.objectives.losses import SQUARED
from islands_engine.formulas.objectives.residuals import Objective, total_error
from islands_engine.formulas.optimize.irls import AFRESH, residuals_and_slopes
from islands_engine.formulas.optimize.qr import (
    LEAST_DAMPING,
    Solver,
    absorb,
    clear,
    solve,
    thread_solver,
)
from islands_engine.formulas.tree.nodes import Tree, push_parameter, value_at
from islands_engine.jit.intrinsics import as_square, scratch
from islands_engine.jit.kernels import Floats, FloatTable, Ints, helper, kernel
from islands_engine.jit.lanes import assign, finite_or_zero, padded

_FIRST_DAMPING = 1e-7
_MOST_DAMPING = 1e3
_CAUTION = 2.0  # the factor on the damping when a step would be too long


class Effort(NamedTuple):
    steps: int  # the most trials
    gain: float  # the least share of the error that a step must promise
    # The most that one step may change a nonlinear parameter, as a share of it. Long strides suit
    # a search, which has other candidates; short ones keep to the valley that a given start is in.
    stride: float = math.inf


CAUTIOUS = Effort(400, 1e-12, 0.3)  # for the first steps from a start that the user gave


class Fitted(NamedTuple):
    error: float  # the total
    has_settled: bool  # false if the steps ran out


@helper
def linearise(
    formula: Tree,
    places: Ints,
    objective: Objective,
    softness: float,
    triangle: FloatTable,
    tape: Tape,
    solver: Solver,
) -> None:
    """The least-squares problem for a step in the parameters at `places`."""
    tree, table, count = formula[: len(formula) - objective.link], objective.table, len(places)
    wanted, residuals = scratch(len(tree) + 1, np.int64), solver.columns[count]
    want(tree, places, wanted)
    clear(triangle, count)
    for start in range(0, table.shape[1], BLOCK):
        rows = min(BLOCK, table.shape[1] - start)
        forward(tree, table, start, rows, True, tape)
        for output in range(objective.outputs):
            residuals_and_slopes(tree, output, wanted, objective, start, softness, residuals, tape)
            for column in range(count):
                # At a cusp such as sqrt(0) the slope is taken to be zero.
                finite_or_zero(solver.columns[column], rows, tape.slopes[places[column]])
            absorb(triangle, count, rows, solver)


@helper
def read_parameters(tree: Tree, places: Ints, values: Floats) -> None:
    for column in range(len(places)):
        values[column] = value_at(tree, places[column])


@helper
def move(tree: Tree, places: Ints, origin: Floats, step: Floats, share: float) -> None:
    """Sets the parameters to `origin + share * step`, or to `origin` where that is not finite."""
    for column in range(len(places)):
        value = origin[column] + share * step[column]
        push_parameter(tree, places[column], value if abs(value) < math.inf else origin[column])


@helper
def _project(
    tree: Tree, linear: Ints, objective: Objective, softness: float, tape: Tape, solver: Solver
) -> float:
    """Solves for the linear parameters, and returns the error that is left.

    Under a loss other than the squared one that is only a step, and is taken if it helps.
    """
    squared, count = objective.loss == SQUARED, len(linear)
    before = math.inf if squared and count else total_error(tree, objective, tape)
    if not count:
        return before
    side = padded(count + 1)
    triangle, kept = as_square(solver.linear, side), scratch(side, np.float64)
    origin, step = scratch(side, np.float64), scratch(side, np.float64)
    read_parameters(tree, linear, kept)
    read_parameters(tree, linear, origin)
    if squared or not before < math.inf or softness == AFRESH:
        # From zero, so that no precision is lost to a start that is far too large.
        softness = AFRESH
        assign(origin, side, 0.0)
        move(tree, linear, origin, origin, 0.0)
    linearise(tree, linear, objective, softness, triangle, tape, solver)
    left = solve(triangle, count, 0.0, 0, step, solver)
    move(tree, linear, origin, step, 1.0)
    if squared:
        return left if left < math.inf else math.inf
    left = total_error(tree, objective, tape)
    if not left < before:
        move(tree, linear, kept, kept, 0.0)
    return min(left, before)


@helper
def _linear_first(tree: Tree, given: Ints, places: Ints) -> int:
    """Orders the given parameters, and counts the linear ones."""
    count = end = find_linear(tree, given, places)
    for place in given:
        is_listed = False
        for other in places[:count]:
            is_listed |= other == place
        if not is_listed:
            places[end], end = place, end + 1
    return count


@helper
def _overreaches(origin: Floats, step: Floats, stride: float) -> bool:
    for column in range(len(origin)):
        if origin[column] and abs(step[column]) > stride * abs(origin[column]):
            return True
    return False


@helper
def fit(
    tree: Tree, given: Ints, objective: Objective, effort: Effort, tape: Tape, solver: Solver
) -> Fitted:
    """Fits the parameters at the given places, in place."""
    count, side, gain = len(given), padded(len(given) + 1), effort.gain
    triangle, places = as_square(solver.full, side), scratch(side, np.int64)[:count]
    origin, step = scratch(side, np.float64), scratch(side, np.float64)
    linear = places[: _linear_first(tree[: len(tree) - objective.link], given, places)]
    error = _project(tree, linear, objective, AFRESH, tape, solver)
    is_linear = len(linear) == count
    if (is_linear and (objective.loss == SQUARED or not count)) or not error < math.inf:
        return Fitted(error, True)
    linear = linear[: 0 if is_linear else len(linear)]
    damping, moved, modelled = _FIRST_DAMPING, True, 0.0
    for _ in range(effort.steps):
        if moved:
            read_parameters(tree, places, origin)
            linearise(tree, places, objective, gain, triangle, tape, solver)
            modelled = 0.0
            for row in range(count + 1):
                modelled += triangle[row, count] ** 2
            if not modelled - triangle[count, count] ** 2 > gain * min(error, modelled):
                return Fitted(error, True)
        promised = modelled - solve(triangle, count, damping, len(linear), step, solver)
        if _overreaches(origin[len(linear) : count], step[len(linear) :], effort.stride):
            damping, moved = max(damping * _CAUTION, _FIRST_DAMPING**2), False
            continue
        move(tree, places, origin, step, 1.0)
        reached = _project(tree, linear, objective, gain, tape, solver)
        moved = reached < error
        if moved:
            kept_promise = error - reached > 0.5 * promised
            damping = max(damping * (0.02 if kept_promise else 1.0), LEAST_DAMPING)
            stalled, error = reached > error * (1 - gain) and not kept_promise, reached
            if stalled:
                return Fitted(error, True)
        else:
            move(tree, places, origin, step, 0.0)
            damping = max(damping * 30, _FIRST_DAMPING)
            if damping > _MOST_DAMPING:
                return Fitted(error, True)
    return Fitted(error, False)


@kernel
def _fit(
    tree: Tree, places: Ints, objective: Objective, effort: Effort, tape: Tape, solver: Solver
) -> tuple[float, bool]:
    error, has_settled = fit(tree, places, objective, effort, tape, solver)
    return error, has_settled


def fit_parameters(
    tree: np.ndarray, places: np.ndarray, objective: Objective, effort: Effort, tape: Tape
) -> Fitted:
    return Fitted(*_fit(tree, places, objective, effort, tape, thread_solver()))
