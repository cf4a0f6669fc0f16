"""The rows under a header: which are cases, and which only stand among them."""

import itertools
import re
from collections.abc import Iterable

import numpy as np

from islands.inputs.table.cells import (
    COMMA,
    Cells,
    Row,
    decimal_marks,
    is_number,
    is_quantity,
    is_text,
    shared_unit,
    without_unit,
)
from islands.inputs.table.columns import Column, Gatherer, Missing, Reading, Table, default_heading
from islands.inputs.table.layout import SplitHeader, Tally, find_layout, names_columns
from islands_engine.errors import InputError

TOTAL = re.compile(r"(?i)(?:grand |sub)?(?:totals?|sum|mean|average|summe|gesamt):?")
# These sum a table up only straight after a total: `Max` and `SD` may as well be names.
_SPREAD = re.compile(r"(?i)(?:sd|sem?|std?\.? ?dev\.?|std|median|min|max|count|n):?")
# Each stands for a missing value in a column that otherwise stays above the second number.
_CODES = {-999.0: -99, -999.9: -99, -999.99: -99, -9999.0: -999, -99999.0: -9999}
_MOST_TOO_LONG = 0.1  # of the rows; more than these are no slips of the hand
_REMARK = "Passed over {}, among or after the numbers"
_TOO_LONG = "Not read, for more cells than columns: {}"
_SHIFTED = "Not read, for too few cells to tell which is missing: {}"


class Body:
    def __init__(self, head: list[Row], reading: Reading, split_header: SplitHeader) -> None:
        self.missing, self.every_row = Missing(reading), reading.every_row
        head = [row._replace(cells=self.missing.blanked(row.cells)) for row in head]
        self.layout = layout = find_layout(head, split_header)
        self.notes, self.gatherers = list(layout.notes), []
        self.width = self.widest = len(layout.headings)
        cases = [row for row in head if row.line >= layout.first_line and not row.comment]
        self.first, columns = cases[0], _transposed(cases, self.width)
        units = ["" if p in layout.places else shared_unit(c) for p, c in enumerate(columns)]
        bare = [[without_unit(cell, u) for cell in c] for c, u in zip(columns, units, strict=True)]
        for place, mark in enumerate(decimal_marks(bare, reading.decimal)):
            heading = layout.headings[place] or default_heading(place)
            self.gatherers.append(Gatherer(reading, heading, mark, units[place]))
        # A row labelled `Total` sums up the others, unless that is a common label in the table.
        self.sums_up = sum(map(_is_total, cases)) <= max(len(cases) / 4, 1)
        self.summing, self.tally = False, Tally()
        self.other_header = 0  # its line

    def add_rows(self, rows: list[Row]) -> None:
        cases = []
        for row in rows:
            row = row._replace(cells=self.missing.blanked(row.cells))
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

    def as_written(self, rows: Iterable[Row]) -> list[Cells]:
        return _transposed([row for row in rows if row.line > self.layout.header_line], self.widest)

    def finish(self, written: Iterable[list[Cells]]) -> Table:
        """`written` gives the cells once more, in blocks of columns, if every row is wanted."""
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
        echo = names + [""] * (self.widest - self.width), written if self.every_row else ()
        return Table(columns, self.notes, self.missing.numbers_stand, echo, self.missing.marks)

    def _column(self, gatherer: Gatherer) -> Column:
        column = gatherer.finish(self.notes)
        if (values := column.values) is None or self.missing.numbers_stand:
            return column
        lowest, name = np.fmin.reduce(values, initial=np.inf), column.heading
        if lowest in _CODES and not np.any((values > lowest) & (values <= _CODES[lowest])):
            column = column._replace(values=np.where(values == lowest, np.nan, values))
            self.notes.append(f"{lowest:g} in {name} counts as missing, being far below the rest")
        return column


def _transposed(rows: list[Row], width: int) -> list[Cells]:
    columns = itertools.zip_longest(*(row.cells for row in rows), fillvalue="")
    found: list[Cells] = list(itertools.islice(columns, width))
    return found + [[""] * len(rows)] * (width - len(found))


def _is_total(row: Row, label: re.Pattern[str] = TOTAL) -> bool:
    return any(label.fullmatch(cell) for cell in row.cells[:2] if isinstance(cell, str))
