"""Standard errors from the slopes at a fit, and the constants that the data leave open."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from islands.fitting.descent import DEPENDENT, unit_columns

_INVOLVED = 1e-8  # a constant's squared share in a change that leaves the formula as it is


class Uncertainty(NamedTuple):
    errors: np.ndarray  # for residuals of variance 1; NaN for a constant that is left open
    rank: int
    open_groups: list[list[int]]  # of constants that can make up for each other


def uncertainty(slopes: np.ndarray) -> Uncertainty:
    scaled, lengths = unit_columns(slopes)
    _, strengths, directions = np.linalg.svd(scaled, full_matrices=False)
    firm = strengths > 10 * DEPENDENT
    errors = np.hypot.reduce(directions[firm] / strengths[firm, None], axis=0, initial=0) / lengths
    linked = abs(directions[~firm].T @ directions[~firm]) > _INVOLVED
    is_open, labels = linked.diagonal(), connected_components(linked, directed=False)[1]
    groups = [np.flatnonzero(is_open & (labels == label)) for label in np.unique(labels[is_open])]
    return Uncertainty(
        np.where(is_open, np.nan, errors), int(firm.sum()), [group.tolist() for group in groups]
    )
