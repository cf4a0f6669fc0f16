"""An exercise's cases as arrays, and the credit that a program earns on one of them."""

from typing import Annotated, NamedTuple

import numba
import numpy as np

from islands_engine.assembly.evaluation.bitwise import BLOCK, ones, unequal
from islands_engine.assembly.machine.instructions import (
    EQUAL,
    LOADS,
    MEMORY,
    NUMBER,
    REGISTERS,
    SLOTS,
    STORES,
)
from islands_engine.assembly.machine.interpreter import CLEAN, Bytes, run_from
from islands_engine.jit.intrinsics import as_word, scratch
from islands_engine.jit.kernels import Ints, inlined

FREE = -1  # in place of the value that a register must end with
CASE = np.dtype(
    [
        ("memory", "u1", MEMORY),
        ("wanted_memory", "u1", MEMORY),
        ("checked", "u1", MEMORY),  # 1 for each byte that is not scratch
        ("registers", "<i4", REGISTERS),
        ("wanted_registers", "<i4", REGISTERS),
    ]
)
Cases = Annotated[np.ndarray, numba.from_dtype(CASE)[::1]]

_TOUCHED = 0.2  # the credit for a byte that had to change and did, but to a wrong value
_FAILING = 0.9  # the share of its credit that a program keeps if it ran with an error
_OVERRUN = 0.25  # and the weight of a byte that it spoilt, since it may only have failed to stop
_ZEROS = np.zeros(MEMORY, np.uint8)


class CreditRule(NamedTuple):
    """How partial results are credited."""

    outputs: int  # a bit for each register that some case asks for
    per_doubling: float  # what a wrong register loses each time that its distance doubles
    per_bit: float  # and for each wrong bit
    near: float  # the most that a wrong register earns


class Attempt(NamedTuple):
    credit: float  # 1 exactly if the case is right
    error: int
    cycles: int


@inlined
def _register_credit(found: int, wanted: int, credit_rule: CreditRule) -> float:
    # A float's bits are a piecewise linear logarithm of it, which is near enough and much quicker.
    doublings = (as_word(1.0 + abs(found - wanted)) - as_word(1.0)) * 2.0**-52
    lost = doublings * credit_rule.per_doubling + ones(found ^ wanted) * credit_rule.per_bit
    return 1.0 if found == wanted else credit_rule.near * max(1.0 - lost, 0.0)


@inlined
def _compare(memory: Bytes, written: int, cases: Cases, index: int) -> tuple[int, int, int]:
    """Counts the bytes that were put right, changed in vain, and spoilt."""
    case = cases[np.uint64(index)]
    right = touched = spoilt = 0
    while written:
        start = BLOCK * ones(~written & written - 1)
        written &= written - 1
        changed = unequal(memory, case.memory, start) & unequal(case.checked, _ZEROS, start)
        wrong = unequal(memory, case.wanted_memory, start)
        due = unequal(case.memory, case.wanted_memory, start)
        right += ones(changed & ~wrong)
        touched += ones(changed & wrong & due)
        spoilt += ones(changed & ~due)
    return right, touched, spoilt


@inlined
def attempt(
    code: Ints,
    acted: Bytes,
    effects: int,
    cases: Cases,
    index: int,
    due: int,
    limit: int,
    credit_rule: CreditRule,
) -> Attempt:
    """Runs a program on a case in which `due` bytes have to change.

    `effects` are those of all its instructions together.
    """
    case = cases[np.uint64(index)]
    registers, memory = scratch(SLOTS, np.int64), scratch(MEMORY, np.uint8)
    for register in range(REGISTERS):
        registers[register] = case.registers[register]
    registers[NUMBER] = 0
    if effects & (LOADS | STORES):
        for address in range(MEMORY):
            memory[address] = case.memory[address]
    error, cycles, _, _, written = run_from(code, registers, memory, acted, limit, 0, EQUAL)

    earned, asked = 0.0, float(due)
    outputs, register = credit_rule.outputs, 0
    while outputs:
        wanted = case.wanted_registers[register]
        if wanted != FREE:
            earned += _register_credit(registers[register], wanted, credit_rule)
            asked += 1.0
        outputs, register = outputs >> 1, register + 1
    if not asked:
        earned = asked = 1.0
    right, touched, spoilt = _compare(memory, written, cases, index)
    earned += right + _TOUCHED * touched
    asked += spoilt * (1.0 if error == CLEAN else _OVERRUN)
    return Attempt(earned / asked * (1.0 if error == CLEAN else _FAILING), error, cycles)


def bytes_due(cases: np.ndarray) -> np.ndarray:
    """For each case and address, whether the byte has to change."""
    return (cases["memory"] != cases["wanted_memory"]) & (cases["checked"] != 0)


def register_mask(mentioned: np.ndarray) -> int:
    """A bit for each register that is marked in some case."""
    return int(mentioned.any(axis=0) @ (1 << np.arange(REGISTERS)))


def output_mask(cases: np.ndarray) -> int:
    return register_mask(cases["wanted_registers"] != FREE)
