"""Finds the table among a file's first rows: where its numbers start, and what heads them."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from islands.inputs.table.cells import UNITS, Cell, Row, as_text, is_missing, is_number, is_text
from islands_engine.errors import InputError

HEAD_LINES = 1000
_YEAR = re.compile(r"(19|20)\d\d")


class Layout(NamedTuple):
    headings: list[str]  # one for each place in a row; empty where there is none
    header_line: int  # or the line before the numbers, if nothing heads them
    first_line: int  # of the numbers
    places: list[int]  # of the numbers in a typical row
    notes: list[str]


class Tally(Counter[str]):
    """Counts rows by a sentence about them, and names the first of each."""

    def __init__(self) -> None:
        self.first: dict[str, str] = {}

    def add(self, sentence: str, row: Row) -> None:
        if sentence not in self:
            start = " ".join(str(cell) for cell in row.cells if cell != "")[:40]
            self.first[sentence] = f"line {row.line} ({start!r})"
        self[sentence] += 1

    def notes(self) -> list[str]:
        return [s.format(self.first[s] + f" and {n - 1:,} more" * (n > 1)) for s, n in self.items()]


def find_layout(
    rows: list[Row], split_header: Callable[[Row, int], list[Cell]] = lambda row, _: row.cells
) -> Layout:
    """`split_header` gives a row's headings for so many columns, or none if it is only a title."""
    rows = [row for row in rows if any(cell != "" for cell in row.cells)]
    plain = [row for row in rows if not row.comment]
    places = _numeric_places(plain)
    start = _first_full_case(plain, places)
    cases = [row for row in plain[start:] if _numbers(row, places)]
    width = Counter(len(row.cells) for row in cases).most_common(1)[0][0]
    above = [row for row in rows if row.line < plain[start].line]
    header = _choose_header(
        above, cases, places, lambda row: _lined_up(row, split_header(row, width), cases, width)
    )
    while start and _is_partial_case(plain[start - 1], header, places, width):
        start -= 1
    first, skipped = plain[start].line, Tally()
    for row in plain[:start]:
        if not header or row.line != header.line:
            skipped.add("Passed over {}, above the numbers", row)
    notes = skipped.notes()
    if not header:
        notes.append("No row names the columns, so they are x1, x2 and so on")
        return Layout([""] * width, first - 1, first, places, notes)
    names = [" ".join(as_text(heading).split()) for heading in header.cells]
    return Layout(names, header.line, first, places, notes)


def _numeric_places(rows: list[Row]) -> list[int]:
    """Where the commonest kind of row has numbers. One number may be a note, as in `Rate,50`."""
    kinds = Counter(map(_numeric, rows))
    del kinds[()]
    if not kinds:
        raise InputError(f"found no rows of numbers in its first {HEAD_LINES:,} lines")
    table_like = [kind for kind in kinds if len(kind) > 1 and kinds[kind] > 1]
    return list(max(table_like or kinds, key=lambda kind: len(kind) * kinds[kind]))


def _numeric(row: Row) -> tuple[int, ...]:
    return tuple(place for place, cell in enumerate(row.cells) if is_number(cell))


def _numbers(row: Row, places: list[int]) -> int:
    return sum(map(is_number, row.at(places)))


def _words(row: Row, places: list[int]) -> int:
    """How many different ones stand where the numbers belong."""
    return len(set(filter(is_text, row.at(places))))


def _is_heading(row: Row, places: list[int]) -> bool:
    return not _numbers(row, places) and _words(row, places) >= min(2, len(places))


def names_columns(row: Row, places: list[int]) -> bool:
    return _words(row, places) == len(places) > 1 and not _is_units(row)


def _is_units(row: Row) -> bool:
    cells = [str(cell) for cell in row.cells if cell != ""]
    return 2 * sum(bool(UNITS.fullmatch(cell)) for cell in cells) > len(cells)


