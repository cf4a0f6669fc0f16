"""Reads formulas, as infix text or s-expressions. Nothing is ever executed."""

import ast
import functools
import keyword
import math
import re
import unicodedata
import warnings
from collections.abc import Sequence

import numpy as np

from engine.errors import InputError, unknown
from engine.formulas.expression import Expression, call, constant, size, to_tree, variable
from engine.formulas.nodes import MAX_NODES
from engine.formulas.operators import ADD, CODES, DIV, MUL, NEG, OPERATORS, POW, SQUARE, SUB

MAX_TEXT = 100_000
_INFIX = {ast.Add: ADD, ast.Sub: SUB, ast.Mult: MUL, ast.Div: DIV, ast.Pow: POW}
_FUNCTIONS = CODES | {"asin": CODES["arcsin"], "atan": CODES["arctan"], "ln": CODES["log"]}
_HEADS = _FUNCTIONS | {"+": ADD, "-": SUB, "*": MUL, "/": DIV, "**": POW, "^": POW}
_RESERVED = {"pi", *keyword.kwlist, "__debug__", *(op.name for op in OPERATORS if not op.symbol)}
_TOO_LARGE = f"a formula may have at most {MAX_NODES} operators, names and numbers"


def variable_names(headings: Sequence[str]) -> list[str]:
    """A distinct Python name for each heading. One that is already a free name is kept."""
    taken = {heading for heading in headings if _as_name(heading) == heading}
    names: dict[str, None] = {}
    for heading in headings:
        name = stem = _as_name(heading)
        copies = 1
        while name in names or (name != heading and name in taken):
            copies += 1
            name = f"{stem}_{copies}"
        names[name] = None
    return list(names)


def _as_name(heading: str) -> str:
    name = unicodedata.normalize("NFKC", heading)  # as Python does to names
    if not name.isidentifier():
        kept = "".join(letter if f"x{letter}".isidentifier() else " " for letter in name)
        name = "_".join(kept.split())
    name = name if name.isidentifier() else f"x{name}"
    return f"{name}_" if name in _RESERVED else name


def parse(text: str, names: Sequence[str]) -> np.ndarray:
    if len(text) > MAX_TEXT:
        raise InputError(_TOO_LARGE)
    try:
        expression = _read(text.strip(), names)
    except (RecursionError, MemoryError):
        raise InputError(_TOO_LARGE) from None
    if size(expression) > MAX_NODES:
        raise InputError(_TOO_LARGE)
    return to_tree(expression)


def _read(text: str, names: Sequence[str]) -> Expression:
    """`(- x)` and `(+ 1 -2)` mean the same either way, but `(- 1 -2)` is an s-expression."""
    tokens = re.findall(r"[()]|[^\s()]+", text)
    if len(tokens) > 2 and tokens[0] == "(" and tokens[1] in _HEADS and tokens[1] not in names:
        if re.match(r"\(\s*[^\s()]+\s", text):
            return _read_sexpr(tokens, names)
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = ast.parse(" ".join(text.replace("^", "**").split()), mode="eval")
    except (SyntaxError, ValueError) as error:
        reason = getattr(error, "msg", error)
        raise InputError(f"cannot read the formula {text[:80]!r}: {reason}") from None
    return _from_python(parsed.body, names)


def _from_python(node: ast.expr, names: Sequence[str]) -> Expression:
    match node:
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            return _number(value)
        case ast.UnaryOp(ast.USub(), ast.Constant() as operand):
            return constant(-_from_python(operand, names).value)
        case ast.UnaryOp(ast.USub(), operand):
            return call(NEG, _from_python(operand, names))
        case ast.UnaryOp(ast.UAdd(), operand):
            return _from_python(operand, names)
        case ast.Name(name):
            return _name(name, names)
        case ast.BinOp(base, ast.Pow(), ast.Constant(int(2))):
            return call(SQUARE, _from_python(base, names))
        case ast.BinOp(left, sign, right) if type(sign) in _INFIX:
            return call(_INFIX[type(sign)], _from_python(left, names), _from_python(right, names))
        case ast.Call(ast.Name(name), arguments, []):
            if name not in _FUNCTIONS:
                raise unknown("function", name, _FUNCTIONS)
            return _call(name, _FUNCTIONS[name], [_from_python(each, names) for each in arguments])
    raise InputError(f"a formula cannot contain {ast.unparse(node)[:80]!r}")


def _read_sexpr(tokens: list[str], names: Sequence[str]) -> Expression:
    remaining = tokens[::-1]

    def item() -> Expression:
        token = remaining.pop()
        if token != "(":
            try:
                value = float(token) if token not in names else None
            except ValueError:
                value = None
            return _name(token, names) if value is None else _number(value)
        head, arguments = remaining.pop(), []
        if head not in _HEADS:
            raise unknown("operator", head, _HEADS)
        while remaining[-1] != ")":
            arguments.append(item())
        remaining.pop()
        code = _HEADS[head]
        if len(arguments) == 1 and code in (SUB, DIV):
            return call(NEG, *arguments) if code == SUB else call(DIV, constant(1), *arguments)
        if arguments and code in (ADD, SUB, MUL, DIV):
            return functools.reduce(functools.partial(call, code), arguments)
        return _call(head, code, arguments)

    try:
        expression = item()
    except IndexError:
        raise InputError("the s-expression lacks a closing bracket") from None
    if remaining:
        raise InputError(f"{remaining[-1]!r} follows the end of the s-expression")
    return expression


def _call(name: str, code: int, arguments: list[Expression]) -> Expression:
    if len(arguments) != (arity := OPERATORS[code].arity):
        raise InputError(f"{name} takes {arity} argument{'s' * (arity > 1)}, not {len(arguments)}")
    return call(code, *arguments)


def _name(name: str, names: Sequence[str]) -> Expression:
    if name in names:
        return variable(names.index(name))
    if name == "pi":
        return constant(math.pi)
    raise unknown("variable", name, names)


def _number(value: float) -> Expression:
    if not abs(value) <= np.finfo(float).max.item():
        raise InputError("a number in the formula is not finite")
    return constant(value)
