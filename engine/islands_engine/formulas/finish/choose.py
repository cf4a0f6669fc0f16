"""From the hall of fame to the front, and the formula on it that we recommend."""

import math

import numpy as np

from islands_engine.formulas.finish.finisher import Finished, Finisher
from islands_engine.formulas.finish.outliers import without_outliers
from islands_engine.formulas.grammar import GUESS
from islands_engine.programs import Programs, words


class Chooser:
    """It remembers its last hall, most of which is in the next one too."""

    def __init__(self, finisher: Finisher, guesses: list[np.ndarray]) -> None:
        self.finisher, self.data, self.guesses = finisher, finisher.data, guesses
        self._done: dict[tuple[bytes, bool], Finished] = {}

    def choose(self, hall: Programs) -> tuple[list[Finished], Finished | None]:
        earlier, self._done = self._done, {}

        def finished(index: int, thorough: bool) -> Finished:
            tree, info = words(hall, index), hall.info[index]
            key = tree.tobytes(), thorough
            self._done[key] = earlier.get(key) or self.finisher.finish(
                tree, float(info["loss"]), thorough, guessed=info["variation"] == GUESS
            )
            return self._done[key]

        formulas = [finished(index, False) for index in range(len(hall.info))]
        if not formulas:
            return [], None
        best = self._recommend(formulas)
        if self.finisher.default and best.loss > self.data.exact:
            index = next(index for index, formula in enumerate(formulas) if formula is best)
            formulas[index] = finished(index, True)
            best = self._recommend(formulas)
        if self.finisher.default and not self.data.exact < best.loss <= self.finisher.good_enough:
            trees = [words(hall, index) for index in range(len(hall.info))]
            best = without_outliers(best, trees + self.guesses, self.finisher)
        return self._front(formulas, best), best

    def _front(self, formulas: list[Finished], best: Finished) -> list[Finished]:
        """The best of each size that beats all smaller ones by more than rounding.

        A less likely formula that is no larger never displaces the recommended one.
        """
        front: list[Finished] = []
        rivals = [
            f for f in formulas if f.size > best.size or (f.size < best.size and f.loss > best.loss)
        ]
        for formula in sorted([best, *rivals], key=lambda formula: (formula.size, formula.loss)):
            bar = front[-1].loss * (1 - 1e-9) - self.data.rounding if front else math.inf
            if formula is best or formula.loss < bar:
                front.append(formula)
        return front

    def _recommend(self, formulas: list[Finished]) -> Finished:
        """The smallest that solves it; failing that, the shortest description of the data."""
        if solving := [each for each in formulas if each.loss <= self.finisher.good_enough]:
            return min(solving, key=lambda formula: (formula.cost, formula.description))
        return min(formulas, key=lambda formula: (formula.description, formula.size))
