"""A fixed outer form, such as `exp(-f(t))*g(x, y)`, whose parts evolve.

Every formula holds the whole form, with a mark above each part and above each of the form's own
numbers. Variation and algebra stay below the marks of the parts.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from islands_engine.chance import Stream, below
from islands_engine.errors import InputError, unknown
from islands_engine.formulas.evaluation.values import predict
from islands_engine.formulas.model.grammar import Grammar
from islands_engine.formulas.tree.expression import Expression, Own, call, constant, to_tree, walk
from islands_engine.formulas.tree.nodes import (
    CONSTANT,
    MAX_NODES,
    MAX_PARTS,
    VARIABLE,
    Tree,
    code_of,
    column_of,
    find_parts,
    push_constant,
    start_of,
    variable,
)
from islands_engine.formulas.tree.operators import ADD, DIV, FIXED, MARKS, MUL, NEG, PART, POW, SUB
from islands_engine.formulas.tree.parsing import read
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import helper

_EMPTY = call(PART, constant(1))
_ARITHMETIC = (CONSTANT, ADD, SUB, MUL, DIV, NEG)


class Form:
    def __init__(self, text: str, names: Sequence[str], own: Own) -> None:
        """A name that is no input, with no arguments, is a constant to fit."""
        self.text, self.takes = text, dict[str, list[int]]()

        def part(name: str, arguments: list[Expression]) -> Expression:
            if name in self.takes:
                raise InputError(f"the form has {name} twice; each part may appear once")
            if name in names:
                raise InputError(f"{name} is an input, so the form cannot call it")
            for argument in arguments:
                if argument == _EMPTY:
                    raise unknown("variable", self.takes.popitem()[0], names)
                if argument.code != VARIABLE:
                    raise InputError(f"in the form, {name} is a part, and takes only inputs")
            self.takes[name] = [int(argument.value) for argument in arguments]
            return _EMPTY

        self.blank = _fix_numbers(fold_exponents(read(text, names, own, part)))
        if not 0 < len(self.takes) <= MAX_PARTS:
            raise InputError(f"a form needs from 1 to {MAX_PARTS} parts to evolve, such as f(x)")
        if len(to_tree(self.blank)) > MAX_NODES:
            raise InputError("the form is too large")

    def teach(self, grammar: Any) -> None:
        tree = to_tree(self.blank)
        grammar["parts"], grammar["blank_length"] = len(self.takes), len(tree)
        grammar["blank"][: len(tree)] = tree
        for place, columns in enumerate(self.takes.values()):
            grammar["part_takes"][place, columns] = True

    def mark(self, plain: Expression) -> Expression:
        """A formula that the user wrote, with the marks put in."""

        def match(pattern: Expression, given: Expression) -> Expression:
            if pattern.code == PART:
                return pattern.over([given])
            if pattern.code == FIXED:  # the guess's numbers may have been nudged, to set them free
                alike = math.isclose(given.value, pattern.children[0].value, abs_tol=1e-11)
                return pattern if given.code == CONSTANT and alike else given
            if pattern.code != given.code:
                return given
            return given.over(map(match, pattern.children, given.children))

        return match(self.blank, plain)


def fold_exponents(node: Expression) -> Expression:
    """`x**(3/2)` becomes `x**1.5`, whose units are plain to see."""
    children = [fold_exponents(child) for child in node.children]
    if node.code == POW and all(each.code in _ARITHMETIC for each in walk(children[1])):
        value = predict(to_tree(children[1]), [np.zeros(1)])[0]
        children[1] = constant(value) if math.isfinite(value) else children[1]
    return node.over(children)


def _fix_numbers(node: Expression) -> Expression:
    if node.code == CONSTANT:
        return call(FIXED, node)
    return node if node.code == PART else node.over(map(_fix_numbers, node.children))


def parts_of(marked: Expression) -> Iterator[Expression]:
    return (node.children[0] for node in walk(marked) if node.code == PART)


def within_parts(formula: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """Changes each part or, if there is no form, the whole."""

    def visit(node: Expression) -> Expression:
        return node.over(map(change if node.code == PART else visit, node.children))

    return visit(formula) if any(parts_of(formula)) else change(formula)


def unmarked(node: Expression) -> Expression:
    if node.code in MARKS:
        return unmarked(node.children[0])
    return node.over([unmarked(child) for child in node.children])


@helper
def draw_part(grammar: Grammar, stream: Stream) -> int:
    return below(stream, grammar.parts) if grammar.parts > 1 else 0


@helper
def takes(grammar: Grammar, part: int, column: int) -> bool:
    return not grammar.parts or grammar.part_takes[part, column] != 0


@helper
def confine(tree: Tree, grammar: Grammar, stream: Stream) -> None:
    """Puts one of a part's own inputs, or else a number, in place of each that it may not have."""
    roots = scratch(MAX_PARTS, np.int64)
    for part in range(find_parts(tree, roots)):
        for index in range(start_of(tree, roots[part]), roots[part] + 1):
            if code_of(tree[index]) == VARIABLE and not takes(
                grammar, part, column_of(tree[index])
            ):
                push_constant(tree, index, 2.0)
                seen = 0
                for column in range(grammar.columns):
                    seen += takes(grammar, part, column)
                    if takes(grammar, part, column) and not below(stream, seen):
                        tree[index] = variable(column)
