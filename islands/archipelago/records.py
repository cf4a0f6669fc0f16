"""The high score at each size, and the programs that beat it."""

import numpy as np

from engine.kernels import helper, kernel
from engine.programs import Programs, part
from islands.archipelago.rules import NO_SCORE, Bars, is_superstar
from islands.archipelago.shelf import Shelf, place


def read_high(packed: bytes, max_size: int) -> np.ndarray:
    return np.frombuffer(packed).copy() if packed else np.full(max_size + 1, NO_SCORE)


@helper
def note_record(programs: Programs, index: int, bars: Bars, records: Shelf) -> bool:
    """Keeps a program that beats the high score for its size, and raises that score."""
    if not is_superstar(programs.info, index, bars):
        return False
    info = programs.info[index]
    for size in range(info.size, len(bars.high)):
        bars.high[size] = max(bars.high[size], info.score)
    place(records, programs, index)
    return True


@kernel
def note_records(programs: Programs, bars: Bars, records: Shelf) -> None:
    for index in range(len(programs.info)):
        note_record(programs, index, bars, records)


def undominated(programs: Programs, badness: np.ndarray) -> Programs:
    """By size, the programs that are less bad than all smaller ones. The earlier wins a tie."""
    order = np.lexsort((badness, programs.info["size"]))
    ordered = badness[order]
    least_before = np.minimum.accumulate(np.concatenate([[np.inf], ordered]))[:-1]
    return part(programs, order[ordered < least_before])


def standing(programs: Programs, by_score: bool) -> np.ndarray:
    """Ranks confirmed programs by loss and then by score, or by score alone. Lower is better."""
    loss = programs.info["loss"]
    # Complex numbers sort by their real parts first.
    ranks = np.unique((0 if by_score else loss) - 1j * programs.info["score"], return_inverse=True)[
        1
    ]
    return np.where(loss < np.inf, ranks, np.inf)
