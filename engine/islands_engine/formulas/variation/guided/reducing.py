"""Sees from a parent's slopes whether the inputs matter only through a few combinations.

Inputs along which y has proportional slopes matter only as a weighted sum. And if y = M·F(u), where
M and u are products of powers of those sums, then y's slopes in their logarithms are combinations
of y itself and of one another. A parent need only approximate y to show either, and a library of u
alone has far fewer terms to try.
"""

import numpy as np

from islands_engine.chance import Stream, below, uniform
from islands_engine.formulas.evaluation.cases import WEIGHT
from islands_engine.formulas.evaluation.derivatives import backward_all
from islands_engine.formulas.evaluation.tape import BLOCK, Tape
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.model.grammar import TERM_NODES, Grammar, allows
from islands_engine.formulas.optimize.qr import Solver, absorb, clear, solve
from islands_engine.formulas.simplify.products import push_power
from islands_engine.formulas.tree.nodes import (
    VARIABLE,
    Tree,
    code_of,
    push,
    push_factor,
    push_fixed,
)
from islands_engine.formulas.tree.operators import ADD, DIV, MUL, SUB
from islands_engine.formulas.variation.guided.matching_pursuit import Workspace
from islands_engine.formulas.variation.guided.term_library import (
    SEED_VARIABLES,
    empty,
    offer,
    take_as_variables,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, FloatTable, FrozenTable, Ints, IntTable, helper
from islands_engine.jit.lanes import (
    WIDTH,
    add_multiple,
    address_of,
    assign,
    dot,
    finite_or_zero,
    multiply,
)
from islands_engine.programs import copy_words

NOT_REDUCED = -1
_MOST_PRODUCTS = 5
_NEARLY_ONE = 0.15
_HIGHEST_POWER = 6
# The share of a slope's squared length that may be left unexplained is drawn between these.
_LOOSEST, _TIGHTEST, _STRICTER_FOR_SUMS = 0.03, 3e-4, 0.3


@helper
def _list_inputs(tree: Tree, stream: Stream, inputs: Ints) -> int:
    """The nodes of the variables that it has, in a random order. Returns their count."""
    count = 0
    for node in tree:
        new = code_of(node) == VARIABLE and count < SEED_VARIABLES
        for other in inputs[:count]:
            new = new and other != node
        if new:
            place = below(stream, count + 1)
            inputs[count] = inputs[place]
            inputs[place], count = node, count + 1
    return count


@helper
def _find_sums(
    tree: Tree,
    inputs: Ints,
    tolerance: float,
    sums: IntTable,
    lengths: Ints,
    slopes: FloatTable,
    rows: int,
    tape: Tape,
) -> int:
    """Writes each sum and the slope in it, and returns how many there are."""
    count = 0
    for node in inputs:
        slope = slopes[count]
        assign(slope, rows, 0.0)
        for index in range(len(tree)):
            if tree[index] == node:
                add_multiple(slope, rows, slope, 1.0, tape.slopes[index])
        finite_or_zero(slope, rows, slope)
        home, factor = count, 1.0
        for other in range(count):
            overlap, energy = (
                dot(rows, slope, slopes[other]),
                dot(rows, slopes[other], slopes[other]),
            )
            alike = overlap / energy * overlap > (1 - tolerance) * dot(rows, slope, slope)
            if alike and lengths[other] + 4 <= TERM_NODES // 2:
                home, factor = other, overlap / energy
        end = lengths[home] if home < count else 0
        sums[home, end] = node
        if home == count:
            lengths[home], count = 1, count + 1
        elif abs(abs(factor) - 1) < _NEARLY_ONE:
            lengths[home] = push(sums[home], end + 1, ADD if factor > 0 else SUB)
        else:
            lengths[home] = push(sums[home], push_factor(sums[home], end + 1, factor), ADD)
    return count


@helper
def _find_powers(
    y: Floats, slopes: FloatTable, tolerance: float, powers: FloatTable, rows: int, solver: Solver
) -> int:
    """From y and its slopes in the logarithms, writes the powers in M and then in each u.

    Returns the number of rows, or 0 if they are too many.
    """
    triangle, solution = scratch((WIDTH, WIDTH), np.float64), scratch(WIDTH, np.float64)
    leaders, found = scratch(WIDTH, np.int64), 1
    clear(powers, _MOST_PRODUCTS + 1)
    for place in range(len(slopes)):
        slope, leaders[found] = slopes[place], place
        for column in range(found + 1):
            assign(solver.columns[column], rows, slopes[leaders[column]] if column else y)
        clear(triangle, found)
        absorb(triangle, found, rows, solver)
        left = solve(triangle, found, 0.0, 0, solution, solver)
        if left < tolerance * dot(rows, slope, slope):
            for row in range(found):
                power = np.rint(2 * solution[row]) / 2
                powers[row, place] = power if abs(power) <= _HIGHEST_POWER else 0.0
        elif found > _MOST_PRODUCTS:
            return 0
        else:
            powers[found, place], found = 1.0, found + 1
    return found


@helper
def _push_product(
    out: Ints, sums: IntTable, lengths: Ints, powers: Floats, grammar: Grammar
) -> int:
    """Writes a product of powers, and returns its length; 0 if it has no factor."""
    end = 0
    for sign in (1, -1):
        for place in range(len(lengths)):
            if sign * powers[place] > 0 and end <= TERM_NODES:
                before = end = end if end or sign > 0 else push_fixed(out, 0, 1.0)
                end = copy_words(sums[place], 0, lengths[place], out, end)
                end = push_power(out, end, sign * powers[place], grammar)
                end = push(out, end, MUL if sign > 0 else DIV) if before else end
    return end


@helper
def seed_combinations(
    tree: Tree,
    grammar: Grammar,
    table: FrozenTable,
    stream: Stream,
    scale: Ints,
    workspace: Workspace,
) -> int:
    """Starts a library with the u. Writes M and returns its length, or `NOT_REDUCED`."""
    (library, _, tape, solver), rows = workspace, table.shape[1]
    inputs, lengths = scratch(SEED_VARIABLES, np.int64), scratch(SEED_VARIABLES, np.int64)
    sums, out = scratch((SEED_VARIABLES, TERM_NODES), np.int64), scratch(grammar.room, np.int64)
    powers, y = scratch((WIDTH, WIDTH), np.float64), scratch(BLOCK, np.float64)
    slopes = scratch((SEED_VARIABLES, BLOCK), np.float64)
    inputs = inputs[: _list_inputs(tree, stream, inputs)]
    if len(inputs) < 2 or not (allows(grammar, MUL) and allows(grammar, DIV)):
        return NOT_REDUCED
    multiply(y, rows, table[WEIGHT], forward(tree, table, 0, rows, True, tape))
    backward_all(tree, address_of(table[WEIGHT]), rows, tape)
    tolerance = _LOOSEST * (_TIGHTEST / _LOOSEST) ** uniform(stream)
    count = _find_sums(
        tree, inputs, tolerance * _STRICTER_FOR_SUMS, sums, lengths, slopes, rows, tape
    )
    for place in range(count):
        values = forward(sums[place][: lengths[place]], table, 0, rows, False, tape)
        multiply(slopes[place], rows, slopes[place], values)
    found = _find_powers(y, slopes[:count], tolerance, powers, rows, solver)
    if not 1 < found <= len(inputs):
        return NOT_REDUCED
    empty(library)
    for row in range(1, found):
        length = _push_product(out, sums, lengths[:count], powers[row], grammar)
        offer(out[:length], table, library, tape)
    take_as_variables(library)
    length = _push_product(scale, sums, lengths[:count], powers[0], grammar)
    return length if library.count and length <= TERM_NODES else NOT_REDUCED
