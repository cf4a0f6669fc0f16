"""A formula's parameters: where they are, which enter linearly, and how it gets more or fewer."""

import itertools

import numpy as np

from islands_engine.formulas.tree.expression import Expression, constant
from islands_engine.formulas.tree.nodes import (
    CONSTANT,
    REFERENCE,
    Tree,
    arity_of,
    code_of,
    first_child,
    index_of,
    is_among,
    is_constant,
    is_exponent,
    is_parameter,
    is_sum,
    mark_evolving,
    part_root,
    push,
    push_factor,
    push_fixed,
    push_node,
    push_parameter,
    start_of,
    value_at,
)
from islands_engine.formulas.tree.operators import (
    ADD,
    DIV,
    FIXED,
    FUNCTION,
    JOIN,
    MUL,
    NEG,
    PART,
    POW,
    SUB,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper, kernel
from islands_engine.programs import copy_words


@helper
def count_parameters(tree: Tree) -> int:
    count = 0
    for node in tree:
        count += is_parameter(node) - (code_of(node) == FIXED)
    return count


@helper
def is_free(tree: Tree, index: int) -> bool:
    """Whether it is a parameter, and no number that a template holds."""
    is_held = index + 1 < len(tree) and code_of(tree[index + 1]) == FIXED
    return is_parameter(tree[index]) and not is_held


@helper
def find_parameters(tree: Tree, places: Ints) -> int:
    """Lists their places, as many as there is room for, and returns how many it listed."""
    count = 0
    for index in range(len(tree)):
        if is_free(tree, index) and count < len(places):
            places[count] = index
            count += 1
    return count


@helper
def _mark_scalable(tree: Tree, marks: Ints) -> None:
    """From marks on parameters, marks the subtrees that those can multiply by anything."""
    for index in range(len(tree)):
        code = code_of(tree[index])
        if code == REFERENCE:
            marks[index] = marks[part_root(tree, index_of(tree[index]))]
        elif arity_of(tree[index]):
            first, last = marks[first_child(tree, index)], marks[index - 1]
            if code in (ADD, SUB):
                marks[index] = first & last
            else:
                marks[index] = first | last if code == MUL else first & (code in (DIV, NEG, PART))


@helper
def find_linear(tree: Tree, places: Ints, linear: Ints) -> int:
    """Lists a set of the given parameters in which the formula is linear, and counts them."""
    scalable, reached = scratch(len(tree), np.int64), scratch(len(tree), np.int64)
    barred = scratch(len(tree), np.int64)  # parts that also enter in another way
    for index in range(len(tree)):
        scalable[index] = reached[index] = barred[index] = 0
    for place in places:
        scalable[place] = 1
    _mark_scalable(tree, scalable)
    reached[len(tree) - 1], found = 1, 0
    for index in range(len(tree) - 1, -1, -1):
        code = code_of(tree[index])
        if code == REFERENCE:
            barred[part_root(tree, index_of(tree[index])) + 1] |= not reached[index]
        elif not reached[index] or barred[index]:
            continue
        elif code in (ADD, SUB, MUL, DIV, NEG, PART, JOIN):
            first = first_child(tree, index)
            by_first = code != MUL or scalable[first] != 0
            reached[index - 1] = code in (ADD, SUB, JOIN) or not by_first
            reached[first] = by_first
        elif scalable[index]:
            linear[found] = index
            found += 1
    return found


@helper
def _has_offset(tree: Tree) -> bool:
    """Whether a term of the outermost sum is a constant."""
    index = len(tree) - 1
    while index >= 0 and not is_constant(tree[index]):
        index = index - 1 if is_sum(tree[index]) else start_of(tree, index) - 1
    return index >= 0


@helper
def add_coefficients(tree: Tree, everywhere: bool, offset: bool, out: Ints) -> int:
    """Gives each term of the outermost sum a coefficient of 1 if it lacks one, and the sum an
    `offset`. In a template, it does so for each part.

    `everywhere` does so for all sums and arguments, and frees the exponents of sums as well.
    """
    scalable, wanted = scratch(len(tree), np.int64), scratch(len(tree), np.int64)
    evolving = scratch(len(tree) + 1, np.int64)
    mark_evolving(tree, evolving)
    for index in range(len(tree)):
        scalable[index] = is_free(tree, index)
    _mark_scalable(tree, scalable)
    wanted[len(tree) - 1], evolving[len(tree)] = evolving[len(tree) - 1], False
    for index in range(len(tree) - 1, 0, -1):
        node, code = tree[index], code_of(tree[index])
        if arity_of(node):
            takes_terms = is_sum(node) or is_among(code, FUNCTION)
            inner = everywhere and evolving[index] != 0 and takes_terms
            passed = inner or code == PART or (is_sum(node) and wanted[index] != 0)
            wanted[first_child(tree, index)] = wanted[index - 1] = passed
    end = 0
    for index in range(len(tree)):
        end = push_node(out, end, tree[index])
        if is_constant(tree[index]):
            of_sum = everywhere and is_exponent(tree, index) and is_sum(tree[index - 1])
            if of_sum or wanted[index]:
                push_parameter(out, end - 1, value_at(tree, index))
        elif wanted[index] and not scalable[index] and not is_sum(tree[index]):
            end = push_factor(out, end, 1.0)
        if offset and evolving[index] > evolving[index + 1]:
            if not _has_offset(out[start_of(out, end - 1) : end]):
                end = push(out, push_parameter(out, end, 0.0), ADD)
    return end


@kernel
def fix_round_numbers(tree: Tree) -> bool:
    """For a formula that is done with fitting. Its factors and terms of exactly 0, 1 or -1, and its
    whole and half exponents, become part of its shape, so that algebra can use them.

    Returns whether there were any.
    """
    before = count_parameters(tree)
    for index in range(len(tree)):
        value = value_at(tree, index)
        if is_free(tree, index) and (is_exponent(tree, index) or abs(value) == 1 or not value):
            push_fixed(tree, index, value)
    return count_parameters(tree) < before


@kernel
def _find_parameters(tree: Tree, places: Ints, only_linear: bool) -> int:
    every = scratch(len(tree), np.int64)
    count = find_parameters(tree, every)
    if only_linear:
        return find_linear(tree, every[:count], places)
    return copy_words(every, 0, count, places, 0)


def parameter_places(tree: np.ndarray, only_linear: bool = False) -> np.ndarray:
    places = np.empty(len(tree), np.int64)
    return places[: _find_parameters(tree, places, only_linear)]


def as_guess(node: Expression, parent: int = ADD, place: int = 0) -> Expression:
    """Every number is a starting value, but for a whole exponent and a 1 that is no factor, if they
    are written with no decimal point."""
    if node.code == CONSTANT:
        stays = (parent == POW and place == 1) or (abs(node.value) == 1 and parent != MUL)
        return node if stays else constant(node.value)
    return node.over(map(as_guess, node.children, itertools.repeat(node.code), itertools.count()))
