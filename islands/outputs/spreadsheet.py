"""Columns as CSV that a spreadsheet opens without running anything."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

_ROWS_AT_ONCE = 4096
_LARGEST_WHOLE = 2**53
_HARMLESS = bytes(range(ord(" "), ord("~") + 1)).translate(None, b'";=@')
_NOTHING = {"None", "nan", "NaT", "<NA>"}  # an empty cell in a typed column, as Python prints it
_SIGNED_TEXT = re.compile(r"\n *[-+](?!\d*[.,]?\d+(?:[eE][-+]?\d+)?\n)")


IsNumber = Callable[[str], bool]


def csv_blocks(
    headings: Sequence[str], blocks: Iterable[list[Any]], last: np.ndarray, is_number: IsNumber
) -> Iterator[bytes]:
    """A block is a list of columns for some of the rows, and `last` is a column for them all."""
    yield f"{','.join(_cells(headings, is_number))}\n".encode(errors="replace")
    for block in blocks:
        columns, last = [*block, last[: len(block[0])]], last[len(block[0]) :]
        for start in range(0, len(block[0]), _ROWS_AT_ONCE):
            cells = [_cells(column[start : start + _ROWS_AT_ONCE], is_number) for column in columns]
            lines = "\n".join(map(",".join, zip(*cells, strict=True)))
            yield f"{lines}\n".encode(errors="replace")


def _cells(column: Any, is_number: IsNumber) -> Sequence[str]:
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "iuf":
            return _numbers(column)
        column = ["" if cell in _NOTHING else cell for cell in map(str, column)]
    # Most columns need nothing, and that is far quicker to see for all their cells at once.
    joined = "\n".join(["", *column, ""])
    others = joined.encode(errors="replace").translate(None, _HARMLESS)
    if len(others) > len(column) + 1 or _SIGNED_TEXT.search(joined):
        return [_text(cell, is_number) for cell in column]
    return [f'"{cell}"' if "," in cell else cell for cell in column] if "," in joined else column


def _numbers(column: np.ndarray) -> list[str]:
    """What is not finite is left blank."""
    if np.all((abs(column) < _LARGEST_WHOLE) & (column == np.trunc(column))):
        column = column.astype(np.int64)
    # JSON's numbers are as exact as `repr`'s, and are written many times faster.
    return msgspec.json.encode(column.tolist())[1:-1].decode().replace("null", "").split(",")


def _text(cell: str, is_number: IsNumber) -> str:
    cell = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], cell)
    # A remark after a number, as in `-1 # two tries`, may be any text.
    if cell.lstrip().startswith(tuple("=+-@")) and ("#" in cell[:-1] or not is_number(cell)):
        cell = f"'{cell}"
    return '"{}"'.format(cell.replace('"', '""')) if re.search(r'[,;"\t\n]', cell) else cell
