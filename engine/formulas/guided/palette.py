"""A palette is a few dozen distinct small terms with their values, drawn anew for each child.

Guided breeding tries every term of it against the residuals, at a few nanoseconds each.
"""

import math

import numpy as np

from engine.chance import Stream, below, choose, uniform
from engine.formulas.cases import TARGET
from engine.formulas.desk import TERM_NODES, Desk
from engine.formulas.evaluate import forward
from engine.formulas.fitted.constants import push_factor
from engine.formulas.form import takes
from engine.formulas.grammar import SEED_VARIABLES, Grammar, allows
from engine.formulas.lanes import assign, dot, lanesum
from engine.formulas.nodes import (
    ROOM,
    VARIABLE,
    Tree,
    arity_of,
    code_of,
    column_of,
    part_root,
    push,
    push_constant,
    span_of,
    start_of,
    variable,
)
from engine.formulas.operators import ABS, ADD, BINARY, DIV, LOG, MUL, POW, SQRT, SQUARE, SUB
from engine.formulas.units import are_same, deduce
from engine.intrinsics import scratch
from engine.kernels import FrozenTable, Ints, helper
from engine.programs import copy_words

NO_TERM = -1
_FAR_FROM_ZERO = 100  # in standard deviations
_SCALE_FREE = (SQUARE, SQRT, LOG, ABS)  # scaling their argument changes nothing that matters
_UNIT_TRIES = 6
_EXPONENTS = (3.0, 3.0, 4.0, 1.5, -0.5)

_total = lanesum(lambda total, a: total + a)
_scatter = lanesum(lambda total, a, mean: (a - mean).times_plus(a - mean, total))


@helper
def push_term(out: Ints, end: int, term: int, desk: Desk) -> int:
    return copy_words(desk.terms[term], 0, desk.term_lengths[term], out, end)


@helper
def offer(tree: Tree, table: FrozenTable, desk: Desk) -> int:
    """Adds a term and returns its number, or that of a multiple of it that is already there.

    A term that is long, constant or not finite is `NO_TERM`.
    """
    slot, rows = desk.term_count, table.shape[1]
    if len(tree) > TERM_NODES:
        return NO_TERM
    values = desk.term_values[slot]
    assign(values, rows, forward(tree, table, 0, rows, False, desk))
    energy, mean = dot(rows, values, values), _total(rows, values) / rows
    scatter = _scatter(rows, values, mean)
    desk.spent += 80
    if not (1e-200 < energy < 1e200 and scatter > 1e-26 * energy):
        return NO_TERM
    key = abs(dot(rows, values, table[TARGET]) / math.sqrt(energy)) * (2 + scatter / energy)
    twin = NO_TERM
    for term in range(slot):
        twin = max(twin, term if abs(desk.term_keys[term] - key) < 1e-13 * key else NO_TERM)
    if twin != NO_TERM:
        return twin
    desk.term_keys[slot], desk.term_means[slot] = key, mean
    desk.term_spreads[slot], desk.barred[slot] = math.sqrt(scatter / rows), False
    desk.term_lengths[slot] = copy_words(tree, 0, len(tree), desk.terms[slot], 0)
    desk.term_count += 1
    return slot


@helper
def _seed_variable(column: int, centring: bool, table: FrozenTable, desk: Desk) -> None:
    """A column such as a timestamp is of most use measured from a point in its range."""
    tree, rows = scratch(3, np.int64), table.shape[1]
    tree[0], length = variable(column), 1
    mean = _total(rows, table[column]) / rows
    if centring and mean * mean > _FAR_FROM_ZERO**2 * _scatter(rows, table[column], mean) / rows:
        length = push(tree, push_constant(tree, 1, -mean), ADD)
    offer(tree[:length], table, desk)


@helper
def seed_variables(
    parent: Tree, grammar: Grammar, table: FrozenTable, stream: Stream, desk: Desk
) -> None:
    """Starts a palette with the variables; of very many, the parent's and a few others."""
    desk.term_count = desk.log_count = 0
    centring = allows(grammar, ADD) and below(stream, 2) == 0
    if grammar.columns <= SEED_VARIABLES or grammar.parts:
        for column in range(grammar.columns):
            if takes(grammar, desk.part, column) and desk.term_count < 2 * SEED_VARIABLES:
                _seed_variable(column, centring, table, desk)
    else:
        for node in parent:
            if code_of(node) == VARIABLE and desk.term_count < 2 * SEED_VARIABLES:
                _seed_variable(column_of(node), centring, table, desk)
        for _ in range(SEED_VARIABLES):
            column = choose(stream, grammar.column_odds[: grammar.columns])
            if desk.term_count < SEED_VARIABLES or not below(stream, 4):
                _seed_variable(column, centring, table, desk)
    desk.variable_count = desk.seed_count = desk.term_count


@helper
def seed_subtrees(parent: Tree, most: int, table: FrozenTable, stream: Stream, desk: Desk) -> None:
    if not len(parent):
        return
    root = part_root(parent, desk.part)
    for index in range(start_of(parent, root), root + 1):
        if arity_of(parent[index]) and below(stream, span_of(parent[root])) < 2 * most:
            if desk.term_count < 4 * SEED_VARIABLES:
                offer(parent[start_of(parent, index) : index + 1], table, desk)


@helper
def seed_groups(
    most: int, grammar: Grammar, table: FrozenTable, stream: Stream, desk: Desk
) -> None:
    """Adds products of powers of the inputs that have no units. The small ones come first."""
    count = grammar.group_count - grammar.scale_count
    for _ in range(most if count and not grammar.parts else 0):
        group = grammar.scale_count + int(count * uniform(stream) ** 1.5)
        offer(grammar.groups[group][: grammar.group_lengths[group]], table, desk)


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
        if may_scale and code not in _SCALE_FREE and (below(stream, 2) or not 0.03 < size < 30):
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
