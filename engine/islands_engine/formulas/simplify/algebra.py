"""Algebra for every candidate: folds constants, and merges and orders like terms and factors.

The result has the same value wherever the original was finite on the data. A parameter is
not dropped for being 0 or 1 just now, though like terms may cancel.
"""

import math

import numpy as np

from islands_engine.formulas.evaluation.dispatch import operate
from islands_engine.formulas.evaluation.tape import Tape
from islands_engine.formulas.model.grammar import Grammar, uses_allowed
from islands_engine.formulas.model.parameters import count_parameters, fix_round_numbers
from islands_engine.formulas.simplify.products import is_positive, tidy_product
from islands_engine.formulas.simplify.sums import tidy_sum
from islands_engine.formulas.simplify.terms import push_coefficient
from islands_engine.formulas.tree.nodes import (
    MAX_DEPTH,
    arity_of,
    code_of,
    depth_of,
    first_child,
    is_among,
    is_constant,
    is_exponent,
    is_parameter,
    is_sum,
    mark_evolving,
    push,
    push_fixed,
    push_node,
    push_subtree,
    size_of,
    start_of,
    value_at,
)
from islands_engine.formulas.tree.operators import (
    ABS,
    CUBE,
    DIV,
    EVEN,
    EXP,
    LOG,
    MUL,
    NEG,
    ODD,
    POW,
    SQRT,
    SQUARE,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper, kernel
from islands_engine.programs import copy_words


@helper
def _turn_sign(tree: Ints, root: int, grammar: Grammar, out: Ints) -> int:
    """Takes the minus out of an even or odd function's argument, if that is a product."""
    negated = scratch(root + 1, np.int64)
    end = push(negated, push_subtree(negated, 0, tree, root - 1), NEG)
    end = push(out, tidy_product(negated, end - 1, grammar, out), code_of(tree[root]))
    if is_among(code_of(tree[root]), EVEN):
        return end
    end = copy_words(out, 0, end, out, 1)
    push_fixed(out, 0, -1.0)
    return push(out, end, MUL)


@helper
def _tidy_last(tree: Ints, end: int, grammar: Grammar, tape: Tape) -> int:
    """Rewrites the last subtree of a buffer, whose own subtrees are tidy. Returns the end."""
    out = scratch(grammar.room, np.int64)
    root, start, code = end - 1, start_of(tree, end - 1), code_of(tree[end - 1])
    if is_constant(tree[first_child(tree, root)]) and is_constant(tree[root - 1]):
        value = operate(code, value_at(tree, start), value_at(tree, root - 1), tape.custom_apply)
        length = push_coefficient(out, 0, value, count_parameters(tree[start:end]) > 0)
    elif is_sum(tree[root]):
        length = tidy_sum(tree, root, grammar, out)
    elif code in (MUL, DIV, NEG, SQUARE, CUBE, SQRT) or (
        code == POW and is_constant(tree[root - 1])
    ):
        length = tidy_product(tree, root, grammar, out)
    elif (code, code_of(tree[root - 1])) in ((EXP, LOG), (LOG, EXP)):
        return end - 2
    elif (
        is_among(code, EVEN | ODD)
        and code_of(tree[root - 1]) in (MUL, DIV)
        and value_at(tree, first_child(tree, root - 1)) < 0
    ):
        length = _turn_sign(tree, root, grammar, out)
    else:
        return end - (code == ABS and is_positive(tree, root - 1, grammar))
    for index in range(length):
        if is_constant(out[index]) and not abs(value_at(out, index)) < math.inf:
            return end
    if start + length > grammar.max_nodes or not uses_allowed(out[:length], grammar):
        return end
    return copy_words(out, 0, length, tree, start)


@helper
def _family(node: int) -> int:
    return 1 if is_sum(node) else 2 if code_of(node) in (MUL, DIV) else 0


@helper
def simplify(buffer: Ints, length: int, grammar: Grammar, tape: Tape) -> int:
    """In place, and returns the new length. It may grow, as `(x*y)**2` does, up to the limit."""
    tree = buffer[:length]
    out, chained = scratch(grammar.room, np.int64), scratch(length, np.int64)
    mark_evolving(tree, chained)
    for index in range(len(tree)):
        chained[index] = not chained[index]
        if arity_of(tree[index]):
            for child in (first_child(tree, index), index - 1):
                chained[child] |= _family(tree[child]) == _family(tree[index]) != 0
    end = 0
    for index in range(len(tree)):
        end = push_node(out, end, tree[index])
        if is_constant(tree[index]) and not is_exponent(tree, index):  # variation may have moved it
            push_coefficient(out, end - 1, value_at(tree, index), is_parameter(tree[index]))
        # A chain of sums or of products is rewritten once, at its top; a template never.
        if arity_of(tree[index]) and not chained[index]:
            end = _tidy_last(out, end, grammar, tape)
    tape.work += 40 * len(tree)
    if end > grammar.max_nodes or size_of(out[:end]) > max(size_of(tree), grammar.max_size):
        return length
    if end > MAX_DEPTH and depth_of(out[:end]) > MAX_DEPTH:
        return length
    return copy_words(out, 0, end, buffer, 0)


@kernel
def _simplify(buffer: Ints, length: int, grammar: Grammar, tape: Tape) -> int:
    return simplify(buffer, length, grammar, tape)


def simplified(tree: np.ndarray, grammar: Grammar, tape: Tape) -> np.ndarray:
    if len(tree) > grammar["max_nodes"]:
        return tree.copy()
    buffer = np.empty(grammar["room"], np.int64)
    buffer[: len(tree)] = tree
    return buffer[: _simplify(buffer, len(tree), grammar, tape)].copy()


def simplified_finally(tree: np.ndarray, grammar: Grammar, tape: Tape) -> np.ndarray:
    """For a formula that is done with fitting, whose factors of 1 and terms of 0 may go."""
    fix_round_numbers(tree := tree.copy())
    tree = simplified(tree, grammar, tape)
    return simplified(tree, grammar, tape) if fix_round_numbers(tree) else tree
