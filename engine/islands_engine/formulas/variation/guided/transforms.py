"""Transforms of a target. If `forward(y)` is a sum of terms, then y is `undo` of that sum."""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.chance import Stream, choose
from islands_engine.formulas.evaluation.derivatives import backward_all
from islands_engine.formulas.evaluation.tape import BLOCK, Tape
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.model.grammar import Grammar
from islands_engine.formulas.tree.expression import (
    Expression,
    call,
    constant,
    fixed,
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


class Transform(NamedTuple):
    forward: Expression
    undo: Expression
    odds: float
    reach: float = math.inf  # the largest |y| for which it makes sense
    flat: bool = False  # its slope comes to zero, where no case may get an endless weight


def _over(below: Expression) -> Expression:
    return call(DIV, fixed(1), below)


TRANSFORMS = (
    Transform(_Y, _Y, 4),
    Transform(call(LOG, call(ABS, _Y)), call(EXP, _Y), 1),
    Transform(_over(_Y), _over(_Y), 2),
    Transform(call(SQUARE, _Y), call(SQRT, _Y), 2.5, flat=True),
    Transform(_over(call(SQUARE, _Y)), _over(call(SQRT, _Y)), 1.5),
    Transform(call(SQRT, call(ABS, _Y)), call(SQUARE, _Y), 0.5),
    Transform(call(EXP, _Y), call(LOG, _Y), 0.5, reach=30),
    Transform(call(CODES["sin"], _Y), _ARCSIN, 0.5, 1.6, flat=True),
    Transform(
        call(CODES["cos"], _Y), call(SUB, constant(math.pi / 2), _ARCSIN), 0.3, 3.2, flat=True
    ),
)
IDENTITY, LOGARITHM = 0, 1
_FLAT_FLOOR = 0.05  # of the RMS slope


def _table(expressions: list[Expression]) -> np.ndarray:
    """A row for each tree: its length, then its words."""
    trees = [to_tree(expression) for expression in expressions]
    return np.array([[len(tree), *np.resize(tree, max(map(len, trees)))] for tree in trees])


_FORWARDS = _table([each.forward for each in TRANSFORMS])
_UNDOS = _table([each.undo for each in TRANSFORMS])
_COUNT, _USES = len(TRANSFORMS), np.array([operators_in(each.undo) for each in TRANSFORMS])
_ODDS, _REACHES, _FLATS = np.array([each[2:] for each in TRANSFORMS], float).T.copy()

_count_beyond = lanesum(lambda total, y, reach: total + (abs(y) > reach).pick(1, 0))
_reweigh = lanewise(lambda w, slope, floor: w / (abs(slope) > floor).pick(abs(slope), floor))
_where_usable = lanewise(lambda a, y, w: (abs(y * w) < 1e150).pick(a, 0))


@helper
def draw_transform(target: Floats, rows: int, grammar: Grammar, stream: Stream) -> int:
    """One that the allowed operators can undo, and that makes sense of this target."""
    totals, total = scratch(_COUNT, np.float64), 0.0
    for transform in range(_COUNT):
        total += _ODDS[transform] * (not _USES[transform] & ~grammar.allowed)
        totals[transform] = total
    transform = choose(stream, totals)
    return IDENTITY if _count_beyond(rows, target, _REACHES[transform]) else transform


@helper
def _hole(tree: Tree) -> int:
    place = 0
    while code_of(tree[place]) != VARIABLE:
        place += 1
    return place


@helper
def transform_target(
    transform: int, target: Floats, weights: Floats, rows: int, tape: Tape
) -> None:
    """In place. The new weights make errors count as they did before, to first order."""
    tree = scratch(16, np.int64)[: _FORWARDS[transform, 0]]
    for place in range(len(tree)):
        tree[place] = _FORWARDS[transform, 1 + place]
    column, trial = scratch((1, BLOCK), np.float64), scratch(BLOCK, np.float64)
    assign(column[0], rows, target)
    assign(target, rows, forward(tree, column, 0, rows, True, tape))
    assign(trial, rows, 1.0)
    backward_all(tree, address_of(trial), rows, tape)
    slopes = tape.slopes[_hole(tree)]
    floor = _FLAT_FLOOR * math.sqrt(dot(rows, slopes, slopes) / rows) if _FLATS[transform] else 0.0
    _reweigh(trial, rows, weights, slopes, floor)
    _where_usable(weights, rows, trial, target, trial)
    _where_usable(target, rows, target, target, trial)


@helper
def undo(transform: int, inner: Tree, out: Ints) -> int:
    tree = scratch(16, np.int64)[: _UNDOS[transform, 0]]
    for place in range(len(tree)):
        tree[place] = _UNDOS[transform, 1 + place]
    return splice(tree, _hole(tree), inner, out)
