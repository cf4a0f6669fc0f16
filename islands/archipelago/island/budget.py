"""The work that an island may do in one epoch. It is counted and never timed, so runs repeat."""

from collections.abc import Iterator
from typing import Any, Protocol, cast

import numpy as np

from islands.archipelago.island.rules import NO_SCORE
from islands_engine.metered import Metered
from islands_engine.problem import Problem
from islands_engine.programs import FAILED, Programs, part

_WORK_PER_CHILD = 20
_CALLS_PER_CHILD = 50  # of the budget; a small epoch has small broods
_ALLOWANCE = 3  # times the budget may go on one program


class Scorer(Protocol):
    """The problem itself, or something that has it done elsewhere."""

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int: ...

    def confirm(self, programs: Programs) -> int: ...


class Budget:
    """In the problem's own units of work."""

    def __init__(self, scorer: Scorer, amount: float) -> None:
        self.scorer: Any = scorer
        self.amount = amount
        self.spent = self.evaluations = 0

    def has_more(self) -> bool:
        return self.spent < self.amount

    def openers(self, high: np.ndarray) -> Iterator[Programs]:
        """Scored programs to take in before any are bred."""
        return iter(())

    def brood(self, most: int) -> int:
        return most

    def pay_for_breeding(self, work: int, children: int) -> None:
        self.spent += work + _WORK_PER_CHILD * children

    def score(self, children: Programs, high: np.ndarray, era: int) -> None:
        self.spent += self.scorer.score(children, high, era)
        self.evaluations += len(children.info)

    def score_visitors(self, visitors: Programs, high: np.ndarray, era: int) -> None:
        """With no record to fall short of, each gets the problem's full attention."""
        self.score(visitors, np.full_like(high, NO_SCORE), era)

    def confirm(self, finalists: Programs) -> None:
        self.scorer.confirm(finalists)


class CallBudget(Budget):
    """In calls of a function that may be slow. The first epoch has as few as give an answer."""

    def __init__(self, problem: Metered, scorer: Scorer, amount: float, is_first: bool) -> None:
        super().__init__(scorer, 0 if is_first else amount)
        self.problem, self.is_first = problem, is_first

    def openers(self, high: np.ndarray) -> Iterator[Programs]:
        if not self.is_first:
            return
        for index in range(len(self.problem.opening.info)):
            self.score(program := part(self.problem.opening, [index]), high, 0)
            if not program.info["flags"][0] & FAILED:
                yield program
                return
        raise self.problem.failure()

    def brood(self, most: int) -> int:
        return min(most, 1 + int(self.amount / _CALLS_PER_CHILD))

    def pay_for_breeding(self, work: int, children: int) -> None:
        pass

    def score(self, children: Programs, high: np.ndarray, era: int) -> None:
        if not len(children.info):
            self.spent += 1  # or an island that breeds nothing new would never finish
            return
        allowance = int(_ALLOWANCE * self.amount)
        calls = self.scorer.score_within(children, high, allowance)
        self.spent, self.evaluations = self.spent + calls, self.evaluations + calls

    def score_visitors(self, visitors: Programs, high: np.ndarray, era: int) -> None:
        """The first are guesses. Later ones bring their scores."""
        if self.is_first:
            self.score(visitors, high, era)

    def confirm(self, finalists: Programs) -> None:
        super().confirm(finalists)
        self.problem.judge_again(finalists)


def new_budget(problem: Problem, scorer: Scorer, amount: float, epoch: int) -> Budget:
    if problem.is_metered:
        return CallBudget(cast(Metered, problem), scorer, amount, epoch == 0)
    return Budget(scorer, amount)
