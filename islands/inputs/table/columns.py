"""Gathers the cells under a header into columns, and keeps count of what is not a number."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from islands.inputs.table.cells import (
    COMMA,
    Cell,
    Row,
    decimal_marks,
    has_footnote,
    is_missing,
    is_number,
    is_text,
    read_number,
)
from islands.inputs.table.layout import Layout, Tally, names_columns
from islands.inputs.table.marks import Marks, Missing
from islands.inputs.table.suffixes import shared_unit, without_unit
from islands_engine.errors import InputError

_PLAINLY_TEXT = 500  # words, after which a column with hardly any numbers is no longer parsed
TOTAL = "(?i:(?:grand |sub)?(?:totals?|sum|mean|average|summe|gesamt):?)"
_TOTAL = re.compile(TOTAL)
# These sum a table up only straight after a total: `Max` and `SD` may as well be names.
_SPREAD = re.compile(r"(?i)(?:sd|sem?|std?\.? ?dev\.?|std|median|min|max|count|n):?")
_CODE = re.compile(r"0\d+|\d{16,}")
# Each stands for a missing value in a column that otherwise stays above the second number.
_SENTINELS = {-999.0: -99, -999.9: -99, -999.99: -99, -9999.0: -999, -99999.0: -9999}


class Reading(NamedTuple):
    """What a user may say about a file, where it cannot be told from the file itself."""

    decimal: str | None = None  # point or comma
    encoding: str | None = None
    sheet: str | None = None
    missing: Marks = None  # more marks for a missing cell
    keep_text: bool = False


class Column(NamedTuple):
    heading: str
    values: np.ndarray | None  # None for a column of text; NaN where a value is missing
    text: Sequence[Cell] = ()  # all its cells if they are kept; otherwise the first of a text
    flaw: str = ""  # why it cannot be used as it is
    named: bool = True  # False if the header left it blank

    @property
    def is_verbatim(self) -> bool:
        """Whether writing its numbers would spoil it, as for a postcode, a long id or `3 V`."""
        codes = (isinstance(c, str) and (_CODE.fullmatch(c) or is_text(c)) for c in self.text)
        return self.values is None or bool(self.text and (self.flaw or any(codes)))

    def numbers(self) -> np.ndarray:
        if self.flaw or self.values is None:
            raise InputError(self.flaw or f"column {self.heading!r} holds no numbers")
        return self.values


class Table(NamedTuple):
    columns: list[Column]
    notes: list[str]  # what was passed over or read in a special way
    numbers_stand: bool = False  # after `--missing none`: no number may be guessed to be a mark


def default_heading(place: int) -> str:
    return f"x{place + 1}"


class Gatherer:
    """One column, a block of rows at a time."""

    def __init__(self, heading: str, decimal: str, reading: Reading, unit: str = "") -> None:
        self.heading, self.decimal, self.unit = heading, decimal, unit
        self.keep_text, self.missing = reading.keep_text, Missing.of(reading.missing)
        self.blocks: list[np.ndarray] = []
        self.missing_marks: set[Cell] = set()
        self.text: list[Cell] = []
        self.numbers = self.words = self.footnotes = 0
        self.first_word = self.first_place = self.flaw = ""

    @property
    def is_settled_text(self) -> bool:
        return self.words > _PLAINLY_TEXT + 10 * self.numbers

    def add_numbers(self, values: np.ndarray, text: Sequence[Cell] = ()) -> None:
        self.text += text
        self.blocks.append(values)
        self.numbers += len(values)

    def add_stretch(self, cells: list[str], line: int) -> None:
        """Cells that were read with no count of lines, from about this one on."""
        for start in range(0, len(cells), 2 * _PLAINLY_TEXT):
            if self.keep_text or not self.is_settled_text:
                part = [cell.strip() for cell in cells[start : start + 2 * _PLAINLY_TEXT]]
                self.add(part, range(line + start, line + start + len(part)), "about line")

    def add(self, cells: Sequence[Cell], lines: Sequence[int], noun: str = "line") -> None:
        cells = self.missing.blanked(cells)
        if self.keep_text:
            self.text += cells
        if self.is_settled_text:
            return
        cells = without_unit(cells, self.unit)
        values = [read_number(cell, self.decimal) for cell in cells]
        for cell, value, line in zip(cells, values, lines, strict=True):
            if value is not None:
                self.numbers += 1
                self.footnotes += has_footnote(cell)
            elif is_missing(cell):
                self.missing_marks.add(cell)
            else:
                self._note_stray(str(cell), f"{noun} {line}")
        self.blocks.append(np.array(values, float))

    def _note_stray(self, cell: str, place: str) -> None:
        """A word stands for a missing value, but a cell with digits may be a misread number."""
        if is_number(cell):
            self.numbers += 1
            self.flaw = self.flaw or (
                f"{place}: {cell!r} in {self.heading!r} may have a decimal mark or a thousands"
                " separator; say --decimal point or --decimal comma"
            )
            return
        if not self.words:
            self.first_word, self.first_place = cell[:40], place
        self.words += 1
        if not self.flaw and re.search(r"\d", cell):
            self.flaw = (
                f"{place}: {cell[:40]!r} in {self.heading!r} is not a number;"
                " correct it, blank it or --exclude the column"
            )

    def finish(self, notes: list[str]) -> Column:
        if self.words > self.numbers:
            return Column(self.heading, None, self.text or [self.first_word])
        blocks, self.blocks = self.blocks or [np.empty(0)], []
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
        return Column(
            self.heading, values, self.text if len(self.text) == len(values) else (), self.flaw
        )


class Body:
    """The rows under a header."""

    def __init__(self, layout: Layout, head: list[Row], reading: Reading) -> None:
        self.layout, self.notes = layout, list(layout.notes)
        self.width, self.missing = len(layout.headings), Missing.of(reading.missing)
        cases = [row for row in head if row.line >= layout.first_line and not row.comment]
        columns = self._transposed(cases)
        units = ["" if p in layout.places else shared_unit(c) for p, c in enumerate(columns)]
        marks = decimal_marks(list(map(without_unit, columns, units)), reading.decimal)
        self.gatherers = [
            Gatherer(heading or default_heading(place), marks[place], reading, units[place])
            for place, heading in enumerate(layout.headings)
        ]
        # A row labelled `Total` sums up the others, unless that is a common label in the table.
        self.sums_up = sum(map(_is_total, cases)) <= max(len(cases) / 4, 1)
        self.summing = False
        # These may hold postcodes or long ids, here or further down, so their text is needed.
        self.codes = {
            place
            for place in layout.places
            if reading.keep_text and place < self.width and _may_be_codes(columns[place])
        }
        self.remarks = Tally()
        self.overhangs = Tally()
        self.other_header = 0  # its line

    def add_rows(self, rows: list[Row]) -> None:
        cases = [row for row in rows if row.line >= self.layout.first_line and self._admit(row)]
        lines = [row.line for row in cases]
        for gatherer, cells in zip(self.gatherers, self._transposed(cases), strict=True):
            gatherer.add(cells, lines)

    def _transposed(self, rows: list[Row]) -> list[Sequence[Cell]]:
        columns = itertools.zip_longest(*(row.cells[: self.width] for row in rows), fillvalue="")
        found: list[Sequence[Cell]] = list(columns)
        return found + [[""] * len(rows)] * (self.width - len(found))

    def _admit(self, row: Row) -> bool:
        if row.cells.count("") == len(row.cells):
            return False
        goes_on = self.summing and _is_total(row, _SPREAD)
        self.summing = goes_on or (self.sums_up and _is_total(row))
        if row.comment or self._is_remark(row) or self.summing:
            self.remarks.add(row)
            self._note_header(row)
            return False
        if self.other_header:
            raise InputError(
                f"line {self.other_header} heads a second table; keep one table in a file,"
                " or start that line with # if it is a remark"
            )
        if beyond := [cell for cell in row.cells[self.width :] if cell != ""]:
            if any(map(is_number, beyond)) and not str(beyond[0]).startswith("#"):
                raise InputError(
                    f"line {row.line} has {len(row.cells)} cells where there are {self.width}"
                    " columns; a number with a comma in it needs quotes"
                )
            self.overhangs.add(Row(row.line, beyond))
        return True

    def _note_header(self, row: Row) -> None:
        """Rows under the same header again belong to the table, and those under another do not."""
        if not row.comment and len(row.cells) == self.width and names_columns(row, self.layout):
            headings = [" ".join(str(cell).split()) for cell in row.cells]
            self.other_header = 0 if headings == self.layout.headings else row.line

    def _is_remark(self, row: Row) -> bool:
        """Words where the numbers belong, such as a footer or the header once more."""
        cells = [row.cells[place] for place in self.layout.places if place < len(row.cells)]
        return not any(map(is_number, cells)) and (not cells or any(map(is_text, cells)))

    def finish(self) -> Table:
        if self.remarks.count:
            self.notes.append(f"Passed over {self.remarks}, among or after the numbers")
        if self.overhangs.count:
            self.notes.append(f"Passed over words after the last column on {self.overhangs}")
        headed = any(self.layout.headings)
        columns = [
            gatherer.finish(self.notes)._replace(named=bool(heading) or not headed)
            for gatherer, heading in zip(self.gatherers, self.layout.headings, strict=True)
            if heading or gatherer.words or not all(np.isnan(b).all() for b in gatherer.blocks)
        ]
        if any(gatherer.decimal == COMMA for gatherer in self.gatherers):
            self.notes.append("Reading commas in numbers as decimal marks")
        table = without_marks(columns, self.notes, self.missing)
        if table.numbers_stand:
            return table
        return table._replace(columns=[_without_sentinel(c, self.notes) for c in table.columns])


def without_marks(columns: list[Column], notes: list[str], missing: Missing) -> Table:
    """The table, with NaN for the numbers that the user named as missing."""
    for place, column in enumerate(columns if missing.numbers else []):
        if column.values is not None and (found := np.isin(column.values, missing.numbers)).any():
            columns[place] = column._replace(values=np.where(found, np.nan, column.values))
    return Table(columns, notes, missing.numbers_stand)


def _may_be_codes(cells: Sequence[Cell]) -> bool:
    texts = [str(cell) for cell in cells if not is_missing(cell)]
    return all(map(str.isdigit, texts)) or any(map(_CODE.fullmatch, texts))


def _is_total(row: Row, label: re.Pattern[str] = _TOTAL) -> bool:
    return any(label.fullmatch(cell) for cell in row.cells[:2] if isinstance(cell, str))


def _without_sentinel(column: Column, notes: list[str]) -> Column:
    if column.values is None or (lowest := _least(column.values)) not in _SENTINELS:
        return column
    others = np.where(column.values == lowest, np.nan, column.values)
    if _least(others) <= _SENTINELS[lowest]:
        return column
    notes.append(f"{lowest:g} in {column.heading} counts as missing, being far below the rest")
    return column._replace(values=others)


def _least(values: np.ndarray) -> float:
    return np.fmin.reduce(values, initial=np.inf)
