"""What the default search does to every candidate: scale it, fit it, trim it, simplify it."""

import math
from typing import NamedTuple

import numpy as np

from engine.formulas.algebra.simplify import simplify
from engine.formulas.cases import TARGET
from engine.formulas.description import shape_cost
from engine.formulas.desk import SIDE, Desk
from engine.formulas.evaluate import squared_error
from engine.formulas.fitted.constants import add_coefficients, find_free, has_offset
from engine.formulas.fitted.fit import fit
from engine.formulas.fitted.poles import POLE_PENALTY, has_pole
from engine.formulas.fitted.trim import sensitivities, trim
from engine.formulas.grammar import GUESS, Grammar, allows, is_legal
from engine.formulas.nodes import (
    MAX_NODES,
    ROOM,
    Tree,
    is_constant,
    push,
    push_constant,
    shape_key,
    size_of,
)
from engine.formulas.operators import ADD, MUL
from engine.formulas.rate import Scoring, score_of
from engine.kernels import Floats, FloatTable, FrozenTable, Ints, helper, kernel, scratch
from engine.programs import NOBODY, Programs, copy_words


class Effort(NamedTuple):
    steps: int  # of fitting
    gain: float  # the least share of the error that a step must promise
    price: float  # the share of the error that a constant must earn
    floor: float  # errors below this are rounding


# A candidate whose error is within this factor of the record is fitted on the larger sample.
_CONTENDER = 1.35
_WORK_PER_CANDIDATE = 1000
_GUESS_STEPS = 1000


@helper
def _scale(tree: Tree, grammar: Grammar, out: Ints) -> int:
    """Writes the tree with an offset and a coefficient for each term, where they are allowed."""
    places = scratch(SIDE, np.int64)
    if allows(grammar, MUL):
        end = add_coefficients(tree, False, out)
        if allows(grammar, ADD) and not has_offset(tree):
            end = push(out, push_constant(out, end, 0.0), ADD)
        if end <= MAX_NODES and find_free(out[:end], places) <= grammar.max_free:
            return end
    return copy_words(tree, 0, len(tree), out, 0)


@helper
def _refine(
    buffer: Ints, length: int, table: FrozenTable, effort: Effort, grammar: Grammar, desk: Desk
) -> int:
    """Fits, trims and simplifies in place. Returns the new length."""
    tree, places = buffer[:length], scratch(SIDE, np.int64)
    count = find_free(tree, places)
    if count > grammar.max_free:
        return length
    error = fit(tree, places, count, table, effort.steps, effort.gain, desk)
    if not error < math.inf:
        return length
    trim(tree, places, count, table, error, effort.price, effort.floor, desk)
    return simplify(buffer, length, grammar, table, desk)


@helper
def _fit_as_it_is(tree: Tree, grammar: Grammar, table: FrozenTable, desk: Desk) -> None:
    """A user's guess keeps its form, and is given all the time that it needs."""
    places = scratch(SIDE, np.int64)
    count = min(find_free(tree, places), grammar.max_free)
    fit(tree, places, count, table, _GUESS_STEPS, 1e-12, desk)


@helper
def _keep(tree: Tree, loss: float, grammar: Grammar, programs: Programs, index: int) -> None:
    """One that breaks a limit is replaced by the constant 0, and loses."""
    info, code = programs.info[index], programs.code[index]
    places = scratch(SIDE, np.int64)
    if is_legal(tree, grammar) and find_free(tree, places) <= grammar.max_free:
        info.length, info.loss = copy_words(tree, 0, len(tree), code, 0), loss
    else:
        info.length, info.loss = push_constant(code, 0, 0.0), math.inf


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
        length = _scale(code[: info.length], grammar, tree)
        if info.variation == GUESS:
            length = copy_words(code, 0, info.length, tree, 0)
            _fit_as_it_is(tree[:length], grammar, sample, desk)
        else:
            length = _refine(tree, length, screen, quick, grammar, desk)
        error, size = squared_error(tree[:length], sample, desk), size_of(tree[:length])
        record = high[min(size, grammar.max_size)]
        is_new = info.mother == NOBODY or shape_key(tree[:length]) != info.niche
        hope = error * scoring.baseline / (_CONTENDER if is_new else 1.0)
        if error < math.inf and score_of(hope, tree[:length], size, grammar, scoring) > record:
            if info.variation != GUESS and sample.shape[1] > screen.shape[1]:
                length = _scale(code[: copy_words(tree, 0, length, code, 0)], grammar, tree)
                length = _refine(tree, length, sample, thorough, grammar, desk)
                error = squared_error(tree[:length], sample, desk)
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
        length = copy_words(programs.code[index], 0, programs.info[index].length, tree, 0)
        if length == 1 and is_constant(tree[0]):
            push_constant(tree, 0, 0.0)  # set free, so that the front starts with the mean
        if programs.info[index].variation == GUESS:
            _fit_as_it_is(tree[:length], grammar, table, desk)
        else:
            length = _refine(tree, length, table, effort, grammar, desk)
        _keep(tree[:length], 0.0, grammar, programs, index)
    return desk.spent


@kernel
def appraise(tree: Tree, table: FrozenTable, desk: Desk) -> tuple[float, bool]:
    """The cost of its shape, and whether it has a pole."""
    return shape_cost(tree, table.shape[0] + TARGET), has_pole(tree, table, desk)


@kernel
def refit(
    tree: Tree, places: Ints, table: FrozenTable, effort: Effort, spread: FloatTable, desk: Desk
) -> float:
    """Fits the constants at `places`, writes their `sensitivities`, and returns the error."""
    error = fit(tree, places, len(places), table, effort.steps, effort.gain, desk)
    sensitivities(tree, places, len(places), table, spread, desk)
    return error


@kernel
def tidy(
    buffer: Ints, length: int, grammar: Grammar, table: FrozenTable, places: Ints, desk: Desk
) -> tuple[int, int]:
    """Simplifies in place, and lists the free constants. Returns the length and their count."""
    length = simplify(buffer, length, grammar, table, desk)
    return length, find_free(buffer[:length], places)
