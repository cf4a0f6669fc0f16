"""The units of a template's parts, each of which has one unit however often it is used.

The gaps that `units.deduce` finds are linear in the units of the leaves, and must all be zero.
"""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.values import constant_value
from islands_engine.formulas.model.units import KnownUnits, gaps_of_nodes
from islands_engine.formulas.tree.expression import (
    Expression,
    call,
    constant,
    parts_of,
    to_tree,
    variable,
    walk,
)
from islands_engine.formulas.tree.nodes import REFERENCE, VARIABLE
from islands_engine.formulas.tree.operators import CODES, EXP, FIXED, MUL, PART, POW, SUB

_TINY = 1e-8
_LARGEST_PURE = 12  # a written number such as 9.81 or 300 may well have a unit


class PartUnits(NamedTuple):
    powers: np.ndarray  # for each part, of the units of each input and the target
    are_forced: np.ndarray  # whether no other units would do


def solve_units(formula: Expression, columns: np.ndarray, values_known: bool) -> PartUnits | None:
    """None if no units can satisfy it. `columns` blends those of the inputs and the target.

    `formula` is marked, and each of its parts is a parameter if `values_known`. Small whole numbers
    are taken to be pure, if they can be.
    """
    known, parts = np.flatnonzero(np.isfinite(columns)), len(parts_of(formula))
    for trusted in (True, False):
        equations = _equations(_Leaves(formula, len(columns), trusted, values_known))
        given, sought = equations[:, known], np.delete(equations, known, axis=1)
        # Only as many equations as are needed, for N and kg*m/s**2 agree and yet differ.
        chosen = _independent(sought[::-1])
        first, needed = len(columns) - len(known), sought[::-1][chosen]
        forced = (np.linalg.pinv(needed) @ needed).diagonal()[first : first + parts] > 1 - _TINY
        # A part that may have any units gets none.
        system = np.vstack([needed, np.eye(sought.shape[1])[first : first + parts]])
        sides = np.vstack([given[::-1][chosen], np.zeros((parts, len(known)))])
        powers = -np.linalg.pinv(system[rows := _independent(system)]) @ sides[rows]
        if abs((sought @ powers + given) @ columns[known]).max() < _TINY:
            every = np.zeros((parts, len(columns)))
            every[:, known] = powers[first : first + parts]
            return PartUnits(every, forced)
    return None


def _independent(rows: np.ndarray) -> list[int]:
    """The first rows that span them all, by Gram-Schmidt."""
    basis, chosen = np.empty((0, rows.shape[1])), list[int]()
    for place, row in enumerate(rows):
        if (length := np.linalg.norm(new := row - basis.T @ (basis @ row))) > _TINY:
            basis, chosen = np.vstack([basis, new / length]), [*chosen, place]
    return chosen


def _equations(leaves: "_Leaves") -> np.ndarray:
    """A row for each node, and a column for each leaf. The target is a leaf too."""
    tree = to_tree(call(SUB, variable(leaves.target), leaves.formula))
    gaps = np.empty((leaves.count, len(tree)))
    for place, row in enumerate(gaps):
        units = np.append(np.arange(leaves.count) == place, np.nan)
        gaps_of_nodes(tree, KnownUnits(units, np.empty(0)), row)
    return gaps.T


class _Leaves:
    """The formula with a variable for each part and each number that may have units."""

    def __init__(self, marked: Expression, columns: int, trusted: bool, values_known: bool) -> None:
        self.parts, self.trusted, self.values_known = parts_of(marked), trusted, values_known
        self.target, self.count, self.seen = columns - 1, columns + len(self.parts), 0
        self.formula = self._visit(marked)

    def _new(self) -> Expression:
        self.count += 1
        return variable(self.count - 1)

    def _visit(self, node: Expression) -> Expression:
        if node.code in (PART, REFERENCE):
            part = self.seen if node.code == PART else int(node.value)
            self.seen += node.code == PART
            return variable(self.target + 1 + part)
        if node.code == FIXED:
            value = node.children[0].value
            is_plain = (
                (2 * value).is_integer() and abs(value) <= _LARGEST_PURE
            ) or value == math.pi
            return _PURE if self.trusted and is_plain else self._new()
        visited = node.over(map(self._visit, node.children))
        if node.code != POW or any(each.code == VARIABLE for each in walk(node.children[1])):
            return visited
        base, exponent = visited.children
        if self.values_known or node.children[1].code == FIXED:
            power = constant_value(to_tree(self._filled(node.children[1])))
            return call(MUL, call(POW, base, constant(power)), call(EXP, exponent))
        return call(MUL, call(MUL, self._new(), call(CODES["sign"], base)), call(EXP, exponent))

    def _filled(self, node: Expression) -> Expression:
        if node.code == REFERENCE:
            return self.parts[int(node.value)]
        return node.over(map(self._filled, node.children))


_PURE = call(EXP, constant(0))  # unlike a constant, it cannot take on units
