"""A formula as nested tuples, for the Python code that reads, prints and tidies it."""

import functools
import struct
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.tree import nodes
from islands_engine.formulas.tree.nodes import CONSTANT, LARGEST_FIXED, REFERENCE, VARIABLE
from islands_engine.formulas.tree.operators import BINARY, BY_CODE, DIV, FIXED, MUL, PART, Operator

Custom = Mapping[int, Operator]  # the user's own operators, by code
NO_CUSTOM: Custom = {}


class Expression(NamedTuple):
    code: int
    children: tuple["Expression", ...] = ()
    value: float = 0  # of a constant; the index of any other leaf
    custom: Operator | None = None
    is_fixed: bool = False  # a constant that is no parameter

    @property
    def operator(self) -> Operator:
        return self.custom or BY_CODE[self.code]

    def over(self, children: Iterable["Expression"]) -> "Expression":
        return Expression(self.code, tuple(children), self.value, self.custom, self.is_fixed)

    def is_number(self, value: float) -> bool:
        return self.code == CONSTANT and self.value == value


def constant(value: float) -> Expression:
    return Expression(CONSTANT, (), float(value))


def fixed(value: float) -> Expression:
    return Expression(CONSTANT, (), float(value), None, True)


def variable(column: int) -> Expression:
    return Expression(VARIABLE, (), column)


def call(code: int, *children: Expression) -> Expression:
    return Expression(code, children)


def chained(code: int, parts: Iterable[Expression]) -> Expression:
    """`(a + b) + c` from a, b and c."""
    return functools.reduce(functools.partial(call, code), parts)


def quotient(above: list[Expression], below: list[Expression]) -> Expression:
    top = chained(MUL, above or [fixed(1)])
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


def parts_of(marked: Expression) -> list[Expression]:
    return [node.children[0] for node in walk(marked) if node.code == PART]


def unmarked(marked: Expression) -> Expression:
    """As it is printed: without a template's marks, and with each reference written out."""
    parts = parts_of(marked)

    def visit(node: Expression) -> Expression:
        if node.code == REFERENCE:
            return parts[int(node.value)]
        if node.code in (PART, FIXED):
            return node.children[0]
        return node.over(map(visit, node.children))

    return visit(marked) if parts else marked


def size(expression: Expression) -> int:
    """Of its text. A reference counts as one name, so a template is to be `unmarked` first."""
    return sum(BY_CODE[node.code].size if node.children else 1 for node in walk(expression))


def depth(expression: Expression) -> int:
    level, levels = [expression], 0
    while level:
        level, levels = [child for node in level for child in node.children], levels + 1
    return levels


def to_tree(expression: Expression) -> np.ndarray:
    words: list[int] = []
    spans: list[int] = []
    for code, children, value, _, is_fixed in walk(expression):
        span = 1 + sum(spans.pop() for _ in children)
        spans.append(span)
        if code == CONSTANT:
            if not (
                is_fixed and -LARGEST_FIXED <= value < LARGEST_FIXED and (2 * value).is_integer()
            ):
                words += struct.unpack("q", struct.pack("d", value))
                continue
            value = 2 * (value + LARGEST_FIXED)
        fields = len(children) << nodes.ARITY_SHIFT | int(value) << nodes.INDEX_SHIFT
        words.append(nodes.TAG << nodes.TAG_SHIFT | fields | span << nodes.SPAN_SHIFT | code)
    return np.array(words, np.int64)


def from_tree(tree: np.ndarray, custom: Custom = NO_CUSTOM) -> Expression:
    stack: list[Expression] = []
    for word, value in zip(tree.tolist(), tree.view(float).tolist(), strict=True):
        code, index = word & nodes.CODE_MASK, word >> nodes.INDEX_SHIFT & nodes.FIELD_MASK
        if word >> nodes.TAG_SHIFT != nodes.TAG:
            stack.append(Expression(CONSTANT, (), value))
        elif code == CONSTANT:
            stack.append(fixed(index / 2 - LARGEST_FIXED))
        elif code in (VARIABLE, REFERENCE):
            stack.append(Expression(code, (), index))
        else:
            arity = 1 + (BINARY >> code & 1)
            stack[-arity:] = [Expression(code, tuple(stack[-arity:]), 0, custom.get(code))]
    return stack[-1]


def printed_size(tree: np.ndarray) -> int:
    return size(unmarked(from_tree(tree)))


def operators_in(expression: Expression) -> int:
    """Bit i is set if it uses operator i."""
    return sum({1 << node.code for node in walk(expression) if node.children})
