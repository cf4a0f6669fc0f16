"""Random trees."""

import numpy as np

from islands_engine.chance import Stream, below, uniform
from islands_engine.formulas.model.grammar import FULL, GROW, RAMPED, TAPER, Grammar
from islands_engine.formulas.tree.nodes import MAX_DEPTH, VARIABLE, is_among, leaf, push
from islands_engine.formulas.tree.operators import BINARY, SPELT_LONG
from islands_engine.jit.intrinsics import as_word, scratch
from islands_engine.jit.kernels import Ints, helper

_TAPER_ROOT_LEVEL = 2


@helper
def random_leaf(grammar: Grammar, stream: Stream) -> int:
    """Any variable or listed constant; with none listed, a drawn constant half the time."""
    listed = grammar.constant_count
    choice = below(
        stream, grammar.columns + (listed or grammar.columns) * (grammar.max_constants > 0)
    )
    if choice < grammar.columns:
        return leaf(VARIABLE, choice)
    if listed:
        return as_word(grammar.constants[choice - grammar.columns])
    return as_word(grammar.constant_range * (2 * uniform(stream) - 1))


@helper
def _operator_odds(grammar: Grammar, growth: int, depth: int) -> float:
    if growth == TAPER:
        return 1 / (depth + _TAPER_ROOT_LEVEL)
    if growth == FULL:
        return 1.0
    leaves = grammar.columns + (grammar.constant_count or 1)
    return grammar.operator_count / (grammar.operator_count + leaves)


@helper
def random_tree(grammar: Grammar, growth: int, max_depth: int, stream: Stream, out: Ints) -> int:
    """Writes a tree within the size limit, and returns its length. The root has depth 1."""
    codes = scratch(MAX_DEPTH, np.int64)  # the `depth` operators above the next node
    missing = scratch(MAX_DEPTH, np.int64)  # how many arguments each still lacks
    depth, end, size = 0, 0, 1
    while True:
        code = grammar.operators[below(stream, grammar.operator_count)]
        arity = 1 + (BINARY >> code & 1)
        grown = size + arity + is_among(code, SPELT_LONG)
        fits = depth + 1 < max_depth and grown <= grammar.max_size
        if fits and uniform(stream) < _operator_odds(grammar, growth, depth):
            codes[depth], missing[depth] = code, arity
            depth, size = depth + 1, grown
            continue
        out[end] = random_leaf(grammar, stream)
        end += 1
        while depth and missing[depth - 1] == 1:
            depth -= 1
            end = push(out, end, codes[depth])
        if not depth:
            return end
        missing[depth - 1] -= 1


@helper
def fresh_tree(grammar: Grammar, turn: int, stream: Stream, out: Ints) -> int:
    """Ramped growth takes turns at full and grow, while the depth cycles from 1 up."""
    if grammar.growth != RAMPED:
        return random_tree(grammar, grammar.growth, grammar.first_depth, stream, out)
    depth = 1 + turn // 2 % grammar.first_depth
    return random_tree(grammar, GROW if turn % 2 else FULL, depth, stream, out)
