"""Fills a palette with terms that are made from those in it already."""

import math

import numpy as np

from islands_engine.chance import Stream, below, choose, uniform
from islands_engine.formulas.evaluation.tape import TERM_NODES, Desk
from islands_engine.formulas.model.grammar import Grammar, allows
from islands_engine.formulas.model.parameters import push_factor
from islands_engine.formulas.model.units import are_same, deduce
from islands_engine.formulas.tree.nodes import (
    ROOM,
    push,
    push_constant,
)
from islands_engine.formulas.tree.operators import (
    ABS,
    ADD,
    BINARY,
    DIV,
    EXP,
    LOG,
    MUL,
    POW,
    SQRT,
    SQUARE,
    SUB,
)
from islands_engine.formulas.variation.guided.term_library import NO_TERM, offer, push_term
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import FrozenTable, Ints, helper
from islands_engine.jit.lanes import WIDTH

_SCALE_FREE = (SQUARE, SQRT, LOG, ABS)  # scaling their argument changes nothing that matters
_UNIT_TRIES = 6
_EXPONENTS = (3.0, 3.0, 4.0, 1.5, -0.5)


@helper
def _draw(seeds: int, stream: Stream, desk: Desk) -> int:
    """A seed half the time. Of the other terms the early ones are small, and are drawn most."""
    if below(stream, 2) or seeds == desk.term_count:
        return below(stream, seeds)
    return seeds + int((desk.term_count - seeds) * uniform(stream) ** 2)


@helper
def _draw_with_units(units: float, unlike: int, seeds: int, stream: Stream, desk: Desk) -> int:
    for _ in range(_UNIT_TRIES):
        term = _draw(seeds, stream, desk)
        if term != unlike and are_same(desk.term_units[term], units):
            return term
    return NO_TERM


@helper
def _draw_operation(
    seeds: int, grammar: Grammar, stream: Stream, desk: Desk
) -> tuple[int, int, int]:
    """An operator and its arguments. In a pure palette their units suit it, or it is a quotient."""
    code = choose(stream, grammar.commonness)
    first, second = _draw(seeds, stream, desk), _draw(seeds, stream, desk)
    if desk.pure and code in (ADD, SUB):
        alike = _draw_with_units(desk.term_units[first], first, seeds, stream, desk)
        if alike != NO_TERM or are_same(desk.term_units[first], 0.0):
            return code, first, alike
    elif desk.pure and code > SQRT and code not in _SCALE_FREE:
        number = _draw_with_units(0.0, NO_TERM, seeds, stream, desk)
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
    out: Ints, end: int, code: int, term: int, grammar: Grammar, stream: Stream, desk: Desk
) -> int:
    """Measures a function's argument from one of its values, for a step, a kink or a peak there."""
    centre = desk.term_values[term, below(stream, WIDTH)]
    steepness = _jitter(stream) / desk.term_spreads[term]
    is_peak = code == EXP and allows(grammar, SQUARE)
    if not is_peak and code not in _SCALE_FREE:
        end, centre = push_factor(out, end, steepness), steepness * centre
    end = push(out, push_constant(out, end, -centre), ADD)
    return push_factor(out, push(out, end, SQUARE), -steepness * steepness) if is_peak else end


@helper
def _compose(seeds: int, grammar: Grammar, stream: Stream, out: Ints, desk: Desk) -> int:
    """Writes an operator over earlier terms. New constants suit the magnitudes that they meet."""
    code, first, second = _draw_operation(seeds, grammar, stream, desk)
    may_shift = not desk.pure or are_same(desk.term_units[first], 0.0)
    size = abs(desk.term_means[first]) + desk.term_spreads[first]
    if code == DIV and not below(stream, 6):
        return push(out, push_term(out, push_constant(out, 0, 1.0), first, desk), DIV)
    end = push_term(out, 0, first, desk)
    may_scale = allows(grammar, MUL)
    if not BINARY >> code & 1:
        movable = may_scale and may_shift and allows(grammar, ADD) and code not in (SQRT, LOG)
        if movable and not below(stream, 4):
            end = _centre(out, end, code, first, grammar, stream, desk)
        elif may_scale and code not in _SCALE_FREE and (below(stream, 2) or not 0.03 < size < 30):
            reach = desk.term_spreads[first] if below(stream, 2) else size
            end = push_factor(out, end, _jitter(stream) / reach)
    elif code == POW and below(stream, 4):
        end = push_constant(out, end, _EXPONENTS[below(stream, len(_EXPONENTS))])
    elif code in (ADD, SUB) and may_shift and (second == NO_TERM or not below(stream, 3)):
        unit = 0.03 < size < 30 and below(stream, 2)
        end = push_constant(out, end, 1.0 if unit else 0.5 * size * _jitter(stream))
    else:
        end = push_term(out, end, second, desk)
        ratio = size / (abs(desk.term_means[second]) + desk.term_spreads[second])
        if may_scale and code in (ADD, SUB) and not 0.03 < ratio < 30:
            end = push_factor(out, end, ratio * _jitter(stream))
    return push(out, end, code)


@helper
def grow_terms(
    count: int, grammar: Grammar, table: FrozenTable, stream: Stream, desk: Desk
) -> None:
    out = scratch(ROOM, np.int64)
    units, give = scratch(TERM_NODES, np.float64), scratch(TERM_NODES, np.int64)
    seeds = desk.seed_count = desk.term_count
    known = 0  # terms whose units have been worked out
    for _ in range(2 * count):
        while desk.pure and known < desk.term_count:
            length = desk.term_lengths[known]
            deduce(desk.terms[known][:length], grammar.units, units, give)
            desk.term_units[known], known = units[length - 1], known + 1
        if 0 < desk.term_count < count:
            offer(out[: _compose(seeds, grammar, stream, out, desk)], table, desk)


@helper
def grow_monomials(count: int, table: FrozenTable, desk: Desk) -> None:
    """Extends a palette of variables with their products, degree by degree."""
    out = scratch(ROOM, np.int64)
    variables, term = desk.term_count, 0
    while term < desk.term_count < count:
        for factor in range(variables):
            if desk.term_count < count:
                end = push_term(out, push_term(out, 0, term, desk), factor, desk)
                offer(out[: push(out, end, MUL)], table, desk)
        term += 1
