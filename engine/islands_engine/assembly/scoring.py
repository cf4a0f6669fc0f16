"""From the credit on each case to a score."""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.assembly.bitwise import BLOCK
from islands_engine.assembly.cases import attempt
from islands_engine.assembly.cleanup import prune
from islands_engine.assembly.exam import Exam
from islands_engine.assembly.instructions import (
    LOADS,
    MAX_INSTRUCTIONS,
    STORES,
    effects_of,
    is_branch,
    target_of,
)
from islands_engine.assembly.machine import CLEAN, Bytes
from islands_engine.assembly.settings import MAX_SIZE
from islands_engine.assembly.variation import GUESS
from islands_engine.chance import mix
from islands_engine.jit.intrinsics import as_word, scratch
from islands_engine.jit.kernels import Floats, Ints, helper, inlined, kernel
from islands_engine.programs import FAILED, Programs

# Credit on the sample earns up to the first of these, being right on the other cases the second,
# and a correct program earns up to the third for being small and quick.
SAMPLE_SHARE, REST_SHARE, THRIFT_SHARE = 0.9, 0.05, 0.05
# A program races against its parent's score, kept within these shares of the record.
_LOW_BAR, _HIGH_BAR = 0.2, 0.85
_TIE_BREAK = 1e-9  # for each instruction
_TRUSTED_AFTER = 3  # right cases, after which a program gets all the cycles allowed
_SPOT_CHECK = 4  # samples' worth of cases, for a program that cannot break a record
_LOOPS, _SKIPS = 1 << 8, 1 << 9  # beside the effects of instructions
_BUILD = _LOOPS | _SKIPS | LOADS | STORES
_GRANT_BITS = 5  # the lowest of a niche: the logarithm of the cycles that its children may take
NO_CASE = -1


class Tally(NamedTuple):
    """How a program did on some cases."""

    credit: float
    runs: int
    cycles: int
    worst: int  # the most cycles in one run
    failed: bool
    wrong: int
    first_wrong: int


@inlined
def _traits(code: Ints) -> int:
    traits = 0
    for at in range(len(code)):
        direction = _LOOPS if target_of(code[at]) <= at else _SKIPS
        traits |= effects_of(code[at]) | direction * is_branch(code[at])
    return traits


@inlined
def _thrift(size: int, cycles: int, exam: Exam) -> float:
    """From 0 to 1: higher for fewer instructions, then for fewer cycles, or the other way round."""
    sizes, times = exam.max_size + 1, exam.limit + 1
    rank = cycles * sizes + size if exam.quickest else size * times + cycles
    return 1 - rank / (sizes * times)


@inlined
def _sit(code: Ints, acted: Bytes, traits: int, tally: Tally, limit: int, exam: Exam) -> Tally:
    """Runs the next case."""
    index = exam.order[tally.runs]
    mark = attempt(code, acted, traits, exam.cases, index, exam.due[index], limit, exam.marking)
    return Tally(
        tally.credit + mark.credit,
        tally.runs + 1,
        tally.cycles + mark.cycles,
        max(tally.worst, mark.cycles),
        tally.failed | (mark.error != CLEAN),
        tally.wrong + (mark.credit < 1),
        index if mark.credit < 1 and not tally.wrong else tally.first_wrong,
    )


@inlined
def _race(code: Ints, acted: Bytes, traits: int, bar: float, grant: int, exam: Exam) -> Tally:
    """Runs the sample, but gives up on a program that falls behind.

    Most loops never end, so it gets few cycles beyond its `grant` until it has been right.
    """
    tally = Tally(0.0, 0, 0, 0, False, 0, NO_CASE)
    for start in range(0, len(code), BLOCK):
        for offset in range(BLOCK):
            acted[np.uint64(start + offset)] = False
    for turn in range(len(exam.leash)):
        trusted = turn >= _TRUSTED_AFTER and not tally.wrong
        limit = min(max(exam.leash[turn] + len(code), grant), exam.limit)
        tally = _sit(code, acted, traits, tally, exam.limit if trusted else limit, exam)
        if tally.credit < bar * exam.pace[turn]:
            break
    return tally


@helper
def _go_on(code: Ints, tally: Tally, stop: int, patience: int, exam: Exam) -> Tally:
    """Runs further cases, until `stop` have been run or `patience` were wrong."""
    traits, acted = _traits(code), scratch(MAX_INSTRUCTIONS, np.uint8)
    while tally.runs < min(stop, len(exam.order)) and tally.wrong < patience:
        tally = _sit(code, acted, traits, tally, exam.limit, exam)
    return tally


