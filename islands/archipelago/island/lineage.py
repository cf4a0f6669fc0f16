"""Choosing parents, and what their children inherit."""

from typing import NamedTuple

import numpy as np

from islands.archipelago.island.rules import NO_SCORE
from islands.archipelago.topology import PROMISING, SUPERSTAR
from islands_engine.chance import Stream, below, choose, mix
from islands_engine.jit.intrinsics import prefetch, scratch
from islands_engine.jit.kernels import Floats, Ints, helper, kernel
from islands_engine.programs import (
    CLEAN_PARENT,
    FAILED,
    NOBLE,
    NOBODY,
    PROMISING_PARENT,
    Matings,
    Programs,
    copy_program,
)

SOURCES = 4
_PROBES = 8
_AHEAD = 32  # programs hashed at a time, so that their slots arrive from memory meanwhile


class Parents(NamedTuple):
    """The programs that an island breeds from: up to four pools, one after another."""

    programs: Programs
    starts: Ints  # by role
    counts: Ints
    odds: Floats


@helper
def _tournament(parents: Parents, source: int, entrants: int, stream: Stream) -> int:
    infos = parents.programs.info
    start, count = parents.starts[source], parents.counts[source]
    winner = start + below(stream, count)
    for _ in range(entrants - 1):
        rival = start + below(stream, count)
        winner = rival if infos[rival].score > infos[winner].score else winner
    return winner


@kernel
def select(parents: Parents, matings: Matings, entrants: int, litter: int, stream: Stream) -> bool:
    """Gives each litter two parents, each the winner of a tournament within one pool.

    Returns False, and gives them none, if there is nobody to breed from.
    """
    totals = scratch(SOURCES, np.float64)
    total, source, mixed = 0.0, 0, False
    for role in range(SOURCES):
        if parents.counts[role] and parents.odds[role]:
            total, source, mixed = total + parents.odds[role], role, total > 0
        totals[role] = total
    mother = father = anyone = NOBODY
    for first in range(0, len(matings), litter):
        if total:
            source = choose(stream, totals) if mixed else source
            mother = _tournament(parents, source, entrants, stream)
            source = choose(stream, totals) if mixed else source
            father = _tournament(parents, source, entrants, stream)
            anyone = _tournament(parents, source, 1, stream)
        for index in range(first, min(first + litter, len(matings))):
            mating = matings[index]
            mating.mother, mating.father, mating.anyone = mother, father, anyone
    return total > 0


@helper
def _mark_of(programs: Programs, index: int) -> int:
    code = programs.code[index]
    # A sum of independent hashes, which unlike a chain of them can be done several at a time.
    key = np.uint64(0)
    for position in range(programs.info[index].length):
        key += np.uint64(mix(position + 1, code[position]))
    return int(np.int64(key)) | 1


@helper
def _is_new(mark: int, seen: Ints) -> bool:
    """Notes a mark in a hash table. A crowded table forgets rather than grows."""
    slot = 0
    for probe in range(_PROBES):
        slot = ((mark >> 1) + probe) & (len(seen) - 1)
        if seen[slot] == mark:
            return False
        if not seen[slot]:
            break
    seen[slot] = mark
    return True


@kernel
def drop_repeats(programs: Programs, seen: Ints) -> int:
    """Moves the programs that were not seen before to the front, and counts them."""
    kept, marks = 0, scratch(_AHEAD, np.int64)
    for start in range(0, len(programs.info), _AHEAD):
        count = min(_AHEAD, len(programs.info) - start)
        for offset in range(count):
            marks[offset] = _mark_of(programs, start + offset)
            prefetch(seen, (marks[offset] >> 1) & (len(seen) - 1))
        for offset in range(count):
            if _is_new(marks[offset], seen):
                if kept < start + offset:
                    copy_program(programs, start + offset, programs, kept)
                kept += 1
    return kept


@helper
def _bequest(parents: Parents, index: int, pooled: bool) -> int:
    """The flags that one parent passes on."""
    flags = parents.programs.info[index].flags
    bequest = flags & NOBLE | (0 if flags & FAILED else CLEAN_PARENT)
    if pooled and 0 <= index - parents.starts[SUPERSTAR] < parents.counts[SUPERSTAR]:
        bequest |= NOBLE
    if pooled and 0 <= index - parents.starts[PROMISING] < parents.counts[PROMISING]:
        bequest |= PROMISING_PARENT
    return bequest


@kernel
def inherit(
    parents: Parents, matings: Matings, children: Programs, first_id: int, pooled: bool
) -> None:
    """Names the children, and gives each its parents' ids, their flags and a score to beat."""
    infos = parents.programs.info
    for index in range(len(children.info)):
        child, mating = children.info[index], matings[index]
        child.id, child.flags, child.parent_score = first_id + index, 0, NO_SCORE
        for parent in (mating.mother, mating.father):
            if parent != NOBODY:
                child.flags |= _bequest(parents, parent, pooled)
                child.parent_score = max(child.parent_score, infos[parent].score)
        child.mother = NOBODY if mating.mother == NOBODY else infos[mating.mother].id
        child.father = NOBODY if mating.father == NOBODY else infos[mating.father].id
