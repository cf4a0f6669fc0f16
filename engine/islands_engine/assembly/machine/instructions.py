"""The instruction set, and how an instruction is packed into a word."""

from typing import NamedTuple

import numpy as np

from islands_engine.jit.kernels import helper

REGISTERS = 8
MEMORY = 512  # bytes
WIDTH = 16  # bits in a register
LARGEST = 2**WIDTH - 1
STRIDE = 4  # from one instruction's address to the next
MAX_INSTRUCTIONS = LARGEST // STRIDE  # so that a branch can name the end

# In place of a second register. The machine keeps a zero there, so that an operand is always
# that register plus the number.
NUMBER = REGISTERS
SLOTS = 2 * REGISTERS  # all that the field of a second register can name

# What the last operand is.
VALUE, SHIFT, ADDRESS, TARGET, NOTHING = range(5)

# What an instruction does, apart from reading its last operand.
READS, WRITES, LOADS, STORES, COMPARES, TESTS, JUMPS = (1 << bit for bit in range(7))

# The outcomes of a comparison. A branch's code is `BRANCH` plus those on which it is taken.
LESS, EQUAL, GREATER = 1, 2, 4

MOV, ADD, SUB, AND, ORR, EOR, LSL, LSR, LDR, STR, LDRB, STRB, CMP, END = range(14)
BRANCH = 16
ALWAYS = BRANCH | LESS | EQUAL | GREATER
CODES = 32


class Instruction(NamedTuple):
    code: int
    operand: int
    effects: int
    odds: float  # of being drawn


INSTRUCTIONS = {
    "MOV": Instruction(MOV, VALUE, WRITES, 10),
    "ADD": Instruction(ADD, VALUE, READS | WRITES, 14),
    "SUB": Instruction(SUB, VALUE, READS | WRITES, 10),
    "AND": Instruction(AND, VALUE, READS | WRITES, 4),
    "ORR": Instruction(ORR, VALUE, READS | WRITES, 3),
    "EOR": Instruction(EOR, VALUE, READS | WRITES, 4),
    "LSL": Instruction(LSL, SHIFT, READS | WRITES, 3),
    "LSR": Instruction(LSR, SHIFT, READS | WRITES, 4),
    "LDR": Instruction(LDR, ADDRESS, WRITES | LOADS, 3),
    "STR": Instruction(STR, ADDRESS, READS | STORES, 6),
    "LDRB": Instruction(LDRB, ADDRESS, WRITES | LOADS, 10),
    "STRB": Instruction(STRB, ADDRESS, READS | STORES, 10),
    "CMP": Instruction(CMP, VALUE, READS | COMPARES, 2),
    "B": Instruction(ALWAYS, TARGET, JUMPS, 3),
    "BEQ": Instruction(BRANCH | EQUAL, TARGET, TESTS | JUMPS, 1.5),
    "BNE": Instruction(BRANCH | LESS | GREATER, TARGET, TESTS | JUMPS, 3),
    "BLT": Instruction(BRANCH | LESS, TARGET, TESTS | JUMPS, 3),
    "BLE": Instruction(BRANCH | LESS | EQUAL, TARGET, TESTS | JUMPS, 1.5),
    "BGT": Instruction(BRANCH | GREATER, TARGET, TESTS | JUMPS, 3),
    "BGE": Instruction(BRANCH | GREATER | EQUAL, TARGET, TESTS | JUMPS, 1.5),
    "END": Instruction(END, NOTHING, JUMPS, 0.3),
}
NAMES = {instruction.code: name for name, instruction in INSTRUCTIONS.items()}

# The same table by code, for compiled functions.
OPERANDS, EFFECTS = np.full(CODES, NOTHING), np.zeros(CODES, np.int64)
OPERANDS[list(NAMES)] = [instruction.operand for instruction in INSTRUCTIONS.values()]
EFFECTS[list(NAMES)] = [instruction.effects for instruction in INSTRUCTIONS.values()]

FIRST_AT, SECOND_AT, NUMBER_AT = 8, 16, 32  # bit positions in a word


def encode(code: int, first: int, second: int, number: int) -> int:
    """`number` is 0 unless `second` is `NUMBER`."""
    return code | first << FIRST_AT | second << SECOND_AT | number << NUMBER_AT


def decode(word: int) -> tuple[int, int, int, int]:
    """The reverse of `encode`."""
    return (
        word & CODES - 1,
        word >> FIRST_AT & REGISTERS - 1,
        word >> SECOND_AT & SLOTS - 1,
        word >> NUMBER_AT & LARGEST,
    )


def is_instruction(word: int) -> bool:
    code, first, second, number = parts = decode(word)
    if code not in NAMES or word != encode(*parts):
        return False
    if OPERANDS[code] >= TARGET:
        return (first, second) == (0, NUMBER) and (OPERANDS[code] == TARGET or not number)
    return second == NUMBER or (second < REGISTERS and not number)


word_of, fields = helper(encode), helper(decode)


@helper
def effects_of(word: int) -> int:
    return EFFECTS[fields(word)[0]]


@helper
def is_branch(word: int) -> bool:
    return word & BRANCH != 0


@helper
def target_of(word: int) -> int:
    """The index of the instruction that a branch goes to."""
    return fields(word)[3] // STRIDE


@helper
def aimed_at(word: int, target: int) -> int:
    """The same branch to another instruction."""
    return word_of(fields(word)[0], 0, NUMBER, target * STRIDE)
