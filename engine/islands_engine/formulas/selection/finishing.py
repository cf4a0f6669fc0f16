"""Finishes one formula: simplifies it, snaps its constants and writes it as a person would."""

import functools
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.tape import Tape
from islands_engine.formulas.model.grammar import Grammar
from islands_engine.formulas.model.parameters import parameter_places
from islands_engine.formulas.model.template import within_parts
from islands_engine.formulas.objectives.growing_noise import scatter_of
from islands_engine.formulas.objectives.table import FINAL_ROWS, TableObjective
from islands_engine.formulas.selection.constants import Estimates, estimates_of, list_constants
from islands_engine.formulas.selection.description_length import shape_cost
from islands_engine.formulas.selection.evidence import Evidence
from islands_engine.formulas.selection.poles import POLE_PENALTY, has_pole
from islands_engine.formulas.selection.recommendation import Merit
from islands_engine.formulas.selection.snapping import Exact, snap
from islands_engine.formulas.selection.spelling import spell
from islands_engine.formulas.simplify.algebra import simplified_finally
from islands_engine.formulas.simplify.rewriting import expand, regroupings, round_units, unprotect
from islands_engine.formulas.tree.expression import from_tree, printed_size, size, to_tree, walk
from islands_engine.formulas.tree.nodes import MAX_PARAMETERS, Tree
from islands_engine.formulas.tree.operators import DIV, PDIV, SQRT, SQUARE
from islands_engine.jit.kernels import FrozenTable, kernel

# A polynomial is multiplied out unless that makes it more than so many times as large.
_EXPANSION = 2
_MOST_REGROUPINGS = 100
_PER_NODE = 0.8  # nats, on top of the search's own costs: of all that it tries, a few are lucky
_LONG = 1e9  # past this no constant is snapped to a fraction
_CREDIBLE = 2.0  # chi-squared for each row
_MOST_ROWS = 2**20  # on which a formula is fitted thoroughly,
_MOST_WORK = 2**26  # or fewer for a large one
_FEW = 10  # constants; a formula with more is snapped only if it is exact or recommended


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

    @property
    def merit(self) -> Merit:
        return Merit(self.solves, self.cost, self.description, bool(self.undefined))


class _Rounded(NamedTuple):
    tree: np.ndarray
    exact: dict[float, Exact]
    estimates: Estimates
    cost: float  # of writing its constants down
    free: int  # those that are not snapped
    tolerated: float  # the loss that any way of writing it may have


@kernel
def _appraise(tree: Tree, grammar: Grammar, table: FrozenTable, tape: Tape) -> tuple[float, bool]:
    """The cost of its shape, and whether it has a pole."""
    return shape_cost(tree, grammar), has_pole(tree, table, tape)


