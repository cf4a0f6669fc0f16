"""Compiles the user's own operators and loss."""

import functools
import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, Literal

import msgspec
import numba
import numpy as np
from numba.extending import is_jitted

from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.dispatch import make_apply, make_chain
from islands_engine.formulas.evaluation.tape import BUILT_IN_ONLY, Switches
from islands_engine.formulas.evaluation.tracing import rebound, trace
from islands_engine.formulas.tree.expression import Custom, Expression
from islands_engine.formulas.tree.nodes import CONSTANT, VARIABLE
from islands_engine.formulas.tree.operators import (
    CUSTOM_COMMONNESS,
    CUSTOM_LOSS,
    FIRST_CUSTOM,
    Operator,
)
from islands_engine.formulas.tree.parsing import read, variable_names
from islands_engine.formulas.tree.printing import infix
from islands_engine.jit.endless import bounded_njit, within
from islands_engine.jit.lanes import Lanes
from islands_engine.problem import Code

ARGUMENTS = ("a", "b")
MAX_CUSTOM = (CUSTOM_LOSS - FIRST_CUSTOM) // 2
_STEP = 2.0**-26  # of an argument, for a difference
_TRACING = 2.0  # seconds; it takes milliseconds, unless the function never returns
_alive: list[Any] = []  # compiled code that is known only by its address


class _Described(msgspec.Struct):
    arguments: Literal[1, 2]
    definition: str | None


def custom_code(place: int, arity: int) -> int:
    if place >= MAX_CUSTOM:
        raise InputError(f"a run may have at most {MAX_CUSTOM} operators of your own")
    return FIRST_CUSTOM + 2 * place + arity - 1


def unknown_operator(name: str, arity: int) -> Operator:
    """One whose code is not at hand. It can be printed, and has no values."""
    return Operator(name, _no_value, (_no_value,) * arity)


def _no_value(first: Lanes, *_: Lanes) -> Lanes:
    return first.like(math.nan)


def is_unknown(operator: Operator) -> bool:
    return operator.value is _no_value


def describe_custom(custom: Custom) -> dict[str, Any]:
    """Enough to read formulas that have these operators and, where they are formulas too, to work
    them out and export them with no code."""
    return {
        operator.name: {
            "arguments": operator.arity,
            "definition": operator.definition and infix(operator.definition, ARGUMENTS),
        }
        for operator in custom.values()
    }


def read_custom(described: Any, code: Code, fingerprints: Mapping[str, Any]) -> Custom:
    try:
        entries = msgspec.convert(described, dict[str, _Described])
    except msgspec.ValidationError:
        raise InputError("the result's own operators are damaged") from None
    if variable_names(list(entries)) != list(entries):
        raise InputError("the result's own operators do not have a formula's names")
    custom = {}
    for place, (name, entry) in enumerate(entries.items()):
        if entry.definition:
            definition = read(entry.definition, ARGUMENTS[: entry.arguments])
            operator = defined_operator(name, entry.arguments, definition)
        elif name in code:
            operator = custom_operator(name, code[name], str(fingerprints.get(name)))
        else:
            operator = unknown_operator(name, entry.arguments)
        custom[custom_code(place, operator.arity)] = operator
    return custom


@functools.lru_cache(maxsize=64)
def defined_operator(name: str, arity: int, definition: Expression) -> Operator:
    def slope(place: int) -> Callable[..., Lanes | float]:
        return lambda *given: _with_slope(definition, given[:arity], place)[1] or 0

    return Operator(
        name,
        lambda *arguments: _with_slope(definition, arguments, None)[0],
        tuple(map(slope, range(arity))),
        commonness=CUSTOM_COMMONNESS,
        definition=definition,
    )


@functools.lru_cache(maxsize=64)
def custom_operator(name: str, function: Callable[..., float], fingerprint: str) -> Operator:
    """Compiling freezes the values that it uses, so it is done again if its fingerprint changes."""
    arity = _arity(name, function)
    if definition := within(_TRACING, lambda: trace(function, arity)):
        return defined_operator(name, arity, definition)
    address = _compile(name, function, arity)

    def value(first: Lanes, *others: Lanes) -> Lanes:
        return first.each(address, *others)

    def slope(place: int) -> Callable[..., Lanes]:
        def difference(*given: Lanes) -> Lanes:
            *arguments, before = given
            start = arguments[place]
            arguments[place] = start + start.equals(0).pick(_STEP, _STEP * start)
            return (value(*arguments) - before) / (arguments[place] - start)

        return difference

    return Operator(name, value, tuple(map(slope, range(arity))), commonness=CUSTOM_COMMONNESS)


