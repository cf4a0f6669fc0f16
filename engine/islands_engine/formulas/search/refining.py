"""What the default search does to every candidate: scale it, fit it, trim it, simplify it."""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.tape import MAX_FREE, SIDE, Desk
from islands_engine.formulas.evaluation.values import total_error
from islands_engine.formulas.model.constraints import (
    TOO_MANY_CONSTANTS,
    breach_of,
    constants_with_units,
)
from islands_engine.formulas.model.grammar import GUESS, Grammar, allows, is_legal
from islands_engine.formulas.model.parameters import SLACK, add_coefficients, find_free
from islands_engine.formulas.model.units import INCONSISTENT, are_same, infer
from islands_engine.formulas.optimize.least_squares import fit
from islands_engine.formulas.optimize.trimming import trim
from islands_engine.formulas.selection.poles import POLE_PENALTY, has_pole
from islands_engine.formulas.selection.scoring import Scoring, score_of
from islands_engine.formulas.simplify.algebra import simplify
from islands_engine.formulas.tree.nodes import (
    MAX_NODES,
    ROOM,
    Tree,
    is_constant,
    push_constant,
    shape_key,
    size_of,
    value_at,
)
from islands_engine.formulas.tree.operators import ADD, MUL
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, FrozenTable, Ints, helper, kernel
from islands_engine.programs import NOBODY, Programs, copy_words


class Effort(NamedTuple):
    steps: int  # of fitting
    gain: float  # the least share of the error that a step must promise
    price: float  # the share of the error that a constant must earn
    floor: float  # errors below this are rounding


# A candidate whose error is within this factor of the record is fitted on the larger sample.
_CONTENDER = 1.35
_WORK_PER_CANDIDATE = 1000
_GUESS_STEPS, _GUESS_GAIN = 1000, 1e-12  # a user's guess keeps its form, and is given time
_DEARER, _DEAREST = 20.0, 100.0


@helper
def _mend_units(buffer: Ints, length: int, grammar: Grammar) -> int:
    """In place, gives terms and arguments a coefficient where their units call for one."""
    out, needed = scratch(ROOM, np.int64), scratch(ROOM, np.float64)
    if not (grammar.constants_have_units and allows(grammar, MUL)):
        return length
    if length > MAX_NODES or constants_with_units(buffer[:length], grammar) != INCONSISTENT:
        return length
    end = add_coefficients(buffer[:length], True, False, out)
    if end > MAX_NODES:
        return length
    infer(out[:end], grammar.units[: grammar.columns + 1], needed)
    for index in range(end):
        if value_at(out, index) == 1 + SLACK and are_same(needed[index], 0.0):
            push_constant(out, index, 1.0)
    return copy_words(out, 0, end, buffer, 0)


@helper
def _scale(tree: Tree, grammar: Grammar, out: Ints) -> int:
    """Writes the tree with an offset and a coefficient for each term, where they are allowed."""
    places = scratch(SIDE, np.int64)
    if allows(grammar, MUL):
        end = _mend_units(out, add_coefficients(tree, False, allows(grammar, ADD), out), grammar)
        if end <= MAX_NODES and find_free(out[:end], places) <= grammar.max_free:
            return end
    return copy_words(tree, 0, len(tree), out, 0)


@helper
def _refine(
    buffer: Ints, length: int, table: FrozenTable, effort: Effort, grammar: Grammar, desk: Desk
) -> int:
    """Fits, trims and simplifies in place. Returns the new length.

    While it has too many constants, the price of each rises.
    """
    places, price = scratch(SIDE, np.int64), effort.price
    while True:
        tree = buffer[:length]
        count = find_free(tree, places)
        if count > grammar.max_free:
            return length
        error = fit(tree, places, count, table, effort.steps, effort.gain, desk)
        if not error < math.inf:
            return length
        trim(tree, places, count, table, error, price, effort.floor, desk)
        length, price = simplify(buffer, length, grammar, table, desk), price * _DEARER
        if price > _DEAREST or breach_of(buffer[:length], grammar) != TOO_MANY_CONSTANTS:
            return length


@helper
def _fit_as_it_is(tree: Tree, table: FrozenTable, steps: int, gain: float, desk: Desk) -> None:
    places = scratch(SIDE, np.int64)
    fit(tree, places, min(find_free(tree, places), MAX_FREE), table, steps, gain, desk)


