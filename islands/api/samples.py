"""The targets and weights that are given to the estimator."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from islands.inputs.classes import Class, with_classes
from islands.inputs.table import Reading, from_mapping
from islands_engine.errors import InputError

_MOST_SORTED = 10_000  # rows
_MOST_REPEATS = 4  # of the average row


def as_zero_and_one(y: np.ndarray, target: str) -> tuple[np.ndarray, list[Class]]:
    table = from_mapping({target: y}, Reading(keep_text=True))
    table, _, classes = with_classes(table, target, set())
    if np.isnan(values := table.columns[0].numbers()).any():
        raise InputError("y has a missing value")
    return values, classes


def weighed(
    X: np.ndarray, y: np.ndarray, sample_weight: Any, sigma: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The rows, with their weights or uncertainties. A small table's order does not matter."""
    weights = None
    if sample_weight is not None and sigma is not None:
        raise InputError("give sample_weight or sigma, not both")
    if sample_weight is not None:
        X, y, weights = _repeated(X, y, _one_a_row(sample_weight, "sample_weight", y))
    if sigma is not None:
        weights = _one_a_row(np.full(len(y), sigma) if np.isscalar(sigma) else sigma, "sigma", y)
        if weights.min() <= 0:
            raise InputError("every sigma must be above 0")
    if len(y) > _MOST_SORTED:
        return X, y, weights
    order = np.lexsort([y, *X.T[::-1]])
    return X[order], y[order], None if weights is None else weights[order]


def _one_a_row(given: Any, name: str, y: np.ndarray) -> np.ndarray:
    values = check_array(given, ensure_2d=False, dtype=np.float64, input_name=name)
    if values.shape != y.shape:
        raise InputError(f"{name} has shape {values.shape}, and y has {y.shape}")
    return values


def _repeated(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Small whole weights repeat their rows."""
    if weights.min() < 0 or not weights.any():
        raise InputError("sample weights must not be negative, nor all zero")
    copies, left = (weights > 0).astype(int), None
    if np.ptp(weights[weights > 0]):
        if np.all(weights % 1 == 0) and weights.mean() <= _MOST_REPEATS:
            copies = weights.astype(int)
        else:
            left = weights.repeat(copies)
    return X.repeat(copies, axis=0), y.repeat(copies), left
