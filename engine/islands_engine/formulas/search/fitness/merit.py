"""Scores, and the recommended formula, for a loss whose scale is unknown: only ratios count."""

import math
from typing import Any

from islands_engine.formulas.selection.recommendation import Merit
from islands_engine.formulas.tree.nodes import Tree, shape_key, size_of
from islands_engine.jit.kernels import kernel

_TINY = 1e-100
_POWER = 0.02  # the share by which a score falls for each factor of e in the loss
_PER_NODE = 0.002  # in a score, a node counts as so much of the loss
# To be recommended, a node must gain this share of all that the front gains, in logarithms,
_SHARE_PER_NODE = 0.01
_MOST_PER_NODE = 0.1  # or this much, if that is less


@kernel
def size_and_niche(tree: Tree) -> tuple[int, int]:
    """Formulas that differ only in their constants share a niche."""
    return size_of(tree), shape_key(tree)


def score_of(loss: float, size: int, enough: float) -> float:
    """Among formulas that are good enough, the smaller scores more."""
    return (_TINY / max(loss, enough, _TINY)) ** _POWER * math.exp(-_POWER * _PER_NODE * size)


def loss_to_score(score: float, size: int) -> float:
    """The loss with which a formula of this size would get that score."""
    if score <= 0:
        return math.inf
    return math.exp(min(math.log(_TINY) - math.log(score) / _POWER - _PER_NODE * size, 700))


def merits(front: list[dict[str, Any]], enough: float) -> list[Merit]:
    """With no rows to count, what a node must gain follows from what the whole front gains."""
    logs = [math.log(max(row["loss"], _TINY)) for row in front]
    price = min(_SHARE_PER_NODE * (logs[0] - logs[-1]), _MOST_PER_NODE)
    return [
        Merit(row["loss"] <= enough, row["size"], log + price * row["size"])
        for row, log in zip(front, logs, strict=True)
    ]
