"""What becomes of one candidate: it is simplified, judged and, if it shows promise, tuned."""

import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from islands_engine.formulas.model.model import Model
from islands_engine.formulas.model.parameters import fix_round_numbers, parameter_places
from islands_engine.formulas.model.template import within_parts
from islands_engine.formulas.optimize.derivative_free import Tuner, calls_per_round
from islands_engine.formulas.selection.spelling import spell
from islands_engine.formulas.simplify.algebra import simplified, simplified_finally
from islands_engine.formulas.tree.expression import from_tree, to_tree
from islands_engine.formulas.variation.unguided import with_coefficients

_MOST_ROUNDS = 12
_FIRST_PROBES = (0.01, 0.3)  # fine ones suit a smooth loss, and coarse ones a loss with steps
_MOST_DIGITS = 5
_ROUNDING_MAY_COST = 1.001


class Tunable(NamedTuple):
    tree: np.ndarray
    free: np.ndarray  # the places of the constants to tune


class Trial:
    """`tree` and `loss` are the best so far. A loss counts as a call even if it was known."""

    def __init__(
        self, tree: np.ndarray, model: Model, loss_of: Callable[[np.ndarray], float], enough: float
    ) -> None:
        self.model, self._loss_of, self.enough = model, loss_of, enough
        self.calls = 0
        self.tree, self.free = tunable(tree, model)
        self.loss = self._call(self.tree)

    def tune(self, allowance: int, bar: float, loosely: bool) -> None:
        """`loosely` first gives a coefficient to each term that lacks one."""
        tree, free = self._loosened() if loosely else (self.tree, self.free)
        rounds = min(allowance // calls_per_round(len(free)), _MOST_ROUNDS)
        if not (len(free) and rounds):
            return
        share = _FIRST_PROBES[zlib.crc32(tree.tobytes()) % len(_FIRST_PROBES)]
        tuner = Tuner(
            lambda values: self._call(_with_values(tree, free, values)),
            tree.view(float)[free],
            self.loss,
            share,
        )
        tuner.run(rounds, bar, self.enough)
        if tuner.loss < self.loss:
            self.tree, self.free = _with_values(tree, free, tuner.point), free
            self.loss = tuner.loss

    def neaten(self, allowance: int) -> None:
        """Takes the fewest digits that are as good, and writes it as a person would."""
        values, tolerated = self.tree.view(float)[self.free], self.loss * _ROUNDING_MAY_COST
        shorter = [[float(f"{v:.{digits}e}") for v in values] for digits in range(_MOST_DIGITS)]
        for rounded in [*dict.fromkeys(map(tuple, shorter)), tuple(values)][:allowance]:
            tree = self._spelt(_with_values(self.tree, self.free, rounded))
            if np.array_equal(tree, self.tree):
                return
            if (loss := self._call(tree)) <= max(tolerated, self.enough):
                self.tree, self.loss = tree, loss
                return

    def _call(self, tree: np.ndarray) -> float:
        self.calls += 1
        return self._loss_of(tree)

    def _loosened(self) -> Tunable:
        out = np.empty(self.model.grammar["room"], np.int64)
        if length := with_coefficients(self.tree, self.model.grammar, out):
            loose = tunable(out[:length], self.model)
            if not self.model.inspect(loose.tree)[0]:
                return loose
        return Tunable(self.tree, self.free)

    def _spelt(self, tree: np.ndarray) -> np.ndarray:
        simple = simplified_finally(tree, self.model.grammar, self.model.tape())
        spelt = to_tree(within_parts(from_tree(simple), lambda part: spell(part, {})))
        fix_round_numbers(spelt)
        return simple if self.model.inspect(spelt)[0] else spelt


def tunable(tree: np.ndarray, model: Model) -> Tunable:
    simple = simplified(tree, model.grammar, model.tape())
    return Tunable(simple, parameter_places(simple))


def _with_values(tree: np.ndarray, places: np.ndarray, values: Any) -> np.ndarray:
    changed = tree.copy()
    changed.view(float)[places] = values
    return changed
