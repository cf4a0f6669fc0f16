"""A problem whose work is calls of a function that may be slow, so that each one counts."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from islands_engine.errors import InputError
from islands_engine.programs import Programs

Verdict = float | str  # a finite loss, or what the function did in place of giving one


class AbandonedError(Exception):
    """The search is ending, and makes no more calls."""


class Caller(Protocol):
    """The one way from a problem to the function."""

    # It begins as `call_here`, and a run replaces it with one that is safe from the function.
    call: Callable[[np.ndarray], Verdict]
    is_noisy: bool  # whether it has given two losses for one program

    def call_here(self, words: np.ndarray, /) -> Verdict: ...


class Metered(Protocol):
    """What such a `Problem` has besides. Its scores hold in every era."""

    opening: Programs  # every island begins with these, until one of them runs without error

    @property
    def judge(self) -> Caller: ...

    def failure(self) -> InputError:
        """Says why none of them did."""

    def score_within(self, programs: Programs, high: np.ndarray, allowance: int) -> int:
        """Like `score`, with about `allowance` calls to improve each program. Returns the calls."""

    def judge_again(self, finalists: Programs) -> None:
        """Gives each its mean loss if the function is noisy, since records are lucky calls."""

    def settle(self, hall: Programs) -> Programs:
        """The hall of a noisy function, with losses from fresh calls that nothing was chosen by.

        It makes do with the calls that it has when they are abandoned.
        """
