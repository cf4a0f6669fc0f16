"""Merges and orders the terms of a sum."""

import numpy as np

from islands_engine.formulas.model.grammar import Grammar, allows
from islands_engine.formulas.simplify.terms import degree_of, gather, sort_parts
from islands_engine.formulas.tree.nodes import (
    ROOM,
    code_of,
    first_child,
    is_constant,
    push,
    push_constant,
    push_subtree,
    start_of,
    value_at,
)
from islands_engine.formulas.tree.operators import (
    ADD,
    DIV,
    MUL,
    SUB,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper


@helper
def _push_term(out: Ints, end: int, tree: Ints, root: int, coefficient: float) -> int:
    """A part of a sum. The root `ROOM` stands for the number 1."""
    if root == ROOM:
        return push_constant(out, end, coefficient)
    if root >= 0 and coefficient == 1:
        return push_subtree(out, end, tree, root)
    end = push_subtree(out, push_constant(out, end, coefficient), tree, max(root, ~root))
    return push(out, end, DIV if root < 0 else MUL)


@helper
def tidy_sum(tree: Ints, root: int, grammar: Grammar, out: Ints) -> int:
    """Writes a sum in falling degree, but with a positive term first."""
    roots, amounts = scratch(ROOM, np.int64), scratch(ROOM, np.float64)
    handed = scratch(ROOM, np.float64)  # the sign of each node
    handed[root], offset, count, index = 1.0, 0.0, 0, root
    while index >= start_of(tree, root):
        code, amount, part = code_of(tree[index]), handed[index], index
        if code in (ADD, SUB):
            handed[first_child(tree, index)] = amount
            handed[index - 1] = -amount if code == SUB else amount
            index -= 1
            continue
        if code in (MUL, DIV) and is_constant(tree[first_child(tree, index)]):
            amount *= value_at(tree, first_child(tree, index))
            part = index - 1 if code == MUL else ~(index - 1)
        if is_constant(tree[index]):
            offset += amount * value_at(tree, index)
        else:
            count = gather(tree, part, amount, roots, amounts, count)
        index = start_of(tree, index) - 1
    for part in range(count):
        place = roots[part]
        handed[part] = degree_of(tree, ~place) if place < 0 else -degree_of(tree, place)
    roots[count], amounts[count], handed[count] = ROOM, offset, 1e3
    sort_parts(roots, amounts, handed, count + 1)

    lead = 0
    while lead <= count and not amounts[lead] > 0:
        lead += 1
    end = _push_term(out, 0, tree, roots[lead], amounts[lead]) if lead <= count else 0
    for part in range(count + 1):
        if part != lead and amounts[part]:
            minus = end > 0 and amounts[part] < 0 and allows(grammar, SUB)
            top, amount = end, -amounts[part] if minus else amounts[part]
            end = _push_term(out, end, tree, roots[part], amount)
            end = push(out, end, SUB if minus else ADD) if top else end
    return end or push_constant(out, 0, 0.0)
