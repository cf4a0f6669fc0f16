"""Finishes each formula of the hall of fame, and recommends one."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from engine.formulas.dataset import Dataset
from engine.formulas.default import FINAL_ROWS, DefaultSearch
from engine.formulas.desk import SIDE, desk
from engine.formulas.expression import Expression, from_tree, operators_in, size, to_tree
from engine.formulas.finish.rewrite import expand, regroupings, round_units, unprotect
from engine.formulas.finish.snap import Exact, snap
from engine.formulas.finish.spell import spell
from engine.formulas.fitted.improve import appraise, tidy
from engine.formulas.fitted.poles import POLE_PENALTY
from engine.formulas.grammar import GUESS, printable
from engine.formulas.nodes import MAX_NODES
from engine.formulas.operators import DIV, PDIV, SQRT, SQUARE
from engine.programs import Programs, words

# A polynomial is multiplied out unless that makes it more than so many times as large.
_EXPANSION = 2
_MOST_REGROUPINGS = 100
_MOST_ROWS = 2**20  # on which the recommended formula is fitted, with extra care


class Finished(NamedTuple):
    tree: np.ndarray
    size: int
    loss: float
    description: float  # the length of the formula and of the errors that it leaves


class Finisher:
    def __init__(
        self, data: Dataset, grammar: Any, default: DefaultSearch | None, good_enough: float
    ) -> None:
        self.data, self.default, self.good_enough = data, default, good_enough
        self.grammar = grammar.copy()
        self.allowed = self.grammar["allowed"] = printable(grammar)
        self._done: dict[tuple[bytes, int], Finished] = {}

    def choose(self, hall: Programs) -> tuple[list[Finished], Finished | None]:
        """The front, and the formula on it that we recommend."""
        earlier, self._done = self._done, {}

        def finished(index: int, rows: int) -> Finished:
            tree, info = words(hall, index), hall.info[index]
            key = tree.tobytes(), rows
            self._done[key] = earlier.get(key) or self._finish(
                tree, float(info["loss"]), rows, guessed=info["variation"] == GUESS
            )
            return self._done[key]

        formulas = [finished(index, FINAL_ROWS) for index in range(len(hall.info))]
        if not formulas:
            return [], None
        best = self._recommend(formulas)
        if self.default and best.loss > self.data.exact:
            index = next(index for index, formula in enumerate(formulas) if formula is best)
            formulas[index] = finished(index, _MOST_ROWS)
            best = self._recommend(formulas)
        return self._front(formulas, best), best

    def fit_guess(self, guess: np.ndarray) -> Finished:
        return self._finish(guess, self.data.loss_of(guess), _MOST_ROWS, guessed=True)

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
        if solving := [formula for formula in formulas if formula.loss <= self.good_enough]:
            return min(solving, key=lambda formula: (formula.size, formula.description))
        return min(formulas, key=lambda formula: (formula.description, formula.size))

    def _finish(self, evolved: np.ndarray, loss: float, rows: int, guessed: bool) -> Finished:
        """The tidiest form that is within the search space and as good as the evolved one."""
        tolerated = loss * (1 + 1e-9) + self.data.rounding
        tree, places = self._simplest(evolved, tolerated)
        if not guessed and (loss <= self.data.exact or rows > FINAL_ROWS):
            tree, places = self._regrouped(tree, places, tolerated)
        exact: dict[float, Exact] = {}
        cost, free = 0.0, 0
        if self.default and len(places) < SIDE and loss < math.inf:
            rows = min(rows, self.data.rows)
            table = self.default.final if rows <= FINAL_ROWS else self.data.draw(rows, 0)
            effort = self.default.effort(200 if rows <= FINAL_ROWS else 3, 1e-6 / rows, rows)
            # The user's own model is to be fitted, not rounded, unless it is exact.
            plain = guessed and loss > self.data.exact
            fancy = all(self.allowed >> code & 1 for code in (DIV, SQRT, SQUARE))
            tree, exact, free, cost = snap(tree, places, table, rows, effort, plain, fancy)
            tree = self._simplify(from_tree(tree))[0]
            tolerated = self.good_enough if loss <= self.good_enough else 2 * loss
        shape = from_tree(tree)
        for form in (spell(shape, exact), spell(shape, {}), shape, from_tree(evolved)):
            if self._is_legal(form) and (reached := self.data.loss_of(to_tree(form))) <= tolerated:
                break
        else:
            reached = loss
        return Finished(to_tree(form), size(form), reached, cost + self._cost(tree, reached, free))

    def _cost(self, tree: np.ndarray, loss: float, free: int) -> float:
        """Of writing down a formula's shape and the errors that it leaves."""
        if not self.default:
            return loss * (1 + 1e-9 * len(tree))  # the textbook recipes go by loss alone
        shape, has_pole = appraise(tree, self.default.final, desk())
        rows, loss = self.data.rows, loss * POLE_PENALTY if has_pole else loss
        noise = max(loss * rows / max(rows - free, 1), self.data.rounding, self.data.resolution)
        return shape + rows / 2 * math.log(noise / self.data.baseline) - free / 2

    def _simplest(self, evolved: np.ndarray, tolerated: float) -> tuple[np.ndarray, np.ndarray]:
        expression = from_tree(evolved)
        if self.allowed >> PDIV & 1:
            expression = unprotect(expression, self.data.table)
        tree, places = self._simplify(expression)
        if expanded := expand(from_tree(tree)):
            longer, its_places = self._simplify(expanded)
            if len(longer) <= _EXPANSION * len(tree) and self.data.loss_of(longer) <= tolerated:
                return longer, its_places
        return tree, places

    def _regrouped(
        self, tree: np.ndarray, places: np.ndarray, tolerated: float
    ) -> tuple[np.ndarray, np.ndarray]:
        for other in itertools.islice(regroupings(from_tree(tree)), _MOST_REGROUPINGS):
            if size(other) <= MAX_NODES:
                smaller, its_places = self._simplify(
                    round_units(from_tree(self._simplify(other)[0]))
                )
                if len(smaller) < len(tree) and self.data.loss_of(smaller) <= tolerated:
                    return self._regrouped(smaller, its_places, tolerated)
        return tree, places

    def _simplify(self, expression: Expression) -> tuple[np.ndarray, np.ndarray]:
        """A tree, and the places of its free constants."""
        tree, places = to_tree(expression), np.empty(SIDE, np.int64)
        buffer = np.resize(tree, MAX_NODES)
        length, count = tidy(buffer, len(tree), self.grammar, self.data.table, places, desk())
        return buffer[:length], places[:count]

    def _is_legal(self, form: Expression) -> bool:
        return size(form) <= self.grammar["max_size"] and not operators_in(form) & ~self.allowed
