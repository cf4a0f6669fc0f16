"""Calls the user's fitness, and remembers what it said."""

import contextlib
import math
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from islands_engine.errors import InputError
from islands_engine.formulas.fitness.candidate import Candidate
from islands_engine.formulas.space import Space

_MOST_REMEMBERED = 50_000
_MOST_LINES = 40  # of a traceback


class Judge:
    def __init__(self, fitness: Callable[[Candidate], Any], space: Space) -> None:
        self.fitness, self.space = fitness, space
        self._losses: dict[bytes, float] = {}
        self._turn = threading.Lock()  # the user's code need not be safe for threads

    def loss(self, tree: np.ndarray, abandoned: Callable[[], bool]) -> float:
        """Infinite if the function raises, or returns anything but a finite number.

        So it is for a formula that breaks a constraint, which the function never sees.
        """
        key = tree.tobytes()
        if (loss := self._losses.get(key)) is not None:
            return loss
        if self.space.inspect(tree)[0]:
            return math.inf
        with self._turn:
            if (loss := self._losses.get(key)) is not None:
                return loss
            if abandoned():
                return math.inf
            try:
                loss = _as_loss(self._ask(tree))
            except (Exception, SystemExit):
                loss = math.inf
            if loss < 0:
                raise InputError(
                    f"your fitness returned {loss:g} for {self.space.text(tree)}, but a loss is 0"
                    " or more; for a reward, return how far it falls short of the most there can be"
                )
            if len(self._losses) == _MOST_REMEMBERED:
                self._losses.clear()
            self._losses[key] = loss
        return loss

    def why_it_lost(self, tree: np.ndarray) -> str:
        with self._turn:
            try:
                return f"it returned {self._ask(tree)!r:.200}, which is not a finite number"
            except (Exception, SystemExit) as error:
                return f"it raised:\n{_users_traceback(error)}"

    def _ask(self, tree: np.ndarray) -> Any:
        # Standard output is for results, and most candidates overflow somewhere.
        with contextlib.redirect_stdout(sys.stderr), np.errstate(all="ignore"):
            return self.fitness(Candidate(tree, self.space))


def _as_loss(value: Any) -> float:
    loss = math.nan if isinstance(value, str | bytes | np.complexfloating) else float(value)
    return loss if math.isfinite(loss) else math.inf


def _users_traceback(error: BaseException) -> str:
    ours = (__file__, Candidate.__call__.__code__.co_filename)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename not in ours]
    cause = "".join(traceback.format_exception_only(error)).splitlines()
    lines = "".join(traceback.format_list(frames)).splitlines()
    return "\n".join(lines[:_MOST_LINES] + cause[:_MOST_LINES])
