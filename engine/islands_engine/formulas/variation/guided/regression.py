"""Sparse regression: terms of a library are chosen one by one, and improved in turn.

With terms t and coefficients c, each shape is linear after a change of target:

    sum        g(y)    = c0 + Σ c·t
    product    log|y|  = c0 + Σ c·t + Σ c·log|t|
    ratio      y       = c0 + Σ c·t − Σ c·t·y

A choice 2i is term i in the first of its sums, and 2i + 1 the same term in the second.
"""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.chance import Stream, below, happens
from islands_engine.formulas.model.grammar import PRODUCT, RATIO, SUM, Grammar, allows
from islands_engine.formulas.optimize.qr import absorb, clear, solve
from islands_engine.formulas.tree.nodes import push, push_constant, push_factor, push_fixed
from islands_engine.formulas.tree.operators import ADD, DIV, EXP, MUL, POW
from islands_engine.formulas.variation.guided.matching_pursuit import (
    Pursuit,
    Workspace,
    aim_at,
    begin,
    climb,
    extend,
    scan,
    write_column,
)
from islands_engine.formulas.variation.guided.term_library import (
    NO_TERM,
    TERM_ROOM,
    Library,
    push_term,
)
from islands_engine.formulas.variation.guided.transforms import (
    IDENTITY,
    LOGARITHM,
    draw_transform,
    transform_target,
    undo,
)
from islands_engine.jit.intrinsics import as_square, scratch
from islands_engine.jit.kernels import Floats, FrozenTable, Ints, helper
from islands_engine.jit.lanes import assign, count_negative, dot, multiply, padded

_OFFSET = -2
_EXACT, _LAST_DIGIT = 1e-26, 1e-31  # shares of the squared target
_OFFSET_DOMINATES = 1e6  # an offset counts for at most so many times what it leaves
_MOST_TERMS, _MOST_EXTRA_TERMS = 6, 3  # the second, beside powers of all the variables
_SPARE_ROWS = 2  # with a term for nearly every row, any terms are exact
_ALL_POWERS = 0.75  # the odds of a product's starting with those


class Regression(NamedTuple):
    shape: int
    weights: Floats
    goal: Floats  # the weighted target


@helper
def _column(
    choice: int, regression: Regression, out: Floats, library: Library, pursuit: Pursuit
) -> None:
    shape, weights, goal = regression
    if choice == _OFFSET:
        assign(out, pursuit.rows, weights)
    else:
        carrier = goal if choice % 2 and shape == RATIO else weights
        write_column(
            out, carrier, choice // 2, choice % 2 == 1 and shape == PRODUCT, library, pursuit
        )


@helper
def _aim_without(
    left_out: int, chosen: Ints, regression: Regression, library: Library, pursuit: Pursuit
) -> None:
    begin(pursuit.rows, pursuit)
    for place in range(len(chosen)):
        if place != left_out:
            _column(chosen[place], regression, pursuit.trial, library, pursuit)
            extend(pursuit.trial, pursuit)
    aim_at(regression.goal, pursuit)


@helper
def _next_choice(
    regression: Regression,
    climbing: bool,
    grammar: Grammar,
    table: FrozenTable,
    workspace: Workspace,
) -> int:
    (shape, weights, goal), (library, pursuit, tape, _) = regression, workspace
    choice, least = _OFFSET, math.inf
    for second in range(1 if shape == SUM else 2):
        carrier, log = (
            goal if second and shape == RATIO else weights,
            second == 1 and shape == PRODUCT,
        )
        term, left = scan(carrier, log, library, pursuit)
        if term != NO_TERM and climbing and not log:
            term, left = climb(term, carrier, grammar, table, library, pursuit, tape)
        if left < least:
            choice, least = 2 * term + second, left
    return choice


@helper
def _revise(
    chosen: Ints, regression: Regression, grammar: Grammar, table: FrozenTable, workspace: Workspace
) -> None:
    """A term that was the best when it stood alone is seldom quite right beside the others."""
    library, pursuit, tape, _ = workspace
    for place in range(1, len(chosen)):
        term, second = chosen[place] // 2, chosen[place] % 2
        if not (second and regression.shape == PRODUCT):
            _aim_without(place, chosen, regression, library, pursuit)
            carrier = regression.goal if second else regression.weights
            chosen[place] = (
                2 * climb(term, carrier, grammar, table, library, pursuit, tape)[0] + second
            )


