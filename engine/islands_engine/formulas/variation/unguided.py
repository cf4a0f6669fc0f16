"""Variations that bring in a constant to tune. With no table to guide them, terms are random."""

import numpy as np

from islands_engine.chance import Stream, below, choose, uniform
from islands_engine.formulas.model.grammar import GRAFT, LOOSEN, SUM, Grammar, allows, is_legal
from islands_engine.formulas.model.parameters import add_coefficients, push_factor
from islands_engine.formulas.model.template import confine, draw_part
from islands_engine.formulas.tree.nodes import (
    MAX_NODES,
    ROOM,
    Tree,
    part_root,
    push,
    push_constant,
    push_subtree,
    span_of,
    splice,
    variable,
)
from islands_engine.formulas.tree.operators import ADD, BINARY, MUL, POW, SQRT, SUB
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper, kernel
from islands_engine.programs import Programs, copy_words

_MOST_TERMS = 4  # of a fresh sum
_ONE_MORE_OPERATOR = 0.55  # the odds of it, in a term
_MOST_OPERATORS = 4
_AT_THE_ROOT, _AS_A_FACTOR = 0.6, 0.2  # the odds of a graft's being so


@helper
def _push_function(out: Ints, end: int, code: int, stream: Stream) -> int:
    """Applies a function to the last subtree, half the time with a coefficient inside."""
    if code > SQRT and below(stream, 2):
        end = push_factor(out, end, 2 * uniform(stream) - 1)
    return push(out, end, code)


@helper
def _push_term(out: Ints, end: int, grammar: Grammar, stream: Stream) -> int:
    """A random coefficient times a few variables, joined by the commoner operators."""
    out[end] = variable(below(stream, grammar.columns))
    end += 1
    for _ in range(_MOST_OPERATORS):
        if uniform(stream) > _ONE_MORE_OPERATOR:
            break
        code = choose(stream, grammar.commonness)
        if code == POW:
            end = push_constant(out, end, 4 * uniform(stream) - 1)
        elif BINARY >> code & 1:
            out[end] = variable(below(stream, grammar.columns))
            end += 1
        elif below(stream, 2):
            out[end] = variable(below(stream, grammar.columns))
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
    shoot = scratch(ROOM, np.int64)
    end = _push_term(shoot, 0, grammar, stream)
    for _ in range(below(stream, _MOST_TERMS)):
        end = _join(shoot, _push_term(shoot, end, grammar, stream), grammar)
    return splice(tree, root, shoot[:end], out)


@helper
def _graft(tree: Tree, root: int, grammar: Grammar, stream: Stream, out: Ints) -> int:
    """Adds a term to a subtree, or multiplies it by one plus a term."""
    shoot = scratch(ROOM, np.int64)
    point = root if uniform(stream) < _AT_THE_ROOT else root - below(stream, span_of(tree[root]))
    end, is_factor = push_subtree(shoot, 0, tree, point), uniform(stream) < _AS_A_FACTOR
    if is_factor:
        end = push_constant(shoot, end, 1.0)
    if is_factor or below(stream, 8):
        end = _push_term(shoot, end, grammar, stream)
    else:
        end = push_constant(shoot, end, uniform(stream) - 0.5)
    end = _join(shoot, end, grammar)
    return splice(tree, point, shoot[: push(shoot, end, MUL) if is_factor else end], out)


@kernel
def sprout(children: Programs, grammar: Grammar, stream: Stream) -> None:
    """Applies the variations that `generate` and `breed` leave undone."""
    out = scratch(ROOM, np.int64)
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
        if length <= MAX_NODES and is_legal(out[:length], grammar):
            confine(out[:length], grammar, stream)
            info.length = copy_words(out, 0, length, children.code[index], 0)


@kernel
def with_coefficients(tree: Tree, grammar: Grammar, out: Ints) -> int:
    """Writes the formula with a coefficient for each term, and returns its length; 0 if barred."""
    length = add_coefficients(tree, False, False, out)
    return length if length <= MAX_NODES and is_legal(out[:length], grammar) else 0
