"""The machine itself."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
from numba import types

from engine.assembly.bitwise import BLOCK
from engine.assembly.instructions import (
    ADD,
    AND,
    BRANCH,
    CMP,
    END,
    EOR,
    EQUAL,
    GREATER,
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
from engine.kernels import Ints, inlined, kernel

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


@inlined
def run_from(
    code: Ints, registers: Ints, memory: Bytes, limit: int, position: int, comparison: int
) -> Halt:
    """Runs for at most `limit` cycles. `registers` has a zero after the last real one."""
    cycles = written = 0
    while position < len(code):
        if cycles == limit:
            return Halt(OUT_OF_CYCLES, cycles, position, comparison, written)
        operation, first, second, number = fields(code[np.uint64(position)])
        cycles += 1
        position += 1
        if operation & BRANCH:
            if operation & comparison:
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
            comparison = EQUAL + (GREATER - EQUAL) * (value > operand)
            comparison -= (EQUAL - LESS) * (value < operand)
        elif operation == LDRB and operand < MEMORY:
            value = memory[operand]
        elif operation == STRB and operand < MEMORY:
            memory[operand] = value
            written |= 1 << operand // BLOCK
        elif operation == LDR and operand < MEMORY - 1:
            value = np.int64(memory[operand]) | np.int64(memory[operand + 1]) << 8
        elif operation == STR and operand < MEMORY - 1:
            memory[operand], memory[operand + 1] = value, value >> 8
            written |= 1 << operand // BLOCK | 1 << (operand + 1) // BLOCK
        else:
            return Halt(
                CLEAN if operation == END else BAD_MEMORY, cycles, position, comparison, written
            )
        registers[first] = value & LARGEST
    return Halt(CLEAN, cycles, position, comparison, written)


@kernel
def _run_from(
    code: Ints, registers: Ints, memory: Bytes, limit: int, position: int, comparison: int
) -> Halt:
    return run_from(code, registers, memory, limit, position, comparison)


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
    slots[:REGISTERS] = registers
    cycles, position, comparison, going = 0, 0, EQUAL, True
    while going:
        halt = _run_from(code, slots, memory, min(every, limit - cycles), position, comparison)
        cycles, position, comparison = cycles + halt.cycles, halt.position, halt.comparison
        going = halt.error == OUT_OF_CYCLES and cycles < limit
        error = None if going else ERRORS[halt.error]
        yield State(slots[:REGISTERS].copy(), memory.copy(), cycles, error, position)


def execute(code: np.ndarray, registers: np.ndarray, memory: np.ndarray, limit: int) -> State:
    return next(states(code, registers, memory, limit, every=limit))
