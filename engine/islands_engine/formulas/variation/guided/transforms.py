"""Transforms of a target. If `transform(y)` is a sum of terms, then y is `undo` of that sum."""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.tape import Desk
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.optimize.least_squares import backward_all
from islands_engine.formulas.tree.expression import (
    Expression,
    call,
    constant,
    operators_in,
    to_tree,
    variable,
)
from islands_engine.formulas.tree.nodes import VARIABLE, Tree, code_of, splice
from islands_engine.formulas.tree.operators import ABS, CODES, DIV, EXP, LOG, SQRT, SQUARE, SUB
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, Ints, helper
from islands_engine.jit.lanes import address_of, assign, dot, lanesum, lanewise

_Y = variable(0)
_ARCSIN = call(CODES["arcsin"], _Y)


class Link(NamedTuple):
    transform: Expression
    undo: Expression
    odds: float
    reach: float = math.inf  # the largest |y| for which it makes sense
    flat: bool = False  # its slope comes to zero, where no case may get an endless weight


def _over(below: Expression) -> Expression:
    return call(DIV, constant(1), below)


LINKS = (
    Link(_Y, _Y, 4),
    Link(call(LOG, call(ABS, _Y)), call(EXP, _Y), 1),
    Link(_over(_Y), _over(_Y), 2),
    Link(call(SQUARE, _Y), call(SQRT, _Y), 2.5, flat=True),
    Link(_over(call(SQUARE, _Y)), _over(call(SQRT, _Y)), 1.5),
    Link(call(SQRT, call(ABS, _Y)), call(SQUARE, _Y), 0.5),
    Link(call(EXP, _Y), call(LOG, _Y), 0.5, reach=30),
    Link(call(CODES["sin"], _Y), _ARCSIN, 0.5, 1.6, flat=True),
    Link(call(CODES["cos"], _Y), call(SUB, constant(math.pi / 2), _ARCSIN), 0.3, 3.2, flat=True),
)
PLAIN, LOGARITHM = 0, 1
_FLAT_FLOOR = 0.05  # of the RMS slope


def _table(expressions: list[Expression]) -> np.ndarray:
    """A row for each tree: its length, then its words."""
    trees = [to_tree(expression) for expression in expressions]
    return np.array([[len(tree), *np.resize(tree, max(map(len, trees)))] for tree in trees])


_TRANSFORMS, _UNDOS = (
    _table([link.transform for link in LINKS]),
    _table([link.undo for link in LINKS]),
)
_REACHES, _FLATS = np.array([link.reach for link in LINKS]), np.array([link.flat for link in LINKS])

_count_beyond = lanesum(lambda total, y, reach: total + (abs(y) > reach).pick(1, 0))
_reweigh = lanewise(lambda w, slope, floor: w / (abs(slope) > floor).pick(abs(slope), floor))
_where_usable = lanewise(lambda a, y, w: (abs(y * w) < 1e150).pick(a, 0))


def link_odds(allowed: int) -> np.ndarray:
    """Running totals, over the links that the allowed operators can undo."""
    uses = [operators_in(link.undo) for link in LINKS]
    return np.cumsum(
        [link.odds * (not used & ~allowed) for link, used in zip(LINKS, uses, strict=True)]
    )


@helper
def can_link(link: int, target: Floats, rows: int) -> bool:
    return _count_beyond(rows, target, _REACHES[link]) == 0


@helper
def _hole(tree: Tree) -> int:
    place = 0
    while code_of(tree[place]) != VARIABLE:
        place += 1
    return place


@helper
def transform(link: int, target: Floats, weights: Floats, rows: int, desk: Desk) -> None:
    """In place. The new weights make errors count as they did before, to first order."""
    tree = scratch(16, np.int64)[: _TRANSFORMS[link, 0]]
    for place in range(len(tree)):
        tree[place] = _TRANSFORMS[link, 1 + place]
    assign(desk.column[0], rows, target)
    assign(target, rows, forward(tree, desk.column, 0, rows, True, desk))
    assign(desk.trial, rows, 1.0)
    backward_all(tree, address_of(desk.trial), rows, desk)
    slopes = desk.slopes[_hole(tree)]
    floor = _FLAT_FLOOR * math.sqrt(dot(rows, slopes, slopes) / rows) if _FLATS[link] else 0.0
    _reweigh(desk.trial, rows, weights, slopes, floor)
    _where_usable(weights, rows, desk.trial, target, desk.trial)
    _where_usable(target, rows, target, target, desk.trial)


@helper
def undo(link: int, inner: Tree, out: Ints) -> int:
    tree = scratch(16, np.int64)[: _UNDOS[link, 0]]
    for place in range(len(tree)):
        tree[place] = _UNDOS[link, 1 + place]
    return splice(tree, _hole(tree), inner, out)
