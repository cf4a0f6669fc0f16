"""Rows that are kept out of searching and recommending, to test the answer on."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError, unknown
from engine.formulas.cases import TARGET, WEIGHT, lay_out
from islands.inputs.problems import Source
from islands.inputs.table import Reading, Table, from_mapping, read_table


def hold_out(source: Source, test: Any, seed: int, reading: Reading) -> Source:
    """`test` is a share of the rows, drawn by the seed, or another table with the same headings."""
    if "table" not in source.data:
        raise InputError("--test goes with a table, not an exercise")
    data = dict(source.data)
    if hasattr(test, "items"):
        kept = _matching(from_mapping(test, reading), data)
    elif isinstance(test, os.PathLike) or (isinstance(test, str) and not _is_number(test)):
        kept = _matching(read_table(Path(test), reading), data)
    else:
        cases = data["table"][:, : data["rows"]]
        is_test = _draw(float(test), data["rows"], seed)
        kept, data["table"] = cases[:, is_test], _laid_out(cases[:, ~is_test])
        data["rows"] -= kept.shape[1]
    data |= {"test": _laid_out(kept), "test_rows": kept.shape[1]}
    note = f"Searching on {data['rows']:,} rows, and testing on {data['test_rows']:,} others"
    return source._replace(data=data, notes=[*source.notes, note])


def _is_number(text: str) -> bool:
    return text.replace(".", "", 1).lstrip("-").isdecimal()


def _laid_out(cases: np.ndarray) -> np.ndarray:
    return lay_out(cases[:TARGET], cases[TARGET], cases[WEIGHT])


def _draw(share: float, rows: int, seed: int) -> np.ndarray:
    if not 0 < share < 1:
        raise InputError(f"--test takes a table or a share between 0 and 1, not {share:g}")
    count = max(round(share * rows), 1)
    if rows - count < 2:
        raise InputError(f"--test {share:g} leaves fewer than 2 of the {rows} rows to search on")
    return np.random.default_rng(seed).permutation(rows) < count


def _matching(table: Table, data: dict[str, Any]) -> np.ndarray:
    """The complete rows of the columns that the run uses. Like headings are matched in order."""
    taken: Counter[str] = Counter()
    columns = []
    for heading in [*data["variables"].values(), data["target"]]:
        alike = [column for column in table.columns if column.heading == heading]
        if len(alike) <= taken[heading]:
            error = unknown("column", heading, [column.heading for column in table.columns])
            raise InputError(f"in the test table: {error}")
        columns.append(alike[taken[heading]].numbers())
        taken[heading] += 1
    cases = np.array([*columns, np.ones(len(columns[0]))])
    if not (complete := np.isfinite(cases).all(axis=0)).any():
        raise InputError("the test table has no complete row")
    return cases[:, complete]
