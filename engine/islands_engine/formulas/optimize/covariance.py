"""How well the data pin a formula's constants down."""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.tape import SIDE
from islands_engine.formulas.optimize.irls import working_rows
from islands_engine.formulas.optimize.single import free_places, refit
from islands_engine.formulas.search.eras import FINAL_ROWS, DefaultSearch

_FEW_CONSTANTS = 4  # fewer cannot approximate anything to twelve digits
_SHARP = 1e-3  # the relative error of a constant that exact data have fixed
_CERTAIN = 10**6  # spare rows that stand for knowing the noise


class Fit(NamedTuple):
    error: float
    spare_rows: int
    noise: float  # the variance of one case
    values: list[float]
    errors: list[float]  # standard errors for that noise
    # The precision that each needs, given those after it. Constants that nearly cancel have large
    # standard errors, yet must be written to many digits.
    steps: list[float]
    stated: list[float]  # standard errors for the uncertainties that the user gave, if any


class Evidence:
    """Fits constants on up to so many rows."""

    def __init__(self, search: DefaultSearch, rows: int, unevenness: float = 1.0) -> None:
        self.search, self.data, self.rows = search, search.data, min(rows, search.data.rows)
        self.unevenness = unevenness
        few = self.rows <= FINAL_ROWS
        self.table = search.final if few else self.data.draw(self.rows, 0)
        steps = 200 if few else 3 if self.data.is_squared else 20
        self.effort = search.effort(steps, 1e-6 / self.rows, self.rows)
        known = self.data.is_chi_squared
        self.known_noise = 1 / (self.data.baseline * self.rows) if known else 0.0

    def fit(self, tree: np.ndarray, places: np.ndarray) -> Fit:
        """In place. Errors that are larger than the stated uncertainties are taken as they are."""
        spread = np.empty((SIDE, SIDE))
        error = refit(tree, places, self.table, self.effort, spread, self.search.desk())
        spare_rows = max(self.rows - len(places), 1)
        noise = self._noise(tree, error) * self.unevenness / spare_rows
        if noise < self.known_noise:
            noise, spare_rows = self.known_noise, _CERTAIN
        noise = max(noise, self.effort.floor)
        values, spread = tree.view(float)[places], spread[: len(places)]
        with np.errstate(all="ignore"):
            widths = np.array([np.hypot.reduce(spread, axis=1), abs(spread.diagonal())])
            errors, steps = np.fmax(
                math.sqrt(noise) * widths, 1e-15 * abs(values) + 1e-300
            ).tolist()
            stated = (math.sqrt(self.known_noise or noise) * widths[0]).tolist()
        return Fit(error, spare_rows, noise, values.tolist(), errors, steps, stated)

    def _noise(self, tree: np.ndarray, error: float) -> float:
        """Times the rows. Outliers swell a robust loss, but take nothing from its precision."""
        if self.data.power > 1.5:
            return error
        residuals, weights = np.empty((2, self.table.shape[1]))
        working_rows(tree, self.table, residuals, weights, self.search.desk())
        with np.errstate(all="ignore"):
            squares = weights[: self.rows] ** 2
            robust = 2 * (squares @ residuals[: self.rows] ** 2) / np.median(squares)
        return float(np.fmin(robust, error))


def is_approximation(tree: np.ndarray, search: DefaultSearch) -> bool:
    """Whether a formula that fits to the last digits does so by piling up ever smaller terms.

    Exact data fix every constant of the true law to many digits, but not those of such a series.
    """
    if not _FEW_CONSTANTS <= len(places := free_places(tree)) < SIDE:
        return False
    fit = Evidence(search, FINAL_ROWS).fit(tree.copy(), places)
    return bool(np.any(np.array(fit.errors) > _SHARP * np.abs(fit.values)))
