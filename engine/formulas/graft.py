"""Guided mutation: tries every term of a palette at a few places, and takes the best.

To first order, changing a node's values by v changes the formula by slope·v. So what a term can
gain at a place, with all constants free to adjust, is one projection of the residuals.
"""

import math

import numpy as np

from engine.chance import Stream, below
from engine.formulas.cases import TARGET, WEIGHT
from engine.formulas.constants import SLACK, is_exponent, is_free, push_factor
from engine.formulas.desk import MAX_FREE, MAX_TERMS, Desk
from engine.formulas.evaluate import forward, spread_out
from engine.formulas.fit import backward, finite_or_zero, weighted_residual
from engine.formulas.grammar import Grammar, allows
from engine.formulas.lanes import add_multiple, address_of, assign, dot, multiply
from engine.formulas.nodes import (
    ROOM,
    Tree,
    push,
    push_constant,
    push_subtree,
    span_of,
    splice,
    start_of,
)
from engine.formulas.operators import ADD, DIV, EXP, MUL, POW
from engine.formulas.palette import push_term
from engine.formulas.regress import count_negative, log_size
from engine.formulas.squares import remove_component
from engine.kernels import Floats, FrozenTable, Ints, helper, scratch

# What becomes of the node n, given the term t. The first three keep it, and start at c = 0.
PLUS = 0  # n + c·t
SCALE = 1  # n·(1 + c·t), n/(1 + c·t) or n·exp(c·t), which are the same to first order
RAISE = 2  # n·t**c
INSTEAD = 3  # c·t
TIMES = 4  # c·n·t

# Rows of `desk.candidates`. The logarithms of the terms follow from `MAX_TERMS` on.
_MISFIT, _NODE, _SLOPE, _EFFECT, _GOAL, _RESIDUAL, _TRIAL = range(7)
_PLACES = 5
_INDEPENDENT = 1e-13
_PRICE_PER_NODE = 0.01


@helper
def _extend(basis: int, column: Floats, rows: int, desk: Desk) -> int:
    """Adds a column to the orthonormal basis in `desk.columns` if it is new. Returns the count."""
    new = desk.columns[basis]
    finite_or_zero(new, rows, column)
    before = dot(rows, new, new)
    for old in range(basis):
        remove_component(new, desk.columns[old], 1.0, rows)
    after = dot(rows, new, new)
    multiply(new, rows, new, 1 / math.sqrt(after))
    return basis + (after > 1e-18 * before)


@helper
def _prepare(
    tree: Tree, place: int, mode: int, offset: bool, table: FrozenTable, desk: Desk
) -> tuple[int, bool, bool]:
    """Sets up the problem at one place: what constants can already do, and what is left.

    Returns the size of the basis, and whether an offset and a factor there would add to it.
    """
    rows, work = table.shape[1], desk.candidates
    assign(work[_NODE], rows, spread_out(place, address_of(work[_NODE]), rows, desk))
    finite_or_zero(work[_SLOPE], rows, desk.slopes[place])
    multiply(work[_EFFECT], rows, work[_SLOPE], work[_NODE])
    assign(work[_GOAL], rows, work[_MISFIT])
    if mode >= INSTEAD:
        add_multiple(work[_GOAL], rows, work[_GOAL], 1.0, work[_EFFECT])
    basis = 0
    for index in range(len(tree)):
        replaced = mode >= INSTEAD and start_of(tree, place) <= index <= place
        if is_free(tree, index) and not replaced and basis < MAX_FREE:
            basis = _extend(basis, desk.slopes[index], rows, desk)
    plain = basis
    shifted = _extend(basis, work[_SLOPE], rows, desk) if offset else basis
    basis = _extend(shifted, work[_EFFECT], rows, desk) if mode < INSTEAD else shifted
    assign(work[_RESIDUAL], rows, work[_GOAL])
    for column in range(basis):
        remove_component(work[_RESIDUAL], desk.columns[column], 1.0, rows)
    return basis, shifted > plain, basis > shifted


