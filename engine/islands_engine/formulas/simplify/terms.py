"""Lists of a sum's terms or a product's factors: the roots of subtrees, and an amount for each."""

import numpy as np

from islands_engine.formulas.model.parameters import is_sum
from islands_engine.formulas.tree.nodes import (
    ROOM,
    VARIABLE,
    arity_of,
    code_of,
    column_of,
    first_child,
    is_constant,
    span_of,
    start_of,
    value_at,
)
from islands_engine.formulas.tree.operators import (
    CUBE,
    DIV,
    MUL,
    POW,
    SQUARE,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, Ints, helper


@helper
def degree_of(tree: Ints, root: int) -> float:
    """Orders terms as in a polynomial: by falling degree, then by their variables."""
    degrees = scratch(ROOM, np.float64)
    for index in range(start_of(tree, root), root + 1):
        node, code = tree[index], code_of(tree[index])
        degree = 1 + 0.01 / (1 + column_of(node)) if code == VARIABLE else 0.0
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
def gather(tree: Ints, root: int, amount: float, roots: Ints, amounts: Floats, count: int) -> int:
    """Adds a subtree to a list of parts, or its amount to that of its like. Returns the count.

    A negative root stands for the reciprocal of the subtree at its complement.
    """
    place = max(root, ~root)
    for part in range(count):
        other = max(roots[part], ~roots[part])
        alike = (root < 0) == (roots[part] < 0)
        for offset in range(span_of(tree[place])):
            alike = alike and tree[place - offset] == tree[other - offset]
        if alike:
            amounts[part] += amount
            return count
    roots[count], amounts[count] = root, amount
    return count + 1


@helper
def sort_parts(roots: Ints, amounts: Floats, keys: Floats, count: int) -> None:
    for part in range(1, count):
        while part and keys[part] < keys[part - 1]:
            keys[part], keys[part - 1] = keys[part - 1], keys[part]
            roots[part], roots[part - 1] = roots[part - 1], roots[part]
            amounts[part], amounts[part - 1] = amounts[part - 1], amounts[part]
            part -= 1
