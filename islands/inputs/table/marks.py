"""The marks for a missing cell that the user names with `--missing`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from islands.inputs.table.cells import POINT, Cell, read_number

Marks = str | float | Iterable[str | float] | None
NONE = "none"


def listed_marks(given: Marks) -> list[str]:
    if given is None:
        return []
    if isinstance(given, str):
        return [mark.strip() for mark in given.split(",")]
    return list(map(str, given)) if isinstance(given, Iterable) else [str(given)]


class Missing(NamedTuple):
    words: frozenset[str]  # in lower case
    numbers: list[float]  # matched by value, so that -200 is also -200,0
    numbers_stand: bool

    @classmethod
    def of(cls, given: Marks) -> "Missing":
        marks = {mark.casefold(): read_number(mark, POINT) for mark in listed_marks(given)}
        words = frozenset(mark for mark, number in marks.items() if number is None)
        return cls(words, [n for n in marks.values() if n is not None], NONE in words)

    def blanked(self, cells: Sequence[Cell]) -> Sequence[Cell]:
        if not self.words:
            return cells
        return ["" if str(cell).casefold() in self.words else cell for cell in cells]
