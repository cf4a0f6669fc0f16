"""How well the data pin a formula's constants down."""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.model.parameters import parameter_places
from islands_engine.formulas.objectives.table import FINAL_ROWS, TableObjective
from islands_engine.formulas.optimize.covariance import Covariance
from islands_engine.formulas.optimize.irls import working_rows
from islands_engine.formulas.optimize.least_squares import Effort, fit_parameters
from islands_engine.formulas.tree.nodes import MAX_PARAMETERS

_FEW_CONSTANTS = 4  # fewer cannot approximate anything to twelve digits
_SHARP = 1e-3  # the relative error of a constant that exact data have fixed
_CERTAIN = 10**6  # spare rows that stand for knowing the noise
# A large formula is ill-conditioned, and would use every step that it was given.
_WORK_PER_FIT, _FEWEST_STEPS, _MOST_STEPS, _STEPS_TO_REWEIGHT = 2e7, 3, 200, 20


class Fit(NamedTuple):
    error: float
    spare_rows: int
    noise: float  # the variance of one case
    values: list[float]
    errors: list[float]  # standard errors for that noise
    steps: list[float]  # the precision that each needs, given those after it
    stated: list[float]  # standard errors for the uncertainties that the user gave, if any


class Evidence:
    """Fits constants on up to so many rows."""

    def __init__(self, objective: TableObjective, rows: int, unevenness: float = 1.0) -> None:
        self.objective, self.rows, self.unevenness = (
            objective,
            min(rows, objective.rows),
            unevenness,
        )
        self.sample = objective.final if self.rows <= FINAL_ROWS else objective.draw(self.rows, 0)
        self.floor, baseline = objective.floor, objective.scales.baseline
        self.known_noise = 1 / (baseline * self.rows) if objective.noise.is_chi_squared else 0.0

    def fit(self, tree: np.ndarray, places: np.ndarray) -> Fit:
        """In place. Errors that are larger than the stated uncertainties are taken as they are."""
        tape, effort = self.objective.model.tape(), self._effort(len(tree), len(places))
        error = fit_parameters(tree, places, self.sample, effort, tape).error
        spare_rows = max(self.rows - len(places), 1)
        noise = self._noise(tree, error) * self.unevenness / spare_rows
        if noise < self.known_noise:
            noise, spare_rows = self.known_noise, _CERTAIN
        noise = max(noise, self.floor)
        values, covariance = tree.view(float)[places], Covariance(tree, places, self.sample, tape)
        with np.errstate(all="ignore"):
            widths = np.array([covariance.errors, covariance.conditional_errors])
            errors, steps = np.fmax(
                math.sqrt(noise) * widths, 1e-15 * abs(values) + 1e-300
            ).tolist()
            stated = (math.sqrt(self.known_noise or noise) * widths[0]).tolist()
        return Fit(error, spare_rows, noise, values.tolist(), errors, steps, stated)

    def _effort(self, nodes: int, parameters: int) -> Effort:
        affordable = int(_WORK_PER_FIT / (self.rows * (nodes + parameters**2 / 8)))
        fewest = _FEWEST_STEPS if self.objective.noise.is_gaussian else _STEPS_TO_REWEIGHT
        return Effort(min(max(affordable, fewest), _MOST_STEPS), 1e-6 / self.rows)

    def _noise(self, tree: np.ndarray, error: float) -> float:
        """Times the rows. Outliers swell a robust loss, but take nothing from its precision."""
        if self.objective.scales.power > 1.5:
            return error
        residuals, weights = np.empty((2, self.sample.table.shape[1]))
        working_rows(tree, self.sample, residuals, weights, self.objective.model.tape())
        with np.errstate(all="ignore"):
            squares = weights[: self.rows] ** 2
            robust = 2 * (squares @ residuals[: self.rows] ** 2) / np.median(squares)
        return float(np.fmin(robust, error))


def is_approximation(tree: np.ndarray, objective: TableObjective) -> bool:
    """Whether a formula that fits to the last digits does so by piling up ever smaller terms.

    Exact data fix every constant of the true law to many digits, but not those of such a series.
    """
    if not _FEW_CONSTANTS <= len(places := parameter_places(tree)) <= MAX_PARAMETERS:
        return False
    fit = Evidence(objective, FINAL_ROWS).fit(tree.copy(), places)
    return bool(np.any(np.array(fit.errors) > _SHARP * np.abs(fit.values)))
