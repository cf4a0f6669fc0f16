"""What formulas may be made of, in the form that compiled code reads."""

from typing import Annotated, Any

import numba
import numpy as np

from islands_engine.errors import InputError, unknown
from islands_engine.formulas.evaluation.cases import MAX_COLUMNS
from islands_engine.formulas.evaluation.tape import MAX_FREE, TERM_NODES
from islands_engine.formulas.settings import Settings
from islands_engine.formulas.tree.expression import Own
from islands_engine.formulas.tree.nodes import (
    MAX_NODES,
    MAX_PARTS,
    Tree,
    arity_of,
    code_of,
    find_parts,
    size_of,
    start_of,
)
from islands_engine.formulas.tree.operators import (
    BUILT_IN,
    CODE_COUNT,
    CODES,
    DIV,
    MARKS,
    MUL,
    NEG,
    OPERATORS,
    OTHER_NAMES,
    PDIV,
    POW,
    SUB,
)
from islands_engine.formulas.variation.guided.transforms import LINKS, link_odds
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
MAX_CONSTANTS = 64
MAX_GROUPS = 32
SEED_VARIABLES = 10  # with more columns than this, a palette gets only some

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
        ("constants", float, (MAX_CONSTANTS,)),
        ("constant_range", float),
        ("max_size", int),
        ("prune_depth", int),
        ("max_free", int),  # constants that the cases can pin down
        ("growth", int),
        ("first_depth", int),
        ("link_odds", float, (len(LINKS),)),
        ("fresh_odds", float, (GUESS,)),  # running totals, by variation
        ("child_odds", float, (GUESS,)),
        # See constraints.py.
        ("constrained", int),
        ("max_depth", int),
        ("max_constants", int),
        ("costed", int),
        ("costs", float, (CODE_COUNT,)),
        ("surcharge", float),  # on every formula
        ("never_inside", int, (CODE_COUNT,)),  # by the outer code, the inner ones as bits
        # See form.py.
        ("parts", int),
        ("part_takes", np.uint8, (MAX_PARTS, MAX_COLUMNS)),
        ("blank", int, (MAX_NODES,)),  # the least formula
        ("blank_length", int),
        # See units.py.
        ("has_units", int),
        ("constants_have_units", int),
        ("units", float, (MAX_COLUMNS + 1,)),  # of the inputs and then the target
        ("groups", int, (MAX_GROUPS, TERM_NODES)),  # products of powers of the inputs:
        ("group_lengths", int, (MAX_GROUPS,)),
        ("scale_count", int),  # first those with the target's units,
        ("group_count", int),  # then those with none
    ],
    align=True,
)
Grammar = Annotated[Any, numba.from_dtype(_GRAMMAR)]


def code_named(name: str, own: Own) -> int:
    codes = CODES | {operator.name: code for code, operator in own.items()}
    codes |= {BUILT_IN[code].symbol: code for code in range(POW + 1)}
    if (name := name if name in codes else OTHER_NAMES.get(name, name)) not in codes:
        raise unknown("operator", name, filter(str.isidentifier, codes))
    return codes[name]


def make_grammar(settings: Settings, columns: int, own: Own) -> Any:
    codes = sorted({code_named(name, own) for name in settings.operators})
    if not codes:
        raise InputError("formulas need at least one operator")
    if len(settings.constants) > MAX_CONSTANTS:
        raise InputError(f"at most {MAX_CONSTANTS} constants may be listed")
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
    known = [*range(len(OPERATORS)), *own, *(MARKS if settings.form else ())]
    grammar["known"] = sum(1 << code for code in known)
    grammar["operator_count"], grammar["operators"][: len(codes)] = len(codes), codes
    grammar["commonness"][codes] = [(BUILT_IN | dict(own))[code].commonness for code in codes]
    grammar["commonness"] = np.cumsum(grammar["commonness"])
    grammar["columns"], grammar["column_odds"][:columns] = columns, 1 + np.arange(columns)
    grammar["constant_count"] = len(settings.constants)
    grammar["constants"][: len(settings.constants)] = settings.constants
    grammar["constant_range"], grammar["max_size"] = settings.constant_range, settings.max_size
    grammar["prune_depth"] = min(
        filter(None, (settings.prune_depth, settings.max_depth)), default=0
    )
    grammar["first_depth"] = min(settings.first_depth, grammar["prune_depth"] or MAX_NODES)
    grammar["max_free"], grammar["growth"] = MAX_FREE, _GROWTH_CODES[settings.growth]
    grammar["max_constants"], grammar["blank_length"] = MAX_NODES, 1
    grammar["link_odds"] = link_odds(int(grammar["allowed"]))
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
    """An outer form may use any operator."""
    used, roots = 0, scratch(MAX_PARTS, np.int64)
    roots[0] = len(tree) - 1
    for root in roots[: find_parts(tree, roots) if grammar.parts else 1]:
        for node in tree[start_of(tree, root) : root + 1]:
            used |= (arity_of(node) > 0) << (code_of(node) & 63)
    return not used & ~grammar.allowed


@helper
def is_legal(tree: Tree, grammar: Grammar) -> bool:
    return size_of(tree) <= grammar.max_size and uses_allowed(tree, grammar)
