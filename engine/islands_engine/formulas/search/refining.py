"""What the default search does to every candidate: scale it, fit it, trim it, simplify it."""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.tape import Tape
from islands_engine.formulas.model.constraints import (
    TOO_MANY_CONSTANTS,
    breach_of,
    constants_with_units,
)
from islands_engine.formulas.model.grammar import GUESS, Grammar, allows, is_legal
from islands_engine.formulas.model.parameters import (
    add_coefficients,
    count_parameters,
    find_parameters,
    is_free,
)
from islands_engine.formulas.model.units import INCONSISTENT, are_same, infer, known_units
from islands_engine.formulas.objectives.residuals import Objective, total_error
from islands_engine.formulas.optimize.least_squares import CAUTIOUS, Effort, fit
from islands_engine.formulas.optimize.qr import Solver
from islands_engine.formulas.optimize.trimming import Price, trim
from islands_engine.formulas.selection.poles import POLE_PENALTY, has_pole
from islands_engine.formulas.selection.scoring import Scoring, niche_of, score_of
from islands_engine.formulas.simplify.algebra import simplify
from islands_engine.formulas.tree.nodes import (
    MAX_PARAMETERS,
    Tree,
    is_constant,
    part_root,
    push_fixed,
    push_parameter,
    size_of,
    value_at,
)
from islands_engine.formulas.tree.operators import ADD, MUL
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, Ints, helper, kernel
from islands_engine.programs import NOBODY, Programs, copy_words


class Stage(NamedTuple):
    """Some rows, and how hard to try on them."""

    objective: Objective
    effort: Effort
    price: Price


# A candidate whose error is within this factor of the record is fitted on the larger sample.
_CONTENDER = 1.35
_WORK_PER_CANDIDATE = 1000
_FOR_A_GUESS = Effort(1000, 1e-12)  # it keeps its form, and is given time
_DEARER, _DEAREST = 20.0, 100.0


@helper
def _mend_units(buffer: Ints, length: int, grammar: Grammar) -> int:
    """In place, gives terms and arguments a coefficient where their units call for one."""
    if not (grammar.constants_have_units and allows(grammar, MUL)) or length > grammar.max_nodes:
        return length
    if constants_with_units(buffer[:length], grammar) != INCONSISTENT:
        return length
    out, needed = scratch(grammar.room, np.int64), scratch(grammar.max_nodes, np.float64)
    end = add_coefficients(buffer[:length], True, False, out)
    if end > grammar.max_nodes:
        return length
    infer(out[:end], known_units(grammar), needed)
    for index in range(end):
        if is_free(out[:end], index) and value_at(out, index) == 1 and are_same(needed[index], 0.0):
            push_fixed(out, index, 1.0)  # it was just put in, and is of no use
    return copy_words(out, 0, end, buffer, 0)


@helper
def _scale(tree: Tree, grammar: Grammar, out: Ints) -> int:
    """Writes the tree with an offset and a coefficient for each term, where they are allowed."""
    if allows(grammar, MUL):
        end = _mend_units(out, add_coefficients(tree, False, allows(grammar, ADD), out), grammar)
        if end <= grammar.max_nodes and count_parameters(out[:end]) <= grammar.max_parameters:
            return end
    return copy_words(tree, 0, len(tree), out, 0)


@helper
def _refine(
    buffer: Ints, length: int, stage: Stage, grammar: Grammar, tape: Tape, solver: Solver
) -> int:
    """Fits, trims and simplifies in place. Returns the new length.

    While it has too many constants, the price of each rises.
    """
    room, price = scratch(grammar.max_parameters, np.int64), stage.price
    while count_parameters(buffer[:length]) <= grammar.max_parameters:
        tree = buffer[:length]
        places = room[: find_parameters(tree, room)]
        error = fit(tree, places, stage.objective, stage.effort, tape, solver).error
        if not error < math.inf:
            break
        trim(tree, places, stage.objective, error, price, tape, solver)
        length, price = (
            simplify(buffer, length, grammar, tape),
            Price(price.share * _DEARER, price.floor),
        )
        if price.share > _DEAREST or breach_of(buffer[:length], grammar) != TOO_MANY_CONSTANTS:
            break
    return length


@helper
def _fit_as_it_is(
    tree: Tree, objective: Objective, effort: Effort, tape: Tape, solver: Solver
) -> None:
    places = scratch(MAX_PARAMETERS, np.int64)
    fit(tree, places[: find_parameters(tree, places)], objective, effort, tape, solver)


