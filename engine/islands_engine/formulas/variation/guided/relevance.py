"""Which of many columns deserve a place in a term library."""

import numpy as np

from islands_engine.formulas.evaluation.cases import TARGET

_BINS = 8
_BY_CHANCE = 3.0  # an F ratio that an unrelated column seldom passes
_PLAINLY_RELEVANT = 5.0


def column_odds(sample: np.ndarray) -> np.ndarray:
    """High for a column along which the target's level or its spread changes.

    The others together count for as much as a faint one, so none is ever ruled out.
    """
    columns, rows = len(sample) + TARGET, sample.shape[1]  # padded to a multiple of the bins
    level = np.argsort(np.argsort(sample[TARGET], kind="stable")) / rows - 0.5
    order = np.argsort(sample[:TARGET], axis=1, kind="stable")
    ratios = [
        feature[order].reshape(columns, _BINS, -1).mean(axis=2).var(axis=1, ddof=1)
        * (rows / _BINS / feature.var())
        for feature in (level, abs(level))
    ]
    return np.clip(np.maximum(*ratios) - _BY_CHANCE, 0, _PLAINLY_RELEVANT) + 3 / columns
