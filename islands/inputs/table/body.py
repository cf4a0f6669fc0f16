"""The rows under a header: which are cases, and which only stand among them."""

import itertools
import re
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from islands.inputs.table.cells import (
    COMMA,
    Cell,
    Row,
    decimal_marks,
    is_number,
    is_quantity,
    is_text,
    shared_unit,
    without_unit,
)
from islands.inputs.table.columns import Column, Gatherer, Reading, Table, default_heading
from islands.inputs.table.layout import Layout, Tally, names_columns
from islands.inputs.table.marks import Missing, without_sentinel
from islands_engine.errors import InputError

TOTAL = re.compile(r"(?i:(?:grand |sub)?(?:totals?|sum|mean|average|summe|gesamt):?)")
# These sum a table up only straight after a total: `Max` and `SD` may as well be names.
_SPREAD = re.compile(r"(?i)(?:sd|sem?|std?\.? ?dev\.?|std|median|min|max|count|n):?")
_MOST_TOO_LONG = 0.1  # of the rows; more than these are no slips of the hand
_REMARK = "Passed over {}, among or after the numbers"
_TOO_LONG = "Not read, for more cells than columns: {}"
_SHIFTED = "Not read, for too few cells to tell which is missing: {}"


class Body:
    def __init__(self, layout: Layout, head: list[Row], reading: Reading) -> None:
        self.layout, self.notes, self.every_row = layout, list(layout.notes), reading.every_row
        self.missing = Missing.of(reading.missing)
        self.width = self.widest = len(layout.headings)
        cases = [row for row in head if row.line >= layout.first_line and not row.comment]
        names = [heading or default_heading(place) for place, heading in enumerate(layout.headings)]
        columns = _transposed(cases, self.width)
        units = ["" if p in layout.places else shared_unit(c) for p, c in enumerate(columns)]
        marks = decimal_marks(list(map(without_unit, columns, units)), reading.decimal)
        self.gatherers = [*map(partial(Gatherer, reading), names, marks, units)]
        # A row labelled `Total` sums up the others, unless that is a common label in the table.
        self.sums_up = sum(map(_is_total, cases)) <= max(len(cases) / 4, 1)
        self.summing, self.tally = False, Tally()
        self.other_header = 0  # its line

    def add_rows(self, rows: list[Row]) -> None:
        cases = []
        for row in self.missing.cleared(rows):
            if row.line >= self.layout.first_line and self._is_case(row):
                cases.append(row)
            elif self.every_row and row.line > self.layout.header_line:
                cells = [] if self._misfit(row) else row.cells
                cases.append(Row(row.line, [cell if is_quantity(cell) else "" for cell in cells]))
            if self.every_row and cases and any(cell != "" for cell in row.cells[self.widest :]):
                self.widest = len(row.cells)
        lines = [row.line for row in cases]
        for gatherer, column in zip(self.gatherers, _transposed(cases, self.width), strict=True):
            gatherer.add(column, lines)

    def _is_case(self, row: Row) -> bool:
        if row.cells.count("") == len(row.cells):
            return False
        goes_on = self.summing and _is_total(row, _SPREAD)
        self.summing = goes_on or (self.sums_up and _is_total(row))
        places = self.layout.places
        cells = [row.cells[place] for place in places if place < len(row.cells)]
        is_remark = not any(map(is_number, cells)) and (not cells or any(map(is_text, cells)))
        if row.comment or is_remark or self.summing:
            self.tally.add(_REMARK, row)
            # Rows under the same header again belong to the table, and those under another do not.
            if not row.comment and len(row.cells) == self.width and names_columns(row, places):
                headings = [" ".join(str(cell).split()) for cell in row.cells]
                self.other_header = 0 if headings == self.layout.headings else row.line
            return False
        if self.other_header:
            raise InputError(
                f"line {self.other_header} heads a second table; keep one table in a file,"
                " or start that line with # if it is a remark"
            )
        if misfit := self._misfit(row):
            self.tally.add(misfit, row)
        elif beyond := [cell for cell in row.cells[self.width :] if cell != ""]:
            self.tally.add("Passed over words after the last column on {}", Row(row.line, beyond))
        return not misfit

    def _misfit(self, row: Row) -> str:
        """What is said of a row that has a number too many, or two that have run together."""
        beyond = [cell for cell in row.cells[self.width :] if cell != ""]
        if any(map(is_number, beyond)) and not str(beyond[0]).startswith("#"):
            return _TOO_LONG
        *before, last = row.at(self.layout.places)
        joined = (is_text(cell) and re.search(r"\d\D+\d", str(cell)) for cell in before)
        return _SHIFTED if row.shifted or (not is_number(last) and any(joined)) else ""

    def finish(self, blocks: Iterable[Iterable[Row]] = ()) -> Table:
        """`blocks` gives all the rows once more, if every row is wanted."""
        if self.tally[_TOO_LONG] > _MOST_TOO_LONG * max(g.numbers for g in self.gatherers):
            raise InputError(
                f"{self.tally.first[_TOO_LONG]} has more cells than the {self.width} columns;"
                " a number with a comma in it needs quotes"
            )
        if self.every_row:
            del self.tally[_REMARK]
        self.notes += self.tally.notes()
        headings = self.layout.headings
        columns = [
            self._column(gatherer)._replace(named=bool(heading) or not any(headings))
            for gatherer, heading in zip(self.gatherers, headings, strict=True)
            if heading or gatherer.words or not all(np.isnan(b).all() for b in gatherer.blocks)
        ]
        if any(gatherer.decimal == COMMA for gatherer in self.gatherers):
            self.notes.append("Reading commas in numbers as decimal marks")
        names = headings if any(headings) else [gatherer.heading for gatherer in self.gatherers]
        below = ([row for row in rows if row.line > self.layout.header_line] for rows in blocks)
        cells = (_transposed(rows, self.widest) for rows in below)
        written = names + [""] * (self.widest - self.width), cells if self.every_row else ()
        return Table(columns, self.notes, self.missing.numbers_stand, written)

    def _column(self, gatherer: Gatherer) -> Column:
        column = gatherer.finish(self.notes)
        if column.values is None or self.missing.numbers_stand:
            return column
        return column._replace(values=without_sentinel(column.values, column.heading, self.notes))


def _transposed(rows: list[Row], width: int) -> list[Sequence[Cell]]:
    columns = itertools.zip_longest(*(row.cells for row in rows), fillvalue="")
    found: list[Sequence[Cell]] = list(itertools.islice(columns, width))
    return found + [[""] * len(rows)] * (width - len(found))


def _is_total(row: Row, label: re.Pattern[str] = TOTAL) -> bool:
    return any(label.fullmatch(cell) for cell in row.cells[:2] if isinstance(cell, str))
