"""A formula as a SymPy expression."""

import math
import operator
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from islands.outputs.formulas.formula import Formula
from islands_engine.formulas.tree.expression import Expression
from islands_engine.formulas.tree.nodes import CONSTANT, VARIABLE
from islands_engine.formulas.tree.operators import EXP, OPERATORS
from islands_engine.formulas.tree.printing import number

_FLOAT_DIGITS = 17  # with fewer, SymPy would round the constants whenever it prints code
_LARGE_OFFSET = 30


def to_sympy(formula: Formula) -> Any:
    return _convert(formula.expression, [sympy.Symbol(name) for name in formula.names])


def _convert(node: Expression, variables: list[Any]) -> Any:
    if node.code == VARIABLE:
        return variables[int(node.value)]
    if node.code == CONSTANT:
        return _constant(node.value)
    arguments = [_convert(child, variables) for child in node.children]
    if not node.custom:
        return _apply(node.code, arguments)
    if node.custom.definition:
        return _convert(node.custom.definition, arguments)
    return sympy.Function(node.custom.name)(*arguments)


def _constant(value: float) -> Any:
    if value == math.pi:
        return sympy.pi
    text = number(value)
    return sympy.Integer(text) if text.lstrip("-").isdigit() else sympy.Float(text, _FLOAT_DIGITS)


def _apply(code: int, arguments: list[Any]) -> Any:
    record = OPERATORS[code]
    if code == EXP:
        # SymPy would turn exp(t - 800.0) into a product that overflows; it leaves fractions be.
        offset, rest = arguments[0].as_coeff_Add()
        arguments = (
            [rest + sympy.Rational(str(offset))] if abs(offset) > _LARGE_OFFSET else arguments
        )
    if record.sympy and not record.sympy.isidentifier():
        return sympy.Lambda(sympy.symbols("a b")[: record.arity], record.sympy)(*arguments)
    if record.symbol:
        return getattr(operator, record.name.replace("div", "truediv"))(*arguments)
    return getattr(sympy, record.sympy or record.name)(*arguments)


class _Printer(StrPrinter):
    """Spells out each symbol, so that `sympify` never takes `E` or `gamma` for its own."""

    def _print_Symbol(self, symbol: Any) -> str:
        return f"Symbol({symbol.name!r})"

    def _print_AppliedUndef(self, call: Any) -> str:
        return f"Function({call.name!r})({self.stringify(call.args, ', ')})"

    def _print_Float(self, value: Any) -> str:
        return repr(float(value))


def sympy_text(formula: Formula) -> str:
    return _Printer().doprint(to_sympy(formula))
