"""A noise model: how a table's rows err, and so how their errors count."""

from typing import NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT, lay_out
from islands_engine.formulas.model.model import Model
from islands_engine.formulas.objectives.losses import SQUARED, Loss
from islands_engine.formulas.objectives.residuals import Objective, frozen

# A row's loss is multiplied by the square of its weight. These powers of an uncertainty make the
# loss that of the error in units of the uncertainty.
SIGMA_POWERS = {"squared": -1.0, "huber": -1.0, "absolute": -0.5}
_HUBER_SHARE, _HUBER_SIGMAS = 0.02, 1.345  # of the target's spread; of the typical uncertainty
_NUDGE = 0.01


class NoiseModel(NamedTuple):
    loss: Loss
    code: int  # of that loss
    is_known: bool  # whether the weights are reciprocal uncertainties, and not only relative
    delta: float = 0.0  # see `Objective`
    nudge: float = 0.0

    @classmethod
    def of(cls, model: Model, y: np.ndarray, weights: np.ndarray, is_known: bool) -> "NoiseModel":
        if model.loss_code == SQUARED:
            return cls(model.loss, SQUARED, is_known)
        spread = 1.48 * np.median(abs(y - np.median(y))) or y.std() or abs(y[0]) or 1.0
        delta = _HUBER_SIGMAS / np.median(weights) if is_known else _HUBER_SHARE * spread
        delta, nudge = (
            abs(model.settings.huber_delta) or delta,
            _NUDGE * abs(y[y != 0]).min(initial=spread),
        )
        return cls(model.loss, model.loss_code, is_known, float(delta), float(nudge))

    @property
    def is_gaussian(self) -> bool:
        """Whether the loss is a squared error, under some weights."""
        return self.code == SQUARED or bool(self.loss.weights)

    @property
    def is_chi_squared(self) -> bool:
        return self.is_known and self.is_gaussian

    def on(self, table: np.ndarray) -> Objective:
        link = int(bool(self.loss.link))
        return Objective(frozen(table), self.code, self.delta, self.nudge, link)

    def on_sample(self, cases: np.ndarray, factor: float) -> Objective:
        """With the weights multiplied by a factor, and by any that make the loss a squared one."""
        weights = cases[WEIGHT] * factor
        weights *= self.loss.weights(cases[TARGET]) if self.loss.weights else 1
        objective = self.on(lay_out(cases[:TARGET], cases[TARGET], weights))
        return objective._replace(loss=SQUARED) if self.is_gaussian else objective
