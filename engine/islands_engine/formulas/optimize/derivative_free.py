"""Tunes constants with nothing but the values of a loss.

Each round probes around the best point so far, and steps to the bottom of the quadratic through
those probes. Where the loss is too rough for that, the best probe is the step.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

MOST_AT_ONCE = 8  # constants; the probes grow as their square
_STEPS = (1, 0.3, 0.1)  # shares of the way to the bottom, tried until one gains
_FURTHEST = 300  # of a step, in probes
_SETTLED = 1e-3  # a round that gains a smaller share of the loss has failed
_HOPE = 3  # more rounds like the last must be enough to reach the bar


def calls_per_round(constants: int) -> int:
    count = min(constants, MOST_AT_ONCE)
    return count * (count + 3) // 2 + len(_STEPS)


class Tuner:
    """Keeps the best `point` that it has tried, and its `loss`."""

    def __init__(
        self, function: Callable[[np.ndarray], float], point: np.ndarray, loss: float, share: float
    ) -> None:
        """The first probes move each constant by `share` of itself."""
        self.function, self.point, self.loss = function, point, loss
        self.reach = share * np.where(point == 0, 1, abs(point))

    def run(self, rounds: int, bar: float, enough: float) -> None:
        """Goes on while there is hope of getting below `bar`, down to a loss that is `enough`."""
        count, failures = len(self.point), 0
        for number in range(rounds):
            before = self.loss
            if before <= enough:
                return
            self._round((number * MOST_AT_ONCE + np.arange(min(count, MOST_AT_ONCE))) % count)
            left = self.loss / before
            failures = failures + 1 if left > 1 - _SETTLED else 0
            if failures == 2 or self.loss * left**_HOPE > bar:
                return

    def _round(self, places: np.ndarray) -> None:
        centre, middle = self.point, self.loss
        probes = np.diag(self.reach)[places]
        above = np.array([self._try(centre + probe) for probe in probes])
        below = np.array([self._try(centre - probe) for probe in probes])
        usable = np.isfinite(above + below)
        probes, above, below = probes[usable], above[usable], below[usable]
        curvature = np.diag(above + below - 2 * middle)
        for i, j in itertools.combinations(range(len(probes)), 2):
            both = self._try(centre + probes[i] + probes[j]) - above[i] - above[j] + middle
            curvature[i, j] = curvature[j, i] = both if math.isfinite(both) else 0
        probed, step = self.loss, _to_bottom((above - below) / 2, curvature) @ probes
        if step.any():
            any(self._try(centre + share * step) < middle for share in _STEPS)
        reach = self.reach[places]
        if self.loss < probed:
            moved = abs(self.point - centre)[places]
            self.reach[places] = np.clip(moved / 30, reach / 100, reach * 4)
        else:
            self.reach[places] = reach if self.loss < middle else reach / 10

    def _try(self, point: np.ndarray) -> float:
        loss = self.function(point) if np.isfinite(point).all() else math.inf
        if loss < self.loss:
            self.point, self.loss = point, loss
        return loss


def _to_bottom(slopes: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """Newton's step, downhill even where the quadratic has no bottom."""
    if not 0 < (scale := abs(curvature).max(initial=0)) < math.inf:
        return np.zeros(len(slopes))
    bends, axes = np.linalg.eigh(curvature / scale)
    along = slopes / scale @ axes / np.maximum(abs(bends), 1e-9)
    return -axes @ np.clip(along, -_FURTHEST, _FURTHEST)
