"""Tables in text files: from bytes to lines, and from lines to cells."""

import codecs
import csv
import io
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

import chardet

from islands.inputs.table.aligned import ALIGNED, fitted, header_words, spans_of, words
from islands.inputs.table.body import Body
from islands.inputs.table.cells import COMMA, SHEET_ERROR, Cell, Cells, Row, is_number
from islands.inputs.table.columns import Reading, Table
from islands.inputs.table.layout import HEAD_LINES, Layout
from islands.inputs.table.regular import add_regular
from islands_engine.errors import InputError

LONGEST_LINE = 1 << 20  # characters
_BLOCK = 1 << 19  # characters
_LONG = 1 << 17  # characters, for which pandas is worth importing
_LONGEST_HEAD, _FEWEST_HEAD_LINES = 1 << 19, 20
_DETECTED_BYTES = 1 << 16
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252 cp1251 cp932".split()
_SEPARATORS = "\t;|,"
_NUMBERS = re.compile(rb"[-+\d.,;|\s]{12,}")
_UTF_16 = re.compile(rb"\d\0[^\0]\0")
_COMMENT = rf"[^\S\n]*(?!{SHEET_ERROR}{{label}})(?:[#%]+|//)"
_LABEL = r"^\s*\w+:\s"
_LEAD = r"(?i)^\s*(?:[#%]+|//)(?:\s*(?:columns?|fields?|data)\s*:)?"  # of a comment
_DESCRIPTION = re.compile(r"""(?:\w+=)?"[^"\t;|,]*" +(?=[^\W\d])""")


def read_delimited(file: IO[bytes], reading: Reading) -> Table:
    text = _decoded(file, reading.encoding)
    splitter = Splitter(head := _whole_rows(text, _head(text)), reading)
    body = Body(splitter.rows(head, 1), reading, splitter.headings)
    if not (reading.encoding or head.isascii() or text.encoding.startswith("utf")):
        body.notes.append(f"Reading the text as {text.encoding}; --encoding chooses another")
    add_at_once = partial(add_regular, body, splitter.separator, splitter.comment)
    is_long = os.path.getsize(file.name) > len(head) + _LONG
    if is_long and not reading.every_row and add_at_once(Path(file.name), body.first.line):
        return body.finish(())
    block, line, kept = head, 1, []
    while block:
        if not (is_long and line > 1 and add_at_once(block, line)):
            body.add_rows(splitter.rows(block, line, body.layout))
        kept += [(block, line)] * reading.every_row
        block, line = _whole_rows(text, text.read(_BLOCK)), line + block.count("\n")
    return body.finish(splitter.as_written(block, line, body) for block, line in kept)


def _decoded(file: IO[bytes], encoding: str | None) -> io.TextIOWrapper:
    start = file.read(_DETECTED_BYTES)
    words_only = _NUMBERS.sub(b"\n", start)  # or they would drown what the headings tell
    if not _UTF_16.search(start):
        words_only = words_only.replace(b"\0", b"")
    encoding = encoding or chardet.detect(words_only, include_encodings=_ENCODINGS)["encoding"]
    if not encoding and b"\0" in start:
        raise InputError("it is not text, a workbook, a NumPy array or Parquet")
    file.seek(0)
    try:
        name = codecs.lookup(encoding or "utf-8").name
        return io.TextIOWrapper(file, "utf-8-sig" if name == "utf-8" else name, errors="replace")
    except LookupError:
        raise InputError(f"--encoding takes a name such as cp1250, not {encoding!r}") from None


def _lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(LONGEST_LINE + 1):
        if len(line) > LONGEST_LINE:
            raise InputError(f"a line is longer than the limit of {LONGEST_LINE:,} characters")
        yield line


def _head(text: IO[str]) -> str:
    """The lines in which to look for the table: fewer of them if they are very long."""
    lines, length = [], 0
    for line in itertools.islice(_lines(text), HEAD_LINES):
        lines.append(line)
        if (length := length + len(line)) > _LONGEST_HEAD and len(lines) > _FEWEST_HEAD_LINES:
            break
    return "".join(lines)


def _whole_rows(text: IO[str], block: str) -> str:
    """The block, carried on to the end of its line and of any quoted cell, less stray NULs."""
    parts = [block, "" if block.endswith("\n") else next(_lines(text), "")]
    if any('"' in part for part in parts) and sum(part.count('"') for part in parts) % 2:
        for line in itertools.islice(_lines(text), HEAD_LINES):
            parts.append(line)
            if line.count('"') % 2:
                break
    return "".join(parts).replace("\0", "")