def _first_full_case(rows: list[Row], places: list[int]) -> int:
    """The index of the table's first row that has all its numbers."""
    full = [index for index, row in enumerate(rows) if _numbers(row, places) == len(places)]
    heading = next((i for i, row in enumerate(rows) if _is_heading(row, places)), len(rows))
    # A few notes such as `Range,0,10` may look like cases, but a real header comes after them.
    if 2 * len(below := [index for index in full if index > heading]) > len(full):
        is_apart = rows[heading].line > rows[heading - 1].line + 1
        if is_apart or all(any(map(is_text, row.cells)) for row in rows[:heading]):
            return below[0]
    is_header = len(full) > 1 and full[0] < heading and _are_labels(rows[full[0] :], places)
    return full[is_header]


def _are_labels(rows: list[Row], places: list[int]) -> bool:
    """Whether the first row's numbers, unlike those below, are years or pandas' 0, 1, 2."""
    first = [cell for cell in rows[0].cells if cell != ""]
    if len(first) > 1 and first == [str(place) for place in range(len(first))]:
        below = (cell for row in rows[1:] for cell in row.cells[-len(first) :])
        return not any(str(cell).lstrip("-").isdigit() for cell in below)
    years = ({*filter(_YEAR.fullmatch, map(as_text, row.at(places)))} for row in rows)
    return len(next(years)) == len(places) > 1 and len(places) not in map(len, years)


def _choose_header(
    above: list[Row], cases: list[Row], places: list[int], headings_in: Callable[[Row], list[Cell]]
) -> Row | None:
    """The nearest row that has only names, and one for each column; failing that, the next best.

    A row of units, kinds or settings, or one such as `nm,400,500`, gives way to a header above it.
    """
    chosen: Row | None = None
    for row in (row for row in reversed(above) if re.search(r"\w", str(row.cells))):  # not a rule
        if row.comment and chosen:
            if len(row.cells) < len(chosen.cells) or not (chosen.comment or _is_units(chosen)):
                break
        header = row._replace(cells=headings_in(row))
        if not row.comment and _are_labels([header, *cases], places):
            return header
        if _could_head(header, places) and (not chosen or _outranks(header, chosen, places)):
            chosen = header
            if _is_whole(header, places) and not (_is_units(header) or _numeric(header)):
                break
        elif chosen and not _numeric(chosen):
            break
        elif _words(row, places) and not (row.comment or _is_units(row) or _numbers(row, places)):
            break  # a title
    return chosen


def _is_whole(row: Row, places: list[int]) -> bool:
    return len(set(row.at(places)) - {""}) == len(places)


def _outranks(upper: Row, lower: Row, places: list[int]) -> bool:
    if _numbers(lower, places):
        return _is_heading(upper, places) and upper.at(places)[-1] != ""
    return _is_whole(upper, places) and all(map(is_text, upper.at(_numeric(lower))))


def _could_head(row: Row, places: list[int]) -> bool:
    """A title fills only the first cell, and numbers with no word are a case with a gap."""
    if _numbers(row, places):
        return not row.comment and _words(row, places) > 0
    return any(cell != "" for cell in row.at(places[1:] or places))


def _is_partial_case(row: Row, header: Row | None, places: list[int], width: int) -> bool:
    if not header:
        return _numbers(row, places) > 0 and not _words(row, places) and len(row.cells) >= width
    if row.line <= header.line or (_is_units(row) and _words(row, places)):
        return False
    return _numbers(row, places) > 0 or not (_words(row, places) or all(map(is_missing, row.cells)))


def _lined_up(header: Row, headings: list[Cell], cases: list[Row], width: int) -> list[Cell]:
    """R leaves out the heading of its row names. It quotes them, but not the numbers."""
    first, labels = cases[0], [row.cells[0] for row in cases]
    if len(headings) != width - 1 or width < 3 or first.cells[-1] == "":
        return headings
    if header.text[:1] == first.text[:1] == '"' and first.text.count('"') < 2 * width:
        return ["", *headings]
    if labels != [str(n + 1) for n in range(len(labels))] and not all(map(is_text, labels)):
        return headings
    if is_text(first.cells[-1]):
        raise InputError(
            f"there are {width - 1} headings for {width} columns, and either the first"
            " or the last may be the one without; give it a heading"
        )
    return ["", *headings]
