"""From the credit on each case to a score."""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.assembly.evaluation.bitwise import BLOCK
from islands_engine.assembly.evaluation.cases import attempt
from islands_engine.assembly.evaluation.plan import EvaluationPlan
from islands_engine.assembly.machine.instructions import (
    LOADS,
    MAX_INSTRUCTIONS,
    STORES,
    effects_of,
    is_branch,
    target_of,
)
from islands_engine.assembly.machine.interpreter import CLEAN, Bytes
from islands_engine.assembly.settings import MAX_SIZE
from islands_engine.assembly.variation.breeding import GUESS
from islands_engine.assembly.variation.cleanup import prune
from islands_engine.chance import mix
from islands_engine.jit.intrinsics import as_word, scratch
from islands_engine.jit.kernels import Floats, Ints, helper, inlined, kernel
from islands_engine.programs import FAILED, Programs

# Credit on the sample earns up to the first of these, being right on the other cases the second,
# and a correct program earns up to the third for being small and quick.
SAMPLE_SHARE, REST_SHARE, PARSIMONY_SHARE = 0.9, 0.05, 0.05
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
def _parsimony(size: int, cycles: int, plan: EvaluationPlan) -> float:
    """From 0 to 1: higher for fewer instructions, then for fewer cycles, or the other way round."""
    sizes, times = plan.max_size + 1, plan.limit + 1
    rank = cycles * sizes + size if plan.quickest else size * times + cycles
    return 1 - rank / (sizes * times)


@inlined
def _run_next(
    code: Ints, acted: Bytes, traits: int, tally: Tally, limit: int, plan: EvaluationPlan
) -> Tally:
    """Runs the next case."""
    index = plan.order[tally.runs]
    run = attempt(code, acted, traits, plan.cases, index, plan.due[index], limit, plan.credit_rule)
    return Tally(
        tally.credit + run.credit,
        tally.runs + 1,
        tally.cycles + run.cycles,
        max(tally.worst, run.cycles),
        tally.failed | (run.error != CLEAN),
        tally.wrong + (run.credit < 1),
        index if run.credit < 1 and not tally.wrong else tally.first_wrong,
    )


@inlined
def _race(
    code: Ints, acted: Bytes, traits: int, bar: float, grant: int, plan: EvaluationPlan
) -> Tally:
    """Runs the sample, but gives up on a program that falls behind.

    Most loops never end, so it gets few cycles beyond its `grant` until it has been right.
    """
    tally = Tally(0.0, 0, 0, 0, False, 0, NO_CASE)
    for start in range(0, len(code), BLOCK):
        for offset in range(BLOCK):
            acted[np.uint64(start + offset)] = False
    for turn in range(len(plan.cycle_cap)):
        trusted = turn >= _TRUSTED_AFTER and not tally.wrong
        limit = min(max(plan.cycle_cap[turn] + len(code), grant), plan.limit)
        tally = _run_next(code, acted, traits, tally, plan.limit if trusted else limit, plan)
        if tally.credit < bar * plan.pace[turn]:
            break
    return tally


@helper
def _go_on(code: Ints, tally: Tally, stop: int, patience: int, plan: EvaluationPlan) -> Tally:
    """Runs further cases, until `stop` have been run or `patience` were wrong."""
    traits, acted = _traits(code), scratch(MAX_INSTRUCTIONS, np.uint8)
    while tally.runs < min(stop, len(plan.order)) and tally.wrong < patience:
        tally = _run_next(code, acted, traits, tally, plan.limit, plan)
    return tally


@inlined
def _verify(code: Ints, tally: Tally, record: float, plan: EvaluationPlan) -> tuple[float, Tally]:
    """The score of a program that is right on the sample: the further it gets, the higher."""
    score = SAMPLE_SHARE + REST_SHARE + PARSIMONY_SHARE * _parsimony(len(code), tally.worst, plan)
    stop = len(plan.order) if score > record else _SPOT_CHECK * tally.runs
    tally = _go_on(code, tally, stop, 1, plan)
    if tally.wrong:
        reach = math.log(tally.runs - 1) / math.log(len(plan.order))
        score = SAMPLE_SHARE + REST_SHARE * reach - _TIE_BREAK * len(code)
    return score, tally


