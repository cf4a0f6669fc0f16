"""The user's fitness: calls it, remembers what it said, and notices when it is broken or noisy."""

import contextlib
import math
import statistics
import threading
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from islands_engine.errors import InputError
from islands_engine.formulas.model.model import Model
from islands_engine.formulas.objectives.candidate import Candidate
from islands_engine.metered import AbandonedError, Verdict

_MOST_REMEMBERED = 50_000
_MOST_LINES = 40  # of a traceback
_LOCKS = 1024
_SUSPICIOUS = 20  # failures in a row, after which a formula that once passed is tried again
_CHANCES = 8  # that it gets
_ALIKE = 1e-6  # sums in another order differ by less than this share
_REPEATS = 16  # calls for the mean loss of a finalist
_FRESH = (8, 256)  # the fewest and the most calls for each loss of the answer


class Judge:
    def __init__(self, fitness: Callable[[Candidate], Any], model: Model) -> None:
        self.fitness, self.model = fitness, model
        self.call: Callable[[np.ndarray], Verdict] = self.call_here
        self.is_noisy = False
        self.passed: np.ndarray | None = None  # a formula that the function has given a loss
        self._failures = 0
        self._losses: dict[bytes, float] = {}
        self._checked: dict[bytes, float] = {}
        # Islands that want the same formula at once wait for one call.
        self._locks = [threading.Lock() for _ in range(_LOCKS)]

    def loss(self, tree: np.ndarray) -> float:
        """Infinite if the function raises, or returns anything but a finite number.

        So it is for a formula that breaks a constraint, which the function never sees.
        """
        return self._once(self._losses, tree, self._ask)

    def checked(self, tree: np.ndarray, loss: float) -> float:
        """The same loss if the function gives it again, and otherwise the mean of fresh calls."""

        def check(tree: np.ndarray) -> float:
            again = self._ask(tree)
            enough = self.model.settings.solved_below
            if again < math.inf and not math.isclose(again, loss, rel_tol=_ALIKE, abs_tol=enough):
                self.is_noisy = True
            if not self.is_noisy:
                return loss
            losses = [again, *(self._ask(tree) for _ in range(_REPEATS - 1))]
            return statistics.fmean([each for each in losses if each < math.inf] or [loss])

        return self._once(self._checked, tree, check)

    def estimates(self, trees: Sequence[np.ndarray]) -> list[tuple[float, float]] | None:
        """Each one's mean loss in fresh calls and its standard error; None if they were too few."""
        samples: list[list[float]] = [[] for _ in trees]
        with contextlib.suppress(AbandonedError):
            for _ in range(_FRESH[1]):
                for tree, sample in zip(trees, samples, strict=True):
                    if not isinstance(verdict := self.call(tree), str):
                        sample.append(max(verdict, 0))
        if any(len(sample) < _FRESH[0] for sample in samples):
            return None
        return [(statistics.fmean(s), statistics.stdev(s) / math.sqrt(len(s))) for s in samples]

    def call_here(self, tree: np.ndarray) -> Verdict:
        try:
            with np.errstate(all="ignore"):  # most candidates overflow somewhere
                value = self.fitness(Candidate(tree, self.model))
        except (Exception, SystemExit) as error:
            return f"it raised:\n{_users_traceback(error)}"
        with contextlib.suppress(Exception):
            if not isinstance(value, str | bytes | np.complexfloating):
                if math.isfinite(loss := float(value)):
                    return loss
        return f"it returned {value!r:.200}, which is not a finite number"

    def _once(
        self, known: dict[bytes, float], tree: np.ndarray, find: Callable[[np.ndarray], float]
    ) -> float:
        key = tree.tobytes()
        with self._locks[hash(key) % _LOCKS]:
            if (loss := known.get(key)) is None:
                if self.model.inspect(tree)[0]:
                    return math.inf
                if len(known) >= _MOST_REMEMBERED:
                    known.clear()
                loss = known[key] = find(tree)
        return loss

    def _ask(self, tree: np.ndarray) -> float:
        if isinstance(verdict := self.call(tree), str):
            self._count_failure()
            return math.inf
        if verdict < 0:
            raise InputError(
                f"your fitness returned {verdict:g} for {self.model.text(tree)}, but a loss is 0"
                " or more; for a reward, return how far it falls short of the most there can be"
            )
        self.passed, self._failures = tree.copy(), 0
        return verdict

    def _count_failure(self) -> None:
        """A strict function may fail most formulas, but only a broken one changes its mind."""
        self._failures = failures = self._failures + 1
        if failures % _SUSPICIOUS or (tree := self.passed) is None:
            return
        for _ in range(_CHANCES):
            if not isinstance(verdict := self.call(tree), str):
                return
        raise InputError(
            f"your fitness failed on its last {failures + _CHANCES} calls, even for"
            f" {self.model.text(tree)}, which it had passed before. Now {verdict}"
        )


def _users_traceback(error: BaseException) -> str:
    ours = (__file__, Candidate.__call__.__code__.co_filename)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename not in ours]
    cause = "".join(traceback.format_exception_only(error)).splitlines()
    lines = "".join(traceback.format_list(frames)).splitlines()
    return "\n".join(lines[:_MOST_LINES] + cause[:_MOST_LINES])
