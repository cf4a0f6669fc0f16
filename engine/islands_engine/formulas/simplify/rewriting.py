"""Rewritings that only a final answer is worth."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from islands_engine.formulas.evaluation.tape import Switches
from islands_engine.formulas.evaluation.values import values_on
from islands_engine.formulas.tree.expression import (
    Expression,
    call,
    chained,
    constant,
    factors_of,
    quotient,
    to_tree,
    walk,
)
from islands_engine.formulas.tree.nodes import CONSTANT, VARIABLE
from islands_engine.formulas.tree.operators import (
    ADD,
    CODES,
    DIV,
    EXP,
    LOG,
    MUL,
    NEG,
    PDIV,
    POW,
    SQRT,
    SQUARE,
    SUB,
)

_HIGHEST_DEGREE = 12
_WAVES = (CODES["sin"], CODES["cos"])


def unprotect(expression: Expression, table: np.ndarray, switches: Switches) -> Expression:
    """Plain division wherever protection makes no difference on the data."""
    children = tuple([unprotect(child, table, switches) for child in expression.children])
    if expression.code != PDIV:
        return expression._replace(children=children)
    zero = values_on(to_tree(children[1]), table, switches) == 0
    return constant(1) if zero.all() else Expression(PDIV if zero.any() else DIV, children)


def expand(expression: Expression) -> Expression | None:
    """A polynomial in one variable as a sum of powers, or None if it is no such thing."""
    variables = {node for node in walk(expression) if node.code == VARIABLE}
    with np.errstate(all="ignore"):
        coefficients = _coefficients(expression) if len(variables) == 1 else None
    if coefficients is None or not np.isfinite(coefficients).all():
        return None
    (x,) = variables
    terms = [
        chained(MUL, [constant(coefficient), *[x] * power])
        for power, coefficient in enumerate(coefficients)
    ]
    return chained(ADD, terms)


def _coefficients(expression: Expression) -> np.ndarray | None:
    """By rising power."""
    code, children, value = expression[:3]
    if not children:
        return np.array([value] if code == CONSTANT else [0.0, 1.0])
    if code not in (ADD, SUB, MUL, DIV, POW, SQRT, SQUARE, NEG):
        return None
    parts = [part for child in children if (part := _coefficients(child)) is not None]
    if len(parts) < len(children):
        return None
    a, b = parts[0], parts[-1]
    if code in (ADD, SUB):
        result = np.zeros(max(len(a), len(b)))
        result[: len(a)] = a
        result[: len(b)] += b if code == ADD else -b
    elif code in (MUL, SQUARE):
        result = np.convolve(a, b)
    elif code == NEG or (code == DIV and len(b) == 1):
        result = -a if code == NEG else a / b
    elif code == POW and len(b) == 1 and b[0] in range(1, _HIGHEST_DEGREE + 1):
        result = functools.reduce(np.convolve, [a] * int(b[0]))
    else:
        return None
    return result if len(result) <= _HIGHEST_DEGREE + 1 else None


def regroupings(expression: Expression) -> Iterator[Expression]:
    """Equal formulas in which a factor has moved into or out of a sum, a power into or out of an
    exp, or a phase out of a sine. And without an odd function, which is equal for a tiny argument.

    One may simplify to something smaller: `3*x/(3*y + 1)` to `x/(y + 1/3)`.
    """
    code, children = expression.code, expression.children
    if code in (SQUARE, SQRT, POW) and children[0].code == EXP:
        power = children[1] if code == POW else constant(2 if code == SQUARE else 0.5)
        yield call(EXP, _times(children[0].children[0], power))
    if code == EXP:
        yield from _as_power(children[0])
    if len(children) == 1 and expression.operator.parity < 0:
        yield children[0]
    if code in _WAVES:
        yield from _without_phase(expression)
    for place, child in enumerate(children):
        changed = list(regroupings(child))
        if child.code in (ADD, SUB) and code in (MUL, DIV, SQUARE, SQRT, POW):
            changed += [call(DIV, _times(child, factor), factor) for factor in _factors(child)]
            if code == MUL:
                yield _times(child, children[1 - place])
        for other in changed:
            yield expression._replace(children=(*children[:place], other, *children[place + 1 :]))


def _as_power(exponent: Expression) -> Iterator[Expression]:
    """`exp(n*log(b))` is `b**n`."""
    above, below = factors_of(exponent)
    for place, factor in enumerate(above):
        if factor.code == LOG:
            yield call(POW, *factor.children, quotient(above[:place] + above[place + 1 :], below))


def _without_phase(wave: Expression) -> Iterator[Expression]:
    """`sin(x + pi/2)` is `cos(x)`."""
    (angle,) = wave.children
    if angle.code == MUL and angle.children[0].code == CONSTANT:
        angle = _times(angle.children[1], angle.children[0])
    if angle.code not in (ADD, SUB):
        return
    first, last = angle.children
    last = last if angle.code == ADD else call(NEG, last)
    for number, rest, sign in (
        (first, last, 1),
        (angle.children[1], first, 1 - 2 * (angle.code == SUB)),
    ):
        quarters = sign * number.value / (math.pi / 2)
        if (
            number.code == CONSTANT
            and abs(quarters) < 1e6
            and abs(quarters - round(quarters)) < 1e-6
        ):
            turn = round(quarters) + _WAVES.index(wave.code)
            shifted = call(_WAVES[turn % 2], rest)
            yield shifted if turn % 4 < 2 else call(MUL, constant(-1), shifted)


def _times(terms: Expression, factor: Expression) -> Expression:
    if terms.code in (ADD, SUB):
        return call(terms.code, *[_times(term, factor) for term in terms.children])
    if terms.code == factor.code == CONSTANT:
        return constant(terms.value * factor.value)
    return call(MUL, terms, factor)


def _factors(terms: Expression) -> list[Expression]:
    """A sign, and whatever might cancel in some term."""
    leaves = dict.fromkeys(
        node._replace(is_fixed=False)
        for node in walk(terms)
        if not node.children and not node.is_number(0)
    )
    variables = [leaf for leaf in leaves if leaf.code == VARIABLE]
    return [constant(-1), *variables, *(call(DIV, constant(1), leaf) for leaf in leaves)]


def round_units(expression: Expression) -> Expression:
    """Constants that differ from 1 or -1 by rounding alone become so."""
    if expression.code == CONSTANT and abs(abs(expression.value) - 1) < 1e-11:
        return constant(round(expression.value))
    return expression._replace(
        children=tuple([round_units(child) for child in expression.children])
    )
