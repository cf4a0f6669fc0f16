"""Fresh formulas by sparse regression: terms of a palette are chosen one by one, greedily.

With terms t and coefficients c, each form is linear after a change of target:

    sum        link(y) = c0 + Σ c·t
    product    log|y|  = c0 + Σ c·log|t| + Σ c·t
    ratio      y       = c0 + Σ c·t − Σ c·t·y
"""

import math

import numpy as np

from engine.chance import Stream, below, choose
from engine.formulas import elementary
from engine.formulas.cases import TARGET, WEIGHT
from engine.formulas.constants import push_factor
from engine.formulas.desk import MAX_TERMS, SIDE, Desk
from engine.formulas.fit import LEAST_DAMPING
from engine.formulas.grammar import PRODUCT, RATIO, SUM, Grammar, allows
from engine.formulas.lanes import assign, dot, lanesum, lanewise, multiply
from engine.formulas.nodes import (
    MAX_NODES,
    ROOM,
    VARIABLE,
    code_of,
    push,
    push_constant,
    splice,
)
from engine.formulas.operators import ADD, DIV, EXP, MUL, POW
from engine.formulas.palette import grow_monomials, grow_terms, push_term, seed_variables
from engine.formulas.samples import LOGARITHM, PLAIN, Screen
from engine.formulas.squares import absorb, clear, remove_component, solve
from engine.kernels import Floats, FrozenTable, Ints, helper, scratch

# Candidate 2i is term i itself, and 2i + 1 is its logarithm or its product with the target.
_OFFSET = -1
_EXACT = 1e-22
_DEPENDENT = 1e-22
_PRICE_PER_NODE = 0.01
_MOST_INEXACT_TERMS = 7

log_size = lanewise(lambda a: elementary.log(abs(a)))
count_negative = lanesum(lambda total, a: total + (a < 0).pick(1, 0))


