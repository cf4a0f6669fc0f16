"""A bounded store of programs with one slot per niche, so that near-copies cannot swamp it."""

from typing import NamedTuple

import numpy as np

from engine.kernels import Ints, helper, kernel
from engine.programs import Programs, blank, copy_program, part

COUNT, ARRIVALS = range(2)


class Shelf(NamedTuple):
    slots: Programs
    niches: Ints  # of the slots, side by side for quick searching
    tally: Ints  # COUNT and ARRIVALS
    by_size: bool  # each size is one niche
    oldest_leave: bool  # when it is full; otherwise the lowest score leaves


def new_shelf(slots: Programs, by_size: bool = False, oldest_leave: bool = False) -> Shelf:
    niches = np.zeros(len(slots.info), np.int64)
    return Shelf(slots, niches, np.zeros(2, np.int64), by_size, oldest_leave)


def record_shelf(max_size: int, width: int) -> Shelf:
    return new_shelf(blank(max_size + 1, width), by_size=True)


def contents(shelf: Shelf) -> Programs:
    return part(shelf.slots, slice(shelf.tally[COUNT]))


def restock(shelf: Shelf, programs: Programs) -> None:
    """Replaces the contents, keeping their order and their ages."""
    count = len(programs.info)
    shelf.slots.code[:count], shelf.slots.info[:count] = programs
    shelf.niches[:count] = programs.info["size" if shelf.by_size else "niche"]
    shelf.tally[:] = count, programs.info["admitted"].max(initial=0)


def clear(shelf: Shelf) -> None:
    shelf.tally[:] = 0


@helper
def _next_to_leave(shelf: Shelf) -> int:
    infos = shelf.slots.info
    leaver = 0
    for slot in range(1, len(infos)):
        if shelf.oldest_leave:
            if infos[slot].admitted < infos[leaver].admitted:
                leaver = slot
        elif infos[slot].score < infos[leaver].score:
            leaver = slot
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


@kernel
def place_all(shelf: Shelf, programs: Programs) -> None:
    for index in range(len(programs.info)):
        place(shelf, programs, index)
