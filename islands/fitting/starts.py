"""Draws starting values at the scales that the formula and the data imply.

The wanted size of each part is passed down from the top: the argument of a function is of order
one, the terms of a sum are alike in size or cancel somewhere, and factors make up their product.
"""

import math
from typing import NamedTuple

import numpy as np

from islands.fitting.formula import NamedFormula
from islands_engine.formulas.evaluation.cases import TARGET
from islands_engine.formulas.evaluation.values import values_on
from islands_engine.formulas.tree.expression import Expression
from islands_engine.formulas.tree.nodes import VARIABLE
from islands_engine.formulas.tree.operators import (
    ABS,
    ADD,
    BUILT_IN,
    DIV,
    LOG,
    MUL,
    NEG,
    POW,
    SQRT,
    SQUARE,
    SUB,
)

_POWERS = {NEG: 1.0, ABS: 1.0, SQUARE: 2.0, SQRT: 0.5}
_NEGATIVE = 0.2  # the chance of a minus sign: users mostly write those into the formula


class _Part(NamedTuple):
    code: int
    children: list["_Part"]
    nodes: slice  # of the tree
    constants: frozenset[int]
    varies: bool


def _part(formula: NamedFormula, node: Expression, start: int) -> _Part:
    children, end = [], start
    for child in node.children:
        children.append(_part(formula, child, end))
        end = children[-1].nodes.stop
    own = formula.constant_at(node)
    constants = frozenset([own] * (own >= 0)).union(*(child.constants for child in children))
    varies = (node.code == VARIABLE and own < 0) or any(child.varies for child in children)
    return _Part(node.code, children, slice(start, end + 1), constants, varies)


class Starts:
    def __init__(
        self, formula: NamedFormula, table: np.ndarray, rows: int, rng: np.random.Generator
    ):
        self.formula, self.table, self.rows, self.rng = formula, table, rows, rng
        self.root = _part(formula, formula.expression, 0)

    def draw(self, kept: np.ndarray) -> np.ndarray:
        """Values for the constants that are NaN in `kept`."""
        self.unset = set(np.flatnonzero(np.isnan(kept)).tolist())
        self.values = np.nan_to_num(kept, nan=1.0)
        with np.errstate(all="ignore"):
            self._settle(self.root, abs(self._any(self.table[TARGET])))
        return self.values

    def _any(self, values: np.ndarray) -> np.float64:
        return values[int(self.rng.random() * self.rows)]

    def _decades(self, least: float, most: float) -> np.float64:
        return np.float64(10) ** (least + (most - least) * self.rng.random())

    def _on_rows(self, part: _Part) -> np.ndarray:
        return values_on(self.formula.written_out(self.values)[part.nodes], self.table)

    def _size(self, part: _Part) -> np.float64:
        """How large it is on some row, or by how much it differs between two."""
        values = self._on_rows(part)
        differs = part.varies and self.rng.random() < 0.5
        return abs(self._any(values) - (self._any(values) if differs else 0))

    def _set(self, part: _Part, value: float) -> None:
        (constant,) = part.constants
        self.unset.remove(constant)
        self.values[constant] = value if 0 < abs(value) < math.inf else self._decades(-1, 1)

    def _settle(self, part: _Part, size: float) -> None:
        """Sets the constants in a part. Its `size` is NaN if any will do."""
        if not part.constants & self.unset:
            return
        if math.isnan(size) and part.varies and self.rng.random() < 0.3:
            size = self._decades(-1, 1)  # it may be a ratio of like quantities
        if not part.children:
            sign = -1 if self.rng.random() < _NEGATIVE else 1
            self._set(part, sign * size * self._decades(-0.3, 0.3))
        elif part.code in (ADD, SUB):
            self._settle_sum(part, size)
        elif part.code in (MUL, DIV):
            self._settle_product(part, size)
        elif part.code in _POWERS:
            self._settle(part.children[0], size ** (1 / _POWERS[part.code]))
        elif part.code == POW:
            self._settle_power(part.children[0], part.children[1], size)
        elif BUILT_IN[part.code].is_periodic:  # up to half a turn from one row to the next
            self._settle(part.children[0], self._decades(-0.3, math.log10(self.rows)))
        elif len(part.children) > 1:
            self._settle_sum(part, size)
        else:
            self._settle(part.children[0], self._decades(-0.7, 3 if part.code == LOG else 1.3))

    def _in_order(self, part: _Part) -> list[_Part]:
        """First the child that has least freedom, so that the other can adapt to it."""
        return sorted(part.children, key=lambda c: (bool(c.constants & self.unset), not c.varies))

    def _settle_sum(self, part: _Part, size: float) -> None:
        first, second = self._in_order(part)
        self._settle(first, size)
        if second.children or not second.constants & self.unset or self.rng.random() < 0.4:
            self._settle(second, self._size(first) * self._decades(-1.5, 1))
            return
        # They cancel on some row, as at a peak; or just outside the rows, as at a threshold.
        values = self._on_rows(first)
        zero = self._any(values)
        if self.rng.random() < 0.3:
            low, high = values.min(), values.max()
            beyond = (high - low) * self._decades(-2, 0.5)
            zero = low - beyond if self.rng.random() < 0.5 else high + beyond
        self._set(second, zero if part.code == SUB else -zero)

    def _settle_product(self, part: _Part, size: float) -> None:
        first, second = self._in_order(part)
        self._settle(first, math.nan)
        known = self._size(first)
        if part.code == MUL:
            self._settle(second, size / known)
        else:
            self._settle(second, known / size if second is part.children[1] else known * size)

    def _settle_power(self, base: _Part, exponent: _Part, size: float) -> None:
        if not exponent.varies:
            self._settle(exponent, self._decades(-0.5, 0.6))
            self._settle(base, size ** (1 / self._on_rows(exponent)[0]))
        elif base.constants & self.unset and not base.children:
            self._settle(exponent, math.nan)
            rate = self.rng.choice([-1, 1]) * self._decades(-0.7, 1) / self._size(exponent)
            self._set(base, np.exp(rate))
        else:
            self._settle(base, math.nan)
            self._settle(exponent, self._decades(-0.7, 1) / abs(np.log(self._size(base))))
