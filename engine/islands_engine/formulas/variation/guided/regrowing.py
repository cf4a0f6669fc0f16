"""Regression for one node: on the values that it ought to have, or on their ratio to or
difference from a part of it that is kept."""

import math

import numpy as np

from islands_engine.chance import Stream, below, choose, uniform
from islands_engine.formulas.evaluation.tape import Desk
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.model.grammar import RANDOM, SUM, Grammar
from islands_engine.formulas.model.parameters import is_sum, push_factor
from islands_engine.formulas.tree.nodes import (
    ROOM,
    Tree,
    arity_of,
    code_of,
    first_child,
    push,
    push_constant,
    push_node,
    push_subtree,
    span_of,
    splice,
    start_of,
)
from islands_engine.formulas.tree.operators import ADD, DIV, MUL
from islands_engine.formulas.variation.guided.regression import regress
from islands_engine.formulas.variation.guided.sensitivity import draw_place, study, visit
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import FrozenTable, Ints, helper
from islands_engine.jit.lanes import add_multiple, assign, divide, dot, lanewise, multiply

_PLAIN_SPAN = 3
_CHAIN, _KEPT, _DROPPED, _INSIDE_KEPT, _INSIDE_DROPPED = range(5)

_wanted = lanewise(lambda node, misfit, slope: (abs(slope) > 0).pick(node + misfit / slope, node))


@helper
def _thin(tree: Tree, joint: int, stream: Stream, out: Ints) -> int:
    """Writes a sum with only some of its terms, or a product with only some of its factors.

    Plain powers of variables are most often right, and so most often kept.
    """
    fates = scratch(ROOM, np.int64)
    fates[len(tree) - 1] = _CHAIN
    for index in range(len(tree) - 1, -1, -1):
        node, fate = tree[index], fates[index]
        links = is_sum(node) if joint == ADD else code_of(node) in (MUL, DIV)
        if fate == _CHAIN and not links:
            odds = 0.85 if joint == MUL and span_of(node) <= _PLAIN_SPAN else 0.4
            fate = fates[index] = _KEPT if uniform(stream) < odds else _DROPPED
        if arity_of(node):
            handed = fate + 2 if fate in (_KEPT, _DROPPED) else fate
            fates[first_child(tree, index)] = fates[index - 1] = handed
    end = 0
    for index in range(len(tree)):
        if fates[index] == _DROPPED:
            end = push_constant(out, end, 0.0 if joint == ADD else 1.0)
        elif fates[index] != _INSIDE_DROPPED:
            end = push_node(out, end, tree[index])
    return end


@helper
def regrow(
    tree: Tree, grammar: Grammar, table: FrozenTable, stream: Stream, out: Ints, desk: Desk
) -> int:
    shoot, kept, rows = scratch(ROOM, np.int64), scratch(ROOM, np.int64), table.shape[1]
    place = draw_place(tree, stream, desk)
    for _ in range(3):
        place = place if span_of(tree[place]) > 2 * _PLAIN_SPAN else draw_place(tree, stream, desk)
    study(tree, table, desk)
    visit(place, rows, desk)
    _wanted(desk.target, rows, desk.node, desk.misfit, desk.slope)
    assign(desk.weights, rows, desk.slope)
    joint = ADD if below(stream, 8) < (7 if is_sum(tree[place]) else 1) else MUL
    keeping = _thin(tree[start_of(tree, place) : place + 1], joint, stream, kept) * (
        below(stream, 4) > 0
    )
    if keeping:
        assign(desk.node, rows, forward(kept[:keeping], table, 0, rows, False, desk))
        if joint == ADD:
            add_multiple(desk.target, rows, desk.target, -1.0, desk.node)
        else:
            divide(desk.target, rows, desk.target, desk.node)
            multiply(desk.weights, rows, desk.weights, desk.node)
    assign(desk.slope, rows, desk.weights)
    multiply(desk.effect, rows, desk.weights, desk.target)

    form = choose(stream, grammar.fresh_odds)
    end = regress(SUM if form == RANDOM else form, False, grammar, table, stream, shoot, desk)
    if not end:
        return 0
    multiply(desk.trial, rows, desk.slope, forward(shoot[:end], table, 0, rows, False, desk))
    factor = dot(rows, desk.trial, desk.effect) / dot(rows, desk.trial, desk.trial)
    if not 0.5 < factor < 2 and abs(factor) < math.inf:
        end = push_factor(shoot, end, factor)
    if keeping:
        end = push(shoot, push_subtree(shoot, end, kept, keeping - 1), joint)
    return splice(tree, place, shoot[:end], out)
