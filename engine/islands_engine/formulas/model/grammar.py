"""What formulas may be made of, in the form that compiled code reads."""

from typing import Annotated, Any

import numba
import numpy as np

from islands_engine.errors import InputError, unknown
from islands_engine.formulas.evaluation.cases import MAX_COLUMNS
from islands_engine.formulas.settings import Settings
from islands_engine.formulas.tree.expression import Custom
from islands_engine.formulas.tree.nodes import (
    MAX_DEPTH,
    MAX_NODES,
    MAX_PARAMETERS,
    MAX_PARTS,
    Tree,
    arity_of,
    code_of,
    depth_of,
    find_parts,
    size_of,
    start_of,
)
from islands_engine.formulas.tree.operators import (
    BUILT_IN,
    CODE_COUNT,
    CODES,
    DIV,
    MUL,
    NEG,
    OPERATORS,
    OTHER_NAMES,
    PDIV,
    POW,
    SUB,
)
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import helper

RAMPED, FULL, GROW, TAPER = range(4)
_GROWTH_CODES = {"ramped": RAMPED, "full": FULL, "grow": GROW, "taper": TAPER}

# The ways in which a formula is made: first afresh, then from parents.
VARIATIONS = (
    *("random", "sum", "product", "ratio"),
    *("crossover", "swap", "subtree", "stray", "point", "constant", "hoist", "copy"),
    *("graft", "replace", "regrow", "powers", "loosen"),
    "guess",
)
RANDOM, SUM, PRODUCT, RATIO = range(4)
CROSSOVER, SWAP, SUBTREE, STRAY, POINT, NUDGE, HOIST, COPY = range(4, 12)
GRAFT, REPLACE, REGROW, POWERS, LOOSEN, GUESS = range(12, len(VARIATIONS))
_MOST_LISTED = 64
MAX_GROUPS = 32
TERM_NODES = 32  # the most in a term of a library, or in a group
# Up to the default size, formulas have so many nodes before trimming and so many parameters.
_USUAL_SIZE, _USUAL_NODES, _USUAL_PARAMETERS = 128, 255, 31
_SIZE_PER_TERM = 4  # `+ c*x`

_GRAMMAR = np.dtype(
    [
        ("allowed", int),  # bit i is set if operator i may appear
        ("known", int),  # likewise, for those that a stored formula may have
        ("operator_count", int),
        ("operators", int, (CODE_COUNT,)),
        ("commonness", float, (CODE_COUNT,)),  # running totals, by code
        ("columns", int),
        ("positive", np.uint8, (MAX_COLUMNS,)),  # the columns with no negative value
        ("column_odds", float, (MAX_COLUMNS,)),  # running totals
        ("constant_count", int),
        ("constants", float, (_MOST_LISTED,)),
        ("constant_range", float),
        ("max_size", int),
        ("max_nodes", int),
        ("room", int),  # words in a buffer where a tree is put together, and may be too long
        ("prune_depth", int),
        ("max_parameters", int),  # no more than the cases can pin down
        ("growth", int),
        ("first_depth", int),
        ("fresh_odds", float, (GUESS,)),  # running totals, by variation
        ("child_odds", float, (GUESS,)),
        # See constraints.py.
        ("constrained", int),
        ("max_depth", int),
        ("max_constants", int),
        ("costed", int),
        ("costs", float, (CODE_COUNT,)),
        ("never_inside", int, (CODE_COUNT,)),  # by the outer code, the inner ones as bits
        # See template.py.
        ("parts", int),
        ("has_form", int),  # if not, the loss sees the values of the one tree that evolves
        ("part_takes", np.uint8, (MAX_PARTS, MAX_COLUMNS)),
        ("blank", int, (MAX_NODES,)),  # the least formula
        ("blank_length", int),
        # See units.py.
        ("has_units", int),
        ("constants_have_units", int),
        ("units", float, (MAX_COLUMNS + 1,)),  # of the inputs and then the target
        ("part_units", float, (MAX_PARTS,)),  # NaN for a part that may have any
        ("groups", int, (MAX_GROUPS, TERM_NODES)),  # products of powers of the inputs:
        ("group_lengths", int, (MAX_GROUPS,)),
        ("scale_count", int),  # first those with the target's units,
        ("group_count", int),  # then those with none
    ],
    align=True,
)
Grammar = Annotated[Any, numba.from_dtype(_GRAMMAR)]


