"""Merges and orders the terms of a sum."""

import numpy as np

from islands_engine.formulas.model.grammar import Grammar, allows
from islands_engine.formulas.simplify.terms import (
    Terms,
    degree_of,
    gather,
    push_coefficient,
    sort_terms,
)
from islands_engine.formulas.tree.nodes import (
    CONSTANT,
    code_of,
    first_child,
    is_constant,
    is_parameter,
    push,
    push_fixed,
    push_subtree,
    start_of,
    value_at,
    value_of,
)
from islands_engine.formulas.tree.operators import ADD, DIV, MUL, SUB
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper

_ONE = 2**32  # as a root, it stands for the number 1
_LAST = 1e3  # as a key for sorting


@helper
def _push_term(out: Ints, end: int, tree: Ints, terms: Terms, term: int, sign: float) -> int:
    root, coefficient, free = terms.roots[term], sign * terms.amounts[term], terms.free[term] != 0
    if root >= 0 and root != _ONE and coefficient == 1 and not free:
        return push_subtree(out, end, tree, root)
    end = push_coefficient(out, end, coefficient, free)
    if root == _ONE:
        return end
    return push(out, push_subtree(out, end, tree, max(root, ~root)), DIV if root < 0 else MUL)


@helper
def tidy_sum(tree: Ints, root: int, grammar: Grammar, out: Ints) -> int:
    """Writes a sum in falling degree, but with a positive term first."""
    most = root + 2
    roots, amounts, free = (
        scratch(most, np.int64),
        scratch(most, np.float64),
        scratch(most, np.int64),
    )
    handed = scratch(most, np.float64)  # the sign of each node
    terms, offset, has_free_offset = Terms(roots, amounts, free), 0.0, False
    handed[root], count, index = 1.0, 0, root
    while index >= start_of(tree, root):
        code, amount, term, is_fitted = code_of(tree[index]), handed[index], index, False
        if code in (ADD, SUB):
            handed[first_child(tree, index)] = amount
            handed[index - 1] = -amount if code == SUB else amount
            index -= 1
            continue
        if code in (MUL, DIV) and is_constant(tree[first_child(tree, index)]):
            coefficient = tree[first_child(tree, index)]
            amount, is_fitted = amount * value_of(coefficient), is_parameter(coefficient)
            term = index - 1 if code == MUL else ~(index - 1)
        if code == CONSTANT:
            offset += amount * value_at(tree, index)
            has_free_offset |= is_parameter(tree[index])
        else:
            count = gather(tree, term, amount, is_fitted, terms, count)
        index = start_of(tree, index) - 1
    for term in range(count):
        place = roots[term]
        handed[term] = degree_of(tree, ~place) if place < 0 else -degree_of(tree, place)
    roots[count], amounts[count], free[count], handed[count] = _ONE, offset, has_free_offset, _LAST
    sort_terms(terms, handed, count + 1)

    lead = 0
    while lead <= count and not amounts[lead] > 0:
        lead += 1
    end = _push_term(out, 0, tree, terms, lead, 1.0) if lead <= count else 0
    for term in range(count + 1):
        if term != lead and (amounts[term] or free[term]):
            minus = end > 0 and amounts[term] < 0 and allows(grammar, SUB)
            top, end = end, _push_term(out, end, tree, terms, term, -1.0 if minus else 1.0)
            end = push(out, end, SUB if minus else ADD) if top else end
    return end or push_fixed(out, 0, 0.0)
