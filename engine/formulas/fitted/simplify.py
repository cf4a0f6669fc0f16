"""Algebra for every candidate: folds constants, and merges and orders like terms and factors.

The result has the same value wherever the original was finite on the data.
"""

import math

import numpy as np

from engine.formulas.desk import Desk
from engine.formulas.evaluate import forward
from engine.formulas.fitted.constants import is_sum
from engine.formulas.grammar import Grammar, allows, uses_allowed
from engine.formulas.lanes import WIDTH
from engine.formulas.nodes import (
    MAX_NODES,
    ROOM,
    VARIABLE,
    arity_of,
    code_of,
    column_of,
    first_child,
    is_constant,
    push,
    push_constant,
    push_node,
    push_subtree,
    size_of,
    span_of,
    start_of,
    value_at,
)
from engine.formulas.operators import (
    ABS,
    ADD,
    DIV,
    EXP,
    LOG,
    MUL,
    NEG,
    PARITIES,
    POW,
    SQRT,
    SQUARE,
    SUB,
)
from engine.kernels import Floats, FrozenTable, Ints, helper, scratch
from engine.programs import copy_words

_LARGEST_UNROLLED_POWER = 16


@helper
def _degree(tree: Ints, root: int) -> float:
    """Orders terms as in a polynomial: by falling degree, then by their variables."""
    degrees = scratch(ROOM, np.float64)
    for index in range(start_of(tree, root), root + 1):
        node, code = tree[index], code_of(tree[index])
        degree = 1 + 0.01 / (1 + column_of(node)) if code == VARIABLE else 0.0
        if arity_of(node):
            first, last = degrees[first_child(tree, index)], degrees[index - 1]
            if code in (MUL, DIV, SQUARE):
                degree = first - last if code == DIV else first + last
            elif code == POW and is_constant(tree[index - 1]):
                degree = first * value_at(tree, index - 1)
            else:
                degree = max(first, last) * (1.0 if is_sum(node) else 0.5 - 0.001 * code)
        degrees[index] = degree
    return degrees[root]


@helper
def _gather(tree: Ints, root: int, amount: float, roots: Ints, amounts: Floats, count: int) -> int:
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
def _sort(roots: Ints, amounts: Floats, keys: Floats, count: int) -> None:
    for part in range(1, count):
        while part and keys[part] < keys[part - 1]:
            keys[part], keys[part - 1] = keys[part - 1], keys[part]
            roots[part], roots[part - 1] = roots[part - 1], roots[part]
            amounts[part], amounts[part - 1] = amounts[part - 1], amounts[part]
            part -= 1


@helper
def _is_positive(tree: Ints, root: int, grammar: Grammar) -> bool:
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
def _push_power(out: Ints, end: int, power: float, grammar: Grammar) -> int:
    """Raises the last subtree to a power, with whichever operators are allowed."""
    if power == 1:
        return end
    if power == 2 and allows(grammar, SQUARE):
        return push(out, end, SQUARE)
    if power == 0.5 and allows(grammar, SQRT):
        return push(out, end, SQRT)
    base, whole = end - 1, power == np.rint(power) and 0 < power <= _LARGEST_UNROLLED_POWER
    if whole and not allows(grammar, POW) and end + power * (span_of(out[base]) + 1) < MAX_NODES:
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
                end = end if rooted else _push_power(out, end, powers[part], grammar)
                end = push(out, end, MUL) if before > group else end
        if rooted and end > group:
            end = _push_power(out, end, 0.5, grammar)
            end = push(out, end, MUL) if group > start else end
    return end


