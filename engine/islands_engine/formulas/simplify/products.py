"""Merges and orders the factors of a product."""

import math

import numpy as np

from islands_engine.formulas.model.constraints import cost_of
from islands_engine.formulas.model.grammar import Grammar, allows
from islands_engine.formulas.simplify.terms import degree_of, gather, sort_parts
from islands_engine.formulas.tree.nodes import (
    MAX_NODES,
    ROOM,
    VARIABLE,
    code_of,
    column_of,
    first_child,
    is_constant,
    push,
    push_constant,
    push_subtree,
    span_of,
    start_of,
    value_at,
)
from islands_engine.formulas.tree.operators import (
    ABS,
    ADD,
    CUBE,
    DIV,
    EXP,
    MUL,
    NEG,
    POW,
    SQRT,
    SQUARE,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, Ints, helper
from islands_engine.programs import copy_words

_LARGEST_UNROLLED_POWER = 16


@helper
def is_positive(tree: Ints, root: int, grammar: Grammar) -> bool:
    """Whether it is a product whose every factor is plainly never negative on the data."""
    index = root
    while index >= start_of(tree, root):
        node, code = tree[index], code_of(tree[index])
        if code in (EXP, SQRT, ABS):
            index -= span_of(node) - 1
        elif code == POW and is_constant(tree[index - 1]):
            index -= 1
        elif code == VARIABLE:
            if not grammar.positive[column_of(node)]:
                return False
        elif code not in (MUL, DIV, ADD, SQUARE) and not value_at(tree, index) >= 0:
            return False
        index -= 1
    return True


@helper
def push_power(out: Ints, end: int, power: float, grammar: Grammar) -> int:
    """Raises the last subtree to a power, with whichever operators are allowed."""
    if power == 1:
        return end
    base, unrolled = end - 1, not allows(grammar, POW)
    if power == 2 and allows(grammar, SQUARE) and grammar.costed:
        again = cost_of(out[start_of(out, base) : end], grammar) + grammar.costs[MUL]
        unrolled = again < grammar.costs[SQUARE]
    if power == 2 and allows(grammar, SQUARE) and not (unrolled and grammar.costed):
        return push(out, end, SQUARE)
    if power == 3 and allows(grammar, CUBE):
        return push(out, end, CUBE)
    if power == 0.5 and allows(grammar, SQRT):
        return push(out, end, SQRT)
    whole = power == np.rint(power) and 0 < power <= _LARGEST_UNROLLED_POWER
    if whole and unrolled and end + power * (span_of(out[base]) + 1) < MAX_NODES:
        for _ in range(int(power) - 1):
            end = push(out, push_subtree(out, end, out, base), MUL)
        return end
    return push(out, push_constant(out, end, power), POW)


@helper
def _push_factors(
    out: Ints, end: int, tree: Ints, roots: Ints, powers: Floats, count: int, grammar: Grammar
) -> int:
    """The product of the listed factors that have positive powers; nothing if there are none.

    Those under a square root share it.
    """
    start = end
    for rooted in range(2):
        group = end
        for part in range(count):
            power = powers[part] if allows(grammar, DIV) else abs(powers[part])
            if power > 0 and (powers[part] == 0.5) == rooted:
                before, end = end, push_subtree(out, end, tree, roots[part])
                end = end if rooted else push_power(out, end, powers[part], grammar)
                end = push(out, end, MUL) if before > group else end
        if rooted and end > group:
            end = push_power(out, end, 0.5, grammar)
            end = push(out, end, MUL) if group > start else end
    return end


@helper
def tidy_product(tree: Ints, root: int, grammar: Grammar, out: Ints) -> int:
    """Writes a product as `c*(a/b)`, or as `c/b`."""
    roots, powers = scratch(ROOM, np.int64), scratch(ROOM, np.float64)
    handed = scratch(ROOM, np.float64)  # the power to which each node is raised
    handed[root], coefficient, count, index = 1.0, 1.0, 0, root
    while index >= start_of(tree, root):
        node, code, power = tree[index], code_of(tree[index]), handed[index]
        exponent = value_at(tree, index - 1) if code == POW else math.nan
        exponent = (
            2.0 if code == SQUARE else 3.0 if code == CUBE else 0.5 if code == SQRT else exponent
        )
        if code in (MUL, DIV, NEG):
            handed[first_child(tree, index)] = power
            handed[index - 1] = -power if code == DIV else power
            coefficient *= (-1.0) ** power if code == NEG else 1.0
        elif is_constant(node):
            coefficient *= value_at(tree, index) ** power
        elif exponent == exponent:
            base = first_child(tree, index)
            halves = 2 * exponent == np.rint(2 * exponent)
            plain = halves and is_positive(tree, base, grammar)
            if exponent == np.rint(exponent) or plain or code_of(tree[base]) == VARIABLE:
                handed[base], index = power * exponent, base + 1
            else:
                count = gather(tree, base, power * exponent, roots, powers, count)
                index = start_of(tree, index)
        else:
            count = gather(tree, index, power, roots, powers, count)
            index = start_of(tree, index)
        index -= 1
    for part in range(count):
        handed[part] = 1e3 * span_of(tree[roots[part]]) - degree_of(tree, roots[part])
    count = count if coefficient else 0
    sort_parts(roots, powers, handed, count)

    end = push_constant(out, 0, coefficient)
    end = _push_factors(out, end, tree, roots, powers, count, grammar)
    has_top = end > 1
    if allows(grammar, DIV):
        for part in range(count):
            powers[part] = -powers[part]
        top, end = end, _push_factors(out, end, tree, roots, powers, count, grammar)
        end = push(out, end, DIV) if end > top else end
    if not has_top:
        return end
    return copy_words(out, 1, end, out, 0) if coefficient == 1 else push(out, end, MUL)