@inlined
def _niche(size: int, traits: int, credit: float, tally: Tally, plan: EvaluationPlan) -> int:
    """Programs share one if they are alike in size, build and failing, and by chance in credit."""
    grant = 0
    if not tally.failed and tally.worst > plan.longest_cap + size:
        grant = int(math.log2(tally.worst)) + 1
    bucket = mix(as_word(credit), 0) & plan.niches - 1
    return mix(mix(size, traits & _BUILD), 2 * bucket + tally.failed) << _GRANT_BITS | grant


@inlined
def _try_out(
    programs: Programs, index: int, high: Floats, acted: Bytes, plan: EvaluationPlan
) -> tuple[Tally, Tally]:
    """Races a program. Returns how it did, and any earlier race that no longer counts.

    One that reaches the bar loses the instructions that did nothing. A guess keeps them, and so
    does a program that is right on the sample, if there are other cases that may need them.
    """
    info = programs.info[index]
    guessed = info.variation == GUESS
    grant = plan.limit if guessed else 1 << (info.niche & (1 << _GRANT_BITS) - 1)
    earlier = Tally(0.0, 0, 0, 0, False, 0, NO_CASE)
    while True:
        code, record = programs.code[index][: info.length], high[info.length]
        bar = min(max(info.parent_score, _LOW_BAR * record), _HIGH_BAR * record) / SAMPLE_SHARE
        tally = _race(code, acted, _traits(code), bar, grant, plan)
        behind = tally.runs < len(plan.cycle_cap) or tally.credit < bar * tally.runs
        spared = guessed or (not tally.wrong and tally.runs < len(plan.order))
        if behind or spared or earlier.runs:
            return tally, earlier
        useful = prune(code, acted, plan.credit_rule.outputs)
        info.length = max(useful, 1)
        # Only its cycles can differ now, unless it failed or nothing is left of it.
        if useful == len(code) or (useful and tally.wrong and not tally.failed):
            return tally, earlier
        earlier = tally


@kernel
def screen(programs: Programs, high: Floats, plan: EvaluationPlan) -> tuple[int, int]:
    """Scores programs, and returns the cycles and the runs that it took."""
    cycles = runs = 0
    acted = scratch(MAX_SIZE, np.uint8)
    for index in range(len(programs.info)):
        tally, earlier = _try_out(programs, index, high, acted, plan)
        info, credit = programs.info[index], tally.credit / len(plan.cycle_cap)
        code = programs.code[index][: info.length]
        info.size, info.niche = len(code), _niche(len(code), _traits(code), credit, tally, plan)
        info.flags = info.flags & ~FAILED | FAILED * tally.failed
        info.score = SAMPLE_SHARE * credit / (1 + plan.price * len(code))
        if credit == 1:
            info.score, tally = _verify(code, tally, high[len(code)], plan)
        info.loss = 1 - tally.credit / max(tally.runs, len(plan.cycle_cap))
        cycles, runs = cycles + earlier.cycles + tally.cycles, runs + earlier.runs + tally.runs
    return cycles, runs


@kernel
def _evaluate(code: Ints, patience: int, plan: EvaluationPlan) -> tuple[Tally, float]:
    tally = _go_on(code, Tally(0.0, 0, 0, 0, False, 0, NO_CASE), len(plan.order), patience, plan)
    return tally, _parsimony(len(code), tally.worst, plan)


class Verdict(NamedTuple):
    loss: float  # 0 exactly if no case was wrong
    score: float
    tally: Tally


def evaluate(code: Ints, plan: EvaluationPlan, patience: int | None = None) -> Verdict:
    """Runs all the cases with all the cycles allowed, or stops when `patience` were wrong."""
    tally, parsimony = _evaluate(code, patience or len(plan.order), plan)
    if tally.wrong:
        credit = tally.credit / tally.runs
        return Verdict(1 - credit, SAMPLE_SHARE * credit, tally)
    return Verdict(0.0, SAMPLE_SHARE + REST_SHARE + PARSIMONY_SHARE * parsimony, tally)
