"""The units of named constants. A name has one unit however often it appears.

A part's units are a product of powers of those of the columns and the constants, so what the
operators ask of them is a system of linear equations in the powers.
"""

import math
from typing import Any

import numpy as np

from islands.fitting.model import Model
from islands_engine.formulas.model.dimensions import Dimensions
from islands_engine.formulas.tree.expression import (
    Expression,
    call,
    constant,
    quotient,
    to_tree,
    variable,
    walk,
)
from islands_engine.formulas.tree.nodes import CONSTANT, VARIABLE
from islands_engine.formulas.tree.operators import ALIKE, POW

_TINY = 1e-8
_LARGEST_PURE = 12  # a written number such as 9.81 or 300 may well have a unit


def constant_units(
    model: Model, values: np.ndarray, units: list[Any], table: np.ndarray
) -> list[str | None] | None:
    """None for a unit that the formula leaves open, or for all if no units can satisfy it."""
    known = [place for place, unit in enumerate(units) if unit]
    # Here the target counts as one more input, and the last place is left unknown.
    dimensions = Dimensions([*(units[place] for place in known), None], len(known))
    for trusted in (True, False):
        equations = _Equations(model, values, table, trusted).rows
        given, sought = equations[:, known], np.delete(equations, known, axis=1)
        # Only as many equations as are needed, for N and kg*m/s**2 agree and yet differ.
        chosen: list[int] = []
        for row in reversed(range(len(sought))):
            if np.linalg.matrix_rank(sought[[*chosen, row]], _TINY) > len(chosen):
                chosen.append(row)
        inverse = np.linalg.pinv(sought[chosen])
        powers = -inverse @ given[chosen]
        if abs((sought @ powers + given) @ dimensions.blend[:-1]).max() < _TINY:
            is_fixed = (inverse @ sought[chosen]).diagonal() > 1 - _TINY
            first = len(units) - len(known)
            return [
                _text(powers[place], dimensions) if is_fixed[place] else None
                for place in range(first, first + len(values))
            ]
    return None


def _text(powers: np.ndarray, dimensions: Dimensions) -> str:
    factors = [
        call(POW, variable(column), constant(power))
        for column, power in enumerate(powers)
        if abs(power) > _TINY
    ]
    return dimensions.of_nodes(to_tree(quotient(factors, [])))[-1]


class _Equations:
    """Each row must come to no units. It has a power for each input, the target, each constant
    and each node, which stands for a written number. If `trusted`, small whole ones are pure."""

    def __init__(self, model: Model, values: np.ndarray, table: np.ndarray, trusted: bool) -> None:
        self.model, self.values, self.table, self.trusted = model, values, table, trusted
        self.first_node = model.columns + 1 + len(values)
        self.basis = np.eye(self.first_node + len(list(walk(model.expression))))
        self.found: list[np.ndarray] = []
        self.seen = 0  # nodes
        whole = self._units(model.expression)
        self.rows = np.array([*self.found, whole - self.basis[model.columns]])

    def _units(self, node: Expression) -> np.ndarray:
        parts, starts = [], []
        for child in node.children:
            starts.append(self.seen)
            parts.append(self._units(child))
        place, self.seen = self.seen, self.seen + 1
        if node.code == VARIABLE:
            return self.basis[int(node.value) + (self.model.constant_at(node) >= 0)]
        if node.code == CONSTANT:
            plain = (2 * node.value).is_integer() and abs(node.value) <= _LARGEST_PURE
            pure = self.trusted and (plain or node.value == math.pi)
            return self.basis[self.first_node + place] * (not pure)
        if node.code == POW and not self._varies(node.children[1]):
            self.found.append(parts[1])
            nodes = slice(starts[1], place)
            return parts[0] * self.model.part_values(self.values, nodes, self.table)[0]
        rule = node.operator.units
        if rule == ALIKE:
            self.found.append(parts[0] - parts[-1])
            return parts[0]
        if not rule:
            self.found += parts
        return sum((power * part for power, part in zip(rule, parts, strict=False)), 0 * parts[0])

    def _varies(self, node: Expression) -> bool:
        return any(n.code == VARIABLE and self.model.constant_at(n) < 0 for n in walk(node))
