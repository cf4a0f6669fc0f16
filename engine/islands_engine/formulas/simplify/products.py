"""Merges and orders the factors of a product."""

import math

import numpy as np

from islands_engine.formulas.model.constraints import cost_of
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
    VARIABLE,
    code_of,
    first_child,
    index_of,
    is_constant,
    is_parameter,
    push,
    push_fixed,
    push_parameter,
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
from islands_engine.jit.kernels import Ints, helper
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
            if not grammar.positive[index_of(node)]:
                return False
        elif code not in (MUL, DIV, ADD, SQUARE) and not value_at(tree, index) >= 0:
            return False
        index -= 1
    return True


@helper
def push_power(out: Ints, end: int, power: float, grammar: Grammar) -> int:
    """Raises the last subtree to a fixed power, with whichever operators are allowed."""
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
    if whole and unrolled and end + power * (span_of(out[base]) + 1) < grammar.max_nodes:
        for _ in range(int(power) - 1):
            end = push(out, push_subtree(out, end, out, base), MUL)
        return end
    return push(out, push_fixed(out, end, power), POW)


@helper
def _push_factors(
    out: Ints, end: int, tree: Ints, factors: Terms, count: int, sign: float, grammar: Grammar
) -> int:
    """The product of the factors whose powers have this sign; nothing if there are none.

    Those under a square root share it.
    """
    start = end
    for rooted in range(2):
        group = end
        for factor in range(count):
            power, free = sign * factors.amounts[factor], factors.free[factor] != 0
            belongs = power > 0 if allows(grammar, DIV) else power != 0
            if (belongs or (free and not power and sign > 0)) and rooted == (
                power == 0.5 and not free
            ):
                before, end = end, push_subtree(out, end, tree, factors.roots[factor])
                if free:
                    end = push(out, push_parameter(out, end, power), POW)
                elif not rooted:
                    end = push_power(out, end, power, grammar)
                end = push(out, end, MUL) if before > group else end
        if rooted and end > group:
            end = push_power(out, end, 0.5, grammar)
            end = push(out, end, MUL) if group > start else end
    return end


@helper
def _exponent_of(tree: Ints, index: int) -> float:
    """NaN unless the node is a constant power of something."""
    code = code_of(tree[index])
    exponent = value_at(tree, index - 1) if code == POW else math.nan
    return 2.0 if code == SQUARE else 3.0 if code == CUBE else 0.5 if code == SQRT else exponent


@helper
def tidy_product(tree: Ints, root: int, grammar: Grammar, out: Ints) -> int:
    """Writes a product as `c*(a/b)`, or as `c/b`."""
    most = root + 1
    factors = Terms(scratch(most, np.int64), scratch(most, np.float64), scratch(most, np.int64))
    handed = scratch(most, np.float64)  # the power to which each node is raised
    handed[root], coefficient, is_fitted, count, index = 1.0, 1.0, False, 0, root
    while index >= start_of(tree, root):
        code, power, exponent = code_of(tree[index]), handed[index], _exponent_of(tree, index)
        if code in (MUL, DIV, NEG):
            handed[first_child(tree, index)] = power
            handed[index - 1] = -power if code == DIV else power
            coefficient *= (-1.0) ** power if code == NEG else 1.0
        elif code == CONSTANT:
            coefficient *= value_at(tree, index) ** power
            is_fitted |= is_parameter(tree[index])
            if not (is_parameter(tree[index]) or value_at(tree, index) or power <= 0):
                return push_fixed(out, 0, 0.0)
        elif exponent == exponent:
            base, free = first_child(tree, index), code == POW and is_parameter(tree[index - 1])
            if not free and (exponent == np.rint(exponent) or is_positive(tree, base, grammar)):
                handed[base], index = power * exponent, base + 1
            else:
                count = gather(tree, base, power * exponent, free, factors, count)
                index = start_of(tree, index)
        else:
            count = gather(tree, index, power, False, factors, count)
            index = start_of(tree, index)
        index -= 1
    for factor in range(count):
        place = factors.roots[factor]
        handed[factor] = 1e3 * span_of(tree[place]) - degree_of(tree, place)
    sort_terms(factors, handed, count)

    end = push_coefficient(out, 0, coefficient, is_fitted)
    end = _push_factors(out, end, tree, factors, count, 1.0, grammar)
    has_top = end > 1
    if allows(grammar, DIV):
        top, end = end, _push_factors(out, end, tree, factors, count, -1.0, grammar)
        end = push(out, end, DIV) if end > top else end
    if not has_top:
        return end
    is_one = coefficient == 1 and not is_fitted
    return copy_words(out, 1, end, out, 0) if is_one else push(out, end, MUL)
