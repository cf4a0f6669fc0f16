"""Crossover, mutation and pruning. Each writes a child to `out` and returns its length."""

import math

import numpy as np

from islands_engine.chance import Stream, below, happens, normal, uniform
from islands_engine.formulas.model.grammar import (
    CROSSOVER,
    GROW,
    HOIST,
    NUDGE,
    POINT,
    STRAY,
    SUBTREE,
    TAPER,
    Grammar,
)
from islands_engine.formulas.tree.nodes import (
    Tree,
    arity_of,
    first_child,
    is_constant,
    push,
    push_node,
    push_parameter,
    span_of,
    splice,
    start_of,
    toward,
    value_at,
)
from islands_engine.formulas.tree.operators import BINARY
from islands_engine.formulas.variation.random_trees import random_leaf, random_tree
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper
from islands_engine.programs import copy_words

_OPERATOR_POINT_ODDS = 0.9
_SIGN_CHANGE = 1 / 8  # of a constant that is mutated
_HOIST_A_CHILD = 0.5  # rather than any descendant
_TRIES = 32


@helper
def _draw_point(tree: Tree, operator_odds: float, stream: Stream) -> int:
    wants_operator = len(tree) > 1 and uniform(stream) < operator_odds
    while True:
        point = below(stream, len(tree))
        if (arity_of(tree[point]) > 0) == wants_operator:
            return point


@helper
def _prune(tree: Tree, levels: int, grammar: Grammar, stream: Stream, out: Ints) -> int:
    """Puts a random leaf for each operator at the depth `levels`."""
    depths = scratch(len(tree), np.int64)
    depths[len(tree) - 1] = 1
    for index in range(len(tree) - 1, 0, -1):
        # A leaf writes where its parent already has, or to no purpose: that saves a branch.
        below_it = depths[index] + 1 if arity_of(tree[index]) else depths[index - 1]
        depths[first_child(tree, index)] = depths[index - 1] = below_it
    end = 0
    for index in range(len(tree)):
        if depths[index] == levels and arity_of(tree[index]):
            end = push_node(out, end, random_leaf(grammar, stream))
        elif depths[index] <= levels:
            end = push_node(out, end, tree[index])
    return end


@helper
def cross(
    mother: Tree, point: int, father: Tree, donor: int, grammar: Grammar, stream: Stream, out: Ints
) -> int:
    """Puts a subtree of the father in place of one of the mother, pruned to the depth limit."""
    shoot, pruned = father[start_of(father, donor) : donor + 1], scratch(len(father), np.int64)
    if grammar.prune_depth:
        levels, ancestor = grammar.prune_depth, len(mother) - 1
        while ancestor != point:
            levels, ancestor = levels - 1, toward(mother, ancestor, point)
        if len(shoot) > max(levels, 1):
            shoot = pruned[: _prune(shoot, max(levels, 1), grammar, stream, pruned)]
    return splice(mother, point, shoot, out)


@helper
def _mutate_subtree(tree: Tree, grammar: Grammar, stream: Stream, out: Ints) -> int:
    shoot = scratch(grammar.max_nodes, np.int64)
    growth = TAPER if grammar.growth == TAPER else GROW
    root = random_tree(grammar, growth, grammar.first_depth, stream, shoot) - 1
    return cross(tree, below(stream, len(tree)), shoot, root, grammar, stream, out)


@helper
def _mutate_point(out: Tree, grammar: Grammar, stream: Stream) -> None:
    point = below(stream, len(out))
    node = out[point]
    for _ in range(_TRIES):
        code = grammar.operators[below(stream, grammar.operator_count)]
        if not arity_of(node):
            out[point] = random_leaf(grammar, stream)
        elif 1 + (BINARY >> code & 1) == arity_of(node):
            push(out, point, code)
        if out[point] != node:
            return


@helper
def _mutate_constant(out: Tree, stream: Stream) -> None:
    for _ in range(_TRIES):
        point = below(stream, len(out))
        if is_constant(out[point]):
            factor = math.exp(normal(stream) * uniform(stream)) * (
                -1 if happens(stream, _SIGN_CHANGE) else 1
            )
            value = (value_at(out, point) or 1.0) * factor
            push_parameter(out, point, value if abs(value) < math.inf else 1.0)
            return


@helper
def _hoist(tree: Tree, grammar: Grammar, stream: Stream, out: Ints) -> int:
    point = _draw_point(tree, 1.0, stream)
    below_point = span_of(tree[point]) - 1
    if not below_point:
        return cross(tree, point, tree, point, grammar, stream, out)
    near = first_child(tree, point) if below(stream, 2) else point - 1
    heir = near if happens(stream, _HOIST_A_CHILD) else point - 1 - below(stream, below_point)
    return cross(tree, point, tree, heir, grammar, stream, out)


@helper
def vary(
    variation: int, mother: Tree, father: Tree, grammar: Grammar, stream: Stream, out: Ints
) -> int:
    if variation == CROSSOVER:
        point = _draw_point(mother, _OPERATOR_POINT_ODDS, stream)
        donor = _draw_point(father, _OPERATOR_POINT_ODDS, stream)
        return cross(mother, point, father, donor, grammar, stream, out)
    if variation in (SUBTREE, STRAY):
        return _mutate_subtree(mother, grammar, stream, out)
    if variation == HOIST:
        return _hoist(mother, grammar, stream, out)
    length = copy_words(mother, 0, len(mother), out, 0)
    if variation == POINT:
        _mutate_point(out[:length], grammar, stream)
    elif variation == NUDGE:
        _mutate_constant(out[:length], stream)
    return length
