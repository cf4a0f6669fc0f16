"""What the default search does to every candidate: scale it, fit it, trim it, simplify it."""

import math
from typing import NamedTuple

import numpy as np

from engine.formulas.constants import add_coefficients, find_free, has_offset
from engine.formulas.desk import SIDE, Desk
from engine.formulas.evaluate import squared_error
from engine.formulas.fit import fit
from engine.formulas.grammar import Grammar, allows, is_legal
from engine.formulas.lanes import dot
from engine.formulas.nodes import MAX_NODES, ROOM, Tree, push, push_constant, size_of
from engine.formulas.operators import ADD, MUL
from engine.formulas.rate import score_of
from engine.formulas.simplify import simplify
from engine.formulas.trim import sensitivities, trim
from engine.kernels import Floats, FrozenTable, Ints, helper, kernel, scratch
from engine.programs import Programs, copy_words


class Effort(NamedTuple):
    steps: int  # of fitting
    gain: float  # the least share of the error that a step must promise
    price: float  # the share of the error that a constant must earn
    floor: float  # errors below this are rounding


# A candidate whose error is within this factor of the record is fitted on the larger sample.
_CONTENDER = 1.5
_WORK_PER_CANDIDATE = 1000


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
    tree: Tree, table: FrozenTable, effort: Effort, grammar: Grammar, desk: Desk
) -> tuple[int, float]:
    """Fits, trims and simplifies in place. Returns the new length and the error."""
    places = scratch(SIDE, np.int64)
    count = find_free(tree, places)
    if count > grammar.max_free:
        return len(tree), math.inf
    error = fit(tree, places, count, table, effort.steps, effort.gain, desk)
    if not error < math.inf:
        return len(tree), error
    trim(tree, places, count, table, error, effort.price, effort.floor, desk)
    tree = tree[: simplify(tree, grammar, table, desk)]
    return len(tree), squared_error(tree, table, desk)


@kernel
def improve(
    programs: Programs,
    grammar: Grammar,
    screen: FrozenTable,
    quick: Effort,
    sample: FrozenTable,
    thorough: Effort,
    high: Floats,
    desk: Desk,
) -> int:
    """Sets each loss to the error on `sample`. Returns the work."""
    tree = scratch(ROOM, np.int64)
    desk.spent = _WORK_PER_CANDIDATE * len(programs.info)
    for index in range(len(programs.info)):
        info, code = programs.info[index], programs.code[index]
        length, error = _refine(
            tree[: _scale(code[: info.length], grammar, tree)], screen, quick, grammar, desk
        )
        if error < math.inf:
            error = squared_error(tree[:length], sample, desk)
            record = high[min(size_of(tree[:length]), grammar.max_size)]
            if error < math.inf and score_of(error / _CONTENDER, 1.0) > record:
                length, error = _refine(tree[:length], sample, thorough, grammar, desk)
        if not is_legal(tree[:length], grammar):
            length, error = push_constant(tree, 0, 0.0), math.inf
        info.length, info.loss = copy_words(tree, 0, length, code, 0), error
    return desk.spent


@kernel
def refit(
    tree: Tree, places: Ints, table: FrozenTable, effort: Effort, variances: Floats, desk: Desk
) -> float:
    """Fits the constants at `places`. Writes their variances for unit noise; returns the error."""
    spread = scratch((SIDE, SIDE), np.float64)
    error = fit(tree, places, len(places), table, effort.steps, effort.gain, desk)
    sensitivities(tree, places, len(places), table, spread, desk)
    for column in range(len(places)):
        variances[column] = dot(SIDE, spread[column], spread[column])
    return error


@kernel
def tidy(
    tree: Tree, grammar: Grammar, table: FrozenTable, places: Ints, desk: Desk
) -> tuple[int, int]:
    """Simplifies in place, and lists the free constants. Returns the length and their count."""
    length = simplify(tree, grammar, table, desk)
    return length, find_free(tree[:length], places)
