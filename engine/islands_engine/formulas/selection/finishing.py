"""Finishes one formula: simplifies it, snaps its constants and writes it as a person would."""

import functools
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.tape import SIDE
from islands_engine.formulas.model.model import Space
from islands_engine.formulas.model.template import within_parts
from islands_engine.formulas.objectives.growing_noise import scatter_of
from islands_engine.formulas.objectives.table import Dataset
from islands_engine.formulas.optimize.covariance import Evidence
from islands_engine.formulas.optimize.single import appraise, free_places, simplified
from islands_engine.formulas.search.eras import FINAL_ROWS, DefaultSearch
from islands_engine.formulas.selection.constants import Estimates, estimates_of, list_constants
from islands_engine.formulas.selection.poles import POLE_PENALTY
from islands_engine.formulas.selection.snapping import Exact, snap
from islands_engine.formulas.selection.spelling import spell
from islands_engine.formulas.simplify.rewriting import expand, regroupings, round_units, unprotect
from islands_engine.formulas.tree.expression import from_tree, size, to_tree
from islands_engine.formulas.tree.nodes import MAX_NODES
from islands_engine.formulas.tree.operators import DIV, PDIV, SQRT, SQUARE

# A polynomial is multiplied out unless that makes it more than so many times as large.
_EXPANSION = 2
_MOST_REGROUPINGS = 100
_PER_NODE = 0.8  # nats, on top of the search's own costs: of all that it tries, a few are lucky
_CREDIBLE = 2.0  # chi-squared for each row
_MOST_ROWS = 2**20  # on which a formula is fitted thoroughly


class Outliers(NamedTuple):
    """The rows that a formula was fitted without."""

    targets: list[float]
    loss: float  # on the other rows


class Finished(NamedTuple):
    tree: np.ndarray
    size: int
    loss: float
    description: float  # the length of the formula and of the errors that it leaves
    cost: float  # its size, unless the user has set costs
    fitted: int  # how many constants were, including those that were then snapped
    constants: list[dict[str, Any]]
    errors_grow: bool  # with its values
    solves: bool
    outliers: Outliers | None = None
    undefined: tuple[int, ...] = ()  # the rows that are left out of its loss


class _Rounded(NamedTuple):
    tree: np.ndarray
    exact: dict[float, Exact]
    estimates: Estimates
    cost: float  # of writing its constants down
    free: int  # those that are not snapped
    tolerated: float  # the loss that any way of writing it may have


