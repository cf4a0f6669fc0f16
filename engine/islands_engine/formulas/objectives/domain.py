"""Rows outside a law's domain, such as the one with x = 0 under `log(x)`.

A formula may be undefined on a few rows. They are named, left out of its loss, and charged for.
"""

import functools
import itertools
import math

import numpy as np

from islands_engine.formulas.evaluation.cases import TARGET, lay_out
from islands_engine.formulas.evaluation.values import values_on
from islands_engine.formulas.objectives.table import TableObjective

_SHARE, _FEW, _ROWS_FOR_EACH = 0.01, 3, 10
_MOST_EXAMINED = 10
_MOST_PAIRED = 10  # columns, for ties between them to be looked for
_IMPLAUSIBLE = 12.0  # nats, for a measured row on which the law has no value
# A fitted constant can put the edge of a domain just inside the data by chance. So where nothing
# marks the rows out, a formula must beat the others by this factor in its loss.
_UNMARKED = 2.0
_NEAR, _AGREES = 1e-7, 1e-4  # shares of an input's spread, and of the target's


class Domain:
    def __init__(self, objective: TableObjective, typical: np.ndarray, least: int = 0) -> None:
        """`typical` are the numbers of some rows, which show what is rare. However short the table,
        a formula may be undefined on `least` of its rows, though never on all."""
        self.objective, self.typical = objective, typical
        self.most = max(
            min(least, objective.rows - 1),
            min(_FEW, objective.rows // _ROWS_FOR_EACH),
            int(_SHARE * objective.rows),
        )

    @functools.cached_property
    def _rare_marks(self) -> tuple[np.ndarray, np.ndarray, bool]:
        """Which marks are rare, each column's highest value, and whether a row has such a mark."""
        inputs = self.objective.table[:TARGET].take(self.typical, axis=1)
        marks = _marks(inputs, highest := inputs.max(axis=1, keepdims=True))
        counts = np.count_nonzero(marks, axis=1)
        rare = counts <= self.most * len(self.typical) / self.objective.rows
        return rare, highest, bool(counts[rare].any())

    @functools.cached_property
    def singular(self) -> np.ndarray:
        """Those of the typical rows that are so, unless that is most of them."""
        if not (self.most and self._rare_marks[2]):
            return self.typical[:0]
        rows = self.typical[self.are_singular(self.typical)]
        return rows if 2 * len(rows) < len(self.typical) else rows[:0]

    def are_singular(self, rows: np.ndarray) -> np.ndarray:
        """Whether each has what few rows have and laws often cannot take: a zero, a stray sign,
        a fraction of exactly 1, or two equal inputs."""
        rare, highest, _ = self._rare_marks
        return _marks(self.objective.table[:TARGET].take(rows, axis=1), highest)[rare].any(axis=0)

    def undefined(self, tree: np.ndarray) -> tuple[int, ...]:
        """The rows on which a formula is not finite; none if they are more than a few."""
        tree = tree[: len(tree) - self.objective.whole.link]  # as the loss sees it
        values = values_on(tree, self.objective.table, self.objective.model.switches)[
            : self.objective.rows
        ]
        rows = np.flatnonzero(~np.isfinite(values))
        return tuple(rows.tolist()) if len(rows) <= self.most else ()

    def cost(self, tree: np.ndarray, rows: tuple[int, ...]) -> float:
        """In nats, of naming these rows. Their targets are still to be written down."""
        is_excused = all(self._is_placeholder(tree, row) for row in rows[:_MOST_EXAMINED])
        naming = len(rows) * (_IMPLAUSIBLE * (not is_excused) + math.log(self.objective.rows))
        if self.are_singular(np.array(rows)).all():
            return naming
        return naming + self.objective.rows / self.objective.scales.power * math.log(_UNMARKED)

    def _is_placeholder(self, tree: np.ndarray, row: int) -> bool:
        """Whether its target turns back from where the formula is heading, as a 0 that was logged
        for want of a reading does."""
        table = self.objective.table
        offsets = table[:TARGET].take(self.typical, axis=1) - table[:TARGET, [row]]
        with np.errstate(all="ignore"):
            distances = np.nansum((offsets / offsets.std(axis=1, keepdims=True)) ** 2, axis=0)
            nearest = offsets[:, [np.where(distances > 0, distances, np.inf).argmin()]]
            points = lay_out(table[:TARGET, [row]] + nearest * [_NEAR, 1], np.zeros(2))
            close, neighbour = values_on(tree, points, self.objective.model.switches)[:2]
            return bool((table[TARGET, row] - neighbour) * (close - neighbour) < 0)

    def is_removable(self, tree: np.ndarray, rows: tuple[int, ...]) -> bool:
        """Whether just beside some of these rows it meets the target, as `x*(1 + 2/x)` does at 0.

        Another spelling of it may then be right on every row.
        """
        cases, inputs = self.objective.table[:, rows], self.objective.table[:TARGET, self.typical]
        steps = _NEAR * inputs.std(axis=1) * np.linspace(1, 2, len(inputs))
        beside = lay_out(cases[:TARGET] + steps[:, None], cases[TARGET])
        errors = values_on(tree, beside, self.objective.model.switches) - beside[TARGET]
        return bool((abs(errors) <= _AGREES * self.objective.precision.spread).any())


def _marks(inputs: np.ndarray, highest: np.ndarray) -> np.ndarray:
    pairs = itertools.combinations(inputs if len(inputs) <= _MOST_PAIRED else (), 2)
    ties = [first == second for first, second in pairs]
    return np.vstack([inputs == 0, inputs < 0, inputs > 0, (inputs == 1) & (highest <= 1), *ties])
