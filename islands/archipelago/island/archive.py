"""A bounded archive of programs with one slot per niche, so that near-copies cannot swamp it."""

from typing import NamedTuple

import numpy as np

from islands_engine.jit.intrinsics import as_word
from islands_engine.jit.kernels import Ints, helper
from islands_engine.programs import Programs, blank, copy_program, part

COUNT, ARRIVALS = range(2)


class Archive(NamedTuple):
    slots: Programs
    niches: Ints  # of the slots, side by side for quick searching
    claims: Ints  # likewise; the least leaves first
    tally: Ints  # COUNT and ARRIVALS
    by_size: bool  # each size is one niche
    oldest_leave: bool  # when it is full; otherwise the lowest score leaves


def new_archive(slots: Programs, by_size: bool = False, oldest_leave: bool = False) -> Archive:
    niches = np.zeros(len(slots.info), np.int64)
    return Archive(slots, niches, niches.copy(), np.zeros(2, np.int64), by_size, oldest_leave)


def record_archive(max_size: int, width: int) -> Archive:
    return new_archive(blank(max_size + 1, width), by_size=True)


def contents(archive: Archive) -> Programs:
    return part(archive.slots, slice(archive.tally[COUNT]))


def restock(archive: Archive, programs: Programs) -> None:
    """Replaces the contents, keeping their order and their ages."""
    count = len(programs.info)
    archive.slots.code[:count], archive.slots.info[:count] = programs
    archive.niches[:count] = programs.info["size" if archive.by_size else "niche"]
    claims = programs.info["admitted" if archive.oldest_leave else "score"]
    archive.claims[:count] = claims.view(np.int64)
    archive.tally[:] = count, programs.info["admitted"].max(initial=0)


def clear(archive: Archive) -> None:
    archive.tally[:] = 0


@helper
def _next_to_leave(archive: Archive) -> int:
    claims = archive.claims
    least, leaver = claims[0], len(claims)
    for slot in range(len(claims)):
        least = min(least, claims[slot])
    for slot in range(len(claims)):
        leaver = min(leaver, slot if claims[slot] == least else len(claims))
    return leaver


@helper
def place(archive: Archive, programs: Programs, index: int) -> None:
    """Stores a program unless a better one holds its niche. An equal one gives way."""
    info = programs.info[index]
    niche = info.size if archive.by_size else info.niche
    count = archive.tally[COUNT]
    slot = -1
    for held in range(count):
        slot = max(slot, held if archive.niches[held] == niche else -1)
    if slot >= 0:
        if info.score < archive.slots.info[slot].score:
            return
    elif count < len(archive.niches):
        slot = count
        archive.tally[COUNT] += 1
    else:
        slot = _next_to_leave(archive)
        if not archive.oldest_leave and info.score < archive.slots.info[slot].score:
            return
    copy_program(programs, index, archive.slots, slot)
    archive.niches[slot] = niche
    archive.tally[ARRIVALS] += 1
    archive.slots.info[slot].admitted = archive.tally[ARRIVALS]
    # Scores are not negative, so their bits are in the same order as they are.
    archive.claims[slot] = archive.tally[ARRIVALS] if archive.oldest_leave else as_word(info.score)
