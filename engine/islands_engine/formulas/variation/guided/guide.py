"""The variations that look at the data, a batch at a time."""

import math

import numpy as np

from islands_engine.chance import Stream, below, choose, happens
from islands_engine.formulas.evaluation.tape import BLOCK
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.model.grammar import (
    CROSSOVER,
    GRAFT,
    LOOSEN,
    POWERS,
    PRODUCT,
    RANDOM,
    REGROW,
    REPLACE,
    SUM,
    Grammar,
    allows,
    uses_allowed,
)
from islands_engine.formulas.model.parameters import add_coefficients
from islands_engine.formulas.model.template import draw_part
from islands_engine.formulas.objectives.residuals import Objective
from islands_engine.formulas.optimize.irls import AFRESH, reweight
from islands_engine.formulas.simplify.algebra import simplify
from islands_engine.formulas.tree.nodes import (
    Tree,
    is_exponent,
    is_parameter,
    part_root,
    push,
    push_parameter,
    push_subtree,
    span_of,
    splice,
    start_of,
    value_of,
)
from islands_engine.formulas.tree.operators import MUL, POW
from islands_engine.formulas.variation.guided.composing import grow_monomials, grow_terms
from islands_engine.formulas.variation.guided.grafting import graft
from islands_engine.formulas.variation.guided.matching_pursuit import Workspace
from islands_engine.formulas.variation.guided.reducing import NOT_REDUCED, seed_combinations
from islands_engine.formulas.variation.guided.regression import regress
from islands_engine.formulas.variation.guided.regrowing import regrow
from islands_engine.formulas.variation.guided.sensitivity import Scope
from islands_engine.formulas.variation.guided.term_library import (
    SEED_VARIABLES,
    Library,
    empty,
    offer,
    push_term,
    seed_groups,
    seed_subtrees,
    seed_variables,
    take_as_variables,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import FrozenTable, Ints, helper, kernel
from islands_engine.jit.lanes import assign, count_negative, divide, multiply
from islands_engine.programs import NOBODY, Matings, Programs, copy_words

_TERMS, _HALVINGS = (
    128,
    4,
)  # the most in a library; a child gets this, a half, a quarter or an eighth
_MOST_DEGREES = 12  # a dense library has up to so many terms for each variable
_MOST_GROUPS, _MOTHERS_SUBTREES, _FATHERS_SUBTREES = 6, 8, 4  # that seed a library
_MOST_POWERS = 16
_FOCUS_SPAN, _FOCUS_TRIES = 6, 4
# The odds:
_DENSE = 1 / 3  # that a fresh formula is a polynomial, or a ratio of two
_FOCUSING = 0.33  # of breeding one subtree of the mother from its own inputs alone,
_AS_A_WHOLE = 0.5  # and then of grafting only at its root
_REDUCING = 0.6  # of looking for combinations of the inputs in the mother,
_STARTING_OVER = 0.4  # and, if she shows some, of keeping nothing else of her
_WITH_FATHER = 1 / 3  # of using his subtrees
_LOOSENING = 1 / 3  # of giving any child all the coefficients that it can have
_PURE, _PURE_WITH_SCALES = 0.25, 0.75  # of doing without constants that have units
_DIMENSIONLESS = 0.5  # that a fresh formula that does so is a scale times a function of groups


@helper
def _seed_afresh(
    pure: bool,
    grammar: Grammar,
    table: FrozenTable,
    stream: Stream,
    scale: Ints,
    workspace: Workspace,
) -> int:
    """With units, the library may be of pure numbers alone. It then writes a product that has the
    target's units, and returns its length."""
    library, tape = workspace.library, workspace.tape
    seed_variables(scale[:0], False, 0, grammar, table, stream, library, tape)
    if not (pure and grammar.scale_count and happens(stream, _DIMENSIONLESS)):
        seed_groups(below(stream, _MOST_GROUPS) * pure, grammar, table, stream, library, tape)
        return 0
    empty(library)
    seed_groups(SEED_VARIABLES, grammar, table, stream, library, tape)
    take_as_variables(library)
    choice = below(stream, grammar.scale_count)
    return copy_words(grammar.groups[choice], 0, grammar.group_lengths[choice], scale, 0)


@helper
def _fresh(
    tree: Tree,
    shape: int,
    scale: Tree,
    pure: bool,
    grammar: Grammar,
    objective: Objective,
    stream: Stream,
    out: Ints,
    workspace: Workspace,
) -> int:
    """Puts in place of the one tree that evolves a regression on the target over `scale`: on random
    terms, or on whole polynomials."""
    (library, _, tape, _), table, rows = workspace, objective.table, objective.table.shape[1]
    working, shoot = scratch((2, BLOCK), np.float64), scratch(grammar.room, np.int64)
    dense = shape != PRODUCT and happens(stream, _DENSE)
    if dense:
        grow_monomials(library.count * (1 + below(stream, _MOST_DEGREES)), table, library, tape)
    else:
        count = 2 * _TERMS >> below(stream, _HALVINGS)
        grow_terms(count, pure, grammar, table, stream, library, tape)
    addresses = reweight(0, 0, objective, 0, rows, AFRESH, working, tape)
    target, weights = working[0], working[1]
    assign(target, rows, addresses[0])
    assign(weights, rows, addresses[1])
    if len(scale):
        values = forward(scale, table, 0, rows, False, tape)
        divide(target, rows, target, values)
        multiply(weights, rows, weights, values)
    end = regress(shape, dense, target, weights, grammar, table, stream, shoot, workspace)
    if end and len(scale):
        end = push(shoot, copy_words(scale, 0, len(scale), shoot, end), MUL)
    return end and splice(tree, part_root(tree, 0), shoot[:end], out)


@helper
def _multiply_by_powers(
    tree: Tree, root: int, grammar: Grammar, rows: int, stream: Stream, out: Ints, library: Library
) -> int:
    """Multiplies a subtree by x**0 for each variable of the library, for fitting to adjust."""
    shoot = scratch(grammar.room, np.int64)
    place = root - below(stream, span_of(tree[root]))
    place += is_exponent(tree, place)
    end = push_subtree(shoot, 0, tree, place)
    for term in range(min(library.count, _MOST_POWERS) if allows(grammar, POW) else 0):
        if not count_negative(rows, library.values[term]) and end <= grammar.max_nodes:
            end = push_parameter(shoot, push_term(shoot, end, term, library), 0.0)
            end = push(shoot, push(shoot, end, POW), MUL)
    return splice(tree, place, shoot[:end], out)


@helper
def _focus(mother: Tree, scope: Scope, variation: int, stream: Stream) -> Scope:
    """A subtree that only approximates something depends on fewer inputs than the whole does."""
    span = span_of(mother[scope.root])
    for _ in range(_FOCUS_TRIES):
        place = scope.root - below(stream, span)
        if _FOCUS_SPAN <= span_of(mother[place]) < span:
            return Scope(place, variation == REGROW or happens(stream, _AS_A_WHOLE))
    return scope


@helper
def _child(
    variation: int,
    mother: Tree,
    father: Tree,
    part: int,
    pure: bool,
    grammar: Grammar,
    objective: Objective,
    stream: Stream,
    out: Ints,
    workspace: Workspace,
) -> int:
    """The parents' subtrees seed the library, so a subtree that is right can be used again.

    Under a form, a fresh formula is a random one with a whole part regrown.
    """
    (library, _, tape, _), table = workspace, objective.table
    scale, length = scratch(grammar.room, np.int64), NOT_REDUCED
    whole = scope = Scope(part_root(mother, part), variation < CROSSOVER)
    may_narrow = variation != POWERS and not grammar.has_form
    if may_narrow and happens(stream, _FOCUSING):
        scope = _focus(mother, scope, variation, stream)
    subtree, focused = (
        mother[start_of(mother, scope.root) : scope.root + 1],
        scope.root != whole.root,
    )
    if may_narrow and happens(stream, _REDUCING):
        length = seed_combinations(subtree, grammar, table, stream, scale, workspace)
    if length == NOT_REDUCED:
        seed_variables(subtree, focused, part, grammar, table, stream, library, tape)
    elif focused and length:
        offer(scale[:length], table, library, tape)
        take_as_variables(library)
    elif not focused and happens(stream, _STARTING_OVER):
        shape = max(choose(stream, grammar.fresh_odds), SUM)
        return _fresh(
            mother, shape, scale[:length], pure, grammar, objective, stream, out, workspace
        )
    if variation == POWERS:
        return _multiply_by_powers(
            mother, scope.root, grammar, table.shape[1], stream, out, library
        )
    seed_groups(below(stream, _MOST_GROUPS) * pure, grammar, table, stream, library, tape)
    seed_subtrees(subtree, below(stream, _MOTHERS_SUBTREES), table, stream, library, tape)
    seed_subtrees(father, _FATHERS_SUBTREES, table, stream, library, tape)
    grow_terms(_TERMS >> below(stream, _HALVINGS), pure, grammar, table, stream, library, tape)
    if variation in (GRAFT, REPLACE):
        return graft(mother, scope, variation == GRAFT, grammar, objective, stream, out, workspace)
    return regrow(mother, scope, grammar, objective, stream, out, workspace)


@helper
def _store(tree: Tree, grammar: Grammar, children: Programs, index: int) -> None:
    """Keeps a child that is sound. It may be over the size limit until it has been trimmed."""
    for node in tree:
        if is_parameter(node) and not abs(value_of(node)) < math.inf:
            return
    if 0 < len(tree) <= grammar.max_nodes and uses_allowed(tree, grammar):
        children.info[index].length = copy_words(tree, 0, len(tree), children.code[index], 0)


@kernel
def guide(
    parents: Programs,
    matings: Matings,
    children: Programs,
    grammar: Grammar,
    objective: Objective,
    stream: Stream,
    workspace: Workspace,
) -> int:
    """Rewrites the children whose variation is a guided one. Returns the work."""
    out, spare = scratch(grammar.room, np.int64), scratch(grammar.room, np.int64)
    _, pursuit, tape, solver = workspace
    pursuit.work = tape.work = solver.work = 0
    for index in range(len(children.info)):
        info = children.info[index]
        variation, tree, length = info.variation, children.code[index][: info.length], 0
        if variation > REGROW or (variation >= GRAFT and not happens(stream, _WITH_FATHER)):
            matings[index].father = NOBODY
        part, is_fresh = draw_part(grammar, stream), RANDOM < variation < CROSSOVER
        odds = _PURE_WITH_SCALES if grammar.scale_count else _PURE
        pure = grammar.has_units != 0 and (
            not grammar.constants_have_units or happens(stream, odds)
        )
        if is_fresh and not grammar.has_form:
            scale = spare[: _seed_afresh(pure, grammar, objective.table, stream, spare, workspace)]
            length = _fresh(
                tree, variation, scale, pure, grammar, objective, stream, out, workspace
            )
        elif is_fresh or GRAFT <= variation <= POWERS:
            father = tree[:0]
            if not is_fresh and matings[index].father != NOBODY:
                father = parents.code[matings[index].father][
                    : parents.info[matings[index].father].length
                ]
                root = part_root(father, part)
                father = father[start_of(father, root) : root + 1]
            length = _child(
                variation, tree, father, part, pure, grammar, objective, stream, out, workspace
            )
        if length and (is_fresh or variation == REGROW):
            length = simplify(out, length, grammar, tape) if length <= grammar.max_nodes else 0
        _store(out[:length], grammar, children, index)
        if variation == LOOSEN or happens(stream, _LOOSENING):
            length = add_coefficients(children.code[index][: info.length], True, False, spare)
            _store(spare[:length], grammar, children, index)
    return pursuit.work + tape.work + solver.work