@helper
def _column(form: int, candidate: int, table: FrozenTable, out: Floats, desk: Desk) -> None:
    rows = table.shape[1]
    assign(out, rows, table[WEIGHT])
    if candidate == _OFFSET:
        return
    values = desk.term_values[candidate // 2]
    if candidate % 2 and form == PRODUCT:
        log_size(out, rows, values)
        multiply(out, rows, out, table[WEIGHT])
    else:
        multiply(out, rows, out, values)
        if candidate % 2:
            multiply(out, rows, out, table[TARGET])


@helper
def _select(
    form: int, given: int, wanted: int, table: FrozenTable, chosen: Ints, desk: Desk
) -> tuple[int, bool]:
    """Lists the offset, the logarithms of the first `given` terms, then the most helpful others.

    Returns how many, and whether they fit exactly.
    """
    rows, columns = table.shape[1], desk.candidates
    residual, direction = desk.columns[0], desk.columns[1]
    offered = range(0, 2 * desk.term_count, 2 if form == SUM else 1)
    for candidate in offered:
        _column(form, candidate, table, columns[candidate], desk)
        length = math.sqrt(dot(rows, columns[candidate], columns[candidate]))
        multiply(columns[candidate], rows, columns[candidate], 1 / length)
    multiply(residual, rows, table[TARGET], table[WEIGHT])
    total, best = dot(rows, residual, residual), _OFFSET
    assign(direction, rows, table[WEIGHT])
    for count in range(1, wanted + 1):
        chosen[count - 1], energy = best, dot(rows, direction, direction)
        remove_component(residual, direction, energy, rows)
        error, least = dot(rows, residual, residual), math.inf
        desk.spent += len(offered) * (6 + rows // 8)
        if error <= _EXACT * total or count == wanted:
            return count, error <= _EXACT * total
        for candidate in offered:
            column = columns[candidate]
            remove_component(column, direction, energy, rows)
            length = dot(rows, column, column)
            left = max(error - dot(rows, column, residual) ** 2 / length, 1e-14 * error)
            left *= 1 + _PRICE_PER_NODE * desk.term_lengths[candidate // 2]
            left = 0.0 if candidate % 2 and candidate < 2 * given else left
            if length > _DEPENDENT and left < least:
                best, least = candidate, left
        if least == math.inf:
            return count, False
        assign(direction, rows, columns[best])
    return 0, False


@helper
def _coefficients(
    form: int, chosen: Ints, count: int, table: FrozenTable, out: Floats, desk: Desk
) -> None:
    triangle = scratch((SIDE, SIDE), np.float64)
    for column in range(count):
        _column(form, chosen[column], table, desk.columns[column], desk)
    multiply(desk.columns[count], table.shape[1], table[TARGET], table[WEIGHT])
    clear(triangle, count)
    absorb(triangle, count, table.shape[1], desk)
    solve(triangle, count, LEAST_DAMPING, out, desk)


@helper
def _push_sum(out: Ints, end: int, chosen: Ints, values: Floats, parity: int, desk: Desk) -> int:
    """Adds the even candidates to the last subtree, or subtracts the odd ones."""
    for column in range(1, len(chosen)):
        if chosen[column] % 2 == parity:
            end = push_term(out, end, chosen[column] // 2, desk)
            end = push(out, push_factor(out, end, values[column] * (1 - 2 * parity)), ADD)
    return end


@helper
def _push_powers(out: Ints, end: int, chosen: Ints, powers: Floats, rows: int, desk: Desk) -> int:
    """Multiplies the last subtree by the odd candidates' powers."""
    for column in range(1, len(chosen)):
        if chosen[column] % 2:
            term, power = chosen[column] // 2, powers[column]
            end = push_term(out, end, term, desk)
            negative = count_negative(rows, desk.term_values[term])
            if negative == rows:
                end = push_factor(out, end, -1.0)
            elif negative:
                power = np.rint(power)
            end = push(out, push(out, push_constant(out, end, power), POW), MUL)
    return end


@helper
def regress(
    form: int, grammar: Grammar, screen: Screen, stream: Stream, out: Ints, desk: Desk
) -> int:
    """Writes a formula of the given form, and returns its length."""
    chosen, values = scratch(SIDE, np.int64), scratch(SIDE, np.float64)
    inner = scratch(ROOM, np.int64)
    if (form == PRODUCT and not allows(grammar, POW)) or (
        form == RATIO and not allows(grammar, DIV)
    ):
        form = SUM
    link = choose(stream, screen.odds) if form == SUM else LOGARITHM if form == PRODUCT else PLAIN
    table = screen.tables[link]
    seed_variables(out[:0], grammar, table, stream, desk)
    given = desk.term_count if form == PRODUCT and below(stream, 4) else 0
    few = min(given + 2 + below(stream, 3 if given else _MOST_INEXACT_TERMS - 1), grammar.max_free)
    # A whole polynomial is worth its many terms only if it is exact.
    if form != PRODUCT and not below(stream, 3):
        grow_monomials(desk.term_count * (1 + below(stream, 12)), table, desk)
        count, exact = _select(form, given, grammar.max_free, table, chosen, desk)
        count = count if exact else min(count, few)
    else:
        grow_terms(MAX_TERMS >> below(stream, 4), grammar, table, stream, desk)
        count, _ = _select(form, given, few, table, chosen, desk)
    _coefficients(form, chosen, count, table, values, desk)

    end = push_constant(inner, 0, 0.0 if form == PRODUCT else values[0])
    end = _push_sum(inner, end, chosen[:count], values, 0, desk)
    if form == PRODUCT:
        end = push(inner, end, EXP) if end > 1 else push_constant(inner, 0, 1.0)
        end = _push_powers(inner, end, chosen[:count], values, table.shape[1], desk)
    elif form == RATIO:
        end = _push_sum(inner, push_constant(inner, end, 1.0), chosen[:count], values, 1, desk)
        end = push(inner, end, DIV)
    undo = screen.undo[link if form == SUM else PLAIN]
    for hole in range(undo[0]):
        if code_of(undo[1 + hole]) == VARIABLE and end < MAX_NODES:
            return splice(undo[1 : 1 + undo[0]], hole, inner[:end], out)
    return 0