class Finisher:
    def __init__(self, objective: TableObjective) -> None:
        self.objective, self.scales, self.model = objective, objective.scales, objective.model
        self.fits, self.grammar = self.model.settings.fit, self.model.finished_grammar
        self.allowed = int(self.grammar["allowed"])
        self._measured = b"", math.nan

    def finish(self, evolved: np.ndarray, loss: float, thorough: bool, guessed: bool) -> Finished:
        """The tidiest form that is within the search space and as good as the evolved one."""
        objective, tolerated = self.objective, loss * (1 + 1e-9) + self.scales.rounding
        tree, careful = self._simplest(evolved, tolerated), thorough or loss <= self.scales.exact
        if careful and not guessed:
            tree = self._regrouped(tree, tolerated)
        places, rounded = parameter_places(tree), _Rounded(tree, {}, [], 0.0, 0, tolerated)
        saving = 0.0
        if self.fits and len(places) <= MAX_PARAMETERS and loss < math.inf:
            scatter = scatter_of(tree, loss, objective)
            rows = min(_MOST_ROWS, _MOST_WORK // (len(tree) + len(places) ** 2)) if thorough else 0
            evidence = Evidence(objective, max(rows, FINAL_ROWS), scatter.unevenness)
            # The user's own model is to be fitted, not rounded, unless it is exact.
            snaps = loss <= self.scales.exact or (not guessed and (thorough or len(places) <= _FEW))
            rounded = self._round(tree, places, evidence, loss, snaps)
            saving = scatter.saving and scatter_of(rounded.tree, loss, objective).saving
        if (form := self._spelt(rounded.tree, rounded.exact, rounded.tolerated)) is None:
            form, rounded = evolved, rounded._replace(tree=evolved, estimates=[])
        reached, nodes = self._loss_of(form), printed_size(form)
        shortest = min(nodes, len(evolved))  # multiplying out a polynomial makes it no less likely
        # With a constant for each row, no scatter is left to tell their errors from.
        has_errors = objective.noise.is_chi_squared or len(places) < objective.rows
        with_errors = objective.noise.is_gaussian and has_errors
        return Finished(
            form,
            nodes,
            reached,
            rounded.cost + self._cost(rounded.tree, shortest, reached, rounded.free) - saving,
            self.model.inspect(form)[1],
            len(places),
            list_constants(rounded.tree, rounded.estimates, with_errors, self.model.dimensions),
            saving > 0,
            objective.solves(form, reached),
        )

    def as_it_is(self, tree: np.ndarray) -> Finished:
        loss, nodes, free = (self._loss_of(tree), printed_size(tree), len(parameter_places(tree)))
        constants = list_constants(tree, [], False, self.model.dimensions)
        description, cost = self._cost(tree, nodes, loss, free), self.model.inspect(tree)[1]
        solves = self.objective.solves(tree, loss)
        return Finished(tree, nodes, loss, description, cost, free, constants, False, solves)

    def _round(
        self, tree: np.ndarray, places: np.ndarray, evidence: Evidence, loss: float, snaps: bool
    ) -> _Rounded:
        """Fits and snaps the constants; if that breaks a constraint, only fits them, or neither."""
        inexact, good_enough = loss > self.scales.exact, self.objective.good_enough
        tolerated = good_enough if loss <= good_enough else 2 * loss
        tolerated = max(tolerated, _CREDIBLE * bool(evidence.known_noise))
        fancy = all(self.allowed >> code & 1 for code in (DIV, SQRT, SQUARE))
        for plain in (False, True)[not snaps :]:
            snapped = snap(tree.copy(), places, evidence, plain, fancy)
            if not inexact and snapped.free:
                snapped = snapped._replace(tree=self._without_last_bits(snapped.tree))
            for tidy_tree in (self._simplify(snapped.tree), snapped.tree):
                if self._will_do(tidy_tree, tolerated):
                    estimates = estimates_of(snapped, evidence, inexact and snaps)
                    return _Rounded(
                        tidy_tree, snapped.exact, estimates, snapped.cost, snapped.free, tolerated
                    )
        return _Rounded(tree, {}, [], snapped.cost, snapped.free, tolerated)

    def _without_last_bits(self, tree: np.ndarray) -> np.ndarray:
        """Fitting leaves rounding in the 16th digit, which shows in a long whole number."""
        short, places = tree.copy(), parameter_places(tree)
        values = tree.view(float)[places]
        short.view(float)[places] = np.where(abs(values) > _LONG, values.round(), values)
        is_same = np.array_equal(short, tree)
        return tree if is_same or self._loss_of(short) > self._loss_of(tree) else short

    def _spelt(self, tree: np.ndarray, exact: dict[float, Exact], bar: float) -> np.ndarray | None:
        shape = from_tree(tree)
        for known in (exact, {}):
            spelt = to_tree(within_parts(shape, functools.partial(spell, exact=known)))
            if self._will_do(spelt, bar):
                return spelt
        return tree if self._will_do(tree, bar) else None

    def _will_do(self, tree: np.ndarray, tolerated: float) -> bool:
        if self.model.inspect(tree)[0]:
            return False
        return self._loss_of(tree) <= tolerated

    def _loss_of(self, tree: np.ndarray) -> float:
        """Most steps leave a formula as it was, and the table may be long."""
        if (key := tree.tobytes()) != self._measured[0]:
            self._measured = key, self.objective.loss_of(tree)
        return self._measured[1]

    def _cost(self, tree: np.ndarray, nodes: int, loss: float, free: int) -> float:
        """Of writing down a formula's shape and the errors that it leaves."""
        if not self.fits:
            return loss * (1 + 1e-9 * len(tree))  # the textbook recipes go by loss alone
        shape, has_pole = _appraise(
            tree, self.grammar, self.objective.final.table, self.model.tape()
        )
        shape += _PER_NODE * nodes
        rows, loss = self.objective.rows, loss * POLE_PENALTY if has_pole else loss
        noise = max(
            loss * rows / max(rows - free, 1), self.scales.rounding, self.objective.resolution
        )
        if self.objective.noise.is_chi_squared and noise < 1:
            # Coming closer than the uncertainties gains only what chi-squared does.
            return shape + rows / 2 * (loss - 1)
        return shape + rows / self.scales.power * math.log(noise) - free / 2

    def _simplest(self, evolved: np.ndarray, tolerated: float) -> np.ndarray:
        tree = evolved
        if self.allowed >> PDIV & 1:
            plain = functools.partial(
                unprotect, table=self.objective.table, switches=self.model.switches
            )
            tree = to_tree(within_parts(from_tree(tree), plain))
        shape = from_tree(tree := self._simplify(tree))
        expanded = within_parts(shape, lambda part: expand(part) or part)
        if expanded != shape and size(expanded) <= self.grammar["max_nodes"]:
            longer = self._simplify(to_tree(expanded))
            if len(longer) <= _EXPANSION * len(tree) and self._will_do(longer, tolerated):
                return longer
        return evolved.copy() if self.model.inspect(tree)[0] else tree

    def _regrouped(self, tree: np.ndarray, tolerated: float) -> np.ndarray:
        others = itertools.islice(regroupings(from_tree(tree)), _MOST_REGROUPINGS)
        for other in filter(self.model.has_form, map(to_tree, others)):
            simple = from_tree(self._simplify(other))
            smaller = self._simplify(to_tree(within_parts(simple, round_units)))
            if _clutter(smaller) < _clutter(tree) and self._will_do(smaller, tolerated):
                return self._regrouped(smaller, tolerated)
        return tree

    def _simplify(self, tree: np.ndarray) -> np.ndarray:
        return simplified_finally(tree, self.grammar, self.model.tape())


def _clutter(tree: np.ndarray) -> tuple[int, int]:
    """Its nodes, and then its negative numbers."""
    return len(tree), sum(node.value < 0 for node in walk(from_tree(tree)))
