"""A short cut through a long table: pandas splits it and converts the plain numbers.

It judges no cell. The others come back as text and are put to the reader's own rules, and a
stretch in which those find more than gaps and labels is left to be read line by line.
"""

import io
import re
import warnings
from pathlib import Path

import numpy as np

from islands.inputs.table.aligned import ALIGNED
from islands.inputs.table.body import TOTAL, Body
from islands.inputs.table.cells import COMMA, POINT, UNKNOWN, USUAL_GAPS, read_number


def add_regular(
    body: Body, separator: str, comment: re.Pattern[str], source: Path | str, line: int
) -> bool:
    """Adds a block, or a file from that line on. Given a path, pandas uses several cores."""
    import pandas  # only long tables wait for it

    marks = {p: g.decimal for p, g in enumerate(body.gatherers) if p in body.layout.places}
    if not (set(marks.values()) <= {POINT, UNKNOWN} or set(marks.values()) == {COMMA}):
        return False
    met = (gatherer.gaps for gatherer in body.gatherers)
    gaps = {*USUAL_GAPS, *body.missing.words}.union(*met)
    try:
        # A column that turns to text halfway is noticed below, and needs no warning.
        with warnings.catch_warnings(action="ignore", category=pandas.errors.DtypeWarning):
            frame = pandas.read_csv(
                source.absolute() if isinstance(source, Path) else io.BytesIO(source.encode()),
                skiprows=line - 1 if isinstance(source, Path) else 0,
                sep=r"\s+" if separator == ALIGNED else separator,
                header=None,
                decimal="," if COMMA in marks.values() else ".",
                dtype={place: object for place in range(body.width) if place not in marks},
                # Between spaces, only a row that is too short has an empty cell.
                na_values=dict.fromkeys(marks, gaps - {separator.strip(ALIGNED)}),
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=not body.every_row,
                compression=None,
            )
    except ValueError:
        return False
    if len(frame.columns) != body.width or any(frame[p].dtype.kind not in "iuf" for p in marks):
        return False
    columns = [c.to_numpy(float) if p in marks else c.tolist() for p, c in frame.items()]
    texts = {p: [*map(str.strip, set(c))] for p, c in enumerate(columns) if p not in marks}
    # pandas counts lines in its own way where a title has quotes.
    first = np.array([*map(read_number, body.first.at(marks), marks.values())], float)
    starts_right = np.array_equal(first, [columns[place][0] for place in marks], equal_nan=True)
    if (
        (isinstance(source, Path) and not starts_right)
        or any("\n" in "".join(c) or (separator == ALIGNED and "" in c) for c in texts.values())
        or any(map(comment.match, texts.get(0, [])))
        or any(map(TOTAL.fullmatch, texts.get(0, []) + texts.get(1, [])))
    ):
        return False
    for gatherer, column in zip(body.gatherers, columns, strict=True):
        gatherer.add(column, range(line, line + len(frame)), "about line")
    return True
