"""The variations that look at the data, a batch at a time."""

import math

import numpy as np

from islands_engine.chance import Stream, below, choose, uniform
from islands_engine.formulas.evaluation.tape import Desk
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.model.grammar import (
    CROSSOVER,
    GRAFT,
    LOOSEN,
    POWERS,
    PRODUCT,
    RANDOM,
    REGROW,
    SEED_VARIABLES,
    SUM,
    Grammar,
    allows,
    uses_allowed,
)
from islands_engine.formulas.model.parameters import SLACK, add_coefficients, is_exponent
from islands_engine.formulas.model.template import draw_part
from islands_engine.formulas.optimize.irls import AFRESH, reweight
from islands_engine.formulas.simplify.algebra import simplify
from islands_engine.formulas.tree.nodes import (
    MAX_NODES,
    ROOM,
    Tree,
    is_constant,
    part_root,
    push,
    push_constant,
    push_subtree,
    shape_key,
    span_of,
    splice,
    start_of,
    value_at,
)
from islands_engine.formulas.tree.operators import MUL, POW
from islands_engine.formulas.variation.guided.composing import grow_monomials, grow_terms
from islands_engine.formulas.variation.guided.grafting import graft
from islands_engine.formulas.variation.guided.reducing import NOT_REDUCED, seed_combinations
from islands_engine.formulas.variation.guided.regression import regress
from islands_engine.formulas.variation.guided.regrowing import regrow
from islands_engine.formulas.variation.guided.term_library import (
    offer,
    push_term,
    seed_groups,
    seed_subtrees,
    seed_variables,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import FrozenTable, Ints, helper, kernel
from islands_engine.jit.lanes import assign, count_negative, divide, multiply
from islands_engine.programs import NOBODY, Matings, Programs, copy_words

_PALETTE = 128  # the most terms; a child gets this, a half, a quarter or an eighth
_FOCUSING = 0.33  # the odds of breeding one subtree of the mother from its own inputs alone
_FOCUS_SPAN, _FOCUS_TRIES = 6, 4
_REDUCING = 0.6  # the odds of looking for combinations of the inputs in the mother,
_STARTING_OVER = 0.4  # and, if she shows some, of keeping nothing else of her


@helper
def _seed_afresh(
    grammar: Grammar, table: FrozenTable, stream: Stream, scale: Ints, desk: Desk
) -> int:
    """With units, the palette may be of pure numbers alone. It then writes a product that has the
    target's units, and returns its length."""
    seed_variables(scale[:0], False, grammar, table, stream, desk)
    if not (desk.pure and grammar.scale_count and below(stream, 2)):
        seed_groups(below(stream, 6) if desk.pure else 0, grammar, table, stream, desk)
        return 0
    desk.term_count, choice = 0, below(stream, grammar.scale_count)
    seed_groups(SEED_VARIABLES, grammar, table, stream, desk)
    desk.variable_count = desk.seed_count = desk.term_count
    return copy_words(grammar.groups[choice], 0, grammar.group_lengths[choice], scale, 0)


@helper
def _fresh(
    form: int,
    scale: Tree,
    grammar: Grammar,
    table: FrozenTable,
    stream: Stream,
    out: Ints,
    desk: Desk,
) -> int:
    """Regression on the target over `scale`: on random terms, or on whole polynomials."""
    rows = table.shape[1]
    dense = form != PRODUCT and not below(stream, 3)
    if dense:
        grow_monomials(desk.term_count * (1 + below(stream, 12)), table, desk)
    else:
        grow_terms(2 * _PALETTE >> below(stream, 4), grammar, table, stream, desk)
    targets, weights = reweight(0, table, 0, rows, AFRESH, desk)
    assign(desk.target, rows, targets)
    assign(desk.weights, rows, weights)
    if len(scale):
        values = forward(scale, table, 0, rows, False, desk)
        divide(desk.target, rows, desk.target, values)
        multiply(desk.weights, rows, desk.weights, values)
    end = regress(form, dense, grammar, table, stream, out, desk)
    return push(out, copy_words(scale, 0, len(scale), out, end), MUL) if end and len(scale) else end


@helper
def _multiply_by_powers(
    tree: Tree, grammar: Grammar, table: FrozenTable, stream: Stream, out: Ints, desk: Desk
) -> int:
    """Multiplies a subtree by x**0 for each variable of the palette, for fitting to adjust."""
    shoot = scratch(ROOM, np.int64)
    place = start_of(tree, desk.root) + below(stream, span_of(tree[desk.root]))
    place += is_exponent(tree, place)
    end = push_subtree(shoot, 0, tree, place)
    for term in range(min(desk.term_count, 16) if allows(grammar, POW) else 0):
        if not count_negative(table.shape[1], desk.term_values[term]):
            end = push_constant(shoot, push_term(shoot, end, term, desk), SLACK)
            end = push(shoot, push(shoot, end, POW), MUL)
    return splice(tree, place, shoot[:end], out)


@helper
def _focus(mother: Tree, variation: int, stream: Stream, desk: Desk) -> None:
    """A subtree that only approximates something depends on fewer inputs than the whole does."""
    for _ in range(_FOCUS_TRIES):
        place = below(stream, len(mother))
        if _FOCUS_SPAN <= span_of(mother[place]) < len(mother):
            desk.root, desk.only_root = place, variation == REGROW or below(stream, 2)
            return


@helper
def _child(
    variation: int,
    mother: Tree,
    father: Tree,
    grammar: Grammar,
    table: FrozenTable,
    stream: Stream,
    out: Ints,
    desk: Desk,
) -> int:
    """The parents' subtrees seed the palette, so a part that is right can be used again."""
    scale, length, model = scratch(ROOM, np.int64), NOT_REDUCED, mother
    if variation != POWERS and not grammar.parts:
        if uniform(stream) < _FOCUSING:
            _focus(mother, variation, stream, desk)
            model = mother[start_of(mother, desk.root) : desk.root + 1]
        if uniform(stream) < _REDUCING:
            length = seed_combinations(model, grammar, table, stream, scale, desk)
    focused = len(model) < len(mother)
    if length == NOT_REDUCED:
        seed_variables(model, focused, grammar, table, stream, desk)
    elif focused and length:
        offer(scale[:length], table, desk)
        desk.variable_count = desk.seed_count = desk.term_count
    elif not focused and uniform(stream) < _STARTING_OVER:
        form = choose(stream, grammar.fresh_odds)
        return _fresh(max(form, SUM), scale[:length], grammar, table, stream, out, desk)
    if variation == POWERS:
        return _multiply_by_powers(mother, grammar, table, stream, out, desk)
    if desk.pure:
        seed_groups(below(stream, 6), grammar, table, stream, desk)
    seed_subtrees(model, below(stream, 8), table, stream, desk)
    seed_subtrees(father, 4, table, stream, desk)
    grow_terms(_PALETTE >> below(stream, 4), grammar, table, stream, desk)
    if variation == REGROW:
        return regrow(mother, grammar, table, stream, out, desk)
    return graft(mother, variation == GRAFT, grammar, table, stream, out, desk)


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
    matings: Matings,
    children: Programs,
    grammar: Grammar,
    table: FrozenTable,
    stream: Stream,
    desk: Desk,
) -> int:
    """Rewrites the children whose variation is a guided one. Returns the work."""
    out, loose = scratch(ROOM, np.int64), scratch(ROOM, np.int64)
    desk.spent = 0
    for index in range(len(children.info)):
        info, mating = children.info[index], matings[index]
        tree, length = children.code[index][: info.length], 0
        if mating.mother != NOBODY:  # so that `improve` can tell whether the child is new
            info.niche = shape_key(
                parents.code[mating.mother][: parents.info[mating.mother].length]
            )
        if info.variation > REGROW or (info.variation >= GRAFT and below(stream, 3)):
            mating.father = NOBODY
        desk.part, desk.only_root = draw_part(grammar, stream), info.variation < CROSSOVER
        desk.root = part_root(tree, desk.part)
        desk.pure = grammar.has_units and (
            not grammar.constants_have_units or below(stream, 4) < 1 + 2 * (grammar.scale_count > 0)
        )
        if RANDOM < info.variation < CROSSOVER and grammar.parts:
            length = _child(REGROW, tree, tree[:0], grammar, table, stream, out, desk)
        elif RANDOM < info.variation < CROSSOVER:
            scale = loose[: _seed_afresh(grammar, table, stream, loose, desk)]
            length = _fresh(info.variation, scale, grammar, table, stream, out, desk)
        elif GRAFT <= info.variation <= POWERS:
            father = tree[:0]
            if mating.father != NOBODY:
                father = parents.code[mating.father][: parents.info[mating.father].length]
            length = _child(info.variation, tree, father, grammar, table, stream, out, desk)
        if length and (info.variation < CROSSOVER or info.variation == REGROW):
            length = simplify(out, length, grammar, table, desk) if length <= MAX_NODES else 0
        _store(out[:length], grammar, children, index)
        if info.variation == LOOSEN or not below(stream, 3):
            length = add_coefficients(children.code[index][: info.length], True, False, loose)
            _store(loose[:length], grammar, children, index)
    return desk.spent
