"""Marks for a missing cell that are not plain to see: those of `--missing`, and -999."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from islands.inputs.table.cells import POINT, Cell, Row, read_number

Marks = str | float | Sequence[str | float] | None
# Each stands for a missing value in a column that otherwise stays above the second number.
_SENTINELS = {-999.0: -99, -999.9: -99, -999.99: -99, -9999.0: -999, -99999.0: -9999}


def listed_marks(given: Marks) -> list[str]:
    marks = given.split(",") if isinstance(given, str) else np.array(given, object).ravel()
    return [str(mark).strip() for mark in marks if mark is not None]


class Missing(NamedTuple):
    words: frozenset[str]  # in lower case
    numbers: list[float]  # matched by value, so that -200 is also -200,0
    numbers_stand: bool

    @classmethod
    def of(cls, given: Marks) -> "Missing":
        marks = {mark.casefold(): read_number(mark, POINT) for mark in listed_marks(given)}
        words = frozenset(mark for mark, number in marks.items() if number is None)
        return cls(words, [n for n in marks.values() if n is not None], "none" in words)

    def blanked(self, cells: Sequence[Cell]) -> Sequence[Cell]:
        if not self.words:
            return cells
        return ["" if str(cell).casefold() in self.words else cell for cell in cells]

    def cleared(self, rows: list[Row]) -> list[Row]:
        return [r._replace(cells=[*self.blanked(r.cells)]) for r in rows] if self.words else rows

    def masked(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isin(values, self.numbers), np.nan, values) if self.numbers else values


def without_sentinel(values: np.ndarray, heading: str, notes: list[str]) -> np.ndarray:
    if (lowest := np.fmin.reduce(values, initial=np.inf)) not in _SENTINELS:
        return values
    others = np.where(values == lowest, np.nan, values)
    if np.fmin.reduce(others, initial=np.inf) <= _SENTINELS[lowest]:
        return values
    notes.append(f"{lowest:g} in {heading} counts as missing, being far below the rest")
    return others
