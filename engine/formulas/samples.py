"""The rows on which the default search screens, and the transforms of their target."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np
from numba import types

from engine.formulas.cases import TARGET, WEIGHT, lay_out
from engine.formulas.expression import Expression, call, constant, to_tree, variable, walk
from engine.formulas.operators import CODES, DIV, EXP, LOG, SQRT, SUB
from engine.kernels import Floats, IntTable, aligned

_INNER = variable(0)
_ARCSIN = call(CODES["arcsin"], _INNER)


class Link(NamedTuple):
    """If `transform(y)` is a sum of terms, then y is `undo` of that sum."""

    undo: Expression
    transform: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]
    odds: float
    reach: float = np.inf  # the largest |y| for which it makes sense


LINKS = (
    Link(_INNER, lambda y: y, np.ones_like, 6),
    Link(call(EXP, _INNER), lambda y: np.log(abs(y)), lambda y: 1 / y, 1),
    Link(call(DIV, constant(1), _INNER), lambda y: 1 / y, lambda y: y**-2, 2),
    Link(call(SQRT, _INNER), np.square, lambda y: 2 * y, 2),
    Link(call(DIV, constant(1), call(SQRT, _INNER)), lambda y: y**-2, lambda y: 2 * y**-3, 1),
    Link(call(LOG, _INNER), np.exp, np.exp, 0.5, reach=30),
    Link(_ARCSIN, np.sin, np.cos, 0.5, reach=np.pi / 2),
    Link(call(SUB, constant(np.pi / 2), _ARCSIN), np.cos, np.sin, 0.3, reach=np.pi),
)
PLAIN, LOGARITHM = 0, 1
_UNDO_TREES = [to_tree(link.undo) for link in LINKS]
_UNDO_LENGTHS = [len(tree) for tree in _UNDO_TREES]
# Each row is a length and then that many words.
_UNDO = np.array([[len(t), *t, *[0] * (max(_UNDO_LENGTHS) - len(t))] for t in _UNDO_TREES])
_UNDO_USES = [sum({1 << node.code for node in walk(link.undo) if node.children}) for link in LINKS]


class Screen(NamedTuple):
    tables: Annotated[np.ndarray, types.float64[:, :, ::1]]  # by link
    odds: Floats  # running totals
    undo: IntTable


def draw_rows(table: np.ndarray, rows: int, most: int, seed: int, scale: float) -> np.ndarray:
    """Up to `most` cases, weighted so that their squared error is a mean in units of `scale`."""
    if rows > most:
        sample = table[:, np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))]
    else:
        sample = table[:, :rows]
    weights = sample[WEIGHT] / np.sqrt(scale * sample.shape[1])
    return lay_out(sample[:TARGET], sample[TARGET], weights)


def make_screen(sample: np.ndarray, allowed: int) -> Screen:
    """Errors in a transformed target are weighted to count as they would in the original."""
    tables = aligned(len(LINKS), sample.size).reshape(len(LINKS), *sample.shape)
    tables[:] = sample
    y, odds = sample[TARGET], []
    with np.errstate(all="ignore"):
        for table, link, uses in zip(tables, LINKS, _UNDO_USES, strict=True):
            target, slope = link.transform(y), abs(link.slope(y))
            weights = sample[WEIGHT] / np.maximum(slope, 1e-3 * np.sort(slope)[len(y) // 2])
            usable = np.isfinite(target * weights)
            table[TARGET], table[WEIGHT] = np.where(usable, [target, weights], 0)
            odds.append(link.odds * (abs(y).max() <= link.reach and not uses & ~allowed))
    return Screen(tables, np.cumsum(odds, dtype=float), _UNDO)
