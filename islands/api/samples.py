"""The inputs, targets and weights that are given to the estimator."""

from typing import Any

import numpy as np
import pandas as pd

from islands.inputs.columns.classes import Class, encode, with_classes
from islands.inputs.columns.dates import (
    Times,
    as_times,
    may_be_times,
    scale_for,
    to_numbers,
    unit_of,
)
from islands.inputs.table import Reading, from_mapping
from islands_engine.errors import InputError

_MOST_SORTED = 10_000  # rows
_MOST_REPEATS = 4  # of the average row


def inputs_as_numbers(X: Any, scales: dict[int, str] | None) -> tuple[Any, dict[int, str]]:
    """Puts dates and durations on their scales, by place. Without scales, it chooses them."""
    is_frame = hasattr(X, "columns")
    cells: Any = X if is_frame else np.asarray(X)
    dtypes = cells.dtypes if is_frame else [cells.dtype]
    if len(cells.shape) != 2 or not (scales or any(map(may_be_times, dtypes))):
        return X, {}
    columns = {name: X[name] for name in X.columns} if is_frame else dict(enumerate(cells.T))
    used = {}
    for place, (name, column) in enumerate(columns.items()):
        times = _times(column)
        if times or place in (scales or {}):
            scale = scale_for(times) if times and scales is None else (scales or {}).get(place)
            columns[name] = to_numbers(times, scale, str(name) if is_frame else f"x{place}")
            used[place] = str(scale)
    return (pd.DataFrame(columns) if used else X), used


def target_as_numbers(y: Any, target: str, scale: str | None = None) -> tuple[Any, str | None]:
    times = _times(y)
    if times and not scale:
        scale = scale_for(times)
    return (to_numbers(times, scale, target) if scale else y), scale


def _times(cells: Any) -> Times | None:
    """An array would hold pandas' dates with a time zone as objects, which is slow."""
    if isinstance(cells, pd.Series | pd.Index):
        return as_times(cells)
    values = np.asarray(cells)
    return as_times(values.ravel()) if values.ndim and values.size == len(values) else None


def as_zero_and_one(
    y: np.ndarray, target: str, classes: list[Class] | None = None
) -> tuple[np.ndarray, list[Class]]:
    table = from_mapping({target: y}, Reading(keep_text=True, missing="none"))
    if classes:
        column = encode(table.columns[0], classes)
    else:
        table, _, classes = with_classes(table, target, set())
        column = table.columns[0]
    if np.isnan(values := column.numbers()).any():
        raise InputError("y has a missing value")
    return values, classes


def weighed(
    X: np.ndarray, y: np.ndarray, sample_weight: Any, sigma: Any, scale: str | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The rows, with their weights or uncertainties. A small table's order does not matter.

    `scale` is that of a target of dates or durations.
    """
    weights = None
    if sample_weight is not None and sigma is not None:
        raise InputError("give sample_weight or sigma, not both")
    if sample_weight is not None:
        X, y, weights = _repeated(X, y, row_weights(sample_weight, y))
    if sigma is not None:
        if times := _times(np.atleast_1d(sigma)):
            sigma = to_numbers(times, scale and unit_of(scale), "sigma").reshape(np.shape(sigma))
        weights = _one_a_row(sigma, "sigma", y)
        if weights.min() <= 0:
            raise InputError("every sigma must be above 0")
    if len(y) > _MOST_SORTED:
        return X, y, weights
    order = np.lexsort([y, *X.T[::-1]])
    return X[order], y[order], None if weights is None else weights[order]


def row_weights(sample_weight: Any, y: np.ndarray) -> np.ndarray:
    weights = _one_a_row(sample_weight, "sample_weight", y)
    if weights.min() < 0 or not weights.any():
        raise InputError("sample weights must not be negative, nor all zero")
    return weights


def _one_a_row(given: Any, name: str, y: np.ndarray) -> np.ndarray:
    try:
        values = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} takes a number for each row, or one for all") from None
    if not np.isfinite(values).all():
        raise InputError(f"{name} holds NaN or infinity")
    values = values if values.ndim else np.full(len(y), values)
    if values.shape != y.shape:
        raise InputError(f"{name} has shape {values.shape}, and y has {y.shape}")
    return values


def _repeated(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Small whole weights repeat their rows."""
    copies, left = (weights > 0).astype(int), None
    if np.ptp(weights[weights > 0]):
        if np.all(weights % 1 == 0) and weights.mean() <= _MOST_REPEATS:
            copies = weights.astype(int)
        else:
            left = weights.repeat(copies)
    return X.repeat(copies, axis=0), y.repeat(copies), left
