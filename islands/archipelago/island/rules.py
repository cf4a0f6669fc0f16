"""Who gets into which pool. These rules see only scores, sizes and flags."""

from typing import NamedTuple

from islands_engine.jit.kernels import Floats, helper
from islands_engine.programs import CLEAN_PARENT, FAILED, NOBLE, NOBODY, PROMISING_PARENT, Infos


class Bars(NamedTuple):
    high: Floats  # the best score at each size or less; negative where there is none yet
    promising: float  # shares of it
    academy: float


NO_SCORE = -1.0
# Scores closer than this differ by rounding alone.
ROUNDING = 1e-12


@helper
def is_superstar(infos: Infos, index: int, bars: Bars) -> bool:
    info = infos[index]
    return not info.flags & FAILED and info.score > bars.high[info.size] + ROUNDING


@helper
def is_promising(infos: Infos, index: int, bars: Bars) -> bool:
    info = infos[index]
    high = bars.high[info.size]
    if not info.flags & FAILED:
        return info.score >= bars.promising * high
    if info.mother == NOBODY:
        return info.score >= high and info.score > 0
    return info.score >= bars.promising * high and info.score > info.parent_score


@helper
def is_student(infos: Infos, index: int, bars: Bars) -> bool:
    """Whether the academy takes it."""
    info = infos[index]
    return (
        not info.flags & (NOBLE | PROMISING_PARENT)
        and (not info.flags & FAILED or info.flags & CLEAN_PARENT != 0)
        and info.score > info.parent_score
        and info.score >= bars.academy * bars.high[info.size]
    )
