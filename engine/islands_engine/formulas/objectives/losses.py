"""Every loss, each in one record. A loss is the weighted mean of a function of each row."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from islands_engine.jit import elementary
from islands_engine.jit.lanes import Lanes, larger


class Loss(NamedTuple):
    name: str
    # Of the prediction, the target and Huber's delta. It is never negative. Fitting needs no
    # derivatives of it, for it takes differences.
    value: Callable[[Lanes, Lanes, Lanes], Lanes]
    # It grows as this power of a typical error, which sets how much a gain in it proves.
    power: float = 2
    total: bool = False  # a sum, not a mean
    # For a squared error with weights that depend on the target alone, which is quicker to fit.
    weights: Callable[[np.ndarray], np.ndarray] | None = None
    link: str = ""  # the operator that turns what is fitted into what is predicted
    takes: Callable[[np.ndarray], np.ndarray] | None = None  # whether each target is in its domain
    needs: str = ""


def _square(x: Lanes) -> Lanes:
    return x * x


def _huber(f: Lanes, y: Lanes, delta: Lanes) -> Lanes:
    return (abs(f - y) > delta).pick(delta * (2 * abs(f - y) - delta), _square(f - y))


def _log_loss(odds: Lanes, y: Lanes, _: Lanes) -> Lanes:
    """Of the logarithm of the odds, which keeps its precision where a probability would not."""
    against = odds * (1 - 2 * y)
    return larger(against, 0) + elementary.log(1 + elementary.exp(-abs(against)))


LOSSES = (
    Loss("squared", lambda f, y, _: _square(f - y)),
    Loss("absolute", lambda f, y, _: abs(f - y), power=1),
    Loss("total-absolute", lambda f, y, _: abs(f - y), power=1, total=True),
    Loss("huber", _huber, power=1),
    Loss(
        "relative",
        lambda f, y, _: _square((f - y) / y),
        weights=lambda y: 1 / abs(y),
        takes=lambda y: y != 0,
        needs="a target that is never 0",
    ),
    Loss(
        "logarithmic",
        lambda f, y, _: _square(elementary.log(f / y)),
        takes=lambda y: y > 0,
        needs="a target above 0",
    ),
    Loss(
        "logistic",
        _log_loss,
        link="logistic",
        takes=lambda y: (y == 0) | (y == 1),
        needs="a target of 0 and 1",
    ),
)
LOSS_CODES = {loss.name: code for code, loss in enumerate(LOSSES)}
SQUARED = LOSS_CODES["squared"]
