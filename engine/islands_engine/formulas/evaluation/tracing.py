"""Reads the user's function as a formula, by calling it on stand-ins that record what is done.

A function that is one runs on many rows at once, has exact slopes and can be exported.
"""

import builtins
import dis
import math
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from islands_engine.errors import InputError
from islands_engine.formulas.tree.expression import Expression, constant, variable
from islands_engine.formulas.tree.parsing import FUNCTIONS

_MOST_NODES = 255  # of a definition; a larger function is compiled as it stands
_NAMES = FUNCTIONS | {
    theirs: FUNCTIONS[ours]
    for theirs, ours in {
        **{"subtract": "sub", "multiply": "mul", "divide": "div", "power": "pow"},
        **{"negative": "neg", "absolute": "abs", "fabs": "abs", "expit": "logistic"},
    }.items()
}


def _method(name: str, swap: bool = False) -> Callable[..., "_Traced"]:
    return lambda *arguments: _record(name, *arguments[:: -1 if swap else 1])


class _Traced:
    def __init__(self, expression: Expression, nodes: int = 1) -> None:
        if nodes > _MOST_NODES:
            raise OverflowError
        self.expression, self.nodes = expression, nodes

    __add__, __radd__ = _method("add"), _method("add", swap=True)
    __sub__, __rsub__ = _method("sub"), _method("sub", swap=True)
    __mul__, __rmul__ = _method("mul"), _method("mul", swap=True)
    __truediv__, __rtruediv__ = _method("div"), _method("div", swap=True)
    __pow__, __rpow__ = _method("pow"), _method("pow", swap=True)
    __neg__, __abs__ = _method("neg"), _method("abs")

    def __array_ufunc__(self, ufunc: np.ufunc, _: str, *arguments: Any) -> "_Traced":
        return _record(ufunc.__name__, *arguments)

    def __bool__(self) -> bool:
        raise TypeError("a branch")

    def __eq__(self, other: object) -> bool:
        return bool(self)


def _traced(value: Any) -> _Traced:
    if not isinstance(value, _Traced) and not math.isfinite(value):
        raise ValueError("no formula holds such a number")
    return value if isinstance(value, _Traced) else _Traced(constant(value))


def _record(name: str, *arguments: Any) -> _Traced:
    given = [_traced(argument) for argument in arguments]
    if len(given) != _NAMES[name].operator.arity:
        raise TypeError("other arguments")
    if name in ("pow", "power") and given[1].expression.is_number(2):
        return _record("square", given[0])
    expression = _NAMES[name].over(each.expression for each in given)
    return _Traced(expression, 2 + sum(each.nodes for each in given))


def _stand_in(value: Any) -> Any:
    """`math` and the built-in functions want real floats, unlike NumPy."""
    if value is math:
        return types.SimpleNamespace(**{name: _stand_in(each) for name, each in vars(math).items()})
    if not (isinstance(value, types.BuiltinFunctionType) and value.__name__ in _NAMES):
        return value

    def function(*arguments: Any) -> Any:
        traced = any(isinstance(argument, _Traced) for argument in arguments)
        return _record(value.__name__, *arguments) if traced else value(*arguments)

    return function


def rebound(function: Any, other: Callable[[Any], Any], wrap: Callable[[Any], Any]) -> Any:
    """`wrap` of a copy of a function. Those that it calls are treated alike, and each other value
    that it takes from outside is replaced by `other` of it."""
    copies: dict[Any, Any] = {}

    def convert(value: Any) -> Any:
        value = getattr(value, "py_func", value)
        if not isinstance(value, types.FunctionType) or str(value.__module__).startswith("numpy"):
            return other(value)
        if value not in copies:
            steps = [step.opname for step in dis.get_instructions(value)]
            if steps.count("PUSH_EXC_INFO") > steps.count("WITH_EXCEPT_START"):
                raise InputError(
                    f"{value.__name__} catches exceptions, but compiled arithmetic raises"
                    " nothing; test its arguments with `if`"
                )
            cells = tuple(types.CellType() for _ in value.__closure__ or ())
            copy = types.FunctionType(value.__code__, {}, None, value.__defaults__, cells)
            copies[value] = wrap(copy)
            for cell, original in zip(cells, value.__closure__ or (), strict=True):
                cell.cell_contents = convert(original.cell_contents)
            outside = vars(builtins) | value.__globals__
            copy.__globals__.update(__name__=value.__module__, __builtins__=builtins)
            copy.__globals__.update(
                {name: convert(outside[name]) for name in _names(value.__code__) if name in outside}
            )
        return copies[value]

    return convert(function)


def _names(code: types.CodeType) -> list[str]:
    inner = [each for each in code.co_consts if isinstance(each, types.CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def trace(function: Callable[..., float], arity: int) -> Expression | None:
    """None if it branches, or uses what no formula can."""
    try:
        copy = rebound(function, _stand_in, lambda each: each)
        return _traced(copy(*[_Traced(variable(place)) for place in range(arity)])).expression
    except Exception:  # whatever it is, compiling the function as it stands will do or will say why
        return None
