"""The Problem protocol for formulas."""

import functools
import math
from typing import Any

import numpy as np

from islands_engine.errors import InputError
from islands_engine.formulas.breed import breed, generate
from islands_engine.formulas.constraints import BREACHES
from islands_engine.formulas.dataset import Dataset
from islands_engine.formulas.default import SAMPLE_ROWS, DefaultSearch
from islands_engine.formulas.desk import MAX_FREE
from islands_engine.formulas.expression import from_tree, size
from islands_engine.formulas.finish.choose import Chooser
from islands_engine.formulas.finish.evidence import is_approximation
from islands_engine.formulas.finish.finisher import Finished, Finisher
from islands_engine.formulas.grammar import GUESS, SEED_VARIABLES
from islands_engine.formulas.guided.relevance import column_odds
from islands_engine.formulas.losses import LOSS_CODES
from islands_engine.formulas.rate import Scoring, rate
from islands_engine.formulas.settings import Settings
from islands_engine.formulas.space import Space
from islands_engine.problem import Answer, Code
from islands_engine.programs import Programs, from_words, words

_TYPICAL_NODES = 30
_SPARE_ROWS = 2  # a formula with a constant for nearly every distinct row has explained nothing
_FEW_ROWS = 5


class FormulaProblem:
    variations = Space.variations
    least_useful, is_metered = 0.0, False

    def __init__(self, data: dict[str, Any], space: Space) -> None:
        self.space, self.settings, self.grammar = space, space.settings, space.grammar
        self.width, self.max_size, self.summary = space.width, space.max_size, space.summary
        self.check, self.parse, self.text = space.check, space.parse, space.text
        self.data = Dataset(data.get("table"), data.get("rows"), space, "sigma" in data)
        self.test = None
        if "test" in data:
            self.test = Dataset(data["test"], data.get("test_rows"), space, like=self.data)
        self.good_enough = self.settings.solved_below or self.data.exact

        space.learn(self.data.table)
        distinct = self.data.distinct_rows(MAX_FREE + _SPARE_ROWS)
        self.grammar["max_free"] = max(distinct - _SPARE_ROWS, 1)
        if self.settings.fit and len(space.names) > SEED_VARIABLES:
            odds = column_odds(self.data.draw(SAMPLE_ROWS, 0))
            self.grammar["column_odds"][: len(odds)] = np.cumsum(odds)
        self.guesses = [space.parse(str(text)) for text in data.get("guesses", ())]
        largest = max((size(from_tree(guess)) for guess in self.guesses), default=0)
        self.default = None
        if self.settings.fit:
            self.default = DefaultSearch(self.data, self.grammar, largest)
        self.finisher = Finisher(self.data, space, self.default, self.good_enough)
        self.chooser = Chooser(self.finisher, self.guesses)
        self._given, self._distinct = data, distinct
        if space.ways:
            for guess in self._fitted_guesses:
                if breach := space.inspect(guess.tree)[0]:
                    raise InputError(f"once it is fitted, the guess {BREACHES[breach]}")

    @functools.cached_property
    def facts(self) -> dict[str, Any]:
        named = ("rows", "test_rows", "target", "variables", "weights", "sigma", "classes", "code")
        facts = {name: self._given[name] for name in (*named, "missing") if name in self._given}
        facts |= {"loss": self.settings.loss} | self.space.facts
        if self.space.loss_code == LOSS_CODES["huber"]:
            facts["huber_delta"] = self.data.setup.delta
        if self._distinct < _FEW_ROWS:
            facts["caveat"] = (
                f"With only {self._distinct} different rows, many formulas fit as well."
            )
        if self.guesses:  # they may be beaten, and so be missing from the front
            facts["guesses"] = [self._row(guess) for guess in self._fitted_guesses]
        return facts

    @functools.cached_property
    def _fitted_guesses(self) -> list[Finished]:
        guesses = from_words(self.guesses, self.width)
        guesses.info["variation"] = GUESS
        self.confirm(guesses)
        trees = [words(guesses, index) for index in range(len(self.guesses))]
        return [self.finisher.finish(t, self.data.loss_of(t), True, guessed=True) for t in trees]

    def generate(self, children: Programs, stream: np.ndarray, era: int) -> int:
        work = generate(children, self.grammar, stream)
        return work + (self.default.guide(children, children, stream, era) if self.default else 0)

    def breed(self, parents: Programs, children: Programs, stream: np.ndarray, era: int) -> int:
        work = breed(parents, children, self.grammar, stream)
        return work + (self.default.guide(parents, children, stream, era) if self.default else 0)

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        work = self.default.score(programs, high, era) if self.default else self._measure(programs)
        return work + self.space.enforce(programs, high)

    def confirm(self, programs: Programs) -> int:
        work = (self.default.polish(programs) if self.default else 0) + self._measure(programs)
        work += self.space.enforce(programs)
        for index in np.flatnonzero(programs.info["loss"] <= self.data.exact).tolist():
            if self.default and is_approximation(words(programs, index), self.default):
                programs.info["loss"][index] = 2 * self.data.exact  # so that the search goes on
        return work

    def confirm_work(self, programs: Programs) -> int:
        return len(programs.info) * _TYPICAL_NODES * self.data.rows // 8

    def _measure(self, programs: Programs) -> int:
        work = self.data.measure(programs)
        rows = self.data.evidence(self.data.rows) if self.default else 0
        rate(programs, self.grammar, Scoring(self.data.baseline, self.data.rounding, rows))
        return work

    def answer(self, hall: Programs) -> Answer:
        front, best = self.chooser.choose(hall)
        return Answer([self._row(each) for each in front], best and self._row(best))

    def _row(self, formula: Finished) -> dict[str, Any]:
        row = self.space.describe(formula.tree)
        row = {"program": row["program"], "loss": _finite(formula.loss)} | row
        if self.test:
            row["test_loss"] = _finite(self.test.loss_of(formula.tree))
        outliers, loss = formula.outliers or ([], formula.loss)
        if self.data.is_chi_squared:
            rows = self.data.rows - len(outliers)
            row["chi_squared"] = _finite(loss * rows)
            row["degrees_of_freedom"] = max(rows - formula.fitted, 0)
        if outliers:
            row["outliers"] = outliers
        if formula.errors_grow:
            row["errors_grow"] = True
        return row | ({"constants": formula.constants} if self.default else {})


def _finite(loss: float) -> float | None:
    return loss if loss < math.inf else None


def build(data: dict[str, Any], settings: Settings, code: Code) -> FormulaProblem | Space:
    space = Space(data, settings, code)
    return FormulaProblem(data, space) if space.has_code else space
