"""Fills a term library with terms that are made from those in it already.

In a `pure` one, they do without constants that have units.
"""

import math

import numpy as np

from islands_engine.chance import Stream, below, choose, happens, uniform
from islands_engine.formulas.evaluation.tape import Tape
from islands_engine.formulas.model.grammar import TERM_NODES, Grammar, allows
from islands_engine.formulas.model.units import are_same, deduce, known_units
from islands_engine.formulas.tree.nodes import (
    is_among,
    push,
    push_factor,
    push_fixed,
    push_parameter,
)
from islands_engine.formulas.tree.operators import (
    ADD,
    BINARY,
    DIV,
    EXP,
    FUNCTION,
    LOG,
    MUL,
    POW,
    SCALE_FREE,
    SQRT,
    SQUARE,
    SUB,
)
from islands_engine.formulas.variation.guided.term_library import (
    NO_TERM,
    TERM_ROOM,
    Library,
    offer,
    push_term,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import FrozenTable, Ints, helper
from islands_engine.jit.lanes import WIDTH

_UNIT_TRIES = 6
_EXPONENTS = (3.0, 3.0, 4.0, 1.5, -0.5)
_SMALL, _LARGE = 0.03, 30  # between these a magnitude needs no coefficient
# The odds:
_SEED = 0.5  # that an argument is a seed
_RECIPROCAL = 1 / 6  # that a quotient is one
_CENTRED = 0.25  # that a function's argument is measured from one of its values,
_SCALED = 0.5  # or else has a coefficient that it could do without,
_BY_SPREAD = 0.5  # which suits its spread rather than its magnitude
_NUMBER_AS_EXPONENT, _NUMBER_AS_TERM = 0.75, 1 / 3
_ONE_AS_TERM = 0.5  # that such a number is 1


@helper
def _draw(stream: Stream, library: Library) -> int:
    """Of the terms that are no seeds the early ones are small, and are drawn most."""
    seeds = library.seed_count
    if happens(stream, _SEED) or seeds == library.count:
        return below(stream, seeds)
    return seeds + int((library.count - seeds) * uniform(stream) ** 2)


@helper
def _draw_with_units(units: float, unlike: int, stream: Stream, library: Library) -> int:
    for _ in range(_UNIT_TRIES):
        term = _draw(stream, library)
        if term != unlike and are_same(library.units[term], units):
            return term
    return NO_TERM


@helper
def _draw_operation(
    pure: bool, grammar: Grammar, stream: Stream, library: Library
) -> tuple[int, int, int]:
    """An operator and its arguments. If `pure` their units suit it, or it is a quotient."""
    code = choose(stream, grammar.commonness)
    first, second = _draw(stream, library), _draw(stream, library)
    if pure and code in (ADD, SUB):
        alike = _draw_with_units(library.units[first], first, stream, library)
        if alike != NO_TERM or are_same(library.units[first], 0.0):
            return code, first, alike
    elif pure and is_among(code, FUNCTION & ~SCALE_FREE):
        number = _draw_with_units(0.0, NO_TERM, stream, library)
        if number != NO_TERM:
            return code, number, second
    else:
        return code, first, second
    return DIV if allows(grammar, DIV) else code, first, second


@helper
def _jitter(stream: Stream) -> float:
    """A factor of either sign, from a third to six."""
    return math.exp(3 * uniform(stream) - 1.1) * (2 * below(stream, 2) - 1)


@helper
def _centre(
    out: Ints, end: int, code: int, term: int, grammar: Grammar, stream: Stream, library: Library
) -> int:
    """Measures a function's argument from one of its values, for a step, a kink or a peak there."""
    centre = library.values[term, below(stream, WIDTH)]
    steepness = _jitter(stream) / library.spreads[term]
    is_peak = code == EXP and allows(grammar, SQUARE)
    if not is_peak and not is_among(code, SCALE_FREE):
        end, centre = push_factor(out, end, steepness), steepness * centre
    end = push(out, push_parameter(out, end, -centre), ADD)
    return push_factor(out, push(out, end, SQUARE), -steepness * steepness) if is_peak else end


@helper
def _compose(pure: bool, grammar: Grammar, stream: Stream, out: Ints, library: Library) -> int:
    """Writes an operator over earlier terms. New constants suit the magnitudes that they meet."""
    code, first, second = _draw_operation(pure, grammar, stream, library)
    may_shift, may_scale = not pure or are_same(library.units[first], 0.0), allows(grammar, MUL)
    size = abs(library.means[first]) + library.spreads[first]
    is_moderate = _SMALL < size < _LARGE
    if code == DIV and happens(stream, _RECIPROCAL):
        return push(out, push_term(out, push_fixed(out, 0, 1.0), first, library), DIV)
    end = push_term(out, 0, first, library)
    if not is_among(code, BINARY):
        movable = may_scale and may_shift and allows(grammar, ADD) and code not in (SQRT, LOG)
        if movable and happens(stream, _CENTRED):
            end = _centre(out, end, code, first, grammar, stream, library)
        elif (
            may_scale
            and not is_among(code, SCALE_FREE)
            and (happens(stream, _SCALED) or not is_moderate)
        ):
            reach = library.spreads[first] if happens(stream, _BY_SPREAD) else size
            end = push_factor(out, end, _jitter(stream) / reach)
    elif code == POW and happens(stream, _NUMBER_AS_EXPONENT):
        end = push_fixed(out, end, _EXPONENTS[below(stream, len(_EXPONENTS))])
    elif (
        code in (ADD, SUB) and may_shift and (second == NO_TERM or happens(stream, _NUMBER_AS_TERM))
    ):
        if is_moderate and happens(stream, _ONE_AS_TERM):
            end = push_fixed(out, end, 1.0)
        else:
            end = push_parameter(out, end, 0.5 * size * _jitter(stream))
    else:
        end = push_term(out, end, second, library)
        ratio = size / (abs(library.means[second]) + library.spreads[second])
        if may_scale and code in (ADD, SUB) and not _SMALL < ratio < _LARGE:
            end = push_factor(out, end, ratio * _jitter(stream))
    return push(out, end, code)


@helper
def grow_terms(
    count: int,
    pure: bool,
    grammar: Grammar,
    table: FrozenTable,
    stream: Stream,
    library: Library,
    tape: Tape,
) -> None:
    out, give = scratch(TERM_ROOM, np.int64), scratch(TERM_NODES, np.int64)
    units, gaps = scratch(TERM_NODES, np.float64), scratch(TERM_NODES, np.float64)
    library.seed_count = library.count
    known = 0  # terms whose units have been worked out
    for _ in range(2 * count):
        while pure and known < library.count:
            length = library.lengths[known]
            deduce(library.terms[known][:length], known_units(grammar), units, give, gaps)
            library.units[known], known = units[length - 1], known + 1
        if 0 < library.count < count:
            offer(out[: _compose(pure, grammar, stream, out, library)], table, library, tape)


@helper
def grow_monomials(count: int, table: FrozenTable, library: Library, tape: Tape) -> None:
    """Extends a library of variables with their products, degree by degree."""
    out = scratch(TERM_ROOM, np.int64)
    variables, term = library.count, 0
    while term < library.count < count:
        for factor in range(variables):
            if library.count < count:
                end = push_term(out, push_term(out, 0, term, library), factor, library)
                offer(out[: push(out, end, MUL)], table, library, tape)
        term += 1
