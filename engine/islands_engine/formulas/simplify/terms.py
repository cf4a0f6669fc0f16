"""Lists of a sum's terms or a product's factors."""

from typing import NamedTuple

import numpy as np

from islands_engine.formulas.tree.nodes import (
    VARIABLE,
    arity_of,
    code_of,
    first_child,
    index_of,
    is_constant,
    is_sum,
    push_constant,
    span_of,
    start_of,
    value_at,
)
from islands_engine.formulas.tree.operators import CUBE, DIV, MUL, POW, SQUARE
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, Ints, helper


class Terms(NamedTuple):
    roots: Ints  # of subtrees; a negative one stands for the reciprocal of that at its complement
    amounts: Floats  # each one's coefficient in a sum, or its power in a product
    free: Ints  # whether that amount is a parameter


@helper
def degree_of(tree: Ints, root: int) -> float:
    """Orders terms as in a polynomial: by falling degree, then by their variables."""
    degrees = scratch(root + 1, np.float64)
    for index in range(start_of(tree, root), root + 1):
        node, code = tree[index], code_of(tree[index])
        degree = 1 + 0.01 / (1 + index_of(node)) if code == VARIABLE else 0.0
        if arity_of(node):
            first, last = degrees[first_child(tree, index)], degrees[index - 1]
            if code in (MUL, DIV, SQUARE):
                degree = first - last if code == DIV else first + last
            elif code == CUBE or (code == POW and is_constant(tree[index - 1])):
                degree = first * (3.0 if code == CUBE else value_at(tree, index - 1))
            else:
                degree = max(first, last) * (1.0 if is_sum(node) else 0.5 - 0.001 * code)
        degrees[index] = degree
    return degrees[root]


@helper
def gather(tree: Ints, root: int, amount: float, free: bool, terms: Terms, count: int) -> int:
    """Adds a subtree to a list of terms, or its amount to that of its like. Returns the count."""
    place, roots = max(root, ~root), terms.roots
    for term in range(count):
        other = max(roots[term], ~roots[term])
        alike = (root < 0) == (roots[term] < 0)
        for offset in range(span_of(tree[place])):
            alike = alike and tree[place - offset] == tree[other - offset]
        if alike:
            terms.amounts[term] += amount
            terms.free[term] = (terms.free[term] != 0 or free) and terms.amounts[term] != 0
            return count
    roots[count], terms.amounts[count], terms.free[count] = root, amount, free
    return count + 1


@helper
def sort_terms(terms: Terms, keys: Floats, count: int) -> None:
    roots, amounts, free = terms
    for term in range(1, count):
        while term and keys[term] < keys[term - 1]:
            keys[term], keys[term - 1] = keys[term - 1], keys[term]
            roots[term], roots[term - 1] = roots[term - 1], roots[term]
            amounts[term], amounts[term - 1] = amounts[term - 1], amounts[term]
            free[term], free[term - 1] = free[term - 1], free[term]
            term -= 1


@helper
def push_coefficient(out: Ints, end: int, value: float, free: bool) -> int:
    """Merging fixed numbers, as in `x + x`, makes a parameter unless it leaves only a sign or 0."""
    return push_constant(out, end, value, free or (abs(value) != 1 and value != 0))
