"""Guided mutation: tries every term of a library at a few places, and takes the best."""

import math

import numpy as np

from islands_engine.chance import Stream, below, happens
from islands_engine.formulas.evaluation.tape import BLOCK, Tape
from islands_engine.formulas.model.grammar import Grammar, allows
from islands_engine.formulas.model.parameters import is_free
from islands_engine.formulas.objectives.residuals import Objective
from islands_engine.formulas.optimize.qr import remove_component
from islands_engine.formulas.tree.nodes import (
    MAX_PARAMETERS,
    Tree,
    push,
    push_factor,
    push_fixed,
    push_parameter,
    push_subtree,
    span_of,
    splice,
    start_of,
)
from islands_engine.formulas.tree.operators import ADD, DIV, EXP, MUL, POW
from islands_engine.formulas.variation.guided.matching_pursuit import (
    Pursuit,
    Workspace,
    aim_at,
    begin,
    climb,
    extend,
    scan,
)
from islands_engine.formulas.variation.guided.sensitivity import (
    Scope,
    Sensitivity,
    draw_place,
    study,
)
from islands_engine.formulas.variation.guided.term_library import (
    NO_TERM,
    TERM_ROOM,
    Library,
    push_term,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, Ints, helper
from islands_engine.jit.lanes import add_multiple, assign, count_negative, dot, multiply

# What becomes of the node n, given the term t. The first three keep it, and start at c = 0.
PLUS = 0  # n + c·t
SCALE = 1  # n·(1 + c·t), n/(1 + c·t) or n·exp(c·t), which are the same to first order
RAISE = 2  # n·t**c
INSTEAD = 3  # c·t
TIMES = 4  # c·n·t

_PLACES = 5
_WITH_OFFSET = 0.5  # the odds of the node's gaining one
_AS_EXPONENTIAL, _AS_DIVISOR = 0.2, 0.5  # the odds of SCALE's last form, and else of its second


@helper
def _aim(
    tree: Tree,
    place: int,
    mode: int,
    offset: bool,
    at: Sensitivity,
    goal: Floats,
    pursuit: Pursuit,
    tape: Tape,
) -> tuple[bool, bool]:
    """Finds what is left to explain at a place, with all parameters free to adjust.

    Says whether an offset and a factor there would be of any use.
    """
    rows, replacing = pursuit.rows, mode >= INSTEAD
    unmatched, trial = scratch(BLOCK, np.float64), scratch(BLOCK, np.float64)  # of the effect
    add_multiple(goal, rows, at.misfit, 1.0 * replacing, at.effect)
    assign(unmatched, rows, at.effect)
    effect = dot(rows, at.effect, at.effect)
    for index in range(len(tree)):
        replaced = replacing and start_of(tree, place) <= index <= place
        if is_free(tree, index) and not replaced and pursuit.size < MAX_PARAMETERS:
            if extend(tape.slopes[index], pursuit) and replacing:
                # A parameter that can scale the node would seem to make up for its loss.
                assign(trial, rows, unmatched)
                remove_component(trial, pursuit.basis[pursuit.size - 1], 1.0, rows)
                if dot(rows, trial, trial) > 1e-9 * effect:
                    assign(unmatched, rows, trial)
                else:
                    pursuit.size -= 1
    shifts = offset and extend(at.slope, pursuit)
    scales = not replacing and extend(at.effect, pursuit)
    aim_at(goal, pursuit)
    return shifts, scales


@helper
def _bar_terms(mode: int, span: int, node: Floats, rows: int, library: Library) -> None:
    """A base cannot be negative, and a node is not replaced by itself."""
    energy = dot(rows, node, node)
    for term in range(library.count):
        values, barred = library.values[term], False
        if mode == RAISE:
            barred = count_negative(rows, values) > 0
        elif mode == INSTEAD and library.lengths[term] >= span - 2:
            barred = dot(rows, values, node) ** 2 > (1 - 1e-9) * energy * dot(rows, values, values)
        library.barred[term] = barred


@helper
def _push_change(
    out: Ints, end: int, mode: int, term: int, grammar: Grammar, stream: Stream, library: Library
) -> int:
    """Joins a term to the last subtree in a way that does not yet change its value."""
    end = push_term(out, end, term, library)
    if mode == RAISE:
        return push(out, push(out, push_parameter(out, end, 0.0), POW), MUL)
    end = push_factor(out, end, 0.0)
    if mode == PLUS:
        return push(out, end, ADD)
    if allows(grammar, EXP) and happens(stream, _AS_EXPONENTIAL):
        return push(out, push(out, end, EXP), MUL)
    end = push(out, push_fixed(out, end, 1.0), ADD)
    return push(out, end, DIV if allows(grammar, DIV) and happens(stream, _AS_DIVISOR) else MUL)


@helper
def _line(
    carrier: Floats, term: Floats, slope: Floats, goal: Floats, offset: bool, rows: int
) -> tuple[float, float]:
    """The factor and the offset with which a term best takes the node's place."""
    trial = scratch(BLOCK, np.float64)
    multiply(trial, rows, carrier, term)
    energy = dot(rows, slope, slope)
    mean = dot(rows, trial, slope) / energy if offset else 0.0
    add_multiple(trial, rows, trial, -mean, slope)
    factor = dot(rows, trial, goal) / dot(rows, trial, trial)
    return factor, dot(rows, goal, slope) / energy - factor * mean


@helper
def graft(
    tree: Tree,
    scope: Scope,
    keep: bool,
    grammar: Grammar,
    objective: Objective,
    stream: Stream,
    out: Ints,
    workspace: Workspace,
) -> int:
    """Writes the best child that keeps a node, or that replaces one. Returns its length."""
    (library, pursuit, tape, _), table = workspace, objective.table
    shoot, room = scratch(len(tree) + TERM_ROOM, np.int64), scratch((5, BLOCK), np.float64)
    at, goal, rows = Sensitivity(room[0], room[1], room[2], room[3]), room[4], table.shape[1]
    length, least = 0, math.inf
    for _trial in range(_PLACES):
        place = draw_place(tree, scope, stream)
        mode = (PLUS, PLUS, SCALE, SCALE, RAISE)[below(stream, 4 + allows(grammar, POW))]
        mode = mode if keep else (INSTEAD, INSTEAD, TIMES)[below(stream, 3)]
        study(tree, place, objective, at, tape)
        _bar_terms(mode, span_of(tree[place]), at.node, rows, library)
        begin(rows, pursuit)
        offset, factor = _aim(
            tree, place, mode, happens(stream, _WITH_OFFSET), at, goal, pursuit, tape
        )
        carrier = at.slope if mode in (PLUS, INSTEAD) else at.effect
        term, left = scan(carrier, mode == RAISE, library, pursuit)
        if term != NO_TERM and mode != RAISE:
            term, left = climb(term, carrier, grammar, table, library, pursuit, tape)
        if not left < least:
            continue
        end, shift = push_subtree(shoot, 0, tree, place), 0.0
        if keep:
            end = push_factor(shoot, end, 1.0) if factor else end
            end = _push_change(shoot, end, mode, term, grammar, stream, library)
        else:
            scale, shift = _line(carrier, library.values[term], at.slope, goal, offset, rows)
            end = push_term(shoot, end if mode == TIMES else 0, term, library)
            end = push_factor(shoot, push(shoot, end, MUL) if mode == TIMES else end, scale)
        end = push(shoot, push_parameter(shoot, end, shift), ADD) if offset else end
        length, least = splice(tree, place, shoot[:end], out), left
    return length
