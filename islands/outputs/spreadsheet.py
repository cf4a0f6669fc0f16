"""Columns as CSV that a spreadsheet opens without running anything."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

_ROWS_AT_ONCE = 4096
_LARGEST_WHOLE = 2**53


def csv_blocks(headings: Sequence[str], columns: Sequence[Any]) -> Iterator[bytes]:
    """A column is an array of numbers or a list of text. What is not finite is left blank."""
    yield b",".join(map(_text, headings)) + b"\n"
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        cells = [_cells(column[start : start + _ROWS_AT_ONCE]) for column in columns]
        yield b"\n".join(map(b",".join, zip(*cells, strict=True))) + b"\n"


def _cells(column: Any) -> list[bytes]:
    if not isinstance(column, np.ndarray):
        return [_text(str(cell)) for cell in column]
    if np.all((abs(column) < _LARGEST_WHOLE) & (column == np.trunc(column))):
        column = column.astype(np.int64)
    # JSON's numbers are as exact as `repr`'s, and are written many times faster.
    return msgspec.json.encode(column.tolist())[1:-1].replace(b"null", b"").split(b",")


def _text(cell: str) -> bytes:
    cell = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], cell)
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        cell = f"'{cell}"
    if re.search(r'[,;"\t\n]', cell):
        cell = '"{}"'.format(cell.replace('"', '""'))
    return cell.encode(errors="replace")
