"""Named columns of numbers, and how one is gathered from its cells."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from islands.inputs.table.cells import (
    POINT,
    Cell,
    Cells,
    is_missing,
    is_number,
    read_number,
    without_unit,
)
from islands_engine.errors import InputError

_PLAINLY_TEXT = 500  # words, after which a column with hardly any numbers is no longer parsed
_COMPLEX = re.compile(r"\(?[-+]?[\d.,]+(?:[eE][-+]?\d+)? ?[-+] ?[\d.,]+(?:[eE][-+]?\d+)?[ij]\)?")


class Reading(NamedTuple):
    """What a user may say about a file, where it cannot be told from the file itself."""

    decimal: str | None = None  # point or comma
    encoding: str | None = None
    sheet: str | None = None
    missing: str | float | Sequence[str | float] | None = None  # more marks for a missing cell
    keep_text: bool = False  # all the cells of a column of text
    every_row: bool = False  # even totals, comments and blank rows, and their cells as written

    def marks(self) -> list[str]:
        given = self.missing
        marks = given.split(",") if isinstance(given, str) else np.array(given, object).ravel()
        return [str(mark).strip() for mark in marks if mark is not None]


class Missing:
    """The marks of `--missing`: words in either case, and numbers by their value."""

    def __init__(self, reading: Reading) -> None:
        marks = {mark.casefold(): read_number(mark, POINT) for mark in reading.marks()}
        self.words = [mark for mark, number in marks.items() if number is None and mark != "none"]
        self.numbers = [number for number in marks.values() if number is not None]
        self.marks: list[str | float] = [*self.numbers, *self.words]
        self.numbers_stand = "none" in marks

    def blanked(self, cells: Cells) -> Cells:
        if not self.words:
            return cells
        return ["" if str(cell).casefold() in self.words else cell for cell in cells]

    def masked(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isin(values, self.numbers), np.nan, values) if self.numbers else values


class Column(NamedTuple):
    heading: str
    values: np.ndarray | None  # None for a column of text; NaN where a value is missing
    text: Cells = ()  # of a column of text: its first word, or all its cells if kept
    flaw: str = ""  # why it cannot be used as it is
    named: bool = True  # False if the header left it blank

    def numbers(self) -> np.ndarray:
        if self.flaw or self.values is None:
            raise InputError(self.flaw or f"column {self.heading!r} holds no numbers")
        return self.values


class Table(NamedTuple):
    columns: list[Column]
    notes: list[str]  # what was passed over or read in a special way
    numbers_stand: bool = False  # after `--missing none`: no number may be guessed to be a mark
    # With `every_row`: the header as written, then blocks of rows, each as a list of columns.
    written: tuple[list[str], Iterable[list[Any]]] = ([], ())
    marks: Sequence[str | float] = ()  # those of `--missing`, which `predict` must know too


def default_heading(place: int) -> str:
    return f"x{place + 1}"


class Gatherer:
    """One column, a block of rows at a time."""

    def __init__(self, reading: Reading, heading: str, decimal: str, unit: str = "") -> None:
        self.heading, self.decimal, self.unit = heading, decimal, unit
        self.keep_text, self.missing = reading.keep_text, Missing(reading)
        self.blocks: list[np.ndarray] = []
        self.text: list[Cell] = []
        self.gaps: set[Cell] = set()  # the marks for a missing value that it has met
        self.numbers = self.words = self.footnotes = 0
        self.first_word = self.first_place = self.flaw = ""

    def add(self, cells: Cells | np.ndarray, lines: Iterable[int], noun: str = "line") -> None:
        if isinstance(cells, np.ndarray):
            self.blocks.append(cells)
            self.numbers += len(cells)
            return
        cells, values = self.missing.blanked(cells), []
        self.text += cells if self.keep_text else ()
        for cell, line in zip(cells, lines, strict=True):
            if self.words > _PLAINLY_TEXT + 10 * self.numbers:
                break
            values.append(self._read(without_unit(cell, self.unit), noun, line))
        self.blocks.append(np.array(values, float))

    def _read(self, cell: Cell, noun: str, line: int) -> float | None:
        """A word stands for a missing value, but a cell with digits may be a misread number."""
        cell, fault = cell.strip() if isinstance(cell, str) else cell, ""
        if (value := read_number(cell, self.decimal)) is not None:
            self.numbers += 1
            self.footnotes += isinstance(cell, str) and cell[-1] in "*#†‡"
        elif is_missing(cell):
            self.gaps.add(cell)
        elif is_number(cell := str(cell)):
            self.numbers += 1
            fault = "may have a decimal mark or a thousands separator; say --decimal point or"
            fault += " --decimal comma"
        elif _COMPLEX.fullmatch(cell):
            self.numbers += 1
            fault = "is complex, and complex numbers are not supported; give each part a column"
        else:
            if not self.words:
                self.first_word, self.first_place = cell[:40], f"{noun} {line}"
            self.words += 1
            if re.search(r"\d", cell):
                fault = "is not a number; correct it, blank it or --exclude the column"
        if fault and not self.flaw:
            self.flaw = f"{noun} {line}: {str(cell)[:40]!r} in {self.heading!r} {fault}"
        return value

    def finish(self, notes: list[str]) -> Column:
        # An instrument's settings may stand beside its readings: a few words and numbers, mixed.
        is_sparse = 2 * (self.words + self.numbers) < sum(map(len, self.blocks))
        if self.words > self.numbers or (is_sparse and self.flaw and self.first_word[:1].isalpha()):
            return Column(self.heading, None, self.text or [self.first_word])
        blocks, self.blocks = self.blocks, []
        values = np.concatenate(blocks) if len(blocks) > 1 else blocks[0]
        if self.words and not self.flaw:
            notes.append(
                f"Words in {self.heading} count as missing: {self.words:,}, the first"
                f" {self.first_word!r} on {self.first_place}"
            )
        if self.unit:
            notes.append(f"The numbers in {self.heading} are read without their unit, {self.unit}")
        if self.footnotes:
            notes.append(
                f"Numbers in {self.heading} used despite a footnote mark: {self.footnotes:,}"
            )
        return Column(self.heading, self.missing.masked(values), flaw=self.flaw)
