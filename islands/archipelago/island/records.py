"""The high score at each size, and the programs that beat it."""

import numpy as np

from islands.archipelago.island.archive import Archive, place
from islands.archipelago.island.rules import NO_SCORE, Bars, is_superstar
from islands_engine.jit.kernels import helper, kernel
from islands_engine.programs import UNPROVEN, Programs, part


def read_high(packed: bytes, max_size: int) -> np.ndarray:
    return np.frombuffer(packed).copy() if packed else np.full(max_size + 1, NO_SCORE)


@helper
def note_record(programs: Programs, index: int, bars: Bars, records: Archive) -> bool:
    """Keeps a program that beats the high score for its size, and raises that score."""
    if not is_superstar(programs.info, index, bars):
        return False
    info = programs.info[index]
    for size in range(info.size, len(bars.high)):
        bars.high[size] = max(bars.high[size], info.score)
    place(records, programs, index)
    return True


@kernel
def note_records(programs: Programs, bars: Bars, records: Archive) -> None:
    for index in range(len(programs.info)):
        note_record(programs, index, bars, records)


def _unbeaten(sizes: np.ndarray, badness: np.ndarray) -> np.ndarray:
    """By size, those that are less bad than all smaller ones. The earlier wins a tie."""
    order = np.lexsort((badness, sizes))
    ordered = badness[order]
    least_before = np.minimum.accumulate(np.concatenate([[np.inf], ordered]))[:-1]
    return order[ordered < least_before]


def undominated(programs: Programs) -> Programs:
    """By size, the programs that score more than all smaller ones."""
    return part(programs, _unbeaten(programs.info["size"], -programs.info["score"]))


def standing(programs: Programs) -> np.ndarray:
    """Ranks confirmed programs by loss and then by score. Lower is better."""
    # Complex numbers sort by their real parts first.
    return np.unique(programs.info["loss"] - 1j * programs.info["score"], return_inverse=True)[1]


def hall_of(entrants: Programs) -> Programs:
    """By size, the confirmed programs that beat all smaller ones in loss or in score.

    The first make the front, which so never gets worse. The one to recommend may be of the second.
    A program that only seems to solve the problem never keeps out one that does.
    """
    entrants = part(entrants, entrants.info["loss"] < np.inf)
    sizes = entrants.info["size"]
    by_loss = _unbeaten(sizes, standing(entrants))
    kept = np.union1d(by_loss, _unbeaten(sizes, -entrants.info["score"]))
    if (unproven := entrants.info["flags"] & UNPROVEN != 0).any():
        kept = np.union1d(kept, _unbeaten(sizes, np.where(unproven, np.inf, entrants.info["loss"])))
    return part(entrants, kept[np.argsort(sizes[kept], kind="stable")])
