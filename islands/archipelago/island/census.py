"""Summing up an island's members."""

import math

from islands.archipelago.state import Census
from islands_engine.jit.kernels import kernel
from islands_engine.programs import Infos, Programs


@kernel
def _sum_up(infos: Infos) -> tuple[float, float, float]:
    best, total_loss, total_size, finite = math.inf, 0.0, 0, 0
    for index in range(len(infos)):
        total_size += infos[index].size
        if infos[index].loss < math.inf:
            best = min(best, infos[index].loss)
            total_loss += infos[index].loss
            finite += 1
    return best, total_loss / finite if finite else math.inf, total_size / max(len(infos), 1)


def take_census(generation: int, members: Programs) -> Census:
    """The mean loss leaves out programs whose loss is infinite."""
    return Census(generation, len(members.info), *_sum_up(members.info))