def code_named(name: str, custom: Custom) -> int:
    codes = CODES | {operator.name: code for code, operator in custom.items()}
    codes |= {BUILT_IN[code].symbol: code for code in range(POW + 1)}
    if (name := name if name in codes else OTHER_NAMES.get(name, name)) not in codes:
        raise unknown("operator", name, filter(str.isidentifier, codes))
    return codes[name]


def make_grammar(settings: Settings, columns: int, custom: Custom) -> Any:
    codes = sorted({code_named(name, custom) for name in settings.operators})
    if not codes:
        raise InputError("formulas need at least one operator")
    if len(settings.constants) > _MOST_LISTED:
        raise InputError(f"at most {_MOST_LISTED} constants may be listed")
    odds = np.array([getattr(settings, f"{name}_odds") for name in VARIATIONS[:GUESS]], float)
    odds[SWAP] /= 2  # it gives two children
    if not settings.fit:
        odds[SUM:CROSSOVER] = odds[GRAFT:] = 0
    is_fresh = np.arange(GUESS) < CROSSOVER
    if not (odds[is_fresh].any() and odds[~is_fresh].any()):
        raise InputError("some kind of fresh formula and some kind of child need odds above 0")

    grammar = np.zeros(1, _GRAMMAR)[0]
    # A leading minus sign is a subtraction from nothing, or a factor of -1.
    grammar["allowed"] = sum(1 << code for code in codes) | (SUB in codes or MUL in codes) << NEG
    known = [*range(len(OPERATORS)), *custom]
    grammar["known"] = sum(1 << code for code in known)
    grammar["operator_count"], grammar["operators"][: len(codes)] = len(codes), codes
    grammar["commonness"][codes] = [(BUILT_IN | dict(custom))[code].commonness for code in codes]
    grammar["commonness"] = np.cumsum(grammar["commonness"])
    grammar["columns"], grammar["column_odds"][:columns] = columns, 1 + np.arange(columns)
    grammar["constant_count"] = len(settings.constants)
    grammar["constants"][: len(settings.constants)] = settings.constants
    grammar["constant_range"], grammar["max_size"] = settings.constant_range, settings.max_size
    grammar["prune_depth"] = min(
        filter(None, (settings.prune_depth, settings.max_depth)), default=0
    )
    grammar["first_depth"] = min(settings.first_depth, grammar["prune_depth"] or MAX_DEPTH)
    grammar["growth"], grammar["part_units"] = _GROWTH_CODES[settings.growth], np.nan
    grammar["max_constants"], grammar["blank_length"] = MAX_NODES, 1
    nodes, parameters = _USUAL_NODES, _USUAL_PARAMETERS
    if settings.max_size > _USUAL_SIZE:
        nodes = 2 * settings.max_size
        parameters = min(settings.max_size // _SIZE_PER_TERM + 1, MAX_PARAMETERS)
    grammar["max_nodes"], grammar["max_parameters"] = nodes, parameters
    grammar["room"] = 4 * (nodes + 1)
    grammar["fresh_odds"] = np.cumsum(odds * is_fresh)
    grammar["child_odds"] = np.cumsum(odds * ~is_fresh)
    return grammar


def printable(grammar: Any) -> int:
    """The operators that a finished formula may have: `pdiv` is printed as plain division."""
    return int(grammar["allowed"] | (grammar["allowed"] >> PDIV & 1) << DIV)


@helper
def allows(grammar: Grammar, code: int) -> bool:
    return grammar.allowed >> code & 1 != 0


@helper
def uses_allowed(tree: Tree, grammar: Grammar) -> bool:
    """A template may use any operator."""
    used, roots = 0, scratch(MAX_PARTS, np.int64)
    roots[0] = len(tree) - 1
    for root in roots[: find_parts(tree, roots) if grammar.parts else 1]:
        for node in tree[start_of(tree, root) : root + 1]:
            used |= (arity_of(node) > 0) << (code_of(node) & 63)
    return not used & ~grammar.allowed


@helper
def fits_limits(tree: Tree, grammar: Grammar) -> bool:
    size = size_of(tree)
    if size > grammar.max_size or len(tree) > grammar.max_nodes:
        return False
    return size <= MAX_DEPTH or depth_of(tree) <= MAX_DEPTH


@helper
def is_legal(tree: Tree, grammar: Grammar) -> bool:
    return fits_limits(tree, grammar) and uses_allowed(tree, grammar)
