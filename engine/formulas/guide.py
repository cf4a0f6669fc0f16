"""The variations that look at the data, a batch at a time."""

import math

import numpy as np

from engine.chance import Stream, below
from engine.formulas.constants import SLACK, add_coefficients, is_exponent
from engine.formulas.desk import MAX_TERMS, Desk
from engine.formulas.graft import graft
from engine.formulas.grammar import (
    CROSSOVER,
    GRAFT,
    LOOSEN,
    POWERS,
    RANDOM,
    REPLACE,
    Grammar,
    allows,
    uses_allowed,
)
from engine.formulas.nodes import (
    MAX_NODES,
    ROOM,
    Tree,
    column_of,
    is_constant,
    push,
    push_constant,
    push_subtree,
    splice,
    value_at,
)
from engine.formulas.operators import MUL, POW
from engine.formulas.palette import grow_terms, push_term, seed_subtrees, seed_variables
from engine.formulas.regress import regress
from engine.formulas.samples import PLAIN, Screen
from engine.kernels import Ints, helper, kernel, scratch
from engine.programs import NOBODY, Programs, copy_words


@helper
def _multiply_by_powers(tree: Tree, grammar: Grammar, stream: Stream, out: Ints, desk: Desk) -> int:
    """Multiplies a subtree by x**0 for each variable of the palette, for fitting to adjust."""
    shoot = scratch(ROOM, np.int64)
    place = below(stream, len(tree))
    place += is_exponent(tree, place)
    end = push_subtree(shoot, 0, tree, place)
    for term in range(min(desk.term_count, 16) if allows(grammar, POW) else 0):
        if grammar.positive[column_of(desk.terms[term, 0])]:
            end = push_constant(shoot, push_term(shoot, end, term, desk), SLACK)
            end = push(shoot, push(shoot, end, POW), MUL)
    return splice(tree, place, shoot[:end], out)


@helper
def _store(tree: Tree, grammar: Grammar, children: Programs, index: int) -> None:
    """Keeps a child that is sound. It may be over the size limit until it has been trimmed."""
    for place in range(len(tree)):
        if is_constant(tree[place]) and not abs(value_at(tree, place)) < math.inf:
            return
    if 0 < len(tree) <= MAX_NODES and uses_allowed(tree, grammar):
        children.info[index].length = copy_words(tree, 0, len(tree), children.code[index], 0)


@kernel
def guide(
    parents: Programs,
    children: Programs,
    grammar: Grammar,
    screen: Screen,
    stream: Stream,
    desk: Desk,
) -> int:
    """Rewrites the children whose variation is a guided one. Returns the work."""
    out, loose = scratch(ROOM, np.int64), scratch(ROOM, np.int64)
    table = screen.tables[PLAIN]
    desk.spent = 0
    for index in range(len(children.info)):
        info = children.info[index]
        tree, length = children.code[index][: info.length], 0
        if RANDOM < info.variation < CROSSOVER:
            length = regress(info.variation, grammar, screen, stream, out, desk)
        elif info.variation in (GRAFT, REPLACE):
            seed_variables(tree, grammar, table, stream, desk)
            seed_subtrees(tree, below(stream, 12), table, stream, desk)
            if below(stream, 2):
                father = parents.code[info.father][: parents.info[info.father].length]
                seed_subtrees(father, 8, table, stream, desk)
            else:
                info.father = NOBODY
            grow_terms(MAX_TERMS >> below(stream, 4), grammar, table, stream, desk)
            length = graft(tree, info.variation == GRAFT, grammar, table, stream, out, desk)
        elif info.variation == POWERS:
            seed_variables(tree, grammar, table, stream, desk)
            length, info.father = _multiply_by_powers(tree, grammar, stream, out, desk), NOBODY
        elif info.variation == LOOSEN:
            info.father = NOBODY
        _store(out[:length], grammar, children, index)
        if info.variation == LOOSEN or (info.variation >= CROSSOVER and not below(stream, 3)):
            length = add_coefficients(children.code[index][: info.length], True, loose)
            _store(loose[:length], grammar, children, index)
    return desk.spent
