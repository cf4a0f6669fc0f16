"""Finds the term of the palette that best explains a residual, given what is already explained.

What is explained is an orthonormal basis in `desk.columns`. A term t offers the column
`carrier·t`, or `carrier·log|t|`; its gain is one projection.
"""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.tape import MAX_TERMS, Desk
from islands_engine.formulas.model.grammar import Grammar, allows
from islands_engine.formulas.optimize.qr import remove_component
from islands_engine.formulas.tree.nodes import ROOM, push
from islands_engine.formulas.tree.operators import DIV, MUL
from islands_engine.formulas.variation.guided.term_library import NO_TERM, offer, push_term
from islands_engine.jit import elementary
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, FrozenTable, helper
from islands_engine.jit.lanes import assign, dot, finite_or_zero, lanewise, multiply

_INDEPENDENT = 1e-13
_PRICE_PER_NODE = 0.01
_CLIMBS = 8

_log_size = lanewise(lambda a: elementary.log(abs(a)))
_product = lanewise(lambda a, b, c: a * b * c)
_quotient = lanewise(lambda a, b, c: a * b / c)


class Question(NamedTuple):
    basis: int  # how many columns
    error: float  # the squared length of `desk.residual`
    rows: int


@helper
def extend(basis: int, column: Floats, rows: int, desk: Desk) -> int:
    """Adds a column to the basis if it is new. Returns the basis's size."""
    new = desk.columns[basis]
    finite_or_zero(new, rows, column)
    before = dot(rows, new, new)
    for old in range(basis):
        remove_component(new, desk.columns[old], 1.0, rows)
    after = dot(rows, new, new)
    multiply(new, rows, new, 1 / math.sqrt(after))
    desk.spent += 20 + basis * (2 + rows // 16)
    return basis + (after > 1e-20 * before)


@helper
def ask(goal: Floats, basis: int, rows: int, desk: Desk) -> Question:
    assign(desk.residual, rows, goal)
    for column in range(basis):
        remove_component(desk.residual, desk.columns[column], 1.0, rows)
    return Question(basis, dot(rows, desk.residual, desk.residual), rows)


@helper
def write_column(out: Floats, carrier: Floats, term: int, log: bool, rows: int, desk: Desk) -> None:
    while log and desk.log_count <= term:
        _log_size(desk.term_logs[desk.log_count], rows, desk.term_values[desk.log_count])
        desk.log_count += 1
        desk.spent += rows // 3
    multiply(out, rows, carrier, desk.term_logs[term] if log else desk.term_values[term])


@helper
def _left_by_trial(question: Question, length: int, desk: Desk) -> float:
    """The error that `desk.trial` would leave, with a little added for its term's length."""
    basis, error, rows = question
    energy = new = dot(rows, desk.trial, desk.trial)
    for column in range(basis):
        new -= dot(rows, desk.trial, desk.columns[column]) ** 2
    desk.spent += (basis + 4) * (2 + rows // 64)
    if not new > _INDEPENDENT * energy:
        return math.inf
    left = max(error - dot(rows, desk.trial, desk.residual) ** 2 / new, 1e-13 * error)
    return left * (1 + _PRICE_PER_NODE * length)


@helper
def left_by(term: int, carrier: Floats, log: bool, question: Question, desk: Desk) -> float:
    write_column(desk.trial, carrier, term, log, question.rows, desk)
    return _left_by_trial(question, desk.term_lengths[term], desk)


@helper
def scan(carrier: Floats, log: bool, question: Question, desk: Desk) -> tuple[int, float]:
    """The term that leaves the least error, and that error. Barred terms are passed over."""
    best, least = NO_TERM, math.inf
    for term in range(desk.term_count):
        left = math.inf if desk.barred[term] else left_by(term, carrier, log, question, desk)
        if left < least:
            best, least = term, left
    return best, least


@helper
def climb(
    term: int, carrier: Floats, question: Question, grammar: Grammar, table: FrozenTable, desk: Desk
) -> tuple[int, float]:
    """Multiplies or divides a term by a seed for as long as that helps.

    So a product of many factors is reached in a few steps, though no palette could hold it.
    """
    out = scratch(ROOM, np.int64)
    least = left_by(term, carrier, False, question, desk)
    for _ in range(_CLIMBS):
        factor, operator, hoped = NO_TERM, MUL, least
        for seed in range(desk.seed_count):
            length = desk.term_lengths[term] + desk.term_lengths[seed] + 1
            own, other = desk.term_values[term], desk.term_values[seed]
            for code in range(MUL, DIV + allows(grammar, DIV)):
                if code == MUL:
                    _product(desk.trial, question.rows, carrier, own, other)
                else:
                    _quotient(desk.trial, question.rows, carrier, own, other)
                left = _left_by_trial(question, length, desk)
                if left < hoped:
                    factor, operator, hoped = seed, code, left
        if factor == NO_TERM or desk.term_count == MAX_TERMS:
            break
        end = push(out, push_term(out, push_term(out, 0, term, desk), factor, desk), operator)
        better = offer(out[:end], table, desk)
        if better == NO_TERM or desk.barred[better]:
            break
        term, least = better, hoped
    return term, least
