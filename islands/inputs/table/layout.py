"""Finds the table among a file's first rows: where its numbers start, and what heads them."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from islands.inputs.table.cells import Cell, Row, is_missing, is_number, is_text
from islands.inputs.table.suffixes import UNITS
from islands_engine.errors import InputError

HEAD_LINES = 1000


class Layout(NamedTuple):
    headings: list[str]  # one for each place in a row; empty where there is none
    first_line: int  # of the numbers
    places: list[int]  # of the numbers in a typical row
    notes: list[str]


class Tally:
    """Counts rows, and remembers the first for a message."""

    def __init__(self) -> None:
        self.count, self.first = 0, ""

    def add(self, row: Row) -> None:
        if not self.count:
            start = " ".join(str(cell) for cell in row.cells if cell != "")[:40]
            self.first = f"line {row.line} ({start!r})"
        self.count += 1

    def __str__(self) -> str:
        return self.first + f" and {self.count - 1:,} more" * (self.count > 1)


def _as_it_is(header: Row, width: int) -> list[Cell]:
    return header.cells


def find_layout(
    rows: list[Row], split_header: Callable[[Row, int], list[Cell]] = _as_it_is
) -> Layout:
    """`split_header` gives a row's headings for so many columns, or none if it is only a title."""
    rows = [row for row in rows if any(cell != "" for cell in row.cells)]
    plain = [row for row in rows if not row.comment]
    places = _numeric_places(plain)
    start = _first_case(plain, places)
    cases = [row for row in plain[start:] if _numbers(row, places)]
    width = Counter(len(row.cells) for row in cases).most_common(1)[0][0]
    above = [row for row in rows if row.line < plain[start].line]
    header, headings = _choose_header(
        above, places, lambda row: _line_up(split_header(row, width), cases, width)
    )
    skipped = Tally()
    for row in above:
        if row is not header and not row.comment:
            skipped.add(row)
    notes = [f"Passed over {skipped}, above the numbers"] * bool(skipped.count)
    notes += ["No row names the columns, so they are x1, x2 and so on"] * (header is None)
    names = [" ".join((f"{h:g}" if isinstance(h, float) else h).split()) for h in headings]
    return Layout(names or [""] * width, plain[start].line, places, notes)


def _numeric_places(rows: list[Row]) -> list[int]:
    """Where the commonest kind of row has numbers. One number may be a note, as in `Rate,50`."""
    kinds = Counter(tuple(i for i, c in enumerate(row.cells) if is_number(c)) for row in rows)
    del kinds[()]
    if not kinds:
        raise InputError(f"found no rows of numbers in its first {HEAD_LINES:,} lines")
    table_like = [kind for kind in kinds if len(kind) > 1 and kinds[kind] > 1]
    return list(max(table_like or kinds, key=lambda kind: len(kind) * kinds[kind]))


def _at(row: Row, places: list[int]) -> list[Cell]:
    return [row.cells[place] if place < len(row.cells) else "" for place in places]


def _numbers(row: Row, places: list[int]) -> int:
    return sum(map(is_number, _at(row, places)))


def _is_heading(row: Row, places: list[int]) -> bool:
    cells = _at(row, places)
    return not _numbers(row, places) and len(set(filter(is_text, cells))) >= min(2, len(places))


def names_columns(row: Row, layout: Layout) -> bool:
    named = set(filter(is_text, _at(row, layout.places)))
    return len(named) == len(layout.places) > 1 and not _is_units(row)


def _first_case(rows: list[Row], places: list[int]) -> int:
    """The index of the table's first row of numbers, complete or not."""
    full = [index for index, row in enumerate(rows) if _numbers(row, places) == len(places)]
    headings = [index for index, row in enumerate(rows) if _is_heading(row, places)]
    start = full[0]
    # A few notes such as `Range,0,10` may look like cases, but a real header comes after them.
    if headings and start < headings[0] and 2 * sum(i < headings[0] for i in full) < len(full):
        if all(any(map(is_text, row.cells)) for row in rows[: headings[0]]) or _is_apart(
            rows, headings[0]
        ):
            start = next(index for index in full if index > headings[0])
    if start <= 1 and _counts_columns(rows):
        return 1
    if len(full) > 1 and not any(index < start for index in headings):
        if [index for index in full if _are_years(rows[index], places)] == [start]:
            return start + 1
    under = max((index for index in headings if index < start), default=None)
    while start and _is_partial_case(rows[start - 1], rows[start], places, under is not None):
        start -= 1
    return start


