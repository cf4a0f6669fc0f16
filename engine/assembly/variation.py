"""Fresh programs, and the five ways to make a child."""

from typing import NamedTuple

from engine.assembly.cleanup import clean
from engine.assembly.deck import TO_READ, TO_WRITE, Deck
from engine.assembly.drawing import (
    draw_instruction,
    draw_operands,
    draw_register,
    other_operands,
    replacement,
)
from engine.assembly.editing import insert, remove, splice
from engine.assembly.instructions import (
    ADD,
    CMP,
    LSR,
    MOV,
    NUMBER,
    OPERANDS,
    REGISTERS,
    SUB,
    TARGET,
    TESTS,
    WRITES,
    effects_of,
    fields,
    target_of,
    word_of,
)
from engine.chance import Stream, below, bits, choose, uniform
from engine.kernels import Ints, helper, inlined, kernel
from engine.programs import NOBODY, Programs, copy_words

VARIATIONS = ("replace", "operands", "add", "remove", "crossover", "random", "guess")
REPLACE, REVISE, INSERT, REMOVE, CROSSOVER, RANDOM = range(6)

_MOST_ADDED = 3  # by one change
# A child may pass the size limit until it is finished. With the default limit, this also makes a
# row an odd number of cache lines, so that rows do not all compete for the same few.
SPARE_WORDS = 8
_NEARLY_RIGHT = 0.75  # a parent with this score may grow to twice the era's ceiling
_STEPS = (ADD, ADD, ADD, ADD, SUB, SUB, SUB, LSR)


class Draft(NamedTuple):
    length: int
    used: int  # a bit for each register that it names
    place: int  # just after the last change; negative before the first


@inlined
def _named(word: int) -> int:
    _, first, second, _ = fields(word)
    return (1 << first | 1 << second) & (1 << REGISTERS) - 1


@inlined
def _new_instruction(code: Ints, draft: Draft, at: int, deck: Deck, stream: Stream) -> int:
    """An instruction to go at `at`: a drawn one, or a variant of one that the program has."""
    length, used, dice = draft.length, draft.used, bits(stream)
    if at == length and deck.outputs and deck.allowed >> MOV & 1 and uniform(stream) < deck.deliver:
        output = draw_register(deck.outputs, TO_READ, dice, deck)
        return word_of(MOV, output, draw_register(used, TO_READ, dice >> 8, deck), 0)
    if length and dice & 7 == 0:
        word = code[below(stream, length)]
        return other_operands(word, used, length, deck, stream) if dice & 8 else word
    word = draw_instruction(used, length, deck, stream)
    operation, first, second, number = fields(word)
    if uniform(stream) < deck.chain and at and OPERANDS[operation] < TARGET:
        if effects_of(code[at - 1]) & WRITES:
            latest = fields(code[at - 1])[1]
            first, second = (latest, second) if second == NUMBER else (first, latest)
    return word_of(operation, first, second, number)


@helper
def _add_test(code: Ints, draft: Draft, deck: Deck, stream: Stream) -> Draft:
    """Gives the conditional branch just added a comparison.

    A loop that tests nothing it changes cannot end. So a loop tests one of its own registers, or
    gains an instruction that changes the one it tests.
    """
    at, dice = draft.place - 1, bits(stream)
    start, step = target_of(code[at]), _STEPS[dice & 7]
    _, tested, second, number = fields(draw_operands(CMP, draft.used, 0, deck, stream))
    steps = start <= at and uniform(stream) < deck.step and deck.allowed >> step & 1 != 0
    if steps:
        tested = draw_register(draft.used, TO_WRITE, dice >> 8, deck)
    elif start < at:
        tested = fields(code[start + below(stream, at - start)])[1]
    test = word_of(CMP, tested, second, number)
    length = insert(code, draft.length, at, test, False)
    if steps:
        word = word_of(step, tested, NUMBER, min(1, deck.largest))
        length = insert(code, length, start + below(stream, at - start + 1), word, False)
    return Draft(length, draft.used | _named(test), draft.place + length - draft.length)


