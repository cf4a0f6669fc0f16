"""Paces one epoch of an island whose work is calls of a function that may be slow."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine.programs import Programs

_CALLS_PER_CHILD = 50  # of the budget; a small epoch has small broods
_ALLOWANCE = 3  # times the budget may go on one program


class Meter:
    """It counts calls and reads no clock, so a run's course does not depend on their speed."""

    def __init__(self, scorer: Any, budget: float, abandoned: Callable[[], bool]) -> None:
        self.scorer, self.budget, self.abandoned = scorer, budget, abandoned
        self.calls = self.empty_broods = 0

    def has_more(self) -> bool:
        return self.calls + self.empty_broods < self.budget

    def brood(self, most: int) -> int:
        return min(most, 1 + int(self.budget / _CALLS_PER_CHILD))

    def score(self, programs: Programs, high: np.ndarray, era: int, improving: bool = True) -> int:
        if not len(programs.info):
            self.empty_broods += 1
            return 0
        allowance = int(_ALLOWANCE * self.budget) * improving
        self.calls += (calls := self.scorer.score_within(programs, high, allowance, self.abandoned))
        return calls
