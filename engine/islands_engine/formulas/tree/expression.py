"""A formula as nested tuples, for the Python code that reads, prints and tidies it."""

import functools
import struct
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.tree import nodes
from islands_engine.formulas.tree.nodes import CONSTANT, VARIABLE
from islands_engine.formulas.tree.operators import (
    BINARY,
    BUILT_IN,
    CUBE,
    DIV,
    MARKS,
    MUL,
    SQUARE,
    Operator,
)

Own = Mapping[int, Operator]  # the user's own operators, by code
NO_OWN: Own = {}


class Expression(NamedTuple):
    code: int
    children: tuple["Expression", ...] = ()
    value: float = 0  # of a constant; a variable's column
    own: Operator | None = None

    @property
    def operator(self) -> Operator:
        return self.own or BUILT_IN[self.code]

    def over(self, children: Iterable["Expression"]) -> "Expression":
        return self._replace(children=tuple(children))


def constant(value: float) -> Expression:
    return Expression(CONSTANT, (), float(value))


def variable(column: int) -> Expression:
    return Expression(VARIABLE, (), column)


def call(code: int, *children: Expression) -> Expression:
    return Expression(code, children)


def chained(code: int, parts: Iterable[Expression]) -> Expression:
    """`(a + b) + c` from a, b and c."""
    return functools.reduce(functools.partial(call, code), parts)


def quotient(above: list[Expression], below: list[Expression]) -> Expression:
    top = chained(MUL, above or [constant(1)])
    return call(DIV, top, chained(MUL, below)) if below else top


def factors_of(product: Expression) -> tuple[list[Expression], list[Expression]]:
    """The reverse of `quotient`."""
    if product.code not in (MUL, DIV):
        return [product], []
    (above, below), last = map(factors_of, product.children)
    more_above, more_below = last if product.code == MUL else last[::-1]
    return above + more_above, below + more_below


def walk(expression: Expression) -> Iterator[Expression]:
    """Its nodes in postfix order."""
    pending, reverse = [expression], []
    while pending:
        reverse.append(node := pending.pop())
        pending += node.children
    return reversed(reverse)


def size(expression: Expression) -> int:
    return sum(
        1 + (node.code in (SQUARE, CUBE)) - (node.code in MARKS) for node in walk(expression)
    )


def to_tree(expression: Expression) -> np.ndarray:
    words: list[int] = []
    spans: list[int] = []
    for code, children, value, _ in walk(expression):
        span = 1 + sum(spans.pop() for _ in children)
        spans.append(span)
        if code == CONSTANT:
            words += struct.unpack("q", struct.pack("d", value))
        else:
            fields = len(children) << nodes.ARITY_SHIFT | int(value) << nodes.COLUMN_SHIFT
            words.append(nodes.TAG << nodes.TAG_SHIFT | fields | span << nodes.SPAN_SHIFT | code)
    return np.array(words, np.int64)


def from_tree(tree: np.ndarray, own: Own = NO_OWN) -> Expression:
    stack: list[Expression] = []
    for word, value in zip(tree.tolist(), tree.view(float).tolist(), strict=True):
        code = word & nodes.CODE_MASK
        if word >> nodes.TAG_SHIFT != nodes.TAG:
            stack.append(Expression(CONSTANT, (), value))
        elif code == VARIABLE:
            stack.append(variable(word >> nodes.COLUMN_SHIFT & nodes.FIELD_MASK))
        else:
            arity = 1 + (BINARY >> code & 1)
            stack[-arity:] = [Expression(code, tuple(stack[-arity:]), 0, own.get(code))]
    return stack[-1]


def operators_in(expression: Expression) -> int:
    """Bit i is set if it uses operator i."""
    return sum({1 << node.code for node in walk(expression) if node.children})
