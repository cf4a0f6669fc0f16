"""Removes the instructions that cannot matter."""

import numpy as np

from islands_engine.assembly.machine.instructions import (
    ADD,
    ALWAYS,
    AND,
    CODES,
    COMPARES,
    EFFECTS,
    END,
    EOR,
    JUMPS,
    LSL,
    LSR,
    MOV,
    NUMBER,
    ORR,
    READS,
    STORES,
    SUB,
    TESTS,
    WRITES,
    aimed_at,
    fields,
    is_branch,
    target_of,
)
from islands_engine.assembly.machine.interpreter import Bytes
from islands_engine.assembly.settings import MAX_SIZE
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper, inlined

# Sets of things whose values will be used have a bit for each register, and these.
_COMPARISON, _WORLD = 1 << NUMBER + 1, 1 << NUMBER + 2


def _where(effects: int, bits: int) -> np.ndarray:
    return np.where(EFFECTS & effects, bits, 0)


# By code; `_FIRST` is to be shifted to the instruction's first register.
_READS_FIRST, _WRITES_FIRST = _where(READS, 1), _where(WRITES, 1)
_READS = _where(TESTS, _COMPARISON)
_WRITES = _where(COMPARES, _COMPARISON) | _where(STORES | JUMPS, _WORLD)
_IDLE_WITH_ZERO = np.isin(np.arange(CODES), [ADD, SUB, ORR, EOR, LSL, LSR])
_IDLE_WITH_ITSELF = np.isin(np.arange(CODES), [MOV, AND, ORR])
_CONDEMNED = -(2**63)  # the sign bit marks a word for removal
_ROOM = 2 * MAX_SIZE


@inlined
def _is_idle(word: int) -> bool:
    operation, first, second, number = fields(word)
    zero = (second == NUMBER) & (number == 0)
    idle = _IDLE_WITH_ZERO[operation] & zero | _IDLE_WITH_ITSELF[operation] & (first == second)
    return idle | (word < 0)


@inlined
def _work_back(code: Ints, used_at: Ints, useful: Ints, looping: bool) -> tuple[int, bool]:
    """Finds, from the end, what is used later. Loops count only if `looping`.

    Returns how many instructions are useful, and whether another pass could find more.
    """
    used, count, following, unsettled = used_at[len(code)], 0, len(code), False
    for at in range(len(code) - 1, -1, -1):
        word = code[np.uint64(at)]
        operation, first, second, _ = fields(word)
        writes = _WRITES_FIRST[operation] << first | _WRITES[operation]
        keep = (used & writes != 0) & (not _is_idle(word))
        if EFFECTS[operation] & JUMPS and word >= 0:
            target = len(code) if operation == END else target_of(word)
            keep = not at < target <= following
            if target > at and keep and (operation == ALWAYS or operation == END):
                used = 0
            used |= used_at[target] if looping or target > at else 0
            unsettled |= target <= at and not looping
        reads = _READS_FIRST[operation] << first | 1 << second | _READS[operation]
        used = (used & ~writes | reads | _WORLD) if keep else used
        unsettled |= looping & (used != used_at[np.uint64(at)])
        following = at if keep else following
        used_at[np.uint64(at)], useful[np.uint64(at)] = used, keep
        count += keep
    return count, unsettled


@helper
def clean(code: Ints, outputs: int) -> int:
    """Leaves the useful instructions at the front, and counts them.

    A program that ended without error leaves the same memory and `outputs` registers as before.
    If nothing is useful, the first instruction is still a valid program.
    """
    useful, used_at = scratch(_ROOM, np.int64), scratch(_ROOM, np.int64)
    used_at[len(code)] = outputs | _WORLD
    looping, unsettled = False, True
    while unsettled:
        count, unsettled = _work_back(code, used_at, useful, looping)
        if count == len(code):
            return count
        looping = True
    moved_to = used_at
    count = 0
    for at in range(len(code)):
        moved_to[at], code[np.uint64(count)] = count, code[at] & ~_CONDEMNED
        count += useful[at]
    moved_to[len(code)] = count
    for at in range(max(count, 1)):
        if is_branch(code[at]):
            code[at] = aimed_at(code[at], moved_to[target_of(code[at])])
    return count


@inlined
def prune(code: Ints, acted: Bytes, outputs: int) -> int:
    """Like `clean`, but it also removes the instructions that never acted in some runs."""
    for at in range(len(code)):
        code[at] |= 0 if acted[at] else _CONDEMNED
    return clean(code, outputs)
