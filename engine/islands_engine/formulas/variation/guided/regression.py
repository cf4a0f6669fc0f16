"""Sparse regression: terms of the palette are chosen one by one, and improved in turn.

With terms t and coefficients c, each form is linear after a change of target:

    sum        link(y) = c0 + Σ c·t
    product    log|y|  = c0 + Σ c·t + Σ c·log|t|
    ratio      y       = c0 + Σ c·t − Σ c·t·y

The target and its weights are `desk.target` and `desk.weights`. A choice 2i is term i in the first
of its sums, and 2i + 1 the same term in the second.
"""

import math

import numpy as np

from islands_engine.chance import Stream, below, choose
from islands_engine.formulas.evaluation.tape import SIDE, Desk
from islands_engine.formulas.model.grammar import PRODUCT, RATIO, SUM, Grammar, allows
from islands_engine.formulas.model.parameters import push_factor
from islands_engine.formulas.optimize.least_squares import LEAST_DAMPING
from islands_engine.formulas.optimize.qr import absorb, clear, solve
from islands_engine.formulas.tree.nodes import MAX_NODES, ROOM, push, push_constant
from islands_engine.formulas.tree.operators import ADD, DIV, EXP, MUL, POW
from islands_engine.formulas.variation.guided.matching_pursuit import (
    NO_TERM,
    Question,
    ask,
    climb,
    extend,
    scan,
    write_column,
)
from islands_engine.formulas.variation.guided.term_library import push_term
from islands_engine.formulas.variation.guided.transforms import (
    LOGARITHM,
    PLAIN,
    can_link,
    transform,
    undo,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, FrozenTable, Ints, helper
from islands_engine.jit.lanes import assign, count_negative, dot, multiply

_OFFSET = -2
_EXACT, _LAST_DIGIT = 1e-26, 1e-31  # shares of the squared target
_OFFSET_DOMINATES = 1e6  # an offset counts for at most so many times what it leaves
_MOST_TERMS = 6


@helper
def _column(form: int, choice: int, out: Floats, rows: int, desk: Desk) -> None:
    if choice == _OFFSET:
        assign(out, rows, desk.weights)
    else:
        carrier = desk.goal if choice % 2 and form == RATIO else desk.weights
        write_column(out, carrier, choice // 2, choice % 2 == 1 and form == PRODUCT, rows, desk)


@helper
def _ask_without(form: int, chosen: Ints, left_out: int, rows: int, desk: Desk) -> Question:
    basis = 0
    for place in range(len(chosen)):
        if place != left_out:
            _column(form, chosen[place], desk.trial, rows, desk)
            basis = extend(basis, desk.trial, rows, desk)
    return ask(desk.goal, basis, rows, desk)


@helper
def _next_choice(
    form: int, question: Question, climbing: bool, grammar: Grammar, table: FrozenTable, desk: Desk
) -> int:
    choice, least = _OFFSET, math.inf
    for second in range(1 if form == SUM else 2):
        carrier = desk.goal if second and form == RATIO else desk.weights
        log = second == 1 and form == PRODUCT
        term, left = scan(carrier, log, question, desk)
        if term != NO_TERM and climbing and not log:
            term, left = climb(term, carrier, question, grammar, table, desk)
        if left < least:
            choice, least = 2 * term + second, left
    return choice


@helper
def _revise(form: int, chosen: Ints, grammar: Grammar, table: FrozenTable, desk: Desk) -> None:
    """A term that was the best when it stood alone is seldom quite right beside the others."""
    for place in range(1, len(chosen)):
        term, second = chosen[place] // 2, chosen[place] % 2
        if not (second and form == PRODUCT):
            question = _ask_without(form, chosen, place, table.shape[1], desk)
            carrier = desk.goal if second else desk.weights
            chosen[place] = 2 * climb(term, carrier, question, grammar, table, desk)[0] + second


@helper
def _select(
    form: int,
    chosen: Ints,
    count: int,
    climbing: bool,
    grammar: Grammar,
    table: FrozenTable,
    desk: Desk,
) -> tuple[int, bool]:
    """Fills up `chosen` from `count` on. Returns how many there are, and whether they are exact."""
    rows = table.shape[1]
    question = _ask_without(form, chosen[:count], -1, rows, desk)
    energy = dot(rows, desk.goal, desk.goal)
    exact = max(_EXACT * min(energy, _OFFSET_DOMINATES * question.error), _LAST_DIGIT * energy)
    while question.error > exact and count < len(chosen):
        chosen[count] = _next_choice(form, question, climbing, grammar, table, desk)
        if chosen[count] == _OFFSET:
            break
        count += 1
        if climbing and count > 2:
            _revise(form, chosen[:count], grammar, table, desk)
            question = _ask_without(form, chosen[:count], -1, rows, desk)
        else:
            _column(form, chosen[count - 1], desk.trial, rows, desk)
            question = ask(desk.goal, extend(question.basis, desk.trial, rows, desk), rows, desk)
    return count, question.error <= exact


@helper
def _solve(form: int, chosen: Ints, rows: int, out: Floats, desk: Desk) -> None:
    triangle, count = scratch((SIDE, SIDE), np.float64), len(chosen)
    for place in range(count):
        _column(form, chosen[place], desk.columns[place], rows, desk)
    assign(desk.columns[count], rows, desk.goal)
    clear(triangle, count)
    absorb(triangle, count, rows, desk)
    solve(triangle, count, LEAST_DAMPING, out, desk)


@helper
def _push_sum(out: Ints, end: int, chosen: Ints, values: Floats, second: int, desk: Desk) -> int:
    """Adds the first sum's terms to the last subtree, or subtracts the second's."""
    for place in range(1, len(chosen)):
        if chosen[place] % 2 == second and end <= MAX_NODES:
            end = push_term(out, end, chosen[place] // 2, desk)
            end = push(out, push_factor(out, end, values[place] * (1 - 2 * second)), ADD)
    return end


@helper
def _push_powers(out: Ints, end: int, chosen: Ints, powers: Floats, rows: int, desk: Desk) -> int:
    for place in range(1, len(chosen)):
        if chosen[place] % 2 and end <= MAX_NODES:
            term, power = chosen[place] // 2, powers[place]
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
    form: int,
    dense: bool,
    grammar: Grammar,
    table: FrozenTable,
    stream: Stream,
    out: Ints,
    desk: Desk,
) -> int:
    """Writes a formula that is right up to a factor, and returns its length, or 0 if too long.

    If `dense`, it takes as many terms as make it exact, provided that they do.
    """
    chosen, values = scratch(SIDE, np.int64), scratch(SIDE, np.float64)
    inner, rows = scratch(ROOM, np.int64), table.shape[1]
    if not allows(grammar, POW if form == PRODUCT else DIV):
        form = SUM
    link = choose(stream, grammar.link_odds) if form == SUM else PLAIN
    link = LOGARITHM if form == PRODUCT else link if can_link(link, desk.target, rows) else PLAIN
    transform(link, desk.target, desk.weights, rows, desk)
    multiply(desk.goal, rows, desk.target, desk.weights)

    chosen[0], count = _OFFSET, 1
    for term in range(desk.variable_count if form == PRODUCT and below(stream, 4) else 0):
        chosen[count] = 2 * term + 1
        count += count + 1 < grammar.max_free
    few = min(count + 1 + below(stream, 3 if count > 1 else _MOST_TERMS), grammar.max_free)
    room = chosen[: grammar.max_free if dense else few]
    count, exact = _select(form, room, count, not dense, grammar, table, desk)
    chosen = chosen[: count if exact else min(count, few)]
    _solve(form, chosen, rows, values, desk)

    end = push_constant(inner, 0, 0.0 if form == PRODUCT else values[0])
    end = _push_sum(inner, end, chosen, values, 0, desk)
    if form == PRODUCT:
        end = push(inner, end, EXP) if end > 1 else push_constant(inner, 0, 1.0)
        end = _push_powers(inner, end, chosen, values, rows, desk)
    elif form == RATIO:
        end = _push_sum(inner, push_constant(inner, end, 1.0), chosen, values, 1, desk)
        end = push(inner, end, DIV)
    end = undo(link if form == SUM else PLAIN, inner[:end], out)
    return end if end <= MAX_NODES else 0
