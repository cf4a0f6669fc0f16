"""Guided mutation: tries every term of the palette at a few places, and takes the best."""

import math

import numpy as np

from islands_engine.chance import Stream, below
from islands_engine.formulas.evaluation.tape import MAX_FREE, Desk
from islands_engine.formulas.model.grammar import Grammar, allows
from islands_engine.formulas.model.parameters import SLACK, is_free, push_factor
from islands_engine.formulas.optimize.qr import remove_component
from islands_engine.formulas.tree.nodes import (
    ROOM,
    Tree,
    push,
    push_constant,
    push_subtree,
    span_of,
    splice,
    start_of,
)
from islands_engine.formulas.tree.operators import ADD, DIV, EXP, MUL, POW
from islands_engine.formulas.variation.guided.matching_pursuit import (
    NO_TERM,
    Question,
    ask,
    climb,
    extend,
    scan,
)
from islands_engine.formulas.variation.guided.sensitivity import draw_place, study, visit
from islands_engine.formulas.variation.guided.term_library import push_term
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import FrozenTable, Ints, helper
from islands_engine.jit.lanes import add_multiple, assign, count_negative, dot, multiply

# What becomes of the node n, given the term t. The first three keep it, and start at c = 0.
PLUS = 0  # n + c·t
SCALE = 1  # n·(1 + c·t), n/(1 + c·t) or n·exp(c·t), which are the same to first order
RAISE = 2  # n·t**c
INSTEAD = 3  # c·t
TIMES = 4  # c·n·t

_PLACES = 5


@helper
def _ask_at(
    tree: Tree, place: int, mode: int, offset: bool, rows: int, desk: Desk
) -> tuple[Question, bool, bool]:
    """What is left to explain at a place, with all constants free to adjust.

    Also says whether an offset and a factor there would be of any use.
    """
    replacing = mode >= INSTEAD
    add_multiple(desk.goal, rows, desk.misfit, 1.0 * replacing, desk.effect)
    assign(desk.residual, rows, desk.effect)
    basis, effect = 0, dot(rows, desk.effect, desk.effect)
    for index in range(len(tree)):
        replaced = replacing and start_of(tree, place) <= index <= place
        if is_free(tree, index) and not replaced and basis < MAX_FREE:
            before, basis = basis, extend(basis, desk.slopes[index], rows, desk)
            if replacing and basis > before:
                # A constant that can scale the node would seem to make up for its loss.
                assign(desk.trial, rows, desk.residual)
                remove_component(desk.trial, desk.columns[before], 1.0, rows)
                if dot(rows, desk.trial, desk.trial) > 1e-9 * effect:
                    assign(desk.residual, rows, desk.trial)
                else:
                    basis = before
    plain = basis
    shifted = extend(basis, desk.slope, rows, desk) if offset else basis
    basis = shifted if replacing else extend(shifted, desk.effect, rows, desk)
    return ask(desk.goal, basis, rows, desk), shifted > plain, basis > shifted


@helper
def _bar_terms(mode: int, span: int, rows: int, desk: Desk) -> None:
    """A base cannot be negative, and a node is not replaced by itself."""
    energy = dot(rows, desk.node, desk.node)
    for term in range(desk.term_count):
        values, barred = desk.term_values[term], False
        if mode == RAISE:
            barred = count_negative(rows, values) > 0
        elif mode == INSTEAD and desk.term_lengths[term] >= span - 2:
            barred = dot(rows, values, desk.node) ** 2 > (1 - 1e-9) * energy * dot(
                rows, values, values
            )
        desk.barred[term] = barred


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
    slope, trial, goal = desk.slope, desk.trial, desk.goal
    multiply(trial, rows, slope if mode == INSTEAD else desk.effect, desk.term_values[term])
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
    rows, shoot = table.shape[1], scratch(ROOM, np.int64)
    length, least = 0, math.inf
    for _ in range(_PLACES):
        place = draw_place(tree, stream, desk)
        mode = (PLUS, PLUS, SCALE, SCALE, RAISE)[below(stream, 4 + allows(grammar, POW))]
        mode = mode if keep else (INSTEAD, INSTEAD, TIMES)[below(stream, 3)]
        study(tree, table, desk)
        visit(place, rows, desk)
        _bar_terms(mode, span_of(tree[place]), rows, desk)
        question, offset, factor = _ask_at(tree, place, mode, below(stream, 2) == 0, rows, desk)
        carrier = desk.slope if mode in (PLUS, INSTEAD) else desk.effect
        term, left = scan(carrier, mode == RAISE, question, desk)
        if term != NO_TERM and mode != RAISE:
            term, left = climb(term, carrier, question, grammar, table, desk)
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