@helper
def _refine_lawfully(
    given: Tree,
    scaling: bool,
    stage: Stage,
    grammar: Grammar,
    out: Ints,
    tape: Tape,
    solver: Solver,
) -> int:
    """Writes a formula refined or, if only that would break a constraint, just fitted."""
    length = _scale(given, grammar, out) if scaling else copy_words(given, 0, len(given), out, 0)
    length = _refine(out, length, stage, grammar, tape, solver)
    if not breach_of(out[:length], grammar):
        return length
    # A coefficient that was rounded to 1 may have carried units.
    length = simplify(out, _mend_units(out, length, grammar), grammar, tape)
    if breach_of(out[:length], grammar):
        if breach_of(given, grammar):
            return length
        length = copy_words(given, 0, len(given), out, 0)
    _fit_as_it_is(out[:length], stage.objective, stage.effort, tape, solver)
    return length


@helper
def _fit_guess(guess: Tree, objective: Objective, out: Ints, tape: Tape, solver: Solver) -> int:
    length = copy_words(guess, 0, len(guess), out, 0)
    for effort in (CAUTIOUS, _FOR_A_GUESS):
        _fit_as_it_is(out[:length], objective, effort, tape, solver)
    return length


@helper
def _keep(tree: Tree, loss: float, grammar: Grammar, programs: Programs, index: int) -> None:
    """One that breaks a limit loses. Unless it is a guess, the least formula takes its place."""
    info, code = programs.info[index], programs.code[index]
    lawful = is_legal(tree, grammar) and count_parameters(tree) <= grammar.max_parameters
    kept = tree if lawful or info.variation == GUESS else grammar.blank[: grammar.blank_length]
    info.length, info.loss = copy_words(kept, 0, len(kept), code, 0), loss if lawful else math.inf


@kernel
def improve(
    programs: Programs,
    grammar: Grammar,
    screen: Stage,
    sample: Stage,
    scoring: Scoring,
    high: Floats,
    tape: Tape,
    solver: Solver,
) -> int:
    """Sets each loss as `sample` estimates it. Returns the work."""
    tree, table = scratch(grammar.room, np.int64), sample.objective.table
    tape.work, solver.work = _WORK_PER_CANDIDATE * len(programs.info), 0
    for index in range(len(programs.info)):
        info, code = programs.info[index], programs.code[index]
        given, screened = code[: info.length], screen.objective.table.shape[1]
        is_screened = info.variation != GUESS and count_parameters(given) < screened
        if info.variation == GUESS:
            length = _fit_guess(given, sample.objective, tree, tape, solver)
        else:
            stage = screen if is_screened else sample
            length = _refine_lawfully(given, True, stage, grammar, tree, tape, solver)
        error, size = total_error(tree[:length], sample.objective, tape), size_of(tree[:length])
        record = high[min(size, grammar.max_size)]
        # A child that is still in its mother's niche has most likely come to nothing new.
        is_new = info.mother == NOBODY or niche_of(tree[:length]) != info.niche
        hope = error * scoring.baseline / (_CONTENDER if is_new else 1.0)
        if error < math.inf and score_of(hope, tree[:length], size, grammar, scoring) > record:
            if is_screened and table.shape[1] > screened and length <= len(code):
                given = code[: copy_words(tree, 0, length, code, 0)]
                length = _refine_lawfully(given, True, sample, grammar, tree, tape, solver)
                error = total_error(tree[:length], sample.objective, tape)
            if error * scoring.baseline > scoring.floor and has_pole(tree[:length], table, tape):
                error *= POLE_PENALTY
        _keep(tree[:length], error * scoring.baseline, grammar, programs, index)
    return tape.work + solver.work


@kernel
def polish(programs: Programs, grammar: Grammar, stage: Stage, tape: Tape, solver: Solver) -> int:
    tree = scratch(grammar.room, np.int64)
    tape.work = solver.work = 0
    for index in range(len(programs.info)):
        given = programs.code[index][: programs.info[index].length]
        root = part_root(given, 0)
        if is_constant(given[root]) and not grammar.has_form:
            push_parameter(given, root, 0.0)  # so that the front starts with the best constant
        if programs.info[index].variation == GUESS:
            length = _fit_guess(given, stage.objective, tree, tape, solver)
        else:
            length = _refine_lawfully(given, False, stage, grammar, tree, tape, solver)
        _keep(tree[:length], 0.0, grammar, programs, index)
    return tape.work + solver.work
