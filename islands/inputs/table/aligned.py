"""Columns with only spaces between them. Where cells are empty or hold spaces, position decides."""

import bisect
import itertools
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
    """Each word goes to the column that its middle is nearest to."""
    borders = [left[1] + right[0] for left, right in itertools.pairwise(spans)]
    groups: list[list[str]] = [[] for _ in spans]
    for word in _WORD.finditer(line.expandtabs()):
        groups[bisect.bisect_left(borders, sum(word.span()))].append(word[0].strip('"'))
    return groups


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


def fitted(row: Row, spans: list[Span], layout: Layout) -> Row:
    """The row with each cell under its heading. An empty one must not shift the others."""
    cells, width = row.cells, len(layout.headings)
    if row.comment:
        return row._replace(cells=[row.text.strip()])
    if len(cells) == width or (len(cells) > width and not any(map(is_text, row.at(layout.places)))):
        return row
    if len(spans) >= width and any(map(is_number, cells)):
        return row._replace(cells=[" ".join(group) for group in _by_position(row.text, spans)])
    return row._replace(shifted=len(cells) <= layout.places[-1])
