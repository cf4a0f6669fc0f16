"""Fresh programs, and the five ways to make a child.

Small choices are cut from the bits of one random number, `dice`: `dice & 3` holds three times in 4.
"""

from typing import NamedTuple

import numpy as np

from islands_engine.assembly.machine.instructions import (
    ADD,
    CMP,
    GREATER,
    LESS,
    LSR,
    MOV,
    NUMBER,
    REGISTERS,
    SUB,
    TESTS,
    effects_of,
    fields,
    target_of,
    word_of,
)
from islands_engine.assembly.settings import MAX_SIZE
from islands_engine.assembly.variation.cleanup import clean
from islands_engine.assembly.variation.drawing import (
    draw_instruction,
    draw_operands,
    draw_register,
    other_operands,
    replacement,
)
from islands_engine.assembly.variation.editing import insert, remove, splice
from islands_engine.assembly.variation.sampler import TO_READ, TO_WRITE, InstructionSampler
from islands_engine.chance import Stream, below, bits, choose, uniform
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper, inlined, kernel
from islands_engine.programs import NOBODY, Matings, Programs, copy_words

VARIATIONS = ("replace", "operands", "add", "remove", "crossover", "random", "guess")
REPLACE, REVISE, INSERT, REMOVE, CROSSOVER, RANDOM, GUESS = range(len(VARIATIONS))
COPY = len(VARIATIONS)  # one way to add

_MOST_ADDED = 3  # by one change
# A child may pass the size limit until it is finished. With the default limit, this also makes a
# row an odd number of cache lines, so that rows do not all compete for the same few.
SPARE_WORDS = 8
_WIDEST = MAX_SIZE + SPARE_WORDS
_DELIVER = 0.25  # the chance that a new last instruction moves a value to where it is asked for
_COUNT_DOWN = 6  # a mask: three falling loops in four subtract, and the other shifts
_FEWER_TWINS = 4  # times, after a change of operands
_NEARLY_RIGHT = 0.75  # a parent with this score may grow to twice the era's ceiling


class Draft(NamedTuple):
    """A child in the making, and the last change to it."""

    length: int
    used: int  # a bit for each register that it names
    place: int  # where the next instruction would follow on; negative before the first change
    slot: int  # the instruction that was drawn; negative if none was
    drawn_by: int  # the variation that drew it
    original: int  # what stood there before


@inlined
def _named(word: int) -> int:
    _, first, second, _ = fields(word)
    return (1 << first | 1 << second) & (1 << REGISTERS) - 1


@inlined
def _new_instruction(draft: Draft, sampler: InstructionSampler, stream: Stream) -> int:
    """A drawn instruction for the slot, or a variant of one that the program has."""
    length, used, at = draft.length, draft.used, draft.slot
    if (
        sampler.outputs
        and at == length - 1
        and sampler.allowed >> MOV & 1
        and uniform(stream) < _DELIVER
    ):
        dice = bits(stream)
        output = draw_register(sampler.outputs, TO_READ, dice, sampler)
        return word_of(MOV, output, draw_register(used, TO_READ, dice >> 8, sampler), 0)
    if draft.drawn_by == COPY:
        return other_operands(draft.original, used, length, sampler, stream)
    return draw_instruction(used, length, sampler, stream)


@inlined
def _fill(code: Ints, draft: Draft, sampler: InstructionSampler, stream: Stream) -> None:
    """Draws the instruction in the slot."""
    if draft.drawn_by == REPLACE:
        word = replacement(draft.original, draft.used, draft.length, sampler, stream)
    elif draft.drawn_by == REVISE:
        word = other_operands(draft.original, draft.used, draft.length, sampler, stream)
    else:
        word = _new_instruction(draft, sampler, stream)
    code[np.uint64(draft.slot)] = word


