"""From the hall of fame to the front, and the formula on it that we recommend."""

import math

import numpy as np

from islands_engine.formulas.search.outliers import without_outliers
from islands_engine.formulas.search.variants import Variants
from islands_engine.formulas.selection.finishing import Finished
from islands_engine.formulas.selection.recommendation import recommend
from islands_engine.programs import Programs, words


class Chooser:
    """It remembers its last hall, most of which is in the next one too."""

    def __init__(self, variants: Variants, guesses: list[np.ndarray]) -> None:
        self.variants, self.objective, self.guesses = variants, variants.objective, guesses
        self._done: dict[tuple[bytes, bool], Finished] = {}

    def choose(self, hall: Programs) -> tuple[list[Finished], Finished | None]:
        earlier, self._done = self._done, {}

        def finished(index: int, thorough: bool) -> Finished:
            key = words(hall, index).tobytes(), thorough
            self._done[key] = earlier.get(key) or self.variants.finish(hall, index, thorough)
            return self._done[key]

        formulas = [finished(index, False) for index in range(len(hall.info))]
        if not formulas:
            return [], None
        fits, exact = self.objective.model.settings.fit, self.objective.scales.exact
        chosen = recommend([formula.merit for formula in formulas])
        if fits and formulas[chosen].loss > exact:
            formulas[chosen] = finished(chosen, True)
            chosen = recommend([formula.merit for formula in formulas])
        best = self.variants.without_special_cases(formulas[chosen])
        if fits and not (exact < best.loss <= self.objective.good_enough or best.undefined):
            trees = [words(hall, index) for index in range(len(hall.info))]
            best = without_outliers(best, trees + self.guesses, self.variants.whole)
        return self._front(formulas, best), best

    def _front(self, formulas: list[Finished], best: Finished) -> list[Finished]:
        """The best of each size that beats all smaller ones by more than rounding.

        A less likely formula that is no larger never displaces the recommended one, and none is
        listed whose loss leaves out more rows.
        """
        front: list[Finished] = []
        formulas = [each for each in formulas if len(each.undefined) <= len(best.undefined)]
        rivals = [
            f for f in formulas if f.size > best.size or (f.size < best.size and f.loss > best.loss)
        ]
        for formula in sorted([best, *rivals], key=lambda formula: (formula.size, formula.loss)):
            bar = (
                front[-1].loss * (1 - 1e-9) - self.objective.scales.rounding if front else math.inf
            )
            if formula is best or formula.loss < bar:
                front.append(formula)
        return front
