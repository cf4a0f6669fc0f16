"""The Problem protocol for formulas."""

import functools
import math
from typing import Any

import numpy as np

from islands_engine.errors import InputError
from islands_engine.formulas.model.constraints import BREACHES
from islands_engine.formulas.model.grammar import GUESS
from islands_engine.formulas.model.model import Model
from islands_engine.formulas.objectives.domain import Domain
from islands_engine.formulas.objectives.losses import LOSS_CODES
from islands_engine.formulas.objectives.table import FINAL_ROWS, TableObjective
from islands_engine.formulas.search.confirming import confirm
from islands_engine.formulas.search.eras import SAMPLE_ROWS
from islands_engine.formulas.search.front import Chooser
from islands_engine.formulas.search.variants import Variants
from islands_engine.formulas.selection.finishing import Finished
from islands_engine.formulas.settings import Settings
from islands_engine.formulas.tree.expression import from_tree, printed_size, walk
from islands_engine.formulas.tree.nodes import VARIABLE
from islands_engine.formulas.variation.breeding import breed, generate
from islands_engine.formulas.variation.guided.relevance import column_odds
from islands_engine.formulas.variation.guided.term_library import SEED_VARIABLES
from islands_engine.problem import Answer, Code
from islands_engine.programs import Matings, Programs, from_words, unmated, words

_TYPICAL_NODES = 30
_SPARE_ROWS = 2  # a formula with a constant for nearly every distinct row has explained nothing
_FEW_ROWS = 5
_MOST_NAMED = 10  # rows on which a formula is undefined


class FormulaProblem:
    variations = Model.variations
    least_useful, is_metered = 0.0, False

    def __init__(self, data: dict[str, Any], model: Model) -> None:
        self.model, self.settings, self.grammar = model, model.settings, model.grammar
        self.width, self.max_size, self.summary = model.width, model.max_size, model.summary
        self.check, self.parse, self.text = model.check, model.parse, model.text
        self.objective = TableObjective(data.get("table"), data.get("rows"), model, "sigma" in data)
        self.test = None
        if "test" in data:
            self.test = TableObjective(
                data["test"], data.get("test_rows"), model, self.objective.noise
            )
        self.good_enough, self.migrate = self.objective.good_enough, model.migrate

        model.learn(self.objective.table)
        distinct = self.objective.distinct_rows(self.grammar["max_parameters"] + _SPARE_ROWS)
        self.grammar["max_parameters"] = max(distinct - _SPARE_ROWS, 1)
        if self.settings.fit and len(model.names) > SEED_VARIABLES:
            odds = column_odds(self.objective.draw(SAMPLE_ROWS, 0).table)
            self.grammar["column_odds"][: len(odds)] = np.cumsum(odds)
        self.guesses = [model.parse(str(text)) for text in data.get("guesses", ())]
        largest = max(map(printed_size, self.guesses), default=0)
        self.variants = Variants(self.objective, largest)
        self.chooser = Chooser(self.variants, self.guesses)
        self._given, self._distinct = data, distinct
        if model.ways:
            for guess in self._fitted_guesses:
                if breach := model.inspect(guess.tree)[0]:
                    raise InputError(f"once it is fitted, the guess {BREACHES[breach]}")

    @functools.cached_property
    def facts(self) -> dict[str, Any]:
        named = ("rows", "test_rows", "target", "variables", "weights", "sigma", "classes", "code")
        facts = {name: self._given[name] for name in (*named, "missing") if name in self._given}
        facts |= {"loss": self.settings.loss} | self.model.facts
        if self.model.loss_code == LOSS_CODES["huber"]:
            facts["huber_delta"] = self.objective.noise.delta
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
        for index, info in enumerate(guesses.info):
            if info["loss"] == math.inf:  # as it is for one that has too many constants
                info["loss"] = self.objective.loss_of(words(guesses, index))
        return [self.variants.finish(guesses, index, True) for index in range(len(self.guesses))]

    def generate(self, children: Programs, stream: np.ndarray, era: int) -> int:
        work = generate(children, self.grammar, stream)
        return work + self._guide(children, unmated(len(children.info)), children, stream, era)

    def breed(
        self, parents: Programs, matings: Matings, children: Programs, stream: np.ndarray, era: int
    ) -> int:
        work = breed(parents, matings, children, self.grammar, stream)
        return work + self._guide(parents, matings, children, stream, era)

    def _guide(
        self, parents: Programs, matings: Matings, children: Programs, stream: np.ndarray, era: int
    ) -> int:
        if not self.settings.fit:
            return 0
        return self.variants.search(era).guide(parents, matings, children, stream, era)

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        if not self.settings.fit:
            return self.variants.whole.judge(programs, high=high)
        work = self.variants.search(era).score(programs, high, era)
        return work + self.model.enforce(programs, high)

    def confirm(self, programs: Programs) -> int:
        return confirm(programs, self.variants)

    def confirm_work(self, programs: Programs) -> int:
        return len(programs.info) * _TYPICAL_NODES * self.objective.rows // 8

    def answer(self, hall: Programs) -> Answer:
        front, best = self.chooser.choose(hall)
        return Answer([self._row(each) for each in front], best and self._row(best))

    def _row(self, formula: Finished) -> dict[str, Any]:
        row = self.model.describe(formula.tree)
        row = {"program": row["program"], "loss": _finite(formula.loss)} | row
        if self.test:
            row["test_loss"] = _finite(_test_loss(formula.tree, self.test))
        outliers, loss = formula.outliers or ([], formula.loss)
        if self.objective.noise.is_chi_squared:
            rows = self.objective.rows - len(outliers) - len(formula.undefined)
            row["chi_squared"] = _finite(loss * rows)
            row["degrees_of_freedom"] = max(rows - formula.fitted, 0)
        if outliers:
            row["outliers"] = outliers
        if formula.undefined:
            row["undefined"] = self._inputs_at(formula.undefined[:_MOST_NAMED], formula.tree)
            row["undefined_rows"] = len(formula.undefined)
        if formula.errors_grow:
            row["errors_grow"] = True
        return row | ({"constants": formula.constants} if self.settings.fit else {})

    def _inputs_at(self, rows: tuple[int, ...], tree: np.ndarray) -> list[dict[str, float]]:
        used = sorted({int(node.value) for node in walk(from_tree(tree)) if node.code == VARIABLE})
        names, table = self.model.names, self.objective.table
        return [{names[column]: float(table[column, row]) for column in used} for row in rows]


def _test_loss(tree: np.ndarray, test: TableObjective) -> float:
    """Like a loss, it leaves out a few singular rows on which the formula is undefined."""
    if (loss := test.loss_of(tree)) < math.inf:
        return loss
    domain = Domain(test, test.choose_rows(FINAL_ROWS, 0), least=1)
    if (rows := domain.undefined(tree)) and domain.are_singular(np.array(rows)).all():
        return test.without(rows).loss_of(tree)
    return loss


def _finite(loss: float) -> float | None:
    return loss if loss < math.inf else None


def build(data: dict[str, Any], settings: Settings, code: Code) -> FormulaProblem | Model:
    model = Model(data, settings, code)
    return FormulaProblem(data, model) if model.has_code else model