@inlined
def _loop_test(
    body: Ints, used: int, rising: bool, sampler: InstructionSampler, stream: Stream
) -> int:
    """Compares one of a loop's registers, often with an input if it rises and with 0 if not."""
    dice = bits(stream)
    _, tested, second, number = fields(draw_operands(CMP, used, 0, sampler, stream))
    from_body, second_choice, usual_bound = dice & 3, dice & 4, dice & 8
    if len(body) and from_body:
        _, first, other, _ = fields(body[below(stream, len(body))])
        tested = other if other != NUMBER and second_choice else first
    elif second_choice:
        tested = draw_register(used, TO_WRITE, dice >> 8, sampler)
    if usual_bound and not rising:
        second, number = NUMBER, 0
    elif usual_bound and sampler.inputs:
        second, number = draw_register(sampler.inputs, TO_READ, dice >> 16, sampler), 0
    return word_of(CMP, tested, second, number)


@helper
def _add_test(code: Ints, draft: Draft, sampler: InstructionSampler, stream: Stream) -> Draft:
    """Gives the conditional branch just added a comparison.

    A loop that does not change what it tests cannot end, so it may also gain an instruction that
    steps that register, in the direction in which the branch would stop.
    """
    at, dice = draft.slot, bits(stream)
    start, taken = target_of(code[at]), fields(code[at])[0]
    rising = taken & LESS != 0 and (not taken & GREATER or dice & 1 != 0)
    if start <= at:
        test = _loop_test(code[start:at], draft.used, rising, sampler, stream)
    else:
        test = draw_operands(CMP, draft.used, 0, sampler, stream)
    length = insert(code, draft.length, at, test, False)
    step = ADD if rising else SUB if dice & _COUNT_DOWN else LSR
    steps = start <= at and sampler.allowed >> step & 1 != 0 and uniform(stream) < sampler.step
    if steps:
        word = word_of(step, fields(test)[1], NUMBER, min(1, sampler.largest))
        length = insert(code, length, start + below(stream, at - start + 1), word, False)
    return Draft(length, draft.used | _named(test), at + steps + 2, at + steps, REVISE, test)


@inlined
def _change(
    code: Ints, draft: Draft, variation: int, sampler: InstructionSampler, stream: Stream
) -> Draft:
    """Adding goes on from the last change: always in a fresh program, otherwise half the time."""
    length, used, dice = draft.length, draft.used, bits(stream)
    used |= _named(code[draft.slot]) if draft.slot >= 0 else 0
    at = below(stream, length)
    if variation == REMOVE and length:
        return Draft(remove(code, length, at), used, at, -1, REMOVE, 0)
    onward, copied, skipped, alone = dice & 1, dice >> 1 & 7 == 0, dice & 16, dice >> 5 & 7 == 0
    original = code[at]
    if variation not in (REPLACE, REVISE) or not length:
        follows = draft.place >= 0 and (variation == RANDOM or onward != 0)
        at = draft.place if follows else below(stream, length + 1)
        variation = COPY if length and copied else INSERT
        length = insert(code, length, at, 0, skipped != 0)
    draft = Draft(length, used, at + 1, at, variation, original)
    _fill(code, draft, sampler, stream)
    if variation == INSERT and effects_of(code[at]) & TESTS and sampler.allowed >> CMP & 1:
        return draft if alone else _add_test(code, draft, sampler, stream)
    return draft


@inlined
def _cross(mother: Ints, father: Ints, code: Ints, room: int, stream: Stream) -> int:
    """Half the time both are cut at the same place, which suits relatives."""
    head = below(stream, len(mother) + 1)
    cut = head if bits(stream) & 1 else below(stream, len(father) + 1)
    cut = min(max(cut, head + len(father) - room), len(father))
    return splice(mother[:head], father, cut, code)


