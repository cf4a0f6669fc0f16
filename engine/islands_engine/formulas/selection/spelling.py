"""Writes a simplified formula as a person would: `3*x**2/4`, not `0.75*(x**2)`."""

import functools
import math

from islands_engine.formulas.selection.snapping import Exact
from islands_engine.formulas.tree.expression import Expression, call, constant, factors_of, quotient
from islands_engine.formulas.tree.nodes import CONSTANT
from islands_engine.formulas.tree.operators import DIV, MUL, NEG, POW, SQRT, SQUARE

Factors = list[Expression]
_PI = constant(math.pi)
_SHORT_DECIMAL = 4  # places; a number that stands alone is 2.5 rather than 5/2


def spell(expression: Expression, exact: dict[float, Exact]) -> Expression:
    code, children = expression.code, expression.children
    if code == POW and children[1].code == CONSTANT:
        return call(POW, spell(children[0], exact), children[1])
    if code == CONSTANT and expression.value == round(expression.value, _SHORT_DECIMAL):
        return expression
    if code not in (MUL, DIV, CONSTANT):
        return expression.over(map(functools.partial(spell, exact=exact), children))
    above, below = factors_of(expression)
    coefficient = above.pop(0).value if above[0].code == CONSTANT else 1.0
    top, bottom = _spell_number(abs(coefficient), exact)
    if above and below and above[-1].code == below[-1].code == SQRT:
        above[-1] = call(SQRT, call(DIV, *above[-1].children, *below.pop().children))
    above = top + [spell(factor, exact) for factor in above] or [constant(1)]
    below = bottom + [spell(factor, exact) for factor in below]
    if coefficient < 0:
        plain = above[0].code == CONSTANT and above[0] != _PI
        above[0] = constant(-above[0].value) if plain else call(NEG, above[0])
    return quotient(above, below)


def _spell_number(size: float, exact: dict[float, Exact]) -> tuple[Factors, Factors]:
    """Its factors above and below the line."""
    form = exact.get(size, Exact(size, 0, size))
    top = [constant(form.numerator)] if form.numerator != 1 else []
    bottom = [constant(form.denominator)] if form.denominator != 1 else []
    if form.pi_power:
        (top if form.pi_power > 0 else bottom).append(
            _PI if abs(form.pi_power) == 1 else call(SQUARE, _PI)
        )
    if form.root == 1:
        return top, bottom
    return (
        ([call(SQRT, quotient(top, bottom))], [])
        if top
        else ([], [call(SQRT, quotient(bottom, []))])
    )
