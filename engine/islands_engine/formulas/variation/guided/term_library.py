"""A palette is a few dozen distinct small terms with their values, drawn anew for each child.

Guided breeding tries every term of it against the residuals, at a few nanoseconds each.
"""

import math

import numpy as np

from islands_engine.chance import Stream, below, choose, uniform
from islands_engine.formulas.evaluation.cases import TARGET
from islands_engine.formulas.evaluation.tape import TERM_NODES, Desk
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.model.grammar import SEED_VARIABLES, Grammar, allows
from islands_engine.formulas.model.template import takes
from islands_engine.formulas.tree.nodes import (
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
from islands_engine.formulas.tree.operators import ADD
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import FrozenTable, Ints, helper
from islands_engine.jit.lanes import assign, dot, lanesum
from islands_engine.programs import copy_words

NO_TERM = -1
_FAR_FROM_ZERO = 100  # in standard deviations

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
    parent: Tree, only_its: bool, grammar: Grammar, table: FrozenTable, stream: Stream, desk: Desk
) -> None:
    """Starts a palette with the variables; of very many, the parent's and a few others."""
    desk.term_count = desk.log_count = 0
    centring = allows(grammar, ADD) and below(stream, 2) == 0
    if not only_its and (grammar.columns <= SEED_VARIABLES or grammar.parts):
        for column in range(grammar.columns):
            if takes(grammar, desk.part, column) and desk.term_count < 2 * SEED_VARIABLES:
                _seed_variable(column, centring, table, desk)
    else:
        for node in parent:
            if code_of(node) == VARIABLE and desk.term_count < 2 * SEED_VARIABLES:
                _seed_variable(column_of(node), centring, table, desk)
        for _ in range(0 if only_its else SEED_VARIABLES):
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
