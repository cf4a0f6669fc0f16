"""Orthogonal matching pursuit: finds the term of a library that best explains a residual, given
what is already explained.

What is explained is an orthonormal basis. A term t offers the column `carrier·t`, or
`carrier·log|t|`; its gain is one projection.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.tape import STRIDE, Tape
from islands_engine.formulas.model.grammar import Grammar, allows
from islands_engine.formulas.optimize.qr import Solver, remove_component, thread_solver
from islands_engine.formulas.tree.nodes import MAX_PARAMETERS, push
from islands_engine.formulas.tree.operators import DIV, MUL
from islands_engine.formulas.variation.guided.term_library import (
    MAX_TERMS,
    NO_TERM,
    TERM_ROOM,
    Library,
    libraries,
    offer,
    push_term,
)
from islands_engine.jit import elementary
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, FrozenTable, helper
from islands_engine.jit.lanes import assign, dot, finite_or_zero, lanewise, multiply
from islands_engine.jit.workspaces import PerThread

_INDEPENDENT = 1e-13
_PRICE_PER_NODE = 0.01
_CLIMBS = 8

pursuits = PerThread(
    [
        ("basis", float, (MAX_PARAMETERS + 3, STRIDE)),
        ("residual", float, (STRIDE,)),  # what the basis leaves of the goal
        ("trial", float, (STRIDE,)),
        ("error", float),  # the squared length of the residual
        ("size", int),  # of the basis
        ("rows", int),
        ("work", int),
    ]
)
Pursuit = Annotated[Any, pursuits.type]

_log_size = lanewise(lambda a: elementary.log(abs(a)))
_product = lanewise(lambda a, b, c: a * b * c)
_quotient = lanewise(lambda a, b, c: a * b / c)


@helper
def begin(rows: int, pursuit: Pursuit) -> None:
    pursuit.rows, pursuit.size = rows, 0


@helper
def extend(column: Floats, pursuit: Pursuit) -> bool:
    """Adds a column to the basis, if it is new."""
    rows, new = pursuit.rows, pursuit.basis[pursuit.size]
    finite_or_zero(new, rows, column)
    before = dot(rows, new, new)
    for old in range(pursuit.size):
        remove_component(new, pursuit.basis[old], 1.0, rows)
    after = dot(rows, new, new)
    multiply(new, rows, new, 1 / math.sqrt(after))
    pursuit.work += 20 + pursuit.size * (2 + rows // 16)
    pursuit.size += after > 1e-20 * before
    return after > 1e-20 * before


@helper
def aim_at(goal: Floats, pursuit: Pursuit) -> None:
    """Finds what the basis leaves of a goal."""
    assign(pursuit.residual, pursuit.rows, goal)
    for column in range(pursuit.size):
        remove_component(pursuit.residual, pursuit.basis[column], 1.0, pursuit.rows)
    pursuit.error = dot(pursuit.rows, pursuit.residual, pursuit.residual)


@helper
def write_column(
    out: Floats, carrier: Floats, term: int, log: bool, library: Library, pursuit: Pursuit
) -> None:
    rows = pursuit.rows
    while log and library.log_count <= term:
        _log_size(library.logs[library.log_count], rows, library.values[library.log_count])
        library.log_count += 1
        pursuit.work += rows // 3
    multiply(out, rows, carrier, library.logs[term] if log else library.values[term])


@helper
def _left_by_trial(length: int, pursuit: Pursuit) -> float:
    """The error that the trial column would leave, with a little added for its term's length."""
    rows, error, trial = pursuit.rows, pursuit.error, pursuit.trial
    energy = new = dot(rows, trial, trial)
    for column in range(pursuit.size):
        new -= dot(rows, trial, pursuit.basis[column]) ** 2
    pursuit.work += (pursuit.size + 4) * (2 + rows // 64)
    if not new > _INDEPENDENT * energy:
        return math.inf
    left = max(error - dot(rows, trial, pursuit.residual) ** 2 / new, 1e-13 * error)
    return left * (1 + _PRICE_PER_NODE * length)


@helper
def _left_by(term: int, carrier: Floats, log: bool, library: Library, pursuit: Pursuit) -> float:
    write_column(pursuit.trial, carrier, term, log, library, pursuit)
    return _left_by_trial(library.lengths[term], pursuit)


@helper
def scan(carrier: Floats, log: bool, library: Library, pursuit: Pursuit) -> tuple[int, float]:
    """The term that leaves the least error, and that error. Barred terms are passed over."""
    best, least = NO_TERM, math.inf
    for term in range(library.count):
        left = math.inf if library.barred[term] else _left_by(term, carrier, log, library, pursuit)
        if left < least:
            best, least = term, left
    return best, least


@helper
def climb(
    term: int,
    carrier: Floats,
    grammar: Grammar,
    table: FrozenTable,
    library: Library,
    pursuit: Pursuit,
    tape: Tape,
) -> tuple[int, float]:
    """Multiplies or divides a term by a seed for as long as that helps.

    So a product of many factors is reached in a few steps, though no library could hold it.
    """
    out = scratch(TERM_ROOM, np.int64)
    least = _left_by(term, carrier, False, library, pursuit)
    for _ in range(_CLIMBS):
        factor, operator, hoped = NO_TERM, MUL, least
        for seed in range(library.seed_count):
            length = library.lengths[term] + library.lengths[seed] + 1
            own, other = library.values[term], library.values[seed]
            for code in range(MUL, DIV + allows(grammar, DIV)):
                if code == MUL:
                    _product(pursuit.trial, pursuit.rows, carrier, own, other)
                else:
                    _quotient(pursuit.trial, pursuit.rows, carrier, own, other)
                left = _left_by_trial(length, pursuit)
                if left < hoped:
                    factor, operator, hoped = seed, code, left
        if factor == NO_TERM or library.count == MAX_TERMS:
            break
        end = push(out, push_term(out, push_term(out, 0, term, library), factor, library), operator)
        better = offer(out[:end], table, library, tape)
        if better == NO_TERM or library.barred[better]:
            break
        term, least = better, hoped
    return term, least


class Workspace(NamedTuple):
    """All the working memory that guided breeding needs."""

    library: Library
    pursuit: Pursuit
    tape: Tape
    solver: Solver


def workspace_for(tape: Tape) -> Workspace:
    return Workspace(libraries.record, pursuits.record, tape, thread_solver())