@inlined
def _mutate(
    code: Ints,
    length: int,
    variation: int,
    changes: int,
    room: int,
    sampler: InstructionSampler,
    stream: Stream,
) -> Draft:
    """Makes the changes, the first of the kind named."""
    used = sampler.inputs | sampler.outputs
    for at in range(length):
        used |= _named(code[at])
    draft = Draft(length, used, -1, -1, variation, 0)
    for _ in range(changes):
        if draft.length + _MOST_ADDED > room + SPARE_WORDS:
            break
        draft = _change(code, draft, variation, sampler, stream)
        variation = RANDOM if variation == RANDOM else choose(stream, sampler.variations)
    return draft


@inlined
def _finish(
    code: Ints, length: int, room: int, tidy: bool, sampler: InstructionSampler, stream: Stream
) -> int:
    """Brings a child within 1 to `room` instructions."""
    while True:
        length = clean(code[:length], sampler.outputs) if tidy or length > room else length
        if length <= room:
            break
        length = remove(code, length, below(stream, length))
    if not length:
        code[0] = draw_instruction(sampler.inputs | sampler.outputs, 0, sampler, stream)
    return max(length, 1)


@inlined
def _room_for(size: int, score: float, sampler: InstructionSampler) -> int:
    """The size that a program's children may have. One far past the ceiling was not bred here."""
    if size > 2 * sampler.ceiling:
        return sampler.max_size
    return min(max(sampler.ceiling << (score >= _NEARLY_RIGHT), size), sampler.max_size)


@helper
def _new_child(
    parents: Programs,
    mother: int,
    father: int,
    code: Ints,
    sampler: InstructionSampler,
    stream: Stream,
) -> tuple[Draft, int, int]:
    """Writes a new child. Returns it, the variation that made it and the size it may have."""
    variation, length, room = RANDOM, 0, min(sampler.ceiling, sampler.max_size)
    if mother == NOBODY:
        changes = 1 + below(stream, min(sampler.fresh_size, room))
    else:
        parent = parents.info[mother]
        model = parents.code[mother][: parent.length]
        room = _room_for(len(model), parent.score, sampler)
        variation, changes = choose(stream, sampler.variations), 1
        while uniform(stream) < sampler.again:
            changes += 1
        if variation == CROSSOVER:
            donor = parents.code[father][: parents.info[father].length]
            length, changes = _cross(model, donor, code, room, stream), changes - 1
        else:
            length = copy_words(model, 0, len(model), code, 0)
    return _mutate(code, length, variation, changes, room, sampler, stream), variation, room


@inlined
def _twins_for(draft: Draft, sampler: InstructionSampler) -> int:
    """Changing an operand has few outcomes, so its full share of twins would mostly be repeats."""
    if draft.slot < 0:
        return 0
    return sampler.twins // _FEWER_TWINS if draft.drawn_by == REVISE else sampler.twins


@kernel
def breed(
    parents: Programs,
    matings: Matings,
    children: Programs,
    sampler: InstructionSampler,
    tidy: bool,
    stream: Stream,
) -> int:
    """Makes the children, cleaned up if `tidy`. Returns how many instructions they have.

    One with no mother is made from nothing. A child is followed by twins, which differ only in the
    instruction drawn last: they are as likely to be good, and far quicker to make and to run.
    """
    eldest = scratch(_WIDEST, np.int64)
    draft = Draft(0, 0, -1, -1, RANDOM, 0)
    written = twins = variation = room = mother = father = 0
    for index in range(len(children.info)):
        child, code, mating = children.info[index], children.code[index], matings[index]
        if twins and mating.mother == mother and mating.father == father:
            twins -= 1
            _fill(eldest, draft, sampler, stream)
        else:
            mother, father = mating.mother, mating.father
            draft, variation, room = _new_child(parents, mother, father, eldest, sampler, stream)
            twins = _twins_for(draft, sampler)
        copy_words(eldest, 0, draft.length, code, 0)
        child.length = _finish(code, draft.length, room, tidy, sampler, stream)
        child.variation, mating.father = variation, father if variation == CROSSOVER else NOBODY
        child.niche = 0 if mother == NOBODY else parents.info[mother].niche  # until it is scored
        written += child.length
    return written
