"""Which of a formula's constants are fitted, and how it gets more of them."""

import numpy as np

from islands_engine.formulas.evaluation.tape import MAX_FREE
from islands_engine.formulas.tree.nodes import (
    ROOM,
    Tree,
    arity_of,
    code_of,
    first_child,
    is_constant,
    mark_evolving,
    push,
    push_constant,
    push_node,
    start_of,
    value_at,
)
from islands_engine.formulas.tree.operators import ADD, DIV, FIXED, MUL, NEG, PART, POW, SQRT, SUB
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper

# Exactly 1, -1 and the whole and half exponents are part of a formula's shape, and stay as they
# are. Adding this sets one free without changing the formula's value to speak of.
SLACK = 2.0**-40


@helper
def is_exponent(tree: Tree, index: int) -> bool:
    return index + 1 < len(tree) and code_of(tree[index + 1]) == POW


@helper
def is_free(tree: Tree, index: int) -> bool:
    if not is_constant(tree[index]) or (
        index + 1 < len(tree) and code_of(tree[index + 1]) == FIXED
    ):
        return False
    value = value_at(tree, index)
    return 2 * value != np.rint(2 * value) if is_exponent(tree, index) else abs(value) != 1


@helper
def find_free(tree: Tree, places: Ints) -> int:
    """Lists the places of the free constants, as many as can be fitted, and counts them all."""
    count = 0
    for index in range(len(tree)):
        if is_free(tree, index):
            places[min(count, MAX_FREE)] = index
            count += 1
    return count


@helper
def is_sum(node: int) -> bool:
    return code_of(node) in (ADD, SUB)


@helper
def mark_scalable(tree: Tree, marks: Ints) -> None:
    """From marks on the free constants, marks the subtrees that those can multiply by anything."""
    for index in range(len(tree)):
        if arity_of(tree[index]):
            code = code_of(tree[index])
            first, last = marks[first_child(tree, index)], marks[index - 1]
            if code in (ADD, SUB):
                marks[index] = first & last
            else:
                marks[index] = first | last if code == MUL else first & (code in (DIV, NEG, PART))


@helper
def find_linear(tree: Tree, places: Ints, count: int, linear: Ints) -> int:
    """Lists a set of the given constants in which the formula is linear, and counts them."""
    scalable, reached = scratch(ROOM, np.int64), scratch(ROOM, np.int64)
    for index in range(len(tree)):
        scalable[index] = reached[index] = 0
    for place in places[:count]:
        scalable[place] = 1
    mark_scalable(tree, scalable)
    reached[len(tree) - 1], found = 1, 0
    for index in range(len(tree) - 1, -1, -1):
        code = code_of(tree[index])
        if not reached[index]:
            continue
        if code in (ADD, SUB, MUL, DIV, NEG, PART):
            first = first_child(tree, index)
            by_first = code != MUL or scalable[first] != 0
            reached[index - 1] = code in (ADD, SUB) or not by_first
            reached[first] = by_first
        elif scalable[index]:
            linear[found] = index
            found += 1
    return found


@helper
def has_offset(tree: Tree) -> bool:
    """Whether a term of the outermost sum is a constant."""
    index = len(tree) - 1
    while index >= 0 and not is_constant(tree[index]):
        index = index - 1 if is_sum(tree[index]) else start_of(tree, index) - 1
    return index >= 0


@helper
def push_factor(out: Ints, end: int, factor: float) -> int:
    """Multiplies the last subtree by a constant."""
    return push(out, push_constant(out, end, factor), MUL)


@helper
def add_coefficients(tree: Tree, everywhere: bool, offset: bool, out: Ints) -> int:
    """Gives each term of the outermost sum a free coefficient if it lacks one, and the sum an
    `offset`. With an outer form, it does so for each part.

    `everywhere` does so for all sums and arguments, and frees the exponents of sums as well.
    """
    scalable, wanted = scratch(ROOM, np.int64), scratch(ROOM, np.int64)
    evolving = scratch(ROOM, np.int64)
    mark_evolving(tree, evolving)
    for index in range(len(tree)):
        scalable[index] = is_free(tree, index)
    mark_scalable(tree, scalable)
    wanted[len(tree) - 1], evolving[len(tree)] = evolving[len(tree) - 1], False
    for index in range(len(tree) - 1, 0, -1):
        node, code = tree[index], code_of(tree[index])
        if arity_of(node):
            inner = everywhere and evolving[index] != 0 and (is_sum(node) or code > SQRT)
            passed = inner or code == PART or (is_sum(node) and wanted[index] != 0)
            wanted[first_child(tree, index)] = wanted[index - 1] = passed
    end = 0
    for index in range(len(tree)):
        end = push_node(out, end, tree[index])
        if is_constant(tree[index]):
            of_sum = everywhere and is_exponent(tree, index) and is_sum(tree[index - 1])
            if of_sum or (wanted[index] and not scalable[index]):
                push_constant(out, end - 1, value_at(tree, index) + SLACK)
        elif wanted[index] and not scalable[index] and not is_sum(tree[index]):
            end = push_factor(out, end, 1 + SLACK)
        if offset and evolving[index] > evolving[index + 1]:
            if not has_offset(out[start_of(out, end - 1) : end]):
                end = push(out, push_constant(out, end, 0.0), ADD)
    return end
