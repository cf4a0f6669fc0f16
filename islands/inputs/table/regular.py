"""The quick way through a long table: pandas reads a stretch in which each line is a plain case."""

import io
import os
import re
import warnings
from typing import Any

import numpy as np

from islands.inputs.table.aligned import ALIGNED
from islands.inputs.table.cells import COMMA, MIXED, Row, read_number
from islands.inputs.table.columns import TOTAL, Body

_OFTEN_MISSING = {"NA", "NaN", "nan"}


def add_file(path: str, first: Row, separator: str, body: Body) -> bool:
    """Adds all of a file from its first case on. Given a path, pandas uses several cores."""
    frame = _frame(os.path.abspath(path), first.line - 1, separator, body)
    if frame is None or len(first.cells) < body.width:
        return False
    # pandas counts lines in its own way where a title has quotes or other line ends.
    places = body.layout.places
    expected = [read_number(first.cells[p], body.gatherers[p].decimal) for p in places]
    found = frame.iloc[0][places].to_numpy(float)
    in_step = np.array_equal(np.array(expected, float), found, equal_nan=True)
    return in_step and _add(frame, first.line, separator, body)


def add_block(block: str, line: int, separator: str, body: Body) -> bool:
    frame = _frame(io.BytesIO(block.encode()), 0, separator, body)
    return frame is not None and _add(frame, line, separator, body)


def _frame(source: Any, skipped: int, separator: str, body: Body) -> Any:
    """None unless the columns of numbers hold nothing else."""
    numeric = body.layout.places
    marks = {gatherer.decimal for p, gatherer in enumerate(body.gatherers) if p in numeric}
    if MIXED in marks or (COMMA in marks and len(marks) > 1) or numeric[-1] >= body.width:
        return None
    import pandas  # only long tables wait for it

    missing = _OFTEN_MISSING.union(*(gatherer.missing_marks for gatherer in body.gatherers))
    # Between spaces, only a row that is too short has an empty cell.
    missing = missing - {""} if separator == ALIGNED else missing | {""}
    try:
        # A column that turns to text halfway is noticed below, and needs no warning.
        with warnings.catch_warnings(action="ignore", category=pandas.errors.DtypeWarning):
            frame = pandas.read_csv(
                source,
                sep=r"\s+" if separator == ALIGNED else separator,
                header=None,
                skiprows=skipped,
                decimal="," if COMMA in marks else ".",
                dtype=dict.fromkeys(set(range(body.width)) - set(numeric) | body.codes, object),
                na_values=dict.fromkeys(numeric, missing),
                keep_default_na=False,
                skipinitialspace=True,
                compression=None,
            )
        if len(frame.columns) != body.width:
            return None
        for place in body.codes:
            frame[f"text {place}"] = frame[place].fillna("").str.strip()
            frame[place] = frame[place].astype(float)
    except ValueError:
        return None
    kinds = [dtype.kind for dtype in frame.dtypes]
    return frame if all(kinds[p] in "iuf" for p in numeric) else None


def _add(frame: Any, line: int, separator: str, body: Body) -> bool:
    texts = {p: frame[p].tolist() for p in range(body.width) if p not in body.layout.places}
    if not all(_is_plain(place, cells, separator) for place, cells in texts.items()):
        return False
    for (place, cells), gatherer in zip(frame.items(), body.gatherers, strict=False):
        if place in texts:
            gatherer.add_stretch(texts[place], line)
        else:
            text = frame[f"text {place}"].tolist() if place in body.codes else ()
            gatherer.add_numbers(cells.to_numpy(float), text)
    return True


def _is_plain(place: int, cells: list[str], separator: str) -> bool:
    """Whether a column of text shows no comment, total, short row or quote that runs on."""
    joined = "\0".join(["", *set(cells), ""])
    return not (
        "\n" in joined
        or (place == 0 and re.search("\0(?:[#%]|//)", joined))
        or (separator == ALIGNED and "\0\0" in joined)
        or (place < 2 and re.search(f"\0{TOTAL}\0", joined))
    )
