"""Rows that are kept out of searching and recommending, to test the answer on."""

import math
import os
from typing import Any

import numpy as np

from islands.inputs.columns.classes import encode
from islands.inputs.columns.matching import match
from islands.inputs.columns.sentinels import sentinels_in, without_sentinels
from islands.inputs.formulas.data import FormulaData
from islands.inputs.formulas.regression import cases_of
from islands.inputs.options import Source
from islands.inputs.table import Reading, Table
from islands.inputs.table.opening import open_table
from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT, lay_out


def hold_out(
    source: Source[FormulaData], test: Any, seed: int, reading: Reading
) -> Source[FormulaData]:
    """`test` is a share of the rows, drawn by the seed, or another table with the same headings."""
    data, skipped = source.data.copy(), list[str]()
    named = isinstance(test, os.PathLike) or (isinstance(test, str) and not _is_number(test))
    if named or hasattr(test, "items"):
        table = open_table(test, reading)[1]
        data["test"], data["test_rows"], skipped = _cases(table, data)
    else:
        cases = data["table"][:, : data["rows"]]
        is_test = _draw(float(test), data["rows"], seed)
        data["test"], data["table"] = _laid_out(cases[:, is_test]), _laid_out(cases[:, ~is_test])
        data["test_rows"] = int(is_test.sum())
        data["rows"] -= data["test_rows"]
    notes = [f"In the test table: {line}" for line in skipped]
    notes.append(f"Searching on {data['rows']:,} rows, and testing on {data['test_rows']:,} others")
    return source._replace(data=data, notes=[*source.notes, *notes])


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def _laid_out(cases: np.ndarray) -> np.ndarray:
    return lay_out(cases[:TARGET], cases[TARGET], cases[WEIGHT])


def _draw(share: float, rows: int, seed: int) -> np.ndarray:
    if not 0 < share < 1:
        raise InputError(f"--test takes a table or a share between 0 and 1, not {share:g}")
    count = max(round(share * rows), 1)
    if rows - count < 2:
        raise InputError(f"--test {share:g} leaves fewer than 2 of the {rows} rows to search on")
    return np.random.default_rng(seed).permutation(rows) < count


def _cases(table: Table, data: FormulaData) -> tuple[np.ndarray, int, list[str]]:
    """The complete rows of the columns that the run uses."""
    inputs, weights = list(data["variables"].values()), data.get("sigma", data.get("weights"))
    try:
        used = match(table, inputs, data["target"], range(len(inputs) + 1))
        if "classes" in data:
            used[-1] = encode(used[-1], data["classes"])
        weighing = None if weights is None else match(table, [], weights, [0])[0]
        used, known = without_sentinels(used, data.get("missing", {}))
        used, found = without_sentinels(used, sentinels_in(table, used))
        cases, rows, skipped = cases_of(used, weighing, least=1)
        return cases, rows, [*known, *found, *skipped]
    except InputError as error:
        raise InputError(f"in the test table: {error}") from None
