"""The Problem protocol for formulas."""

import math
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.formulas.breed import breed, generate
from engine.formulas.cases import MAX_COLUMNS, TARGET
from engine.formulas.desk import MAX_FREE, desk
from engine.formulas.evaluate import measure
from engine.formulas.expression import check_tree, from_tree, size, walk
from engine.formulas.finish.answer import Finished, finish, front_of, recommend
from engine.formulas.fitting import SCREEN_ROWS, Fitting
from engine.formulas.grammar import VARIATIONS, make_grammar
from engine.formulas.lanes import WIDTH
from engine.formulas.nodes import MAX_NODES
from engine.formulas.operators import DIV, OPERATORS, PDIV
from engine.formulas.parse import parse
from engine.formulas.rate import rate
from engine.formulas.settings import Settings
from engine.formulas.text import infix
from engine.problem import Answer
from engine.programs import Programs, from_words, words

EXACT = 1e-12  # an RMS error of this share of the target's RMS solves it
ROUNDING = 1e-14  # and differences below this share mean nothing
LARGEST_TARGET = 1e140  # its square must be a float, with room to spare
_TYPICAL_NODES = 30


class FormulaProblem:
    variations = VARIATIONS
    least_useful = 0.0

    def __init__(self, data: dict[str, Any], settings: Settings) -> None:
        self.table, self.rows = _checked_table(data), data["rows"]
        self.names, self.settings = list(data["variables"]), settings
        self.max_size = settings.max_size
        # A formula that is about to be trimmed may be over the size limit.
        self.width = MAX_NODES if settings.fit else settings.max_size | 1
        self.absolute = settings.loss != "squared"
        self.scale = 1.0 if settings.loss == "total-absolute" else 1 / self.rows
        if settings.fit and self.absolute:
            raise InputError(
                f"constants are fitted by least squares; {settings.loss} needs fit=false"
            )

        y = self.table[TARGET, : self.rows]
        if (largest := abs(y).max()) and not 1 / LARGEST_TARGET < largest < LARGEST_TARGET:
            raise InputError(f"the target reaches {largest:g}; rescale it to within 1e±140")
        power = 1 if self.absolute else 2
        magnitude = self.scale * float(np.sum(abs(y) ** power)) or 1.0
        self.rounding = ROUNDING**power * magnitude
        spread = self.scale * float(np.sum(abs(y - y.mean()) ** power))
        self.baseline = spread if spread > self.rounding else magnitude
        self.good_enough = settings.solved_below or EXACT**power * magnitude

        inputs = self.table[:TARGET]
        # A formula with a constant for nearly every distinct row has explained nothing.
        distinct = len({row.tobytes() for row in inputs[:, : 64 * SCREEN_ROWS].T})
        max_free = min(max(distinct - 2, 1), MAX_FREE)
        self.grammar = make_grammar(settings, inputs.min(axis=1) >= 0, max_free)
        self.final_grammar = self.grammar.copy()
        self.final_grammar["allowed"] |= (self.grammar["allowed"] >> PDIV & 1) << DIV
        self.fitting = None
        if settings.fit:
            self.fitting = Fitting(
                self.table, self.rows, self.grammar, self.baseline, self.rounding
            )
        self.facts = {
            "rows": self.rows,
            "target": data["target"],
            "variables": data["variables"],
            "loss": settings.loss,
        }
        self.summary = f"Operators: {', '.join(settings.operators)}; size up to {self.max_size}"
        self._finished: dict[bytes, Finished] = {}

    def generate(self, children: Programs, stream: np.ndarray, era: int) -> int:
        work = generate(children, self.grammar, stream)
        return work + (self.fitting.guide(children, children, stream, era) if self.fitting else 0)

    def breed(self, parents: Programs, children: Programs, stream: np.ndarray, era: int) -> int:
        work = breed(parents, children, self.grammar, stream)
        return work + (self.fitting.guide(parents, children, stream, era) if self.fitting else 0)

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        if self.fitting:
            return self.fitting.score(programs, high, era)
        return self._measure(programs)

    def confirm(self, programs: Programs) -> int:
        return (self.fitting.polish(programs) if self.fitting else 0) + self._measure(programs)

    def confirm_work(self, programs: Programs) -> int:
        return len(programs.info) * _TYPICAL_NODES * self.rows // 8

    def _measure(self, programs: Programs) -> int:
        work = measure(programs, self.table, self.absolute, self.scale, desk())
        rate(programs, self.grammar, self.baseline, self.rounding, False)
        return work

    def loss_of(self, tree: np.ndarray) -> float:
        programs = from_words([tree], len(tree))
        measure(programs, self.table, self.absolute, self.scale, desk())
        return float(programs.info["loss"][0])

    def check(self, programs: Programs) -> None:
        for index in range(len(programs.info)):
            check_tree(tree := words(programs, index), len(self.names))
            if not self.fitting and size(from_tree(tree)) > self.max_size:
                raise InputError("a stored formula is over the size limit")

    def parse(self, text: str) -> np.ndarray:
        tree = parse(text, self.names)
        expression = from_tree(tree)
        if size(expression) > self.max_size:
            raise InputError(
                f"the guess has size {size(expression)}, over the limit of {self.max_size}"
            )
        for node in walk(expression):
            if node.children and not int(self.final_grammar["allowed"]) >> node.code & 1:
                name = OPERATORS[node.code].name
                raise InputError(f"the guess uses {name}, which is not among the operators")
        return tree

    def text(self, words: np.ndarray) -> str:
        return infix(from_tree(words), self.names)

    def answer(self, hall: Programs) -> Answer:
        earlier, self._finished = self._finished, {}
        for index, loss in enumerate(hall.info["loss"].tolist()):
            key = (tree := words(hall, index)).tobytes()
            self._finished[key] = earlier.get(key) or finish(tree, loss, self)
            if loss <= self.rounding:
                break
        front = front_of(list(self._finished.values()), self.rounding)
        if not front:
            return Answer([], None)
        rows = [
            {"program": infix(each.expression, self.names), "loss": each.loss, "size": each.size}
            for each in front
        ]
        best = recommend(front, self.rows, self.good_enough, self.settings.fit)
        return Answer(rows, rows[front.index(best)])


def _checked_table(data: dict[str, Any]) -> np.ndarray:
    """The data may come from a file, and kernels trust its shape."""
    table, rows, variables = data.get("table"), data.get("rows"), data.get("variables")
    if not (
        isinstance(table, np.ndarray)
        and isinstance(rows, int)
        and isinstance(variables, dict)
        and "target" in data
        and rows > 0
        and 0 < len(variables) <= MAX_COLUMNS
        and table.dtype == float
        and table.shape == (len(variables) + 2, math.ceil(rows / WIDTH) * WIDTH)
    ):
        raise InputError("the stored table does not fit its description")
    return np.ascontiguousarray(table)


build = FormulaProblem
