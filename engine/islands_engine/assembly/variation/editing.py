"""Edits that keep branches pointing where they did. Each returns the program's new length."""

import numpy as np

from islands_engine.assembly.machine.instructions import (
    NUMBER_AT,
    STRIDE,
    aimed_at,
    is_branch,
    target_of,
)
from islands_engine.jit.kernels import Ints, inlined
from islands_engine.programs import copy_words


@inlined
def _moved(word: int, past: int, by: int) -> int:
    """Moves the target of a branch, if it lies beyond `past`."""
    return word + (is_branch(word) & (target_of(word) > past)) * (by * STRIDE << NUMBER_AT)


@inlined
def insert(code: Ints, length: int, at: int, word: int, skipped: bool) -> int:
    """A branch to `at` goes on to the instruction that was there if `skipped`, or else stays."""
    carried = word
    for index in range(length + 1):
        old = code[np.uint64(index)]
        code[np.uint64(index)] = _moved(old if index < at else carried, at - skipped, 1)
        carried = carried if index < at else old
    return length + 1


@inlined
def remove(code: Ints, length: int, at: int) -> int:
    for index in range(length - 1):
        code[np.uint64(index)] = _moved(code[np.uint64(index + (index >= at))], at, -1)
    return length - 1


@inlined
def splice(head: Ints, donor: Ints, cut: int, code: Ints) -> int:
    """Writes `head`, then `donor` from `cut` on. Branches in that tail move with it."""
    copy_words(head, 0, len(head), code, 0)
    length = copy_words(donor, cut, len(donor), code, len(head))
    for at in range(length):
        word = code[at]
        target = target_of(word) + (len(head) - cut) * (at >= len(head))
        code[at] = aimed_at(word, min(max(target, 0), length)) if is_branch(word) else word
    return length