@inlined
def _verify(code: Ints, tally: Tally, record: float, exam: Exam) -> tuple[float, Tally]:
    """The score of a program that is right on the sample: the further it gets, the higher."""
    score = SAMPLE_SHARE + REST_SHARE + THRIFT_SHARE * _thrift(len(code), tally.worst, exam)
    stop = len(exam.order) if score > record else _SPOT_CHECK * tally.runs
    tally = _go_on(code, tally, stop, 1, exam)
    if tally.wrong:
        reach = math.log(tally.runs - 1) / math.log(len(exam.order))
        score = SAMPLE_SHARE + REST_SHARE * reach - _TIE_BREAK * len(code)
    return score, tally


@inlined
def _niche(size: int, traits: int, credit: float, tally: Tally, exam: Exam) -> int:
    """Programs share one if they are alike in size, build and failing, and by chance in credit."""
    grant = 0
    if not tally.failed and tally.worst > exam.longest_leash + size:
        grant = int(math.log2(tally.worst)) + 1
    shade = mix(as_word(credit), 0) & exam.shades - 1
    return mix(mix(size, traits & _BUILD), 2 * shade + tally.failed) << _GRANT_BITS | grant


@inlined
def _try_out(
    programs: Programs, index: int, high: Floats, acted: Bytes, exam: Exam
) -> tuple[Tally, Tally]:
    """Races a program. Returns how it did, and any earlier race that no longer counts.

    One that reaches the bar loses the instructions that did nothing. A guess keeps them, and so
    does a program that is right on the sample, if there are other cases that may need them.
    """
    info = programs.info[index]
    guessed = info.variation == GUESS
    grant = exam.limit if guessed else 1 << (info.niche & (1 << _GRANT_BITS) - 1)
    earlier = Tally(0.0, 0, 0, 0, False, 0, NO_CASE)
    while True:
        code, record = programs.code[index][: info.length], high[info.length]
        bar = min(max(info.parent_score, _LOW_BAR * record), _HIGH_BAR * record) / SAMPLE_SHARE
        tally = _race(code, acted, _traits(code), bar, grant, exam)
        behind = tally.runs < len(exam.leash) or tally.credit < bar * tally.runs
        spared = guessed or (not tally.wrong and tally.runs < len(exam.order))
        if behind or spared or earlier.runs:
            return tally, earlier
        useful = prune(code, acted, exam.marking.outputs)
        info.length = max(useful, 1)
        # Only its cycles can differ now, unless it failed or nothing is left of it.
        if useful == len(code) or (useful and tally.wrong and not tally.failed):
            return tally, earlier
        earlier = tally


@kernel
def screen(programs: Programs, high: Floats, exam: Exam) -> tuple[int, int]:
    """Scores programs, and returns the cycles and the runs that it took."""
    cycles = runs = 0
    acted = scratch(MAX_SIZE, np.uint8)
    for index in range(len(programs.info)):
        tally, earlier = _try_out(programs, index, high, acted, exam)
        info, credit = programs.info[index], tally.credit / len(exam.leash)
        code = programs.code[index][: info.length]
        info.size, info.niche = len(code), _niche(len(code), _traits(code), credit, tally, exam)
        info.flags = info.flags & ~FAILED | FAILED * tally.failed
        info.score = SAMPLE_SHARE * credit / (1 + exam.price * len(code))
        if credit == 1:
            info.score, tally = _verify(code, tally, high[len(code)], exam)
        info.loss = 1 - tally.credit / max(tally.runs, len(exam.leash))
        cycles, runs = cycles + earlier.cycles + tally.cycles, runs + earlier.runs + tally.runs
    return cycles, runs


@kernel
def _examine(code: Ints, patience: int, exam: Exam) -> tuple[Tally, float]:
    tally = _go_on(code, Tally(0.0, 0, 0, 0, False, 0, NO_CASE), len(exam.order), patience, exam)
    return tally, _thrift(len(code), tally.worst, exam)


class Verdict(NamedTuple):
    loss: float  # 0 exactly if no case was wrong
    score: float
    tally: Tally


def examine(code: Ints, exam: Exam, patience: int | None = None) -> Verdict:
    """Runs all the cases with all the cycles allowed, or stops when `patience` were wrong."""
    tally, thrift = _examine(code, patience or len(exam.order), exam)
    if tally.wrong:
        credit = tally.credit / tally.runs
        return Verdict(1 - credit, SAMPLE_SHARE * credit, tally)
    return Verdict(0.0, SAMPLE_SHARE + REST_SHARE + THRIFT_SHARE * thrift, tally)
