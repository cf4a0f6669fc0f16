"""From a start to the nearest least-squares fit.

SciPy moves the nonlinear constants; the linear ones are solved for at each step (variable
projection), which makes many more starts succeed.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from islands.fitting.model import Model

DEPENDENT = 1e-13  # columns of unit length are dependent if they can cancel to within this


class Point(NamedTuple):
    error: float  # the sum of squares
    constants: np.ndarray
    settled: bool = True


def unit_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matrix with each column that is not zero at length 1, and what they were divided by."""
    lengths = np.hypot.reduce(matrix, axis=0)
    lengths[lengths == 0] = 1
    return matrix / lengths, lengths


def project(model: Model, constants: np.ndarray, table: np.ndarray) -> Point:
    """With the best linear constants for the others."""
    constants = constants.copy()
    constants[model.linear] = 0  # so that no precision is lost to a start that is far too large
    triangle, error = model.triangle(constants, model.linear, table)
    if error == math.inf or not model.linear:
        return Point(error, constants)
    slopes, lengths = unit_columns(triangle[:, :-1])
    solution = np.linalg.lstsq(slopes, triangle[:, -1], rcond=DEPENDENT)[0]
    constants[model.linear] = solution / lengths
    left = triangle[:, -1] - slopes @ solution
    return Point(left @ left if np.isfinite(constants).all() else math.inf, constants)


def descend(model: Model, start: np.ndarray, table: np.ndarray, steps: int, gain: float) -> Point:
    """It ends after `steps` trials, or when a step gains less than the share `gain`."""
    first, count = project(model, start, table), len(model.linear)
    if not model.nonlinear or not 0 < first.error < math.inf:
        return first

    def placed(step: tuple[float, ...]) -> np.ndarray:
        constants = first.constants.copy()
        constants[model.nonlinear] += np.array(step) * scales
        return constants

    @functools.lru_cache(1)
    def reduced(step: tuple[float, ...]) -> np.ndarray:
        """The slopes and residuals, less what the linear constants can make up for."""
        point = project(model, placed(step), table)
        triangle, error = model.triangle(point.constants, model.linear + model.nonlinear, table)
        if error == math.inf or point.error == math.inf:
            return np.full_like(triangle[:, count:], np.inf)
        basis, strengths, _ = np.linalg.svd(unit_columns(triangle[:, :count])[0], False)
        basis, rest = basis[:, strengths > DEPENDENT], triangle[:, count:]
        left = rest - basis @ (basis.T @ rest)
        left[:, :-1] *= np.hypot.reduce(left[:, :-1]) > DEPENDENT * np.hypot.reduce(rest[:, :-1])
        return left / math.sqrt(first.error) * [*scales, 1]

    # A step of 1 changes the formula by about the present error, whatever the constant's unit,
    # and is no more than the constant itself.
    scales, origin = np.ones(len(model.nonlinear)), (0.0,) * len(model.nonlinear)
    if not np.isfinite(slopes := reduced(origin)[:, :-1]).all():
        return first
    sizes = abs(first.constants[model.nonlinear])
    scales = np.minimum(1 / unit_columns(slopes)[1], np.where(sizes > 0, sizes, np.inf))
    reduced.cache_clear()
    if not np.isfinite(reduced(origin)).all() or not reduced(origin)[:, :-1].any():
        return first
    found = least_squares(
        lambda step: reduced(tuple(step))[:, -1].copy(),
        origin,
        lambda step: -reduced(tuple(step))[:, :-1],
        method="lm",
        x_scale="jac",
        ftol=gain,
        xtol=1e-15,
        gtol=1e-15,
        max_nfev=steps,
    )
    last = project(model, placed(tuple(found.x)), table)._replace(settled=found.status != 0)
    return last if last.error <= first.error else first
