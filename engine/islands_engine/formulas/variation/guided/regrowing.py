"""Semantic backpropagation: regression for one node, on the values that it ought to have, or on
their ratio to or difference from a part of it that is kept."""

import math

import numpy as np

from islands_engine.chance import Stream, choose, happens
from islands_engine.formulas.evaluation.tape import BLOCK
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.model.grammar import SUM, Grammar
from islands_engine.formulas.objectives.residuals import Objective
from islands_engine.formulas.tree.nodes import (
    Tree,
    arity_of,
    code_of,
    first_child,
    is_sum,
    push,
    push_factor,
    push_fixed,
    push_node,
    push_subtree,
    span_of,
    splice,
    start_of,
)
from islands_engine.formulas.tree.operators import ADD, DIV, MUL
from islands_engine.formulas.variation.guided.matching_pursuit import Workspace
from islands_engine.formulas.variation.guided.regression import regress
from islands_engine.formulas.variation.guided.sensitivity import (
    Scope,
    Sensitivity,
    draw_place,
    study,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper
from islands_engine.jit.lanes import add_multiple, assign, divide, dot, lanewise, multiply

_PLAIN_SPAN = 3
_PLACE_TRIES = 3  # for one that is worth regrowing
# The odds:
_KEEP_PLAIN, _KEEP_OTHER = (
    0.85,
    0.4,
)  # of keeping a factor that is a plain power, and any other part
_BY_ITS_OWN_JOINT = 7 / 8  # that a sum is split into terms, and anything else into factors
_KEEP_SOME = 0.75  # of the node
_CHAIN, _KEPT, _DROPPED, _INSIDE_KEPT, _INSIDE_DROPPED = range(5)

_wanted = lanewise(lambda node, misfit, slope: (abs(slope) > 0).pick(node + misfit / slope, node))


@helper
def _thin(tree: Tree, joint: int, stream: Stream, out: Ints) -> int:
    """Writes a sum with only some of its terms, or a product with only some of its factors.

    Plain powers of variables are most often right, and so most often kept.
    """
    fates = scratch(len(tree), np.int64)
    fates[len(tree) - 1] = _CHAIN
    for index in range(len(tree) - 1, -1, -1):
        node, fate = tree[index], fates[index]
        links = is_sum(node) if joint == ADD else code_of(node) in (MUL, DIV)
        if fate == _CHAIN and not links:
            odds = _KEEP_PLAIN if joint == MUL and span_of(node) <= _PLAIN_SPAN else _KEEP_OTHER
            fate = fates[index] = _KEPT if happens(stream, odds) else _DROPPED
        if arity_of(node):
            handed = fate + 2 if fate in (_KEPT, _DROPPED) else fate
            fates[first_child(tree, index)] = fates[index - 1] = handed
    end = 0
    for index in range(len(tree)):
        if fates[index] == _DROPPED:
            end = push_fixed(out, end, 0.0 if joint == ADD else 1.0)
        elif fates[index] != _INSIDE_DROPPED:
            end = push_node(out, end, tree[index])
    return end


@helper
def regrow(
    tree: Tree,
    scope: Scope,
    grammar: Grammar,
    objective: Objective,
    stream: Stream,
    out: Ints,
    workspace: Workspace,
) -> int:
    table, rows, tape = objective.table, objective.table.shape[1], workspace.tape
    shoot, kept = scratch(grammar.room, np.int64), scratch(len(tree), np.int64)
    room = scratch((6, BLOCK), np.float64)
    at, target, weights = Sensitivity(room[0], room[1], room[2], room[3]), room[4], room[5]
    place = draw_place(tree, scope, stream)
    for _ in range(_PLACE_TRIES):
        place = place if span_of(tree[place]) > 2 * _PLAIN_SPAN else draw_place(tree, scope, stream)
    study(tree, place, objective, at, tape)
    _wanted(target, rows, at.node, at.misfit, at.slope)
    assign(weights, rows, at.slope)
    joint = ADD if is_sum(tree[place]) == happens(stream, _BY_ITS_OWN_JOINT) else MUL
    keeping = 0
    if happens(stream, _KEEP_SOME):
        keeping = _thin(tree[start_of(tree, place) : place + 1], joint, stream, kept)
        values = forward(kept[:keeping], table, 0, rows, False, tape)
        if joint == ADD:
            add_multiple(target, rows, target, -1.0, values)
        else:
            divide(target, rows, target, values)
            multiply(weights, rows, weights, values)
    slope, goal = at.slope, at.effect  # for regression overwrites its own
    assign(slope, rows, weights)
    multiply(goal, rows, weights, target)

    shape = max(choose(stream, grammar.fresh_odds), SUM)
    end = regress(shape, False, target, weights, grammar, table, stream, shoot, workspace)
    if not end:
        return 0
    multiply(slope, rows, slope, forward(shoot[:end], table, 0, rows, False, tape))
    factor = dot(rows, slope, goal) / dot(rows, slope, slope)
    if not 0.5 < factor < 2 and abs(factor) < math.inf:
        end = push_factor(shoot, end, factor)
    if keeping:
        end = push(shoot, push_subtree(shoot, end, kept, keeping - 1), joint)
    return splice(tree, place, shoot[:end], out)
