"""A template, such as `a*exp(-f(t))*g(x, y)`: a formula around parts that evolve or are fitted.

A call of an unknown name is a tree that evolves, and an unknown name alone is a parameter. Every
formula holds the whole template, with a mark above the first use of each part and above each of the
template's own numbers. A later use of a part is a reference to it, so it is evaluated, fitted and
charged for once. Variation and algebra stay below the marks of the parts.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from islands_engine.chance import Stream, below
from islands_engine.errors import InputError, unknown
from islands_engine.formulas.evaluation.values import constant_value
from islands_engine.formulas.model.grammar import Grammar
from islands_engine.formulas.tree.expression import (
    NO_CUSTOM,
    Custom,
    Expression,
    call,
    chained,
    constant,
    fixed,
    parts_of,
    to_tree,
    walk,
)
from islands_engine.formulas.tree.nodes import (
    CONSTANT,
    MAX_PARTS,
    REFERENCE,
    VARIABLE,
    Tree,
    code_of,
    find_parts,
    index_of,
    leaf,
    push_parameter,
    start_of,
)
from islands_engine.formulas.tree.operators import (
    ADD,
    DIV,
    FIXED,
    JOIN,
    MUL,
    NEG,
    PART,
    POW,
    SUB,
    UNWRITTEN,
)
from islands_engine.formulas.tree.parsing import read
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import helper

_EMPTY = call(PART, constant(1))
_ARITHMETIC = (CONSTANT, ADD, SUB, MUL, DIV, NEG)


class Template:
    def __init__(self, blank: Expression, takes: dict[str, list[int]]) -> None:
        """`blank` has each part at its least. `takes` gives the columns of each, by its name."""
        self.blank, self.takes = blank, takes

    @classmethod
    def read(
        cls, outputs: Sequence[str], names: Sequence[str], custom: Custom = NO_CUSTOM
    ) -> "Template":
        """From the text of each output. They may share parts."""
        takes: dict[str, list[int]] = {}

        def part(name: str, arguments: list[Expression]) -> Expression:
            if name in names:
                raise InputError(f"{name} is an input, so the form cannot call it")
            for argument in arguments:
                if argument == _EMPTY and not takes[last := list(takes)[-1]]:
                    raise unknown("variable", last, names)
                if argument.code != VARIABLE:
                    raise InputError(f"in the form, {name} is a part, and takes only inputs")
            columns = [int(argument.value) for argument in arguments]
            if name not in takes:
                takes[name] = columns
                return _EMPTY
            if takes[name] != columns:
                raise InputError(f"the form gives {name} other inputs in another place")
            return Expression(REFERENCE, (), list(takes).index(name))

        read_outputs = [fold_exponents(read(text, names, custom, part)) for text in outputs]
        return cls(_hold_numbers(chained(JOIN, read_outputs)), takes)

    @classmethod
    def whole(cls, columns: int) -> "Template":
        """One tree of all the inputs."""
        return cls(_EMPTY, {"f": list(range(columns))})

    def under(self, operator: int) -> "Template":
        return Template(call(operator, self.blank), self.takes)

    @property
    def shared(self) -> list[int]:
        """The parts that are used more than once."""
        return sorted({int(node.value) for node in walk(self.blank) if node.code == REFERENCE})

    def teach(self, grammar: Grammar) -> None:
        if not 0 < len(self.takes) <= MAX_PARTS:
            raise InputError(f"a form needs from 1 to {MAX_PARTS} parts to evolve, such as f(x)")
        if len(tree := to_tree(self.blank)) > grammar["max_nodes"]:
            raise InputError("the form is too large")
        grammar["parts"], grammar["blank_length"] = len(self.takes), len(tree)
        grammar["blank"][: len(tree)] = tree
        grammar["known"] |= UNWRITTEN
        for place, columns in enumerate(self.takes.values()):
            grammar["part_takes"][place, columns] = True

    def mark(self, plain: Expression) -> Expression:
        """A formula that the user wrote, with the marks put in as far as it has this form."""
        parts: list[Expression] = []

        def match(pattern: Expression, given: Expression) -> Expression:
            if pattern.code == PART:
                parts.append(given)
                return pattern.over([given])
            if pattern.code == REFERENCE:
                first = parts[int(pattern.value) :][:1]
                return pattern if first and _reads_alike(first[0], given) else given
            if pattern.code == FIXED:
                return pattern if given.is_number(pattern.children[0].value) else given
            if pattern.code != given.code:
                return given
            return given.over(map(match, pattern.children, given.children))

        return match(self.blank, plain)


def _reads_alike(first: Expression, second: Expression) -> bool:
    return [(n.code, n.value) for n in walk(first)] == [(n.code, n.value) for n in walk(second)]


def fold_exponents(node: Expression) -> Expression:
    """`x**(3/2)` becomes `x**1.5`, whose units are plain to see."""
    children = list(map(fold_exponents, node.children))
    if node.code == POW and children[1].children:
        if all(each.code in _ARITHMETIC for each in walk(children[1])):
            value = constant_value(to_tree(children[1]))
            children[1] = fixed(value) if math.isfinite(value) else children[1]
    return node.over(children)


def _hold_numbers(node: Expression) -> Expression:
    if node.code == CONSTANT:
        return call(FIXED, constant(node.value))
    return node if node.code == PART else node.over(map(_hold_numbers, node.children))


def within_parts(formula: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """Changes each part or, if there is no template, the whole."""

    def visit(node: Expression) -> Expression:
        return node.over(map(change if node.code == PART else visit, node.children))

    return visit(formula) if parts_of(formula) else change(formula)


@helper
def draw_part(grammar: Grammar, stream: Stream) -> int:
    return below(stream, grammar.parts) if grammar.parts > 1 else 0


@helper
def takes(grammar: Grammar, part: int, column: int) -> bool:
    return not grammar.has_form or grammar.part_takes[part, column] != 0


@helper
def confine(tree: Tree, grammar: Grammar, stream: Stream) -> None:
    """Puts one of a part's own inputs, or else a number, in place of each that it may not have."""
    roots = scratch(MAX_PARTS, np.int64)
    for part in range(find_parts(tree, roots)):
        for index in range(start_of(tree, roots[part]), roots[part] + 1):
            if code_of(tree[index]) != VARIABLE or takes(grammar, part, index_of(tree[index])):
                continue
            push_parameter(tree, index, 2.0)
            seen = 0
            for column in range(grammar.columns):
                seen += takes(grammar, part, column)
                if takes(grammar, part, column) and not below(stream, seen):
                    tree[index] = leaf(VARIABLE, column)
