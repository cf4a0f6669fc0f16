"""Reverse-mode differentiation: the slope of a weighted formula in each of its nodes' values."""

import numpy as np

from islands_engine.formulas.evaluation.dispatch import chain
from islands_engine.formulas.evaluation.tape import Tape
from islands_engine.formulas.tree.nodes import (
    CODE_MASK,
    REFERENCE,
    Tree,
    arity_of,
    code_of,
    first_child,
    index_of,
    start_of,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper
from islands_engine.jit.lanes import add_multiple, address_of, assign


@helper
def _propagate(tree: Tree, root: int, wanted: Ints, rows: int, tape: Tape) -> None:
    at, steps, slopes = tape.addresses, tape.steps, tape.slopes
    for index in range(root, start_of(tree, root), -1):
        node = tree[index]
        if wanted[index] == wanted[start_of(tree, index)]:
            continue
        first, last = first_child(tree, index), index - 1
        operands = at[first], steps[first], at[last], steps[last]
        given = (address_of(slopes[index]), at[index], steps[index], *operands)
        for argument in range(arity_of(node)):
            child = last if argument else first
            if wanted[child + 1] > wanted[start_of(tree, child)]:
                key = 2 * (node & CODE_MASK) + argument
                chain(tape.custom_chain, key, rows, address_of(slopes[child]), *given)
                tape.work += 5 + rows // 12


@helper
def _gather_references(tree: Tree, root: int, wanted: Ints, rows: int, tape: Tape) -> None:
    """A part's slope is the sum of those of its uses in this output, which may be none."""
    start, changed = start_of(tree, root), scratch(tape.part_count, np.int64)
    for part in range(tape.part_count):
        changed[part] = not start <= tape.part_places[part] <= root
        if changed[part]:
            assign(tape.slopes[tape.part_places[part]], rows, 0.0)
    for index in range(start, root + 1):
        if code_of(tree[index]) == REFERENCE:
            slope = tape.slopes[tape.part_places[index_of(tree[index])]]
            add_multiple(slope, rows, slope, 1.0, tape.slopes[index])
            changed[index_of(tree[index])] = True
    for part in range(tape.part_count):
        if changed[part]:
            _propagate(tree, tape.part_places[part], wanted, rows, tape)


@helper
def backward(tree: Tree, root: int, wanted: Ints, weights: int, rows: int, tape: Tape) -> None:
    """After `forward`, writes to `tape.slopes` those of the output at `root` in the wanted nodes.

    `wanted[i]` counts those before place i.
    """
    assign(tape.slopes[root], rows, weights)
    _propagate(tree, root, wanted, rows, tape)
    if tape.part_count:
        _gather_references(tree, root, wanted, rows, tape)


@helper
def want(tree: Tree, places: Ints, wanted: Ints) -> None:
    """Makes `wanted` for the nodes at some places, which references may lead to."""
    wanted[0] = 0
    for index in range(len(tree)):
        wanted[index + 1] = code_of(tree[index]) == REFERENCE
    for place in places:
        wanted[place + 1] = 1
    for index in range(len(tree)):
        wanted[index + 1] += wanted[index]


@helper
def want_all(wanted: Ints) -> None:
    for index in range(len(wanted)):
        wanted[index] = index


@helper
def backward_all(tree: Tree, weights: int, rows: int, tape: Tape) -> None:
    wanted = scratch(len(tree) + 1, np.int64)
    want_all(wanted)
    backward(tree, len(tree) - 1, wanted, weights, rows, tape)
