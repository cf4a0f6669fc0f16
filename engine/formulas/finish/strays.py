"""Strays: rows that a formula fits only by a term of their own, as it would a mistyped number.

Such a term is a spike or a pole. It explains nothing, and ruins the predictions near it.
"""

import math

import numpy as np

from engine.formulas.cases import TARGET, WEIGHT, lay_out
from engine.formulas.dataset import Dataset
from engine.formulas.default import SAMPLE_ROWS, DefaultSearch
from engine.formulas.evaluate import values_on
from engine.formulas.finish.finisher import Finished, Finisher
from engine.formulas.fitted.single import free_places
from engine.programs import from_words, words

_OWN_TERM = 0.9  # the leverage from which a row is fitted whatever its value
_STRAY_COST = 3.0  # nats, for saying that there is a stray
_FAR = 5.0  # typical errors
_MOST_STRAYS, _ROWS_FOR_EACH = 3, 10
_STEP = 1e-8


def without_strays(best: Finished, hall: list[np.ndarray], finisher: Finisher) -> Finished:
    """A smaller formula, if that and a list of its strays describe the data more briefly.

    It is fitted to the other rows, but its loss is on all. In a table too long for the search to
    see whole, the unseen rows already count against a spike.
    """
    whole, strays = finisher.data, list[float]()
    if not whole.is_squared or whole.rows > SAMPLE_ROWS:
        return best
    while len(strays) < min(_MOST_STRAYS, whole.rows // _ROWS_FOR_EACH):
        for row in _held_rows(best.tree, finisher):
            fewer = _leaving_out(row, finisher)
            plain = _refitted([best.tree, *(t for t in hall if len(t) < len(best.tree))], fewer)
            if plain and _is_briefer(plain, best, finisher.data):
                strays.append(float(finisher.data.table[TARGET, row]))
                best, finisher = plain, fewer
                break
        else:
            break
    return best._replace(loss=whole.loss_of(best.tree), strays=strays) if strays else best


def _held_rows(tree: np.ndarray, finisher: Finisher) -> list[int]:
    """Those that the formula would follow if their targets moved."""
    assert finisher.default
    data, table, places = finisher.data, finisher.default.final, free_places(tree)
    slopes = np.empty((len(places), table.shape[1]))
    for slope, place in zip(slopes, places, strict=True):
        moved = tree.copy()
        moved.view(float)[place] *= 1 + _STEP
        slope[:] = values_on(moved, table, data.setup)
    slopes = (slopes - values_on(tree, table, data.setup)) * table[WEIGHT]
    basis = np.linalg.qr(np.nan_to_num(slopes.T[: data.rows], posinf=0, neginf=0)).Q
    leverage = (basis**2).sum(axis=1).round(6)
    highest = np.argsort(-leverage, kind="stable")[:_MOST_STRAYS].tolist()
    return [row for row in highest if leverage[row] > _OWN_TERM]


def _leaving_out(row: int, finisher: Finisher) -> Finisher:
    data, space = finisher.data, finisher.space
    kept = np.delete(data.table[:, : data.rows], row, axis=1)
    table = lay_out(kept[:TARGET], kept[TARGET], kept[WEIGHT])
    fewer = Dataset(table, data.rows - 1, space, data.sigma)
    return Finisher(fewer, space, DefaultSearch(fewer, space.grammar, 0), finisher.good_enough)


def _refitted(trees: list[np.ndarray], finisher: Finisher) -> Finished | None:
    """The briefest of them, once they are fitted and trimmed anew."""
    assert finisher.default
    finisher.default.polish(programs := from_words(trees, finisher.space.width))
    polished = [words(programs, index) for index in range(len(trees))]
    formulas = [
        finisher.finish(tree, finisher.data.loss_of(tree), thorough=False, guessed=False)
        for tree in polished
        if not finisher.space.inspect(tree)[0]
    ]
    return min(formulas, key=lambda formula: (formula.description, formula.size), default=None)


def _is_briefer(plain: Finished, best: Finished, data: Dataset) -> bool:
    """`plain` was fitted without one row of `data`, and must say which, and how far off it is."""
    square = data.rows * data.loss_of(plain.tree) - (data.rows - 1) * plain.loss
    if plain.size >= best.size or not square > _FAR**2 * plain.loss:
        return False
    stray = _STRAY_COST + math.log(data.rows) + math.log(square) / 2
    return plain.description + stray < best.description
