"""The Problem protocol for formulas."""

import functools
import math
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.formulas.breed import breed, generate
from engine.formulas.cases import TARGET
from engine.formulas.dataset import Dataset
from engine.formulas.default import SAMPLE_ROWS, DefaultSearch
from engine.formulas.desk import MAX_FREE
from engine.formulas.expression import check_tree, from_tree, size, walk
from engine.formulas.finish.finisher import Finished, Finisher
from engine.formulas.fitted.guess import loosen
from engine.formulas.grammar import GUESS, SEED_VARIABLES, VARIATIONS, make_grammar, printable
from engine.formulas.guided.relevance import column_odds
from engine.formulas.nodes import MAX_NODES
from engine.formulas.operators import OPERATORS
from engine.formulas.parse import parse
from engine.formulas.rate import Scoring, rate
from engine.formulas.settings import Settings
from engine.formulas.text import infix
from engine.problem import Answer, Code
from engine.programs import Programs, from_words, words

_TYPICAL_NODES = 30
_SPARE_ROWS = 2  # a formula with a constant for nearly every distinct row has explained nothing
_FEW_ROWS = 5


class FormulaProblem:
    variations = VARIATIONS
    least_useful = 0.0

    def __init__(self, data: dict[str, Any], settings: Settings, code: Code | None = None) -> None:
        if settings.fit and settings.loss != "squared":
            raise InputError(
                f"constants are fitted by least squares; {settings.loss} needs fit=false"
            )
        self.names, self.settings = list(data.get("variables", ())), settings
        self.data = Dataset(data.get("table"), data.get("rows"), len(self.names), settings.loss)
        self.test = None
        if "test" in data:
            self.test = Dataset(data["test"], data.get("test_rows"), len(self.names), settings.loss)
        self.max_size = settings.max_size
        # A formula that is about to be trimmed may be over the size limit.
        self.width = MAX_NODES if settings.fit else settings.max_size | 1
        self.good_enough = settings.solved_below or self.data.exact

        distinct = self.data.distinct_rows(MAX_FREE + _SPARE_ROWS)
        many = settings.fit and len(self.names) > SEED_VARIABLES
        self.grammar = make_grammar(
            settings,
            positive=self.data.table[:TARGET].min(axis=1) >= 0,
            column_odds=column_odds(self.data.draw(SAMPLE_ROWS, 0)) if many else 1,
            max_free=max(distinct - _SPARE_ROWS, 1),
        )
        self.guesses = [self.parse(str(text)) for text in data.get("guesses", ())]
        largest = max((size(from_tree(guess)) for guess in self.guesses), default=0)
        self.default = DefaultSearch(self.data, self.grammar, largest) if settings.fit else None
        self.finisher = Finisher(self.data, self.grammar, self.default, self.good_enough)

        self.summary = f"Operators: {', '.join(settings.operators)}; size up to {self.max_size}"
        self._given, self._distinct = data, distinct

    @functools.cached_property
    def facts(self) -> dict[str, Any]:
        named = ("rows", "test_rows", "target", "variables")
        facts = {name: self._given[name] for name in named if name in self._given}
        facts["loss"] = self.settings.loss
        if self._distinct < _FEW_ROWS:
            facts["caveat"] = (
                f"With only {self._distinct} different rows, many formulas fit as well."
            )
        if self.guesses:
            # They may be beaten, and so be missing from the front.
            guesses = from_words(self.guesses, self.width)
            guesses.info["variation"] = GUESS
            self.confirm(guesses)
            fitted = [self.finisher.fit_guess(words(guesses, i)) for i in range(len(self.guesses))]
            facts["guesses"] = [self._row(guess) for guess in fitted]
        return facts

    def generate(self, children: Programs, stream: np.ndarray, era: int) -> int:
        work = generate(children, self.grammar, stream)
        return work + (self.default.guide(children, children, stream, era) if self.default else 0)

    def breed(self, parents: Programs, children: Programs, stream: np.ndarray, era: int) -> int:
        work = breed(parents, children, self.grammar, stream)
        return work + (self.default.guide(parents, children, stream, era) if self.default else 0)

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        return self.default.score(programs, high, era) if self.default else self._measure(programs)

    def confirm(self, programs: Programs) -> int:
        return (self.default.polish(programs) if self.default else 0) + self._measure(programs)

    def confirm_work(self, programs: Programs) -> int:
        return len(programs.info) * _TYPICAL_NODES * self.data.rows // 8

    def _measure(self, programs: Programs) -> int:
        work = self.data.measure(programs)
        rows = self.data.rows if self.default else 0
        rate(programs, self.grammar, Scoring(self.data.baseline, self.data.rounding, rows))
        return work

    def check(self, programs: Programs) -> None:
        for index in range(len(programs.info)):
            check_tree(tree := words(programs, index), len(self.names))
            if not self.default and size(from_tree(tree)) > self.max_size:
                raise InputError("a stored formula is over the size limit")

    def parse(self, text: str) -> np.ndarray:
        tree = parse(text, self.names)  # first, so that an error quotes the text as it was typed
        if self.settings.fit:
            tree = loosen(text, self.names)
        expression = from_tree(tree)
        if (nodes := size(expression)) > self.max_size:
            raise InputError(f"the guess has size {nodes}, over the limit of {self.max_size}")
        for node in walk(expression):
            if node.children and not printable(self.grammar) >> node.code & 1:
                name = OPERATORS[node.code].name
                raise InputError(f"the guess uses {name}, which is not among the operators")
        return tree

    def text(self, words: np.ndarray) -> str:
        return infix(from_tree(words), self.names)

    def answer(self, hall: Programs) -> Answer:
        front, best = self.finisher.choose(hall)
        return Answer([self._row(each) for each in front], best and self._row(best))

    def _row(self, formula: Finished) -> dict[str, Any]:
        row = {
            "program": self.text(formula.tree),
            "loss": _finite(formula.loss),
            "size": formula.size,
        }
        return row | ({"test_loss": _finite(self.test.loss_of(formula.tree))} if self.test else {})


def _finite(loss: float) -> float | None:
    return loss if loss < math.inf else None


build = FormulaProblem
