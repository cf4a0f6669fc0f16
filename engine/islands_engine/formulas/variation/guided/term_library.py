"""A term library is a few dozen distinct small terms with their values, drawn anew for each child.

Guided breeding tries every term of it against the residuals, at a few nanoseconds each. It starts
with the variables, then come the other seeds, and then the terms that are composed of those.
"""

import math
from typing import Annotated, Any

import numpy as np

from islands_engine.chance import Stream, below, choose, happens, uniform
from islands_engine.formulas.evaluation.cases import TARGET
from islands_engine.formulas.evaluation.tape import STRIDE, Tape
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.model.grammar import TERM_NODES, Grammar, allows
from islands_engine.formulas.model.template import takes
from islands_engine.formulas.tree.nodes import (
    VARIABLE,
    Tree,
    arity_of,
    code_of,
    index_of,
    leaf,
    push,
    push_parameter,
    start_of,
)
from islands_engine.formulas.tree.operators import ADD
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import FrozenTable, Ints, helper
from islands_engine.jit.lanes import assign, dot, lanesum
from islands_engine.jit.workspaces import PerThread
from islands_engine.programs import copy_words

NO_TERM = -1
MAX_TERMS = 512
TERM_ROOM = 128  # words in a buffer where one is put together
SEED_VARIABLES = 10  # with more columns than this, a library gets only some
_FAR_FROM_ZERO = 100  # in standard deviations
_CENTRING = 0.5  # the odds of measuring such columns from their means
_SPARE_COLUMN = 0.25  # the odds of drawing one more when there are enough

libraries = PerThread(
    [
        ("values", float, (MAX_TERMS, STRIDE)),
        ("logs", float, (MAX_TERMS, STRIDE)),  # of their magnitudes
        ("terms", int, (MAX_TERMS, TERM_NODES)),
        ("lengths", int, (MAX_TERMS,)),
        ("keys", float, (MAX_TERMS,)),  # alike for multiples of one term
        ("means", float, (MAX_TERMS,)),
        ("spreads", float, (MAX_TERMS,)),
        ("units", float, (MAX_TERMS,)),
        ("barred", int, (MAX_TERMS,)),  # whether each may not be chosen just now
        ("count", int),
        ("variable_count", int),
        ("seed_count", int),
        ("log_count", int),  # of the terms whose logarithms have been worked out
    ]
)
Library = Annotated[Any, libraries.type]

_total = lanesum(lambda total, a: total + a)
_scatter = lanesum(lambda total, a, mean: (a - mean).times_plus(a - mean, total))


@helper
def empty(library: Library) -> None:
    library.count = library.log_count = 0


@helper
def take_as_variables(library: Library) -> None:
    """The terms so far stand for the inputs."""
    library.variable_count = library.seed_count = library.count


@helper
def push_term(out: Ints, end: int, term: int, library: Library) -> int:
    return copy_words(library.terms[term], 0, library.lengths[term], out, end)


@helper
def offer(tree: Tree, table: FrozenTable, library: Library, tape: Tape) -> int:
    """Adds a term and returns its number, or that of a multiple of it that is already there.

    A term that is long, constant or not finite is `NO_TERM`.
    """
    slot, rows = library.count, table.shape[1]
    if len(tree) > TERM_NODES:
        return NO_TERM
    values = library.values[slot]
    assign(values, rows, forward(tree, table, 0, rows, False, tape))
    energy, mean = dot(rows, values, values), _total(rows, values) / rows
    scatter = _scatter(rows, values, mean)
    tape.work += 80
    if not (1e-200 < energy < 1e200 and scatter > 1e-26 * energy):
        return NO_TERM
    key = abs(dot(rows, values, table[TARGET]) / math.sqrt(energy)) * (2 + scatter / energy)
    twin = NO_TERM
    for term in range(slot):
        twin = max(twin, term if abs(library.keys[term] - key) < 1e-13 * key else NO_TERM)
    if twin != NO_TERM:
        return twin
    library.keys[slot], library.means[slot] = key, mean
    library.spreads[slot], library.barred[slot] = math.sqrt(scatter / rows), False
    library.lengths[slot] = copy_words(tree, 0, len(tree), library.terms[slot], 0)
    library.count += 1
    return slot


@helper
def _seed_variable(
    column: int, centring: bool, table: FrozenTable, library: Library, tape: Tape
) -> None:
    """A column such as a timestamp is of most use measured from a point in its range."""
    tree, rows = scratch(3, np.int64), table.shape[1]
    tree[0], length = leaf(VARIABLE, column), 1
    mean = _total(rows, table[column]) / rows
    if centring and mean * mean > _FAR_FROM_ZERO**2 * _scatter(rows, table[column], mean) / rows:
        length = push(tree, push_parameter(tree, 1, -mean), ADD)
    offer(tree[:length], table, library, tape)


@helper
def seed_variables(
    parent: Tree,
    only_its: bool,
    part: int,
    grammar: Grammar,
    table: FrozenTable,
    stream: Stream,
    library: Library,
    tape: Tape,
) -> None:
    """Starts a library with the variables; of very many, the parent's and a few others."""
    empty(library)
    centring = allows(grammar, ADD) and happens(stream, _CENTRING)
    if not only_its and (grammar.columns <= SEED_VARIABLES or grammar.has_form):
        for column in range(grammar.columns):
            if takes(grammar, part, column) and library.count < 2 * SEED_VARIABLES:
                _seed_variable(column, centring, table, library, tape)
    else:
        for node in parent:
            if code_of(node) == VARIABLE and library.count < 2 * SEED_VARIABLES:
                _seed_variable(index_of(node), centring, table, library, tape)
        for _ in range(0 if only_its else SEED_VARIABLES):
            column = choose(stream, grammar.column_odds[: grammar.columns])
            if library.count < SEED_VARIABLES or happens(stream, _SPARE_COLUMN):
                _seed_variable(column, centring, table, library, tape)
    take_as_variables(library)


@helper
def seed_subtrees(
    parent: Tree, most: int, table: FrozenTable, stream: Stream, library: Library, tape: Tape
) -> None:
    for index in range(len(parent)):
        if arity_of(parent[index]) and below(stream, len(parent)) < 2 * most:
            if library.count < 4 * SEED_VARIABLES:
                offer(parent[start_of(parent, index) : index + 1], table, library, tape)


@helper
def seed_groups(
    most: int, grammar: Grammar, table: FrozenTable, stream: Stream, library: Library, tape: Tape
) -> None:
    """Adds products of powers of the inputs that have no units. The small ones come first."""
    count = grammar.group_count - grammar.scale_count
    for _ in range(most if count and not grammar.has_form else 0):
        group = grammar.scale_count + int(count * uniform(stream) ** 1.5)
        offer(grammar.groups[group][: grammar.group_lengths[group]], table, library, tape)
