"""Unguided mutation: with no table to guide it, it brings in a random term to be tuned."""

import numpy as np

from islands_engine.chance import Stream, below, choose, happens, uniform
from islands_engine.formulas.model.grammar import GRAFT, LOOSEN, SUM, Grammar, allows, is_legal
from islands_engine.formulas.model.parameters import add_coefficients
from islands_engine.formulas.model.template import confine, draw_part
from islands_engine.formulas.tree.nodes import (
    VARIABLE,
    Tree,
    is_among,
    leaf,
    part_root,
    push,
    push_factor,
    push_fixed,
    push_parameter,
    push_subtree,
    span_of,
    splice,
)
from islands_engine.formulas.tree.operators import ADD, BINARY, FUNCTION, MUL, POW, SUB
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper, kernel
from islands_engine.programs import Programs, copy_words

_MOST_TERMS = 4  # of a fresh sum
_ONE_MORE_OPERATOR = 0.55  # the odds of it, in a term
_MOST_OPERATORS = 4
_COEFFICIENT_INSIDE = 0.5  # of a function
_OF_ANOTHER_INPUT = 0.5  # that a function is a new factor, and not applied to the term so far
_AT_THE_ROOT, _AS_A_FACTOR, _AS_A_NUMBER = 0.6, 0.2, 1 / 8  # the odds of a graft's being so


@helper
def _push_function(out: Ints, end: int, code: int, stream: Stream) -> int:
    """Applies a function to the last subtree, maybe with a coefficient inside."""
    if is_among(code, FUNCTION) and happens(stream, _COEFFICIENT_INSIDE):
        end = push_factor(out, end, 2 * uniform(stream) - 1)
    return push(out, end, code)


@helper
def _push_term(out: Ints, end: int, grammar: Grammar, stream: Stream) -> int:
    """A random coefficient times a few variables, joined by the commoner operators."""
    out[end] = leaf(VARIABLE, below(stream, grammar.columns))
    end += 1
    for _ in range(_MOST_OPERATORS):
        if uniform(stream) > _ONE_MORE_OPERATOR:
            break
        code = choose(stream, grammar.commonness)
        if code == POW:
            end = push_parameter(out, end, 4 * uniform(stream) - 1)
        elif BINARY >> code & 1:
            out[end] = leaf(VARIABLE, below(stream, grammar.columns))
            end += 1
        elif happens(stream, _OF_ANOTHER_INPUT):
            out[end] = leaf(VARIABLE, below(stream, grammar.columns))
            end, code = _push_function(out, end + 1, code, stream), MUL
        else:
            end = _push_function(out, end, code, stream)
            continue
        end = push(out, end, code)
    size = grammar.constant_range * 10 ** (-2.5 * uniform(stream))
    return push_factor(out, end, size if below(stream, 2) else -size)


@helper
def _join(out: Ints, end: int, grammar: Grammar) -> int:
    return push(out, end, ADD if allows(grammar, ADD) else SUB)


@helper
def _fresh_sum(tree: Tree, root: int, grammar: Grammar, stream: Stream, out: Ints) -> int:
    shoot = scratch(grammar.room, np.int64)
    end = _push_term(shoot, 0, grammar, stream)
    for _ in range(below(stream, _MOST_TERMS)):
        end = _join(shoot, _push_term(shoot, end, grammar, stream), grammar)
    return splice(tree, root, shoot[:end], out)


@helper
def _graft(tree: Tree, root: int, grammar: Grammar, stream: Stream, out: Ints) -> int:
    """Adds a term to a subtree, or multiplies it by one plus a term."""
    shoot = scratch(grammar.room, np.int64)
    point = root if uniform(stream) < _AT_THE_ROOT else root - below(stream, span_of(tree[root]))
    end, is_factor = push_subtree(shoot, 0, tree, point), uniform(stream) < _AS_A_FACTOR
    if is_factor:
        end = push_fixed(shoot, end, 1.0)
    if is_factor or not happens(stream, _AS_A_NUMBER):
        end = _push_term(shoot, end, grammar, stream)
    else:
        end = push_parameter(shoot, end, uniform(stream) - 0.5)
    end = _join(shoot, end, grammar)
    return splice(tree, point, shoot[: push(shoot, end, MUL) if is_factor else end], out)


@kernel
def mutate_unguided(children: Programs, grammar: Grammar, stream: Stream) -> None:
    """Applies the variations that `generate` and `breed` leave undone."""
    out = scratch(grammar.room, np.int64)
    for index in range(len(children.info)):
        info = children.info[index]
        tree = children.code[index][: info.length]
        root = part_root(tree, draw_part(grammar, stream)) if grammar.parts else len(tree) - 1
        if info.variation == SUM:
            length = _fresh_sum(tree, root, grammar, stream, out)
        elif info.variation == GRAFT:
            length = _graft(tree, root, grammar, stream, out)
        elif info.variation == LOOSEN:
            length = add_coefficients(tree, True, False, out)
        else:
            continue
        if is_legal(out[:length], grammar):
            confine(out[:length], grammar, stream)
            info.length = copy_words(out, 0, length, children.code[index], 0)


@kernel
def with_coefficients(tree: Tree, grammar: Grammar, out: Ints) -> int:
    """Writes the formula with a coefficient for each term, and returns its length; 0 if barred."""
    length = add_coefficients(tree, False, False, out)
    return length if is_legal(out[:length], grammar) else 0
