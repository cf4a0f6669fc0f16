"""What formulas may be made of, in the form that compiled code reads."""

from typing import Annotated, Any

import numba
import numpy as np

from engine.errors import InputError, unknown
from engine.formulas.cases import MAX_COLUMNS
from engine.formulas.guided.links import LINKS, link_odds
from engine.formulas.nodes import Tree, arity_of, code_of, size_of
from engine.formulas.operators import CODES, DIV, MUL, NEG, OPERATORS, PDIV, SUB
from engine.formulas.settings import Settings
from engine.kernels import helper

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
SEED_VARIABLES = 10  # with more columns than this, a palette gets only some

_GRAMMAR = np.dtype(
    [
        ("allowed", int),  # bit i is set if operator i may appear
        ("operator_count", int),
        ("operators", int, (len(OPERATORS),)),
        ("commonness", float, (len(OPERATORS),)),  # running totals, by code
        ("columns", int),
        ("positive", np.uint8, (MAX_COLUMNS,)),  # the columns with no negative value
        ("column_odds", float, (MAX_COLUMNS,)),  # running totals
        ("constant_count", int),
        ("constants", float, (MAX_CONSTANTS,)),
        ("constant_range", float),
        ("max_size", int),
        ("max_depth", int),
        ("max_free", int),  # constants that the cases can pin down
        ("growth", int),
        ("first_depth", int),
        ("link_odds", float, (len(LINKS),)),
        ("fresh_odds", float, (GUESS,)),  # running totals, by variation
        ("child_odds", float, (GUESS,)),
    ],
    align=True,
)
Grammar = Annotated[Any, numba.from_dtype(_GRAMMAR)]


def make_grammar(
    settings: Settings, positive: np.ndarray, column_odds: np.ndarray | float, max_free: int
) -> Any:
    for name in settings.operators:
        if name not in CODES:
            raise unknown("operator", name, CODES)
    codes = sorted({CODES[name] for name in settings.operators})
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
    grammar["operator_count"], grammar["operators"][: len(codes)] = len(codes), codes
    grammar["commonness"] = np.cumsum(
        [op.commonness * (op.name in settings.operators) for op in OPERATORS]
    )
    grammar["columns"], grammar["positive"][: len(positive)] = len(positive), positive
    grammar["column_odds"][: len(positive)] = np.cumsum(np.broadcast_to(column_odds, len(positive)))
    grammar["constant_count"] = len(settings.constants)
    grammar["constants"][: len(settings.constants)] = settings.constants
    for name in ("constant_range", "max_size", "max_depth"):
        grammar[name] = getattr(settings, name)
    grammar["first_depth"] = min(settings.first_depth, settings.max_depth or settings.first_depth)
    grammar["max_free"], grammar["growth"] = max_free, _GROWTH_CODES[settings.growth]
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
    used = 0
    for node in tree:
        used |= (arity_of(node) > 0) << (code_of(node) & 63)
    return not used & ~grammar.allowed


@helper
def is_legal(tree: Tree, grammar: Grammar) -> bool:
    return size_of(tree) <= grammar.max_size and uses_allowed(tree, grammar)
