"""A bounded store of programs with one slot per niche, so that near-copies cannot swamp it."""

from typing import NamedTuple

import numpy as np

from islands_engine.jit.intrinsics import as_word
from islands_engine.jit.kernels import Ints, helper
from islands_engine.programs import Programs, blank, copy_program, part

COUNT, ARRIVALS = range(2)


class Shelf(NamedTuple):
    slots: Programs
    niches: Ints  # of the slots, side by side for quick searching
    claims: Ints  # likewise; the least leaves first
    tally: Ints  # COUNT and ARRIVALS
    by_size: bool  # each size is one niche
    oldest_leave: bool  # when it is full; otherwise the lowest score leaves


def new_shelf(slots: Programs, by_size: bool = False, oldest_leave: bool = False) -> Shelf:
    niches = np.zeros(len(slots.info), np.int64)
    return Shelf(slots, niches, niches.copy(), np.zeros(2, np.int64), by_size, oldest_leave)


def record_shelf(max_size: int, width: int) -> Shelf:
    return new_shelf(blank(max_size + 1, width), by_size=True)


def contents(shelf: Shelf) -> Programs:
    return part(shelf.slots, slice(shelf.tally[COUNT]))


def restock(shelf: Shelf, programs: Programs) -> None:
    """Replaces the contents, keeping their order and their ages."""
    count = len(programs.info)
    shelf.slots.code[:count], shelf.slots.info[:count] = programs
    shelf.niches[:count] = programs.info["size" if shelf.by_size else "niche"]
    claims = programs.info["admitted" if shelf.oldest_leave else "score"]
    shelf.claims[:count] = claims.view(np.int64)
    shelf.tally[:] = count, programs.info["admitted"].max(initial=0)


def clear(shelf: Shelf) -> None:
    shelf.tally[:] = 0


@helper
def _next_to_leave(shelf: Shelf) -> int:
    claims = shelf.claims
    least, leaver = claims[0], len(claims)
    for slot in range(len(claims)):
        least = min(least, claims[slot])
    for slot in range(len(claims)):
        leaver = min(leaver, slot if claims[slot] == least else len(claims))
    return leaver


@helper
def place(shelf: Shelf, programs: Programs, index: int) -> None:
    """Stores a program unless a better one holds its niche. An equal one gives way."""
    info = programs.info[index]
    niche = info.size if shelf.by_size else info.niche
    count = shelf.tally[COUNT]
    slot = -1
    for held in range(count):
        slot = max(slot, held if shelf.niches[held] == niche else -1)
    if slot >= 0:
        if info.score < shelf.slots.info[slot].score:
            return
    elif count < len(shelf.niches):
        slot = count
        shelf.tally[COUNT] += 1
    else:
        slot = _next_to_leave(shelf)
        if not shelf.oldest_leave and info.score < shelf.slots.info[slot].score:
            return
    copy_program(programs, index, shelf.slots, slot)
    shelf.niches[slot] = niche
    shelf.tally[ARRIVALS] += 1
    shelf.slots.info[slot].admitted = shelf.tally[ARRIVALS]
    # Scores are not negative, so their bits are in the same order as they are.
    shelf.claims[slot] = shelf.tally[ARRIVALS] if shelf.oldest_leave else as_word(info.score)
