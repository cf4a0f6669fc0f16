"""The machine itself."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
from numba import types

from islands_engine.assembly.evaluation.bitwise import BLOCK
from islands_engine.assembly.machine.instructions import (
    ADD,
    AND,
    BRANCH,
    CMP,
    END,
    EOR,
    EQUAL,
    LARGEST,
    LDR,
    LDRB,
    LESS,
    LSL,
    LSR,
    MEMORY,
    MOV,
    ORR,
    REGISTERS,
    SLOTS,
    STR,
    STRB,
    STRIDE,
    SUB,
    WIDTH,
    fields,
)
from islands_engine.jit.kernels import Ints, helper, kernel

Bytes = Annotated[np.ndarray, types.uint8[::1]]

CLEAN, BAD_MEMORY, BAD_BRANCH, OUT_OF_CYCLES = range(4)
ERRORS = (None, "memory", "branch", "cycles")
EXPLANATIONS = {
    "memory": "touches memory out of range",
    "branch": "branches to where there is no instruction",
    "cycles": "passes the limit in cycles",
}
DEFAULT_CYCLES = 5000
MAX_CYCLES = 1_000_000


class Halt(NamedTuple):
    """Where a program stopped. It can go on from there if it only ran out of cycles."""

    error: int
    cycles: int
    position: int
    comparison: int
    written: int  # a bit for each block of memory that it stored to


@helper
def _store(memory: Bytes, address: int, value: int, acted: Bytes, position: int) -> int:
    """Stores the low byte of a value, and returns the bit for its block."""
    acted[np.uint64(position)] |= memory[np.uint64(address)] != value & 0xFF
    memory[np.uint64(address)] = value
    return 1 << address // BLOCK


@helper
def run_from(
    code: Ints,
    registers: Ints,
    memory: Bytes,
    acted: Bytes,
    limit: int,
    position: int,
    comparison: int,
) -> Halt:
    """Runs for at most `limit` cycles. `registers` has a zero after the last real one.

    Each instruction that changes something, jumps or stops the program is marked in `acted`.
    """
    cycles = written = 0
    while position < len(code):
        if cycles == limit:
            return Halt(OUT_OF_CYCLES, cycles, position, comparison, written)
        here = np.uint64(position)
        operation, first, second, number = fields(code[here])
        cycles, position = cycles + 1, position + 1
        if operation & BRANCH:
            if operation & comparison:
                acted[here] = True
                if number % STRIDE or number > STRIDE * len(code):
                    return Halt(BAD_BRANCH, cycles, position, comparison, written)
                position = number // STRIDE
            continue
        value, operand = registers[first], (registers[second] + number) & LARGEST
        if operation == MOV:
            value = operand
        elif operation == ADD:
            value += operand
        elif operation == SUB:
            value -= operand
        elif operation == AND:
            value &= operand
        elif operation == ORR:
            value |= operand
        elif operation == EOR:
            value ^= operand
        elif operation == LSL:
            value <<= min(operand, WIDTH)
        elif operation == LSR:
            value >>= min(operand, WIDTH)
        elif operation == CMP:
            comparison, acted[here] = LESS << (value >= operand) + (value > operand), True
            continue
        elif operation == LDRB and operand < MEMORY:
            value = memory[operand]
        elif operation == LDR and operand < MEMORY - 1:
            value = np.int64(memory[operand]) | np.int64(memory[operand + 1]) << 8
        elif operation == STRB and operand < MEMORY:
            written |= _store(memory, operand, value, acted, position - 1)
            continue
        elif operation == STR and operand < MEMORY - 1:
            written |= _store(memory, operand, value, acted, position - 1)
            written |= _store(memory, operand + 1, value >> 8, acted, position - 1)
            continue
        else:
            error, acted[here] = CLEAN if operation == END else BAD_MEMORY, True
            return Halt(error, cycles, position, comparison, written)
        acted[here] |= value & LARGEST != registers[first]
        registers[first] = value & LARGEST
    return Halt(CLEAN, cycles, position, comparison, written)


@kernel
def _run_from(
    code: Ints,
    registers: Ints,
    memory: Bytes,
    acted: Bytes,
    limit: int,
    position: int,
    comparison: int,
) -> Halt:
    return run_from(code, registers, memory, acted, limit, position, comparison)


class State(NamedTuple):
    registers: np.ndarray
    memory: np.ndarray
    cycles: int
    error: str | None
    position: int  # the index of the next instruction


def states(
    code: np.ndarray, registers: np.ndarray, memory: np.ndarray, limit: int, every: int
) -> Iterator[State]:
    """The machine after every so many cycles, and last when it stops."""
    slots, memory = np.zeros(SLOTS, np.int64), np.array(memory, np.uint8).reshape(MEMORY)
    slots[:REGISTERS], acted = registers, np.zeros(len(code), np.uint8)
    cycles, position, comparison, going = 0, 0, EQUAL, True
    while going:
        allowed = min(every, limit - cycles)
        halt = _run_from(code, slots, memory, acted, allowed, position, comparison)
        cycles, position, comparison = cycles + halt.cycles, halt.position, halt.comparison
        going = halt.error == OUT_OF_CYCLES and cycles < limit
        error = None if going else ERRORS[halt.error]
        yield State(slots[:REGISTERS].copy(), memory.copy(), cycles, error, position)


def execute(code: np.ndarray, registers: np.ndarray, memory: np.ndarray, limit: int) -> State:
    return next(states(code, registers, memory, limit, every=limit))