class Splitter:
    """Turns lines into cells, with the separator and comment marks that suit a file's head."""

    def __init__(self, head: str, reading: Reading) -> None:
        lines = [line for line in head.split("\n") if re.search(r"\d", line)]
        self.comment = _comment_mark(lines)
        cases = [line for line in lines if not self.comment.match(line)]
        self.separator = _separator(cases[:: len(cases) // 100 + 1], reading)
        self.spans = spans_of(cases) if self.separator == ALIGNED else []

    def rows(self, block: str, first: int, layout: Layout | None = None) -> list[Row]:
        rows, lines = [], enumerate(block.removesuffix("\n").split("\n") if block else [], first)
        following = (text for _, text in lines)
        for line, text in lines:
            comment = bool(self.comment.match(text))
            cells = _split(text, self.separator, () if comment else following)
            if '"' in text and any(_swallows_rows(str(cell), self.separator) for cell in cells):
                raise InputError(f"a quote that opens on line {line} is not closed there")
            rows.append(Row(line, cells, comment, text))
        if layout and self.separator == ALIGNED:
            return [fitted(row, self.spans, layout) for row in rows]
        return rows

    def as_written(self, block: str, first: int, body: Body) -> list[Cells]:
        """Full lines without quotes, as most are, can be split far more quickly all at once."""
        mark, width = self.separator, body.widest
        cells = block.replace("\n", f"{mark}\n{mark}").split(mark)[:-1]
        is_full = cells[width :: width + 1] == ["\n"] * block.count("\n") and block[-1] == "\n"
        if is_full and first > 1 and mark != ALIGNED and '"' not in block:
            return [[*map(str.strip, cells[place :: width + 1])] for place in range(width)]
        return body.as_written(self.rows(block, first, body.layout))

    def headings(self, row: Row, width: int) -> Cells:
        """A header, above all one in a comment, is not always separated like its table."""
        if self.separator != ALIGNED and not row.comment:
            bare = _DESCRIPTION.sub("", row.text)  # `"Distance" s / m` is known by its symbol
            cells = row.cells if bare == row.text else _split(bare, self.separator)
            named = [cell for cell in cells if cell != ""]
            return named if len(named) == width else cells
        line = row.text
        if row.comment or len(words(line)) > width:
            line = re.sub(_LEAD if row.comment else _LABEL, lambda lead: " " * len(lead[0]), line)
        for separator in [self.separator] * (self.separator != ALIGNED) + [*_SEPARATORS]:
            if len(cells := _split(line, separator)) == width:
                return cells
        return header_words(line, width, self.spans)


def _comment_mark(lines: list[str]) -> re.Pattern[str]:
    """`#2` is a label unless the first column has numbers; so is `#a`, if no row is without one."""
    mark = re.compile(_COMMENT.format(label=""))
    rows = [re.split(r"[\s;|,]+", line.strip()) for line in lines if not mark.match(line)]
    if not (rows := [cells for cells in rows if any(is_number(cell.strip('"')) for cell in cells)]):
        return re.compile(_COMMENT.format(label=r"|#\w"))
    numeric = 2 * sum(is_number(cells[0].strip('"')) for cells in rows) >= len(rows)
    return mark if numeric else re.compile(_COMMENT.format(label=r"|#\d+(?![^\s;|,])"))


def _split(line: str, separator: str, following: Iterable[str] = ()) -> list[Cell]:
    """A quoted cell may carry on into the following lines."""
    if separator == ALIGNED:
        return words(line)
    if '"' not in line:
        return [*map(str.strip, line.split(separator))]
    lines = (f"{each}\n" for each in itertools.chain([line], following))
    try:
        cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"the line {line[:40]!r} cannot be split into cells: {error}") from None
    return [*map(str.strip, cells)]


def _swallows_rows(cell: str, separator: str) -> bool:
    lines = [line.split(separator) for line in cell.split("\n")[1:]]
    return len(lines) > 1 and any(sum(map(is_number, cells)) > 1 for cells in lines)


def _separator(lines: list[str], reading: Reading) -> str:
    """The first that sets numbers apart on most of the lines where any does."""
    votes = {mark: sum(_sets_apart(line, mark) for line in lines) for mark in _SEPARATORS + ALIGNED}
    if reading.decimal == COMMA and not any('"' in line for line in lines):
        votes[","] = 0
    chosen = next((mark for mark in votes if 2 * votes[mark] > max(votes.values())), "\t")
    if chosen == "\t":  # runs of tabs may only be lining the columns up
        split = [line.strip().split("\t") for line in lines if _sets_apart(line, "\t")]
        filled = {len(cells) - cells.count("") for cells in split}
        if len(filled) == 1 < len(set(map(len, split))):
            return ALIGNED
    return chosen


def _sets_apart(line: str, separator: str) -> bool:
    cells = _split(line, separator)
    if separator == "," and len(spaced := words(line)) > 1:
        if all(is_number(word) for word in spaced if "," in str(word)) and '"' not in line:
            return False  # its commas are decimal marks
    if separator == "\t" and all(str(cell).endswith((",", ";")) for cell in cells[:-1]):
        return False
    return len(cells) > 1 and any(map(is_number, cells))