class Finisher:
    def __init__(
        self, data: Dataset, space: Space, default: DefaultSearch | None, good_enough: float
    ) -> None:
        self.data, self.default, self.good_enough = data, default, good_enough
        self.space, self.grammar = space, space.finished_grammar
        self.allowed = int(self.grammar["allowed"])
        self._measured = b"", math.nan

    def finish(self, evolved: np.ndarray, loss: float, thorough: bool, guessed: bool) -> Finished:
        """The tidiest form that is within the search space and as good as the evolved one."""
        tolerated = loss * (1 + 1e-9) + self.data.rounding
        tree = self._simplest(evolved, tolerated)
        if not guessed and (loss <= self.data.exact or thorough):
            tree = self._regrouped(tree, tolerated)
        places, rounded = free_places(tree), _Rounded(tree, {}, [], 0.0, 0, tolerated)
        saving = 0.0
        if self.default and len(places) < SIDE and loss < math.inf:
            scatter = scatter_of(tree, loss, self.default)
            rows = _MOST_ROWS if thorough else FINAL_ROWS
            evidence = Evidence(self.default, rows, scatter.unevenness)
            rounded = self._round(tree, places, evidence, loss, guessed)
            saving = scatter.saving and scatter_of(rounded.tree, loss, self.default).saving
        tree, estimates = rounded.tree, rounded.estimates
        form = self._spelt(tree, rounded.exact, rounded.tolerated)
        if form is None:
            form, tree, estimates = evolved, evolved, []
        reached, nodes = self._loss_of(form), size(from_tree(form))
        shortest = min(nodes, len(evolved))  # multiplying out a polynomial makes it no less likely
        # With a constant for each row, no scatter is left to tell their errors from.
        has_errors = self.data.is_chi_squared or len(places) < self.data.rows
        with_errors = self.data.is_squared and has_errors
        return Finished(
            form,
            nodes,
            reached,
            rounded.cost + self._cost(tree, shortest, reached, rounded.free) - saving,
            self.space.inspect(form)[1],
            len(places),
            list_constants(tree, estimates, with_errors, self.space.dimensions),
            saving > 0,
            self.solves(form, reached),
        )

    def as_it_is(self, tree: np.ndarray) -> Finished:
        loss, nodes, free = self._loss_of(tree), size(from_tree(tree)), len(free_places(tree))
        constants = list_constants(tree, [], False, self.space.dimensions)
        description, cost = self._cost(tree, nodes, loss, free), self.space.inspect(tree)[1]
        solves = self.solves(tree, loss)
        return Finished(tree, nodes, loss, description, cost, free, constants, False, solves)

    def solves(self, tree: np.ndarray, loss: float) -> bool:
        if self.space.settings.solved_below:
            return loss <= self.good_enough
        return self.data.solves(tree, loss)

    def _round(
        self, tree: np.ndarray, places: np.ndarray, evidence: Evidence, loss: float, guessed: bool
    ) -> _Rounded:
        """Fits and snaps the constants; if that breaks a constraint, only fits them, or neither."""
        inexact = loss > self.data.exact
        tolerated = self.good_enough if loss <= self.good_enough else 2 * loss
        tolerated = max(tolerated, _CREDIBLE * bool(evidence.known_noise))
        fancy = all(self.allowed >> code & 1 for code in (DIV, SQRT, SQUARE))
        # The user's own model is to be fitted, not rounded, unless it is exact.
        for plain in (guessed and inexact, True):
            snapped = snap(tree.copy(), places, evidence, plain, fancy)
            for tidy_tree in (self._simplify(snapped.tree), snapped.tree):
                if self._will_do(tidy_tree, tolerated):
                    estimates = estimates_of(snapped, evidence, inexact and not guessed)
                    return _Rounded(
                        tidy_tree, snapped.exact, estimates, snapped.cost, snapped.free, tolerated
                    )
        return _Rounded(tree, {}, [], snapped.cost, snapped.free, tolerated)

    def _spelt(self, tree: np.ndarray, exact: dict[float, Exact], bar: float) -> np.ndarray | None:
        shape = from_tree(tree)
        for known in (exact, {}):
            spelt = to_tree(within_parts(shape, functools.partial(spell, exact=known)))
            if self._will_do(spelt, bar):
                return spelt
        return tree if self._will_do(tree, bar) else None

    def _will_do(self, tree: np.ndarray, tolerated: float) -> bool:
        if len(tree) > MAX_NODES or self.space.inspect(tree)[0]:
            return False
        return self._loss_of(tree) <= tolerated

    def _loss_of(self, tree: np.ndarray) -> float:
        """Most steps leave a formula as it was, and the table may be long."""
        if (key := tree.tobytes()) != self._measured[0]:
            self._measured = key, self.data.loss_of(tree)
        return self._measured[1]

    def _cost(self, tree: np.ndarray, nodes: int, loss: float, free: int) -> float:
        """Of writing down a formula's shape and the errors that it leaves."""
        if not self.default:
            return loss * (1 + 1e-9 * len(tree))  # the textbook recipes go by loss alone
        shape, has_pole = appraise(tree, self.grammar, self.default.final, self.default.desk())
        shape += _PER_NODE * nodes
        rows, loss = self.data.rows, loss * POLE_PENALTY if has_pole else loss
        noise = max(loss * rows / max(rows - free, 1), self.data.rounding, self.data.resolution)
        if self.data.is_chi_squared and noise < 1:
            # Coming closer than the uncertainties gains only what chi-squared does.
            return shape + rows / 2 * (loss - 1)
        return shape + rows / self.data.power * math.log(noise) - free / 2

    def _simplest(self, evolved: np.ndarray, tolerated: float) -> np.ndarray:
        tree = evolved
        if self.allowed >> PDIV & 1:
            tree = to_tree(unprotect(from_tree(tree), self.data.table, self.data.setup))
        shape = from_tree(tree := self._simplify(tree))
        expanded = within_parts(shape, lambda part: expand(part) or part)
        if expanded != shape and len(longer := to_tree(expanded)) <= MAX_NODES:
            longer = self._simplify(longer)
            if len(longer) <= _EXPANSION * len(tree) and self._will_do(longer, tolerated):
                return longer
        return evolved.copy() if self.space.inspect(tree)[0] else tree

    def _regrouped(self, tree: np.ndarray, tolerated: float) -> np.ndarray:
        others = itertools.islice(regroupings(from_tree(tree)), _MOST_REGROUPINGS)
        for other in filter(self.space.has_form, map(to_tree, others)):
            simple = from_tree(self._simplify(other))
            smaller = self._simplify(to_tree(within_parts(simple, round_units)))
            if _clutter(smaller) < _clutter(tree) and self._will_do(smaller, tolerated):
                return self._regrouped(smaller, tolerated)
        return tree

    def _simplify(self, tree: np.ndarray) -> np.ndarray:
        return simplified(tree, self.grammar, self.data.setup)


def _clutter(tree: np.ndarray) -> tuple[int, int]:
    """Its nodes, and then its negative numbers."""
    return len(tree), int(np.count_nonzero(tree < 0))