@helper
def _select(
    chosen: Ints,
    count: int,
    climbing: bool,
    regression: Regression,
    grammar: Grammar,
    table: FrozenTable,
    workspace: Workspace,
) -> tuple[int, bool]:
    """Fills up `chosen` from `count` on. Returns how many there are, and whether they are exact."""
    library, pursuit = workspace.library, workspace.pursuit
    _aim_without(-1, chosen[:count], regression, library, pursuit)
    energy = dot(pursuit.rows, regression.goal, regression.goal)
    exact = max(_EXACT * min(energy, _OFFSET_DOMINATES * pursuit.error), _LAST_DIGIT * energy)
    while pursuit.error > exact and count < len(chosen):
        chosen[count] = _next_choice(regression, climbing, grammar, table, workspace)
        if chosen[count] == _OFFSET:
            break
        count += 1
        if climbing and count > 2:
            _revise(chosen[:count], regression, grammar, table, workspace)
            _aim_without(-1, chosen[:count], regression, library, pursuit)
        else:
            _column(chosen[count - 1], regression, pursuit.trial, library, pursuit)
            extend(pursuit.trial, pursuit)
            aim_at(regression.goal, pursuit)
    return count, pursuit.error <= exact


@helper
def _solve(chosen: Ints, regression: Regression, out: Floats, workspace: Workspace) -> None:
    (library, pursuit, _, solver), count = workspace, len(chosen)
    triangle = as_square(solver.full, padded(count + 1))
    for place in range(count):
        _column(chosen[place], regression, solver.columns[place], library, pursuit)
    assign(solver.columns[count], pursuit.rows, regression.goal)
    clear(triangle, count)
    absorb(triangle, count, pursuit.rows, solver)
    solve(triangle, count, 0.0, 0, out, solver)


@helper
def _push_sum(
    out: Ints, end: int, chosen: Ints, values: Floats, second: int, library: Library
) -> int:
    """Adds the first sum's terms to the last subtree, or subtracts the second's."""
    for place in range(1, len(chosen)):
        if chosen[place] % 2 == second and end + TERM_ROOM <= len(out):
            end = push_term(out, end, chosen[place] // 2, library)
            end = push(out, push_factor(out, end, values[place] * (1 - 2 * second)), ADD)
    return end


@helper
def _push_powers(
    out: Ints, end: int, chosen: Ints, powers: Floats, rows: int, library: Library
) -> int:
    for place in range(1, len(chosen)):
        if chosen[place] % 2 and end + TERM_ROOM <= len(out):
            term, power = chosen[place] // 2, powers[place]
            end = push_term(out, end, term, library)
            negative = count_negative(rows, library.values[term])
            end = push_factor(out, end, -1.0) if negative == rows else end
            is_whole = 0 < negative < rows
            end = push_constant(out, end, np.rint(power) if is_whole else power, not is_whole)
            end = push(out, push(out, end, POW), MUL)
    return end


@helper
def regress(
    shape: int,
    dense: bool,
    target: Floats,
    weights: Floats,
    grammar: Grammar,
    table: FrozenTable,
    stream: Stream,
    out: Ints,
    workspace: Workspace,
) -> int:
    """Writes a formula that is right up to a factor, and returns its length, or 0 if too long.

    If `dense`, it takes as many terms as make it exact, provided that they do. It overwrites
    `target` and `weights`.
    """
    library, rows, most = workspace.library, table.shape[1], grammar.max_parameters
    chosen, values = scratch(most + 1, np.int64), scratch(most + 1, np.float64)
    inner = scratch(grammar.max_nodes + 2 * TERM_ROOM, np.int64)
    shape = shape if allows(grammar, POW if shape == PRODUCT else DIV) else SUM
    transform = LOGARITHM if shape == PRODUCT else IDENTITY
    transform = draw_transform(target, rows, grammar, stream) if shape == SUM else transform
    transform_target(transform, target, weights, rows, workspace.tape)
    multiply(target, rows, target, weights)
    regression = Regression(shape, weights, target)

    chosen[0], count = _OFFSET, 1
    for term in range(library.variable_count * (shape == PRODUCT and happens(stream, _ALL_POWERS))):
        chosen[count] = 2 * term + 1
        count += count + 1 < most
    few = min(count + 1 + below(stream, _MOST_EXTRA_TERMS if count > 1 else _MOST_TERMS), most)
    begin(rows, workspace.pursuit)
    room = chosen[: max(min(most, rows - _SPARE_ROWS), few) if dense else few]
    count, exact = _select(room, count, not dense, regression, grammar, table, workspace)
    chosen = chosen[: count if exact else min(count, few)]
    _solve(chosen, regression, values, workspace)

    end = push_constant(inner, 0, 0.0 if shape == PRODUCT else values[0], shape != PRODUCT)
    end = _push_sum(inner, end, chosen, values, 0, library)
    if shape == PRODUCT:
        end = push(inner, end, EXP) if end > 1 else push_fixed(inner, 0, 1.0)
        end = _push_powers(inner, end, chosen, values, rows, library)
    elif shape == RATIO:
        end = _push_sum(inner, push_fixed(inner, end, 1.0), chosen, values, 1, library)
        end = push(inner, end, DIV)
    end = undo(transform if shape == SUM else IDENTITY, inner[:end], out)
    return end if end <= grammar.max_nodes else 0
