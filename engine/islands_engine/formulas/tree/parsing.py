"""Reads formulas, as infix text or s-expressions. Nothing is ever executed."""

import ast
import keyword
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence

import numpy as np

from islands_engine.errors import InputError, unknown
from islands_engine.formulas.tree.expression import (
    NO_CUSTOM,
    Custom,
    Expression,
    call,
    chained,
    constant,
    depth,
    fixed,
    size,
    to_tree,
    variable,
)
from islands_engine.formulas.tree.nodes import MAX_DEPTH, MAX_SIZE
from islands_engine.formulas.tree.operators import (
    ADD,
    CODES,
    DIV,
    MUL,
    NEG,
    OPERATORS,
    OTHER_NAMES,
    POW,
    SQUARE,
    SUB,
)

Other = Callable[[str, list[Expression]], Expression]

MAX_TEXT = 100_000
_INFIX = {ast.Add: ADD, ast.Sub: SUB, ast.Mult: MUL, ast.Div: DIV, ast.Pow: POW}
FUNCTIONS = {name: call(CODES[OTHER_NAMES.get(name, name)]) for name in [*CODES, *OTHER_NAMES]}
_SIGNS = {
    sign: call(code)
    for sign, code in {"+": ADD, "-": SUB, "*": MUL, "/": DIV, "**": POW, "^": POW}.items()
}
_RESERVED = {"pi", *keyword.kwlist, "__debug__", *(op.name for op in OPERATORS if not op.symbol)}
_TOO_LARGE = (
    f"a formula may have at most {MAX_SIZE:,} operators, names and numbers, in {MAX_DEPTH} levels"
)


def variable_names(headings: Sequence[str]) -> list[str]:
    """A distinct Python name for each heading. One that is already a free name is kept."""
    taken = {heading for heading in headings if _as_name(heading) == heading}
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for heading in headings:
        name = stem = _as_name(heading)
        while name in names or (name != heading and name in taken):
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem}_{copies[stem]}"
        names[name] = None
    return list(names)


def _as_name(heading: str) -> str:
    name = unicodedata.normalize("NFKC", heading)  # as Python does to names
    if not name.isidentifier():
        kept = "".join(letter if f"x{letter}".isidentifier() else " " for letter in name)
        name = "_".join(kept.split())
    name = name if name.isidentifier() else f"x{name}"
    return f"{name}_" if name in _RESERVED else name


def parse(text: str, names: Sequence[str], custom: Custom = NO_CUSTOM) -> np.ndarray:
    return to_tree(read(text, names, custom))


def read(
    text: str, names: Sequence[str], custom: Custom = NO_CUSTOM, other: Other | None = None
) -> Expression:
    """`other` is asked about a name or a call that is not known, and is given its arguments."""
    if len(text) > MAX_TEXT:
        raise InputError(_TOO_LARGE)
    try:
        expression = _Reader(names, custom, other).read(text.strip())
    except (RecursionError, MemoryError):
        raise InputError(_TOO_LARGE) from None
    if depth(expression) > MAX_DEPTH or size(expression) > MAX_SIZE:
        raise InputError(_TOO_LARGE)
    return expression


class _Reader:
    def __init__(self, names: Sequence[str], custom: Custom, other: Other | None) -> None:
        self.names, self.other = names, other
        self.functions = FUNCTIONS | {
            operator.name: Expression(code, custom=operator) for code, operator in custom.items()
        }
        self.heads = self.functions | _SIGNS

    def read(self, text: str) -> Expression:
        """`(- x)` and `(+ 1 -2)` mean the same either way, but `(- 1 -2)` is an s-expression."""
        tokens = re.findall(r"[()]|[^\s()]+", text)
        if len(tokens) > 2 and tokens[0] == "(" and tokens[1] in self.heads:
            if tokens[1] not in self.names and re.match(r"\(\s*[^\s()]+\s", text):
                return self._sexpr(tokens)
        try:
            with warnings.catch_warnings(action="ignore"):
                parsed = ast.parse(" ".join(text.replace("^", "**").split()), mode="eval")
        except (SyntaxError, ValueError) as error:
            reason = getattr(error, "msg", error)
            raise InputError(f"cannot read the formula {text[:80]!r}: {reason}") from None
        return self._python(parsed.body)

    def _python(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(int() | float() as value) if not isinstance(value, bool):
                return _number(value)
            case ast.UnaryOp(ast.USub(), ast.Constant() as operand):
                return (number := self._python(operand))._replace(value=-number.value)
            case ast.UnaryOp(ast.USub(), operand):
                return call(NEG, self._python(operand))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._python(operand)
            case ast.Name(name):
                return self._name(name)
            case ast.BinOp(base, ast.Pow(), ast.Constant(int(2))):
                return call(SQUARE, self._python(base))
            case ast.BinOp(left, sign, right) if type(sign) in _INFIX:
                return call(_INFIX[type(sign)], self._python(left), self._python(right))
            case ast.Call(ast.Name(name), given, []):
                if name in self.functions:
                    return _call(name, self.functions[name], [*map(self._python, given)])
                if self.other:
                    return self.other(name, [*map(self._python, given)])
                raise unknown("function", name, self.functions)
        try:
            text = ast.unparse(node)
        except ValueError:  # it holds a number with more digits than Python will print
            text = type(node).__name__
        raise InputError(f"a formula cannot contain {text[:80]!r}")

    def _sexpr(self, tokens: list[str]) -> Expression:
        remaining = tokens[::-1]
        try:
            expression = self._item(remaining)
        except IndexError:
            raise InputError("the s-expression lacks a closing bracket") from None
        if remaining:
            raise InputError(f"{remaining[-1][:80]!r} follows the end of the s-expression")
        return expression

    def _item(self, remaining: list[str]) -> Expression:
        token = remaining.pop()
        if token != "(":
            try:
                value = (
                    (int if re.fullmatch(r"[-+]?\d{1,9}", token) else float)(token)
                    if token not in self.names
                    else None
                )
            except ValueError:
                value = None
            return self._name(token) if value is None else _number(value)
        head, arguments = remaining.pop(), []
        if head not in self.heads:
            raise unknown("operator", head, self.heads)
        while remaining[-1] != ")":
            arguments.append(self._item(remaining))
        remaining.pop()
        code = self.heads[head].code
        if len(arguments) == 1 and code in (SUB, DIV):
            return call(NEG, *arguments) if code == SUB else call(DIV, fixed(1), *arguments)
        if arguments and code in (ADD, SUB, MUL, DIV):
            return chained(code, arguments)
        return _call(head, self.heads[head], arguments)

    def _name(self, name: str) -> Expression:
        if name in self.names:
            return variable(self.names.index(name))
        if name == "pi":
            return constant(math.pi)
        if self.other:
            return self.other(name, [])
        raise unknown("variable", name, self.names)


def _call(name: str, head: Expression, arguments: list[Expression]) -> Expression:
    if len(arguments) != (arity := head.operator.arity):
        raise InputError(f"{name} takes {arity} argument{'s' * (arity > 1)}, not {len(arguments)}")
    return head.over(arguments)


def _number(value: float) -> Expression:
    """One that is written with no decimal point is fixed, until a guess or a template says more."""
    if not abs(value) <= np.finfo(float).max.item():
        raise InputError("a number in the formula is not finite")
    return fixed(value) if isinstance(value, int) else constant(value)
