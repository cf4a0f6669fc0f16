"""Finds the table among a file's first rows: where its numbers start, and what heads them."""

import itertools
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from islands.inputs.table.cells import UNITS, Cells, Row, as_text, is_missing, is_number, is_text
from islands_engine.errors import InputError

HEAD_LINES = 1000
_YEAR = re.compile(r"(19|20)\d\d")
# A row's headings for so many columns, or none if it is only a title.
SplitHeader = Callable[[Row, int], Cells]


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


def find_layout(rows: list[Row], split_header: SplitHeader) -> Layout:
    rows = [row for row in rows if any(cell != "" for cell in row.cells)]
    plain = [row for row in rows if not row.comment]
    if not (places := _places(plain)):
        raise InputError(f"found no rows of numbers in its first {HEAD_LINES:,} lines")
    top = _end_of_preamble(plain, min(len(places), 2), split_header)
    places = _places(plain[top:]) if top else places
    full = [i for i in range(top, len(plain)) if _numbers(plain[i], places) == len(places)]
    is_headed = any(_is_heading(row, places) for row in plain[: full[0]])
    start = full[len(full) > 1 and not is_headed and _are_labels(plain[full[0] :], places)]
    cases = [row for row in plain[start:] if _numbers(row, places)]
    above, width = [row for row in rows if row.line < plain[start].line], _width(cases)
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


def _places(rows: list[Row]) -> list[int]:
    """Where the commonest kind of row has numbers. One number may be a note, as in `Rate,50`."""
    kinds = Counter(filter(None, map(_numeric, rows)))
    table_like = [kind for kind in kinds if len(kind) > 1 and kinds[kind] > 1]
    return list(max(table_like or kinds, key=lambda kind: len(kind) * kinds[kind], default=()))


def _width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def _end_of_preamble(rows: list[Row], fewest: int, split_header: SplitHeader) -> int:
    """Where the first numbers with a header come, unless those above are the table's own.

    Settings such as `Range,0,10` have labels or end in a blank line, and few of them are alike.
    """
    runs = [list(run) for _, run in itertools.groupby(rows, lambda row: not _numeric(row))]
    for words, numbers in itertools.pairwise(runs):
        places, width = _places(numbers), _width(numbers)
        headers = (row._replace(cells=split_header(row, width)) for row in words)
        if len(places) >= fewest and any(_is_heading(row, places) for row in headers):
            top = rows.index(words[0])
            above = [row for row in rows[:top] if len(_numeric(row)) >= fewest]
            alike = max(Counter(map(_numeric, above)).values(), default=0)
            is_apart = words[-1].line - rows[top - 1].line > len(words)
            are_settings = is_apart or all(any(map(is_text, row.cells)) for row in above)
            below = sum(_numbers(row, places) == len(places) for row in rows[top:])
            return top if are_settings and alike < below else 0
    return 0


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


def _are_labels(rows: list[Row], places: list[int]) -> bool:
    """Whether the first row's numbers, unlike those below, are years or pandas' 0, 1, 2."""
    first = [cell for cell in rows[0].cells if cell != ""]
    if len(first) > 1 and first == [str(place) for place in range(len(first))]:
        below = (cell for row in rows[1:] for cell in row.cells[-len(first) :])
        return not any(str(cell).lstrip("-").isdigit() for cell in below)
    years = ({*filter(_YEAR.fullmatch, map(as_text, row.at(places)))} for row in rows)
    return len(next(years)) == len(places) > 1 and len(places) not in map(len, years)


def _choose_header(
    above: list[Row], cases: list[Row], places: list[int], headings_in: Callable[[Row], Cells]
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


def _lined_up(header: Row, headings: Cells, cases: list[Row], width: int) -> Cells:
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
