"""Breeding by chance alone, a batch at a time."""

import numpy as np

from engine.chance import Stream, below, choose
from engine.formulas.generate import fresh_tree
from engine.formulas.grammar import CROSSOVER, GRAFT, RANDOM, STRAY, SWAP, Grammar
from engine.formulas.nodes import ROOM, Tree, size_of
from engine.formulas.vary import cross, vary
from engine.kernels import helper, kernel, scratch
from engine.programs import NOBODY, Programs, copy_words

_WORK_PER_NODE = 3


@helper
def _deliver(child: Tree, mother: Tree, children: Programs, index: int, grammar: Grammar) -> int:
    """Stores a child or, if it is too large, its mother. Returns the work."""
    if 2 * len(child) > grammar.max_size and size_of(child) > grammar.max_size:
        child = mother
    children.info[index].length = copy_words(child, 0, len(child), children.code[index], 0)
    return _WORK_PER_NODE * len(child)


@kernel
def generate(children: Programs, grammar: Grammar, stream: Stream) -> int:
    """Draws each child's variation, and writes a random tree for it. Returns the work."""
    out = scratch(ROOM, np.int64)
    first_turn, work = below(stream, 2 * grammar.first_depth), 0
    for index in range(len(children.info)):
        variation = children.info[index].variation = choose(stream, grammar.fresh_odds)
        tree = out[: fresh_tree(grammar, first_turn + index, stream, out)]
        work += _deliver(tree, tree, children, index, grammar) * (variation == RANDOM)
    return 3 * work


@kernel
def breed(parents: Programs, children: Programs, grammar: Grammar, stream: Stream) -> int:
    """Draws each child's variation and applies it. A guided one starts as a copy."""
    out = scratch(ROOM, np.int64)
    work, point, donor, twin = 0, 0, 0, False
    for index in range(len(children.info)):
        info = children.info[index]
        info.variation = SWAP if twin else choose(stream, grammar.child_odds)
        if twin:
            elder = children.info[index - 1]
            info.mother, info.father, point, donor = elder.father, elder.mother, donor, point
        elif info.variation == STRAY:
            info.mother = info.id
        mother = parents.code[info.mother][: parents.info[info.mother].length]
        father = parents.code[info.father][: parents.info[info.father].length]
        if info.variation == SWAP:
            if not twin:
                point, donor = below(stream, len(mother)), below(stream, len(father))
            length, twin = cross(mother, point, father, donor, grammar, stream, out), not twin
        else:
            length = vary(info.variation, mother, father, grammar, stream, out)
            if CROSSOVER < info.variation < GRAFT:
                info.father = NOBODY
        work += _deliver(out[:length], mother, children, index, grammar)
    return work