@helper
def _refine_lawfully(
    given: Tree,
    scaling: bool,
    table: FrozenTable,
    effort: Effort,
    grammar: Grammar,
    out: Ints,
    desk: Desk,
) -> int:
    """Writes a formula refined or, if only that would break a constraint, just fitted."""
    length = _scale(given, grammar, out) if scaling else copy_words(given, 0, len(given), out, 0)
    length = _refine(out, length, table, effort, grammar, desk)
    if not breach_of(out[:length], grammar):
        return length
    # A coefficient that was rounded to 1 may have carried units.
    length = simplify(out, _mend_units(out, length, grammar), grammar, table, desk)
    if breach_of(out[:length], grammar):
        if breach_of(given, grammar):
            return length
        length = copy_words(given, 0, len(given), out, 0)
    _fit_as_it_is(out[:length], table, effort.steps, effort.gain, desk)
    return length


@helper
def _keep(tree: Tree, loss: float, grammar: Grammar, programs: Programs, index: int) -> None:
    """One that breaks a limit loses. Unless it is a guess, the least formula takes its place."""
    info, code = programs.info[index], programs.code[index]
    places = scratch(SIDE, np.int64)
    lawful = is_legal(tree, grammar) and find_free(tree, places) <= grammar.max_free
    kept = tree if lawful or info.variation == GUESS else grammar.blank[: grammar.blank_length]
    info.length, info.loss = copy_words(kept, 0, len(kept), code, 0), loss if lawful else math.inf


@kernel
def improve(
    programs: Programs,
    grammar: Grammar,
    screen: FrozenTable,
    quick: Effort,
    sample: FrozenTable,
    thorough: Effort,
    scoring: Scoring,
    high: Floats,
    desk: Desk,
) -> int:
    """Sets each loss as `sample` estimates it. Returns the work."""
    tree = scratch(ROOM, np.int64)
    desk.spent = _WORK_PER_CANDIDATE * len(programs.info)
    for index in range(len(programs.info)):
        info, code = programs.info[index], programs.code[index]
        if info.variation == GUESS:
            length = copy_words(code, 0, info.length, tree, 0)
            _fit_as_it_is(tree[:length], sample, _GUESS_STEPS, _GUESS_GAIN, desk)
        else:
            length = _refine_lawfully(code[: info.length], True, screen, quick, grammar, tree, desk)
        error, size = total_error(tree[:length], sample, desk), size_of(tree[:length])
        record = high[min(size, grammar.max_size)]
        is_new = info.mother == NOBODY or shape_key(tree[:length]) != info.niche
        hope = error * scoring.baseline / (_CONTENDER if is_new else 1.0)
        if error < math.inf and score_of(hope, tree[:length], size, grammar, scoring) > record:
            if info.variation != GUESS and sample.shape[1] > screen.shape[1]:
                given = code[: copy_words(tree, 0, length, code, 0)]
                length = _refine_lawfully(given, True, sample, thorough, grammar, tree, desk)
                error = total_error(tree[:length], sample, desk)
            if error * scoring.baseline > scoring.floor and has_pole(tree[:length], sample, desk):
                error *= POLE_PENALTY
        _keep(tree[:length], error * scoring.baseline, grammar, programs, index)
    return desk.spent


@kernel
def polish(
    programs: Programs, grammar: Grammar, table: FrozenTable, effort: Effort, desk: Desk
) -> int:
    tree = scratch(ROOM, np.int64)
    desk.spent = 0
    for index in range(len(programs.info)):
        given = programs.code[index][: programs.info[index].length]
        if len(given) == 1 and is_constant(given[0]):
            push_constant(given, 0, 0.0)  # set free, so that the front starts with the mean
        if programs.info[index].variation == GUESS:
            length = copy_words(given, 0, len(given), tree, 0)
            _fit_as_it_is(tree[:length], table, _GUESS_STEPS, _GUESS_GAIN, desk)
        else:
            length = _refine_lawfully(given, False, table, effort, grammar, tree, desk)
        _keep(tree[:length], 0.0, grammar, programs, index)
    return desk.spent