def _are_years(row: Row, places: list[int]) -> bool:
    cells = [str(cell).removesuffix(".0") for cell in _at(row, places)]
    return len(set(cells)) == len(cells) > 1 and all(re.fullmatch(r"(19|20)\d\d", c) for c in cells)


def _is_apart(rows: list[Row], index: int) -> bool:
    return rows[index].line > rows[index - 1].line + 1


def _counts_columns(rows: list[Row]) -> bool:
    """Whether the first row is the 0, 1, 2 with which pandas heads unnamed columns."""
    first = [cell for cell in rows[0].cells if cell != ""]
    later = [cell for row in rows[1:] for cell in row.cells[-len(first) :]]
    counts = len(first) > 1 and first == [str(place) for place in range(len(first))]
    return counts and bool(later) and not any(str(cell).lstrip("-").isdigit() for cell in later)


def _is_partial_case(row: Row, below: Row, places: list[int], under_header: bool) -> bool:
    """Without a header above it, a row of words and numbers is one: `nm,400,500`."""
    cells = _at(row, places)
    if any(map(is_text, cells)):
        return under_header and _numbers(row, places) > 0 and not _is_units(row)
    if not _numbers(row, places):
        return under_header and not all(map(is_missing, row.cells))
    return under_header or len(row.cells) >= len(below.cells)


def _choose_header(
    above: list[Row], places: list[int], headings_in: Callable[[Row], list[Cell]]
) -> tuple[Row | None, list[Cell]]:
    """The row nearest the numbers that names them, and not their units or kinds."""
    chosen: tuple[Row | None, list[Cell]] = None, []
    for row in reversed(above):
        if not any(re.search(r"\w", str(cell)) for cell in row.cells):
            continue  # a rule, or marks for missing values
        if row.comment and chosen[0] and not chosen[0].comment and not _is_units(chosen[0]):
            break
        headings = headings_in(row)
        named = [cell for cell in _at(Row(0, headings), places) if cell != ""]
        if chosen[0] and len(set(named)) < len(places):
            break
        if headings and _could_head(row, headings, places):
            chosen = row, headings
            if not (_is_units(Row(0, headings)) or len(set(named)) < len(places)):
                break
        elif row.comment and any(not each.comment for each in above):
            continue
        elif not (row.comment or _is_units(row)):
            break
    return chosen


def _could_head(row: Row, headings: list[Cell], places: list[int]) -> bool:
    """A title fills only the first cell, and a comment with numbers is a disabled case."""
    cells = _at(Row(row.line, headings), places)
    named = any(cell != "" for cell in cells[1:] or cells)
    return named and not (row.comment and any(map(is_number, cells)))


def _is_units(row: Row) -> bool:
    cells = [str(cell) for cell in row.cells if cell != ""]
    return 2 * sum(bool(UNITS.fullmatch(cell)) for cell in cells) > len(cells)


def _line_up(headings: list[Cell], cases: list[Row], width: int) -> list[Cell]:
    """R leaves out the heading of its row names."""
    if len(headings) == width - 1 and cases[0].cells[-1] != "":
        labels = [row.cells[0] for row in cases]
        counted = labels == [str(n + 1) for n in range(len(labels))]
        if width > 2 and (counted or all(map(is_text, labels))):
            if is_text(cases[0].cells[-1]):
                raise InputError(
                    f"there are {width - 1} headings for {width} columns, and either the first"
                    " or the last may be the one without; give it a heading"
                )
            return ["", *headings]
    return headings
