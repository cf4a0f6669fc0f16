"""The one rule for recommending a formula, whatever the objective."""

from collections.abc import Sequence
from typing import NamedTuple

_PARTIAL = 2.5  # nodes that a solution may grow by, for having a value on every row


class Merit(NamedTuple):
    solves: bool
    cost: float  # its size, unless the user has set costs
    description: float  # the length of the formula and of the errors that it leaves
    is_partial: bool = False


def recommend(merits: Sequence[Merit]) -> int:
    """The place of the smallest that solves the problem; failing that, of the one with the minimum
    description length."""

    def rank(place: int) -> tuple[float, ...]:
        solves, cost, description, is_partial = merits[place]
        return (0, cost + _PARTIAL * is_partial, description) if solves else (1, description, cost)

    return min(range(len(merits)), key=rank)
