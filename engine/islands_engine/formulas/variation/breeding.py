"""Breeding by chance alone, a batch at a time."""

import numpy as np

from islands_engine.chance import Stream, below, choose
from islands_engine.formulas.model.grammar import (
    CROSSOVER,
    GRAFT,
    RANDOM,
    STRAY,
    SWAP,
    Grammar,
    fits_limits,
)
from islands_engine.formulas.model.template import confine, draw_part
from islands_engine.formulas.tree.nodes import MAX_DEPTH, Tree, part_root, splice, start_of
from islands_engine.formulas.variation.mutation import cross, vary
from islands_engine.formulas.variation.random_trees import fresh_tree
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Ints, helper, kernel
from islands_engine.programs import NOBODY, Matings, Programs, copy_words

_WORK_PER_NODE = 3


@helper
def _deliver(child: Tree, mother: Tree, children: Programs, index: int, grammar: Grammar) -> int:
    """Stores a child or, if it is too large, its mother. Returns the work."""
    if 2 * len(child) > min(grammar.max_size, MAX_DEPTH) or grammar.has_form:
        child = child if fits_limits(child, grammar) else mother
    children.info[index].length = copy_words(child, 0, len(child), children.code[index], 0)
    return _WORK_PER_NODE * len(child)


@helper
def _implant(
    tree: Tree, part: int, shoot: Tree, grammar: Grammar, stream: Stream, out: Ints
) -> int:
    """Writes a formula of the template with one part replaced, and returns the length."""
    length = splice(tree, part_root(tree, part), shoot, out)
    confine(out[:length], grammar, stream)
    return length


@kernel
def generate(children: Programs, grammar: Grammar, stream: Stream) -> int:
    """Draws each child's variation, and writes a random tree for it. Returns the work."""
    out, whole = scratch(grammar.room, np.int64), scratch(grammar.room, np.int64)
    first_turn, work = below(stream, 2 * grammar.first_depth), 0
    for index in range(len(children.info)):
        info = children.info[index]
        info.variation = choose(stream, grammar.fresh_odds)
        tree = grammar.blank[: grammar.blank_length]
        for part in range(max(grammar.parts, 1)):
            child = out[: fresh_tree(grammar, first_turn + index, stream, out)]
            if grammar.parts:
                child = whole[: _implant(tree, part, child, grammar, stream, whole)]
            work += _deliver(child, tree, children, index, grammar) * (info.variation == RANDOM)
            tree = children.code[index][: info.length]
    return 3 * work


@kernel
def breed(
    parents: Programs, matings: Matings, children: Programs, grammar: Grammar, stream: Stream
) -> int:
    """Draws each child's variation and applies it. A guided one starts as a copy."""
    out, whole = scratch(grammar.room, np.int64), scratch(grammar.room, np.int64)
    work, part, point, donor, twin = 0, 0, 0, 0, False
    for index in range(len(children.info)):
        info, mating = children.info[index], matings[index]
        info.variation = SWAP if twin else choose(stream, grammar.child_odds)
        if twin:
            elder = matings[index - 1]
            mating.mother, mating.father, point, donor = elder.father, elder.mother, donor, point
        elif info.variation == STRAY:
            mating.mother = mating.anyone
        mother = parent = parents.code[mating.mother][: parents.info[mating.mother].length]
        father = parents.code[mating.father][: parents.info[mating.father].length]
        info.niche = parents.info[mating.mother].niche  # until it has been scored
        if grammar.parts:
            part = part if twin else draw_part(grammar, stream)
            hers, his = part_root(mother, part), part_root(father, part)
            mother = mother[start_of(mother, hers) : hers + 1]
            father = father[start_of(father, his) : his + 1]
        if info.variation == SWAP:
            if not twin:
                point, donor = below(stream, len(mother)), below(stream, len(father))
            length, twin = cross(mother, point, father, donor, grammar, stream, out), not twin
        else:
            length = vary(info.variation, mother, father, grammar, stream, out)
            if CROSSOVER < info.variation < GRAFT:
                mating.father = NOBODY
        child = out[:length]
        if grammar.parts:
            child = whole[: _implant(parent, part, child, grammar, stream, whole)]
        work += _deliver(child, parent, children, index, grammar)
    return work