@helper
def _tidy_product(tree: Ints, root: int, grammar: Grammar, out: Ints) -> int:
    """Writes a product as `c*(a/b)`, or as `c/b`."""
    roots, powers = scratch(ROOM, np.int64), scratch(ROOM, np.float64)
    handed = scratch(ROOM, np.float64)  # the power to which each node is raised
    handed[root], coefficient, count, index = 1.0, 1.0, 0, root
    while index >= start_of(tree, root):
        node, code, power = tree[index], code_of(tree[index]), handed[index]
        exponent = value_at(tree, index - 1) if code == POW else math.nan
        exponent = 2.0 if code == SQUARE else 0.5 if code == SQRT else exponent
        if code in (MUL, DIV, NEG):
            handed[first_child(tree, index)] = power
            handed[index - 1] = -power if code == DIV else power
            coefficient *= (-1.0) ** power if code == NEG else 1.0
        elif is_constant(node):
            coefficient *= value_at(tree, index) ** power
        elif exponent == exponent:
            base = first_child(tree, index)
            halves = 2 * exponent == np.rint(2 * exponent)
            plain = halves and _is_positive(tree, base, grammar)
            if exponent == np.rint(exponent) or plain or code_of(tree[base]) == VARIABLE:
                handed[base], index = power * exponent, base + 1
            else:
                count = _gather(tree, base, power * exponent, roots, powers, count)
                index = start_of(tree, index)
        else:
            count = _gather(tree, index, power, roots, powers, count)
            index = start_of(tree, index)
        index -= 1
    for part in range(count):
        handed[part] = 1e3 * span_of(tree[roots[part]]) - _degree(tree, roots[part])
    count = count if coefficient else 0
    _sort(roots, powers, handed, count)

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
def _tidy_sum(tree: Ints, root: int, grammar: Grammar, out: Ints) -> int:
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
            count = _gather(tree, part, amount, roots, amounts, count)
        index = start_of(tree, index) - 1
    for part in range(count):
        place = roots[part]
        handed[part] = _degree(tree, ~place) if place < 0 else -_degree(tree, place)
    roots[count], amounts[count], handed[count] = ROOM, offset, 1e3
    _sort(roots, amounts, handed, count + 1)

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


@helper
def _turn_sign(tree: Ints, root: int, grammar: Grammar, out: Ints) -> int:
    """Takes the minus out of an even or odd function's argument, if that is a product."""
    negated = scratch(ROOM, np.int64)
    end = push(negated, push_subtree(negated, 0, tree, root - 1), NEG)
    end = push(out, _tidy_product(negated, end - 1, grammar, out), code_of(tree[root]))
    if PARITIES[code_of(tree[root])] > 0:
        return end
    end = copy_words(out, 0, end, out, 1)
    push_constant(out, 0, -1.0)
    return push(out, end, MUL)


@helper
def _tidy_last(tree: Ints, end: int, grammar: Grammar, table: FrozenTable, desk: Desk) -> int:
    """Rewrites the last subtree of a buffer, whose own subtrees are tidy. Returns the end."""
    out = scratch(ROOM, np.int64)
    root, start, code = end - 1, start_of(tree, end - 1), code_of(tree[end - 1])
    if is_constant(tree[first_child(tree, root)]) and is_constant(tree[root - 1]):
        forward(tree[start:end], table, 0, WIDTH, False, desk)
        length = push_constant(out, 0, desk.tape[0])
    elif is_sum(tree[root]):
        length = _tidy_sum(tree, root, grammar, out)
    elif code in (MUL, DIV, NEG, SQUARE, SQRT) or (code == POW and is_constant(tree[root - 1])):
        length = _tidy_product(tree, root, grammar, out)
    elif (code, code_of(tree[root - 1])) in ((EXP, LOG), (LOG, EXP)):
        return end - 2
    elif (
        PARITIES[code]
        and code_of(tree[root - 1]) in (MUL, DIV)
        and value_at(tree, first_child(tree, root - 1)) < 0
    ):
        length = _turn_sign(tree, root, grammar, out)
    else:
        return end - (code == ABS and _is_positive(tree, root - 1, grammar))
    for index in range(length):
        if is_constant(out[index]) and not abs(value_at(out, index)) < math.inf:
            return end
    if start + length > MAX_NODES or not uses_allowed(out[:length], grammar):
        return end
    return copy_words(out, 0, length, tree, start)


@helper
def _family(node: int) -> int:
    return 1 if is_sum(node) else 2 if code_of(node) in (MUL, DIV) else 0


@helper
def simplify(buffer: Ints, length: int, grammar: Grammar, table: FrozenTable, desk: Desk) -> int:
    """In place, and returns the new length. It may grow, as `(x*y)**2` does, up to the limit."""
    tree = buffer[:length]
    out, chained = scratch(ROOM, np.int64), scratch(ROOM, np.int64)
    for index in range(len(tree)):
        chained[index] = False
        if arity_of(tree[index]):
            for child in (first_child(tree, index), index - 1):
                chained[child] = _family(tree[child]) == _family(tree[index]) != 0
    end = 0
    for index in range(len(tree)):
        end = push_node(out, end, tree[index])
        # A chain of sums or of products is rewritten once, at its top.
        if arity_of(tree[index]) and not chained[index]:
            end = _tidy_last(out, end, grammar, table, desk)
    desk.spent += 40 * len(tree)
    if size_of(out[:end]) > max(size_of(tree), grammar.max_size):
        return length
    return copy_words(out, 0, end, buffer, 0)
