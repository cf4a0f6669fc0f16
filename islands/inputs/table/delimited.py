"""Tables in text files. `csv` splits any lines; long, regular stretches go to pandas."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import IO

import chardet

from islands.inputs.table.aligned import ALIGNED, fit_rows, header_words, spans_of, words
from islands.inputs.table.cells import COMMA, Cell, Row, is_missing, is_number
from islands.inputs.table.columns import Body, Reading, Table
from islands.inputs.table.layout import HEAD_LINES, find_layout
from islands.inputs.table.marks import Missing
from islands.inputs.table.regular import add_block, add_file
from islands_engine.errors import InputError

LONGEST_LINE = 1 << 20  # characters
_BLOCK = 1 << 21  # characters
_LONG = 1 << 17  # characters, for which pandas is worth importing
_LONGEST_HEAD, _FEWEST_HEAD_LINES = 1 << 19, 20
_DETECTED_BYTES = 1 << 16
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252 cp1251 cp932".split()
_SEPARATORS = "\t;|,"
_NUMBERS = re.compile(rb"[-+\d.,;|\s]{12,}")
_COMMENT = re.compile(r"\s*(?:[#%]+|//)\s*")


def read_delimited(file: IO[bytes], reading: Reading) -> Table:
    text = _decoded(file, reading.encoding)
    head = _whole_rows(text, _head(text))
    splitter = Splitter(head, reading)
    rows = splitter.rows(head, 1)
    body = Body(find_layout(rows, splitter.headings), rows, reading)
    if not (reading.encoding or head.isascii() or text.encoding.startswith("utf")):
        body.notes.append(f"Reading the text as {text.encoding}; --encoding chooses another")
    block = _whole_rows(text, text.read(_LONG))
    first = next(row for row in rows if row.line == body.layout.first_line)
    if len(block) >= _LONG and add_file(file.name, first, splitter.separator, body):
        return body.finish()
    body.add_rows(splitter.fitted(rows, body))
    line = 1 + head.count("\n")
    while block:
        if len(block) < _LONG or not add_block(block, line, splitter.separator, body):
            body.add_rows(splitter.fitted(splitter.rows(block, line), body))
        line, block = line + block.count("\n"), _whole_rows(text, text.read(_BLOCK))
    if splitter.uneven:
        body.notes.append(f"Rows with too few cells to tell which is missing: {splitter.uneven:,}")
    return body.finish()


def _decoded(file: IO[bytes], encoding: str | None) -> io.TextIOWrapper:
    start = file.read(_DETECTED_BYTES)
    words_only = _NUMBERS.sub(b"\n", start)  # or they would drown what the headings tell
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
    """The block, carried on to the end of its line and of any quoted cell."""
    parts = [block, "" if block.endswith("\n") else next(_lines(text), "")]
    if any('"' in part for part in parts) and sum(part.count('"') for part in parts) % 2:
        for line in itertools.islice(_lines(text), HEAD_LINES):
            parts.append(line)
            if line.count('"') % 2:
                break
    return "".join(parts)


class Splitter:
    """Turns lines into cells, with the separator that suits a file's first lines."""

    def __init__(self, head: str, reading: Reading) -> None:
        cases = [line for line in head.split("\n") if re.search(r"\d", line) and not _comment(line)]
        self.separator = _separator(cases[:: len(cases) // 100 + 1], reading)
        self.spans = spans_of(cases) if self.separator == ALIGNED else []
        self.lines: dict[int, str] = {}  # of the latest block, less their comment marks
        self.uneven, self.missing = 0, Missing.of(reading.missing)

    def rows(self, block: str, first: int) -> list[Row]:
        lines = block.split("\n")
        marks = {at: mark for at, line in enumerate(lines) if (mark := _comment(line))}
        self.lines = dict(enumerate(lines, first))
        comments = []
        for at, mark in marks.items():
            remark = self.lines[first + at] = " " * mark.end() + lines[at][mark.end() :]
            comments.append(Row(first + at, _split(remark, self.separator), comment=True))
            lines[at] = ""
        if self.separator == ALIGNED:
            rows = [Row(line, words(text)) for line, text in enumerate(lines, first)]
        else:
            rows = _delimited_rows(lines, first, self.separator)
        rows = [row._replace(cells=list(self.missing.blanked(row.cells))) for row in rows]
        return sorted(comments + rows, key=lambda row: row.line)

    def fitted(self, rows: list[Row], body: Body) -> list[Row]:
        """With only spaces between cells, an empty one must not shift the others."""
        if self.separator != ALIGNED:
            return rows
        fitted, uneven = fit_rows(rows, self.lines, self.spans, body.layout)
        self.uneven += uneven
        return fitted

    def headings(self, row: Row, width: int) -> list[Cell]:
        """A header, above all one in a comment, is not always separated like its table."""
        named = [cell for cell in row.cells if cell != ""]
        line, below = self.lines[row.line], self.lines.get(row.line + 1, "")
        if line[:1] == below[:1] == '"' and len(row.cells) == width - 1 > 1:
            if self.separator == ALIGNED or below.startswith('"1"'):
                return ["", *row.cells]  # R quotes its row names, and leaves out their heading
        if self.separator != ALIGNED and not row.comment:
            return named if len(row.cells) > len(named) == width else row.cells
        if self.separator != ALIGNED and self.separator in below and self.separator not in line:
            if not any(map(is_number, _split(below, self.separator))):
                return []  # a remark above the real header
        if row.comment:
            line = re.sub(r"(?i)^\s*(columns?|fields?)\s*:", lambda m: " " * len(m[0]), line)
        for separator in [self.separator] * (self.separator != ALIGNED) + [*_SEPARATORS]:
            if len(cells := _split(line, separator)) == width:
                return cells
        return header_words(line, width, self.spans)


def _comment(line: str) -> re.Match[str] | None:
    """A spreadsheet's `#N/A` starts no comment."""
    mark = _COMMENT.match(line)
    first = re.split(r"[\s;|,]", line.lstrip(), maxsplit=1)[0] if mark else ""
    return None if first.strip("#/") and is_missing(first) else mark


def _split(line: str, separator: str) -> list[Cell]:
    return words(line) if separator == ALIGNED else _delimited_rows([line], 0, separator)[0].cells


def _delimited_rows(lines: list[str], first: int, separator: str) -> list[Row]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, start = [], first
    try:
        for cells in reader:
            if any(cell.count("\n") > 1 and _swallows_rows(cell, separator) for cell in cells):
                raise InputError(f"a quote that opens on line {start} is not closed there")
            rows.append(Row(start, [cell.strip() for cell in cells]))
            start = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {start} cannot be split into cells: {error}") from None
    return rows


def _swallows_rows(cell: str, separator: str) -> bool:
    lines = [line.split(separator) for line in cell.split("\n")[1:]]
    return any(len(cells) > 1 and sum(map(is_number, cells)) > 1 for cells in lines)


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