def switches_for(custom: Custom, loss: Operator | None = None) -> Switches:
    return _switches(tuple(custom.items()), loss) if custom or loss else BUILT_IN_ONLY


@functools.lru_cache(maxsize=64)
def _switches(custom: tuple[tuple[int, Operator], ...], loss: Operator | None) -> Switches:
    valued: Mapping[int, Operator] = dict(custom) | ({CUSTOM_LOSS: loss} if loss else {})
    apply = make_apply({code: (each.value, each.arity) for code, each in valued.items()})
    chain = make_chain(dict(custom))

    def custom_apply(a, b, c, d, e, f, g, h, i):  # type: ignore[no-untyped-def]
        apply(0, a, b, c, d, e, f, g, h, i)

    def custom_chain(a, b, c, d, e, f, g, h, i, j):  # type: ignore[no-untyped-def]
        chain(0, a, b, c, d, e, f, g, h, i, j)

    return Switches(
        *(_address(each, numba.void, numba.int64) for each in (custom_apply, custom_chain))
    )


def _address(function: Any, result: Any, argument: Any) -> int:
    signature = result(*[argument] * function.__code__.co_argcount)
    _alive.append(compiled := numba.cfunc(signature, error_model="numpy")(function))
    return compiled.address


def _arity(name: str, function: Callable[..., float]) -> int:
    if isinstance(function, np.ufunc):
        arity = function.nin
    else:
        try:
            parameters = inspect.signature(function).parameters.values()
        except (TypeError, ValueError):
            raise InputError(f"cannot tell what arguments {name} takes") from None
        arity = sum(parameter.default is parameter.empty for parameter in parameters)
    if arity not in (1, 2):
        raise InputError(f"{name} must take one float or two, not {arity}")
    return arity


def _compile(name: str, function: Callable[..., float], arity: int) -> int:
    """A function that raises gives NaN, as any operator does outside its domain."""
    njit = bounded_njit(function)

    def bounded(value: Any) -> Any:
        """Compiled helpers that are reached through their module get bounded loops too."""
        if not (isinstance(value, ModuleType) and any(map(is_jitted, vars(value).values()))):
            return value
        vars(copy := ModuleType(value.__name__))["__getattr__"] = functools.cache(
            lambda name: rebound(getattr(value, name), bounded, njit)
        )
        return copy

    inner = rebound(function, bounded, njit)

    def of_one(a: float) -> float:
        try:
            return float(inner(a))
        except Exception:
            return math.nan

    def of_two(a: float, b: float) -> float:
        try:
            return float(inner(a, b))
        except Exception:
            return math.nan

    try:
        return _address((of_one, of_two)[arity - 1], numba.float64, numba.float64)
    except Exception as error:
        raise InputError(f"cannot compile {name}: {_cause(str(error))}") from None


def _cause(message: str) -> str:
    """The first line of Numba's long story that says something, and the user's line."""
    lines = re.sub(r"\x1b\[[\d;]*m", "", message).splitlines()
    told = next((line for line in lines if line.strip() and "pipeline" not in line), "")
    where = re.search(r'File "([^"]*)", line (\d+)', "\n".join(lines))
    place = f" ({where[1]}, line {where[2]})" if where and where[1] != __file__ else ""
    return f"{told.strip().rstrip(':.')}{place}; it may use arithmetic, if, loops, math and NumPy"


def _with_slope(
    node: Expression, arguments: Sequence[Lanes], place: int | None
) -> tuple[Lanes, Any]:
    """A formula's value, and its slope in the argument at `place`; None where that is plainly 0."""
    if node.code == CONSTANT:
        return arguments[0].like(node.value), None
    if node.code == VARIABLE:
        return arguments[int(node.value)], 1 if node.value == place else None
    inputs, inner = zip(
        *[_with_slope(each, arguments, place) for each in node.children], strict=True
    )
    value = node.operator.value(*inputs)
    terms = [
        value.like(slope(*inputs, value)) * factor
        for slope, factor in zip(node.operator.slopes, inner, strict=True)
        if factor
    ]
    return value, sum(terms[1:], terms[0]) if terms else None
