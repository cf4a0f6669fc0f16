"""A problem whose work is calls of a function that may be slow, so that each one counts."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from islands_engine.errors import InputError
from islands_engine.programs import Programs


class Metered(Protocol):
    """What such a `Problem` has besides. Its scores hold in every era."""

    opening: Programs  # every island begins with these, until one of them runs without error

    def failure(self) -> InputError:
        """Says why none of them did."""

    def score_within(
        self,
        programs: Programs,
        high: np.ndarray,
        allowance: int,
        abandoned: Callable[[], bool] = ...,
    ) -> int:
        """Like `score`, with about `allowance` calls to improve each program. Returns the calls.

        Once `abandoned`, it makes no more of them, and its results mean nothing.
        """
