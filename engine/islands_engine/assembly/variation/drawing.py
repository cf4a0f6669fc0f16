"""Draws instructions and operands. `used` has a bit for each register that the program names.

Small choices are cut from the bits of one random number, `dice`.
"""

import numpy as np

from islands_engine.assembly.machine.instructions import (
    ADDRESS,
    CMP,
    EFFECTS,
    LARGEST,
    MEMORY,
    NUMBER,
    OPERANDS,
    STRIDE,
    TARGET,
    WRITES,
    fields,
    word_of,
)
from islands_engine.assembly.variation.sampler import (
    CERTAIN,
    LIMIT,
    NUMBERS,
    OPERATIONS,
    PICKS,
    TO_READ,
    TO_WRITE,
    InstructionSampler,
)
from islands_engine.chance import Stream, below, bits
from islands_engine.jit.kernels import inlined

# Of eight ways to change operands: the ends of those that change both, the first, and a number
# by a little. The rest draw the second afresh.
_BOTH, _FIRST, _NEARBY = 1, 3, 6
# Of eight ways to a nearby number: steps of 1, then one of 2, two longer ones, a bit and a byte.
_BY_TWO, _BY_BIT = 3, 6
_KEEP_OPERANDS = 3  # a mask, which holds three times in four


@inlined
def draw_register(used: int, purpose: int, dice: int, sampler: InstructionSampler) -> int:
    return sampler.registers[np.uint64(used), np.uint64(purpose), dice & PICKS - 1]


@inlined
def draw_operands(
    operation: int, used: int, length: int, sampler: InstructionSampler, stream: Stream
) -> int:
    """An instruction with this code, for a program of this length."""
    operand = OPERANDS[operation]
    if operand >= TARGET:
        target = below(stream, length + 1) if operand == TARGET else 0
        return word_of(operation, 0, NUMBER, STRIDE * target)
    dice = bits(stream)
    first = draw_register(used, TO_WRITE if EFFECTS[operation] & WRITES else TO_READ, dice, sampler)
    second = draw_register(used, TO_READ, dice >> 8, sampler)
    second = draw_register(used, TO_WRITE, dice >> 16, sampler) if second == first else second
    row = LIMIT if operation == CMP else operand
    number = sampler.numbers[np.uint64(row), dice >> 24 & NUMBERS - 1]
    direct = dice >> 40 & CERTAIN - 1 < sampler.direct[np.uint64(operand)]
    return word_of(operation, first, NUMBER if direct else second, number * direct)


@inlined
def draw_instruction(used: int, length: int, sampler: InstructionSampler, stream: Stream) -> int:
    operation = sampler.operations[bits(stream) & OPERATIONS - 1]
    return draw_operands(operation, used, length, sampler, stream)


@inlined
def _nearby(number: int, operand: int, dice: int, sampler: InstructionSampler) -> int:
    """A number a little larger or smaller, or with another bit or byte."""
    sign, way, noise = (dice & 2) - 1, dice >> 2 & 7, dice >> 8
    near = number + sign * (1 + (way == _BY_TWO) if way <= _BY_TWO else 1 + (noise & 15))
    if way >= _BY_BIT and operand != ADDRESS:
        near = number ^ (1 << (noise & 15) if way == _BY_BIT else (noise & 255) << (noise >> 8 & 8))
    limit = min(sampler.largest, MEMORY - 1) if operand == ADDRESS else sampler.largest
    return near & LARGEST if near & LARGEST <= limit else number


@inlined
def other_operands(
    word: int, used: int, length: int, sampler: InstructionSampler, stream: Stream
) -> int:
    """The same instruction with one operand changed, or now and then both."""
    operation, first, second, number = fields(word)
    drawn = draw_operands(operation, used, length, sampler, stream)
    _, new_first, new_second, new_number = fields(drawn)
    dice = bits(stream)
    way = dice & 7
    if way < _BOTH or OPERANDS[operation] >= TARGET:
        return drawn
    if way < _FIRST:
        return word_of(operation, new_first, second, number)
    if way < _NEARBY and second == NUMBER:
        new_second, new_number = NUMBER, _nearby(number, OPERANDS[operation], dice >> 3, sampler)
    return word_of(operation, first, new_second, new_number)


@inlined
def replacement(
    word: int, used: int, length: int, sampler: InstructionSampler, stream: Stream
) -> int:
    """Another instruction, which usually takes over the operands if they suit it."""
    drawn = draw_instruction(used, length, sampler, stream)
    operation, first, second, number = fields(word)
    new_operation = fields(drawn)[0]
    keeps = (OPERANDS[new_operation] == OPERANDS[operation]) & (bits(stream) & _KEEP_OPERANDS != 0)
    return word_of(new_operation, first, second, number) if keeps else drawn
