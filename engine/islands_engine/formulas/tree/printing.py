"""Formulas as infix text, which is Python, and as s-expressions."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from islands_engine.formulas.tree.expression import Expression
from islands_engine.formulas.tree.nodes import CONSTANT, VARIABLE
from islands_engine.formulas.tree.operators import ATOM, POW, POWER, SIGN, SUM, Operator

# Past this, whole numbers are written as floats: Python would multiply them exactly.
_LARGEST_WHOLE = 1e6


def number(value: float) -> str:
    """The shortest text that reads back as exactly this float."""
    if value == math.pi:
        return "pi"
    whole = abs(value) <= _LARGEST_WHOLE and value.is_integer() and repr(value) != "-0.0"
    return str(int(value)) if whole else repr(value)


class Dialect(NamedTuple):
    """How a language writes numbers, and what it calls an operator; None to use its symbol."""

    number: Callable[[float], str]
    function: Callable[[Operator], str | None]


_OURS = Dialect(number, lambda operator: None if operator.symbol else operator.name)


def infix(expression: Expression, names: Sequence[str], dialect: Dialect = _OURS) -> str:
    return _infix(expression, names, dialect)[0]


def _infix(expression: Expression, names: Sequence[str], dialect: Dialect) -> tuple[str, int]:
    """The text and how tightly it binds."""
    code, children, value = expression[:3]
    if code == VARIABLE:
        return names[int(value)], ATOM
    if code == CONSTANT:
        return dialect.number(value), SIGN if math.copysign(1, value) < 0 else ATOM
    operator, parts = expression.operator, [_infix(child, names, dialect) for child in children]
    binding = operator.binding

    def operand(place: int, least: int) -> str:
        text, own = parts[place]
        return text if own >= least else f"({text})"

    if function := dialect.function(operator):
        return f"{function}({', '.join(text for text, _ in parts)})", ATOM
    if binding == SIGN:
        # A sign before a bare number would be read as part of it.
        return "-" + (
            f"+{parts[0][0]}"
            if children[0].code == CONSTANT and parts[0][0] != "pi"
            else operand(0, POWER)
        ), SIGN
    if binding == POWER:
        # `**2` is the square, so the general power of two has a decimal point.
        exponent = operand(1, SIGN) if code == POW else ""
        return operand(0, ATOM) + operator.symbol + ("2.0" if exponent == "2" else exponent), POWER
    symbol = f" {operator.symbol} " if binding == SUM else operator.symbol
    return operand(0, binding) + symbol + operand(1, binding + 1), binding


def label(node: Expression, names: Sequence[str]) -> str:
    """The text of one node, without its children."""
    if not node.children:
        return infix(node, names)
    operator = node.operator
    return operator.symbol if operator.binding <= SIGN else operator.name


def sexpr(expression: Expression, names: Sequence[str]) -> str:
    parts = [label(expression, names), *[sexpr(child, names) for child in expression.children]]
    return f"({' '.join(parts)})" if expression.children else parts[0]
