"""Draws instructions and operands. `used` has a bit for each register that the program names.

Small choices are cut from the bits of one random number, `dice`.
"""

import numpy as np

from islands_engine.assembly.deck import (
    CERTAIN,
    LIMIT,
    NUMBERS,
    OPERATIONS,
    PICKS,
    TO_READ,
    TO_WRITE,
    Deck,
)
from islands_engine.assembly.instructions import (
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
from islands_engine.chance import Stream, below, bits
from islands_engine.jit.kernels import inlined


@inlined
def draw_register(used: int, purpose: int, dice: int, deck: Deck) -> int:
    return deck.registers[np.uint64(used), np.uint64(purpose), dice & PICKS - 1]


@inlined
def draw_operands(operation: int, used: int, length: int, deck: Deck, stream: Stream) -> int:
    """An instruction with this code, for a program of this length."""
    operand = OPERANDS[operation]
    if operand >= TARGET:
        target = below(stream, length + 1) if operand == TARGET else 0
        return word_of(operation, 0, NUMBER, STRIDE * target)
    dice = bits(stream)
    first = draw_register(used, TO_WRITE if EFFECTS[operation] & WRITES else TO_READ, dice, deck)
    second = draw_register(used, TO_READ, dice >> 8, deck)
    second = draw_register(used, TO_WRITE, dice >> 16, deck) if second == first else second
    row = LIMIT if operation == CMP else operand
    number = deck.numbers[np.uint64(row), dice >> 24 & NUMBERS - 1]
    direct = dice >> 40 & CERTAIN - 1 < deck.direct[np.uint64(operand)]
    return word_of(operation, first, NUMBER if direct else second, number * direct)


@inlined
def draw_instruction(used: int, length: int, deck: Deck, stream: Stream) -> int:
    operation = deck.operations[bits(stream) & OPERATIONS - 1]
    return draw_operands(operation, used, length, deck, stream)


@inlined
def _neighbour(number: int, operand: int, dice: int, deck: Deck) -> int:
    """A number a little larger or smaller, or with another bit or byte."""
    sign, way, noise = (dice & 2) - 1, dice >> 2 & 7, dice >> 8
    near = number + sign * (1 + (way == 3) if way < 4 else 1 + (noise & 15))
    if way >= 6 and operand != ADDRESS:
        near = number ^ (1 << (noise & 15) if way == 6 else (noise & 255) << (noise >> 8 & 8))
    limit = min(deck.largest, MEMORY - 1) if operand == ADDRESS else deck.largest
    return near & LARGEST if near & LARGEST <= limit else number


@inlined
def other_operands(word: int, used: int, length: int, deck: Deck, stream: Stream) -> int:
    """The same instruction with one operand changed, or now and then both."""
    operation, first, second, number = fields(word)
    drawn = draw_operands(operation, used, length, deck, stream)
    _, new_first, new_second, new_number = fields(drawn)
    dice = bits(stream)
    way = dice & 7
    if way == 0 or OPERANDS[operation] >= TARGET:
        return drawn
    if way < 3:
        return word_of(operation, new_first, second, number)
    if way < 6 and second == NUMBER:
        new_second, new_number = NUMBER, _neighbour(number, OPERANDS[operation], dice >> 3, deck)
    return word_of(operation, first, new_second, new_number)


@inlined
def replacement(word: int, used: int, length: int, deck: Deck, stream: Stream) -> int:
    """Another instruction, which usually takes over the operands if they suit it."""
    drawn = draw_instruction(used, length, deck, stream)
    operation, first, second, number = fields(word)
    new_operation = fields(drawn)[0]
    keeps = (OPERANDS[new_operation] == OPERANDS[operation]) & (bits(stream) & 3 != 0)
    return word_of(new_operation, first, second, number) if keeps else drawn