@helper
def _best_term(mode: int, span: int, basis: int, rows: int, desk: Desk) -> tuple[int, float]:
    """The term that leaves the least error, and that error."""
    work = desk.candidates
    carrier, trial = work[_SLOPE if mode in (PLUS, INSTEAD) else _EFFECT], work[_TRIAL]
    error, effect = (
        dot(rows, work[_RESIDUAL], work[_RESIDUAL]),
        dot(rows, work[_EFFECT], work[_EFFECT]),
    )
    best, least = -1, math.inf
    for term in range(desk.term_count):
        values = work[MAX_TERMS + term] if mode == RAISE else desk.term_values[term]
        multiply(trial, rows, carrier, values)
        energy = new = dot(rows, trial, trial)
        for column in range(basis):
            new -= dot(rows, trial, desk.columns[column]) ** 2
        left = max(error - dot(rows, trial, work[_RESIDUAL]) ** 2 / new, 1e-13 * error)
        left *= 1 + _PRICE_PER_NODE * desk.term_lengths[term]
        if new > _INDEPENDENT * energy and left < least:
            same = dot(rows, trial, work[_EFFECT]) ** 2 > (1 - 1e-9) * energy * effect
            if not (same and desk.term_lengths[term] >= span - 2):
                best, least = term, left
    desk.spent += desk.term_count * (basis + 4) * (2 + rows // 48)
    return best, least


@helper
def _push_change(
    out: Ints, end: int, mode: int, term: int, grammar: Grammar, stream: Stream, desk: Desk
) -> int:
    """Joins a term to the last subtree in a way that does not yet change its value."""
    if mode == RAISE:
        end = push_constant(out, push_term(out, end, term, desk), SLACK)
        return push(out, push(out, end, POW), MUL)
    end = push_factor(out, push_term(out, end, term, desk), 0.0)
    if mode == PLUS:
        return push(out, end, ADD)
    shape = below(stream, 5)
    if not shape and allows(grammar, EXP):
        return push(out, push(out, end, EXP), MUL)
    end = push(out, push_constant(out, end, 1.0), ADD)
    return push(out, end, DIV if shape < 3 and allows(grammar, DIV) else MUL)


@helper
def _line(mode: int, term: int, offset: bool, rows: int, desk: Desk) -> tuple[float, float]:
    """The factor and the offset with which a term best takes the node's place."""
    work = desk.candidates
    slope, trial, goal = work[_SLOPE], work[_TRIAL], work[_GOAL]
    multiply(trial, rows, slope if mode == INSTEAD else work[_EFFECT], desk.term_values[term])
    energy = dot(rows, slope, slope)
    mean = dot(rows, trial, slope) / energy if offset else 0.0
    add_multiple(trial, rows, trial, -mean, slope)
    factor = dot(rows, trial, goal) / dot(rows, trial, trial)
    return factor, dot(rows, goal, slope) / energy - factor * mean


@helper
def graft(
    tree: Tree,
    keep: bool,
    grammar: Grammar,
    table: FrozenTable,
    stream: Stream,
    out: Ints,
    desk: Desk,
) -> int:
    """Writes the best child that keeps a node, or that replaces one. Returns its length."""
    rows, everything, shoot = table.shape[1], scratch(ROOM, np.int64), scratch(ROOM, np.int64)
    for index in range(len(tree) + 1):
        everything[index] = index
    values = forward(tree, table, 0, rows, True, desk)
    weighted_residual(desk.candidates[_MISFIT], rows, values, table[TARGET], table[WEIGHT])
    backward(tree, everything, address_of(table[WEIGHT]), rows, desk)
    length, least, has_logs = 0, math.inf, False
    for _ in range(_PLACES):
        place = below(stream, len(tree)) if below(stream, 8) else len(tree) - 1
        mode = (PLUS, PLUS, SCALE, SCALE, RAISE)[below(stream, 4 + allows(grammar, POW))]
        mode = mode if keep else (INSTEAD, INSTEAD, TIMES)[below(stream, 3)]
        if is_exponent(tree, place):
            continue
        for term in range(desk.term_count if mode == RAISE and not has_logs else 0):
            log_size(desk.candidates[MAX_TERMS + term], rows, desk.term_values[term])
            if count_negative(rows, desk.term_values[term]):
                desk.candidates[MAX_TERMS + term, 0] = math.nan
            has_logs = True
        basis, offset, factor = _prepare(tree, place, mode, below(stream, 2) == 0, table, desk)
        term, left = _best_term(mode, span_of(tree[place]), basis, rows, desk)
        if not left < least:
            continue
        end, shift = push_subtree(shoot, 0, tree, place), 0.0
        if keep:
            end = push_factor(shoot, end, 1 + SLACK) if factor else end
            end = _push_change(shoot, end, mode, term, grammar, stream, desk)
        else:
            scale, shift = _line(mode, term, offset, rows, desk)
            end = push_term(shoot, end if mode == TIMES else 0, term, desk)
            end = push_factor(shoot, push(shoot, end, MUL) if mode == TIMES else end, scale)
        end = push(shoot, push_constant(shoot, end, shift), ADD) if offset else end
        length, least = splice(tree, place, shoot[:end], out), left
    return length