@inlined
def _add(code: Ints, draft: Draft, onward: bool, deck: Deck, stream: Stream) -> Draft:
    """Adds an instruction: after the last change if `onward`, and otherwise as often anywhere."""
    dice, anywhere = bits(stream), below(stream, draft.length + 1)
    at = draft.place if (draft.place >= 0) & (onward | (dice & 1 != 0)) else anywhere
    word = _new_instruction(code, draft, at, deck, stream)
    length = insert(code, draft.length, at, word, dice & 2 != 0)
    draft = Draft(length, draft.used | _named(word), at + 1)
    if effects_of(word) & TESTS and deck.allowed >> CMP & 1 and dice >> 2 & 7:
        return _add_test(code, draft, deck, stream)
    return draft


@inlined
def _change(code: Ints, draft: Draft, variation: int, deck: Deck, stream: Stream) -> Draft:
    length, used, _ = draft
    if variation == INSERT or variation >= CROSSOVER or not length:
        return _add(code, draft, variation == RANDOM, deck, stream)
    at = below(stream, length)
    if variation == REMOVE:
        return Draft(remove(code, length, at), used, at)
    if variation == REPLACE:
        code[at] = replacement(code[at], used, length, deck, stream)
    else:
        code[at] = other_operands(code[at], used, length, deck, stream)
    return Draft(length, used | _named(code[at]), at + 1)


@inlined
def _cross(mother: Ints, father: Ints, code: Ints, room: int, stream: Stream) -> int:
    """Half the time both are cut at the same place, which suits relatives."""
    head = below(stream, len(mother) + 1)
    cut = head if bits(stream) & 1 else below(stream, len(father) + 1)
    cut = min(max(cut, head + len(father) - room), len(father))
    return splice(mother[:head], father, cut, code)


@inlined
def _develop(
    code: Ints, length: int, variation: int, changes: int, room: int, deck: Deck, stream: Stream
) -> int:
    """Makes the changes, the first of the kind named, and returns the length."""
    used = deck.mentioned
    for at in range(length):
        used |= _named(code[at])
    draft = Draft(length, used, -1)
    for _ in range(changes):
        if draft.length + _MOST_ADDED > room + SPARE_WORDS:
            break
        draft = _change(code, draft, variation, deck, stream)
        variation = RANDOM if variation == RANDOM else choose(stream, deck.variations)
    return draft.length


@inlined
def _finish(code: Ints, length: int, room: int, tidy: bool, deck: Deck, stream: Stream) -> int:
    """Brings a child within 1 to `room` instructions."""
    while True:
        length = clean(code[:length], deck.outputs) if tidy or length > room else length
        if length <= room:
            break
        length = remove(code, length, below(stream, length))
    if not length:
        code[0] = draw_instruction(deck.mentioned, 0, deck, stream)
    return max(length, 1)


@kernel
def breed(parents: Programs, children: Programs, deck: Deck, tidy: bool, stream: Stream) -> int:
    """Makes the children, cleaned up if `tidy`. Returns how many instructions they have.

    One with no mother is made from nothing.
    """
    written = 0
    for index in range(len(children.info)):
        child, code = children.info[index], children.code[index]
        variation, length, room = RANDOM, 0, min(deck.ceiling, deck.max_size)
        if child.mother == NOBODY:
            changes = 1 + below(stream, min(deck.fresh_size, room))
        else:
            parent = parents.info[child.mother]
            mother = parents.code[child.mother][: parent.length]
            room = min(max(room << (parent.score >= _NEARLY_RIGHT), len(mother)), deck.max_size)
            variation, changes = choose(stream, deck.variations), 1
            while uniform(stream) < deck.again:
                changes += 1
            if variation == CROSSOVER:
                father = parents.code[child.father][: parents.info[child.father].length]
                length, changes = _cross(mother, father, code, room, stream), changes - 1
            else:
                length = copy_words(mother, 0, len(mother), code, 0)
        length = _develop(code, length, variation, changes, room, deck, stream)
        child.length = _finish(code, length, room, tidy, deck, stream)
        child.variation = variation
        child.father = child.father if variation == CROSSOVER else NOBODY
        written += child.length
    return written
