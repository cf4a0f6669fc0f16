"""A short cut through a long table: pandas reads a stretch in which each line is a plain case.

It interprets nothing. On any cell that a rule of `Body` might bear on, it declines the stretch.
"""

import io
import os
import re
import warnings

import numpy as np

from islands.inputs.table.aligned import ALIGNED
from islands.inputs.table.body import TOTAL, Body
from islands.inputs.table.cells import COMMA, MIXED, Row, read_number

_OFTEN_MISSING = {"", "NA", "NaN", "nan"}


def add_regular(
    body: Body, separator: str, comment: re.Pattern[str], source: str | bytes, first: Row
) -> bool:
    """Adds a block, or a file from the row `first` on. Given a path, pandas uses several cores."""
    numeric, gatherers = body.layout.places, body.gatherers
    marks = {gatherer.decimal for place, gatherer in enumerate(gatherers) if place in numeric}
    if MIXED in marks or (COMMA in marks and len(marks) > 1) or numeric[-1] >= body.width:
        return False
    import pandas  # only long tables wait for it

    missing = _OFTEN_MISSING.union(body.missing.words, *(g.missing_marks for g in gatherers))
    texts = sorted(set(range(body.width)) - set(numeric))
    try:
        # A column that turns to text halfway is noticed below, and needs no warning.
        with warnings.catch_warnings(action="ignore", category=pandas.errors.DtypeWarning):
            frame = pandas.read_csv(
                io.BytesIO(source) if isinstance(source, bytes) else os.path.abspath(source),
                sep=r"\s+" if separator == ALIGNED else separator,
                header=None,
                skiprows=0 if isinstance(source, bytes) else first.line - 1,
                decimal="," if COMMA in marks else ".",
                dtype=dict.fromkeys(texts, object),
                # Between spaces, only a row that is too short has an empty cell.
                na_values=dict.fromkeys(numeric, missing - {separator.strip(ALIGNED)}),
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=not body.every_row,
                compression=None,
            )
    except ValueError:
        return False
    if len(frame.columns) != body.width or any(frame[p].dtype.kind not in "iuf" for p in numeric):
        return False
    # pandas counts lines in its own way where a title has quotes or other line ends.
    expected = [read_number(first.at([p])[0], gatherers[p].decimal) for p in numeric]
    found = frame.iloc[0][numeric].to_numpy(float)
    if first.cells and not np.array_equal(np.array(expected, float), found, equal_nan=True):
        return False
    cells = {place: frame[place].tolist() for place in texts}
    for place in texts:
        labels = "\n".join(["", *(distinct := set(cells[place])), ""])
        if (
            labels.count("\n") > len(distinct) + 1  # a quote runs on
            or (separator == ALIGNED and "" in distinct)
            or (place == 0 and re.search(f"\n{comment.pattern}", labels))
            or (place < 2 and re.search(f"\n{TOTAL.pattern}\n", labels))
        ):
            return False
    for place, gatherer in enumerate(gatherers):
        if place in cells:
            gatherer.add(cells[place], range(first.line, first.line + len(frame)), "about line")
        else:
            gatherer.add_numbers(frame[place].to_numpy(float))
    return True
