"""Columns with only spaces between them. Where cells are empty or hold spaces, position decides."""

import re
from collections import Counter

import numpy as np

from islands.inputs.table.cells import Cell, Row, is_number, is_text
from islands.inputs.table.layout import Layout

ALIGNED = " "
Span = tuple[int, int]
_WORD = re.compile(r'"([^"]*)"|(\S+)')


def words(line: str) -> list[Cell]:
    return [quoted or bare for quoted, bare in _WORD.findall(line)]


def spans_of(lines: list[str]) -> list[Span]:
    """Where the columns lie, if the lines that are mostly numbers leave gaps in the same places."""
    shares = [sum(not is_text(word) for word in words(line)) for line in lines]
    usual = Counter(shares).most_common(1)[0][0]
    cases = [line.expandtabs() for line, share in zip(lines, shares, strict=True) if share >= usual]
    inked = np.zeros(max(map(len, cases)), np.uint8)
    for line in cases:
        for word in _WORD.finditer(line):
            inked[word.start() : word.end()] = 1
    spans = [run.span() for run in re.finditer(b"\1+", inked.tobytes())]
    for line in cases:
        if any(sum(map(is_number, group)) > 1 for group in _by_position(line, spans)):
            return []
    return spans


def _by_position(line: str, spans: list[Span]) -> list[list[str]]:
    """Each word goes to the column that it overlaps most, or is nearest to."""
    groups: list[list[str]] = [[] for _ in spans]
    place = 0
    for word in _WORD.finditer(line.expandtabs()):
        while place + 1 < len(spans) and _overlap(word, spans[place + 1]) > _overlap(
            word, spans[place]
        ):
            place += 1
        groups[place].append(word[0].strip('"'))
    return groups


def _overlap(word: re.Match[str], span: Span) -> int:
    return min(word.end(), span[1]) - max(word.start(), span[0])


def header_words(line: str, width: int, spans: list[Span]) -> list[Cell]:
    """The headings, which may have spaces in them, or none if the line has another count."""
    with_units = re.findall(r"\S+(?: [(\[][^)\]]*[)\]]\S*)?", line)
    for cells in (words(line), re.split(r"\s{2,}|\t", line.strip()), with_units):
        if len(cells) == width:
            return [str(cell).strip('"') for cell in cells]
    if len(words(line)) == width - 1 and (line.startswith('"') or not spans):
        return words(line)
    groups = _by_position(line, spans) if spans else []
    if sum(map(bool, groups)) >= max(width - 1, 2) and max(map(len, groups)) <= 3:
        return [" ".join(group) for group in groups]
    return []


def fit_rows(
    rows: list[Row], lines: dict[int, str], spans: list[Span], layout: Layout
) -> tuple[list[Row], int]:
    """The rows with each cell under its heading, and the count of those left blank instead."""
    width, fitted, uneven = len(layout.headings), [], 0
    for row in rows:
        cells = row.cells
        is_case = row.line >= layout.first_line and not row.comment and any(map(is_number, cells))
        shifted = len(cells) > width and any(is_text(cells[i]) for i in layout.places if i < width)
        if is_case and (len(cells) < width or shifted):
            if len(spans) >= width:
                cells = [" ".join(group) for group in _by_position(lines[row.line], spans)]
            elif len(cells) <= layout.places[-1]:
                cells, uneven = [np.nan] * width, uneven + 1
        fitted.append(row._replace(cells=cells))
    return fitted, uneven
