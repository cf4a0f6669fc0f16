"""For Python code that works on one formula at a time."""

from typing import Any

import numpy as np

from islands_engine.formulas.evaluation.cases import lay_out
from islands_engine.formulas.evaluation.tape import SIDE, Desk, Setup, desk
from islands_engine.formulas.model.grammar import Grammar
from islands_engine.formulas.model.parameters import find_free
from islands_engine.formulas.optimize.least_squares import fit
from islands_engine.formulas.optimize.trimming import sensitivities
from islands_engine.formulas.search.refining import Effort
from islands_engine.formulas.selection.description_length import shape_cost
from islands_engine.formulas.selection.poles import has_pole
from islands_engine.formulas.simplify.algebra import simplify
from islands_engine.formulas.tree.nodes import ROOM, Tree
from islands_engine.jit.kernels import FloatTable, FrozenTable, Ints, kernel

_NO_CASES = lay_out([], np.zeros(1))  # constants are folded on any table


@kernel
def appraise(tree: Tree, grammar: Grammar, table: FrozenTable, desk: Desk) -> tuple[float, bool]:
    """The cost of its shape, and whether it has a pole."""
    return shape_cost(tree, grammar), has_pole(tree, table, desk)


@kernel
def refit(
    tree: Tree, places: Ints, table: FrozenTable, effort: Effort, spread: FloatTable, desk: Desk
) -> float:
    """Fits the constants at `places`, writes their `sensitivities`, and returns the error."""
    error = fit(tree, places, len(places), table, effort.steps, effort.gain, desk)
    sensitivities(tree, places, len(places), table, spread, desk)
    return error


@kernel
def _simplify(buffer: Ints, length: int, grammar: Grammar, table: FrozenTable, desk: Desk) -> int:
    return simplify(buffer, length, grammar, table, desk)


def simplified(tree: np.ndarray, grammar: Any, setup: Setup) -> np.ndarray:
    buffer = np.empty(ROOM, np.int64)
    buffer[: len(tree)] = tree
    return buffer[: _simplify(buffer, len(tree), grammar, _NO_CASES, desk(setup))].copy()


@kernel
def _find_free(tree: Tree, places: Ints) -> int:
    return find_free(tree, places)


def free_places(tree: np.ndarray) -> np.ndarray:
    """Of its free constants. If there are more than can be fitted at once, it lists `SIDE`."""
    places = np.empty(SIDE, np.int64)
    return places[: _find_free(tree, places)]
