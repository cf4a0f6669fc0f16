"""Works out the units of every node of a formula.

Units are exponents, which add when quantities multiply, so one number stands for them: an exponent
of one base unit, or a blend of all that no two units share. NaN stands for units that are unknown.
"""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.model.grammar import Grammar
from islands_engine.formulas.tree.nodes import (
    CONSTANT,
    MAX_PARTS,
    VARIABLE,
    Tree,
    arity_of,
    code_of,
    first_child,
    index_of,
    is_constant,
    number_at,
)
from islands_engine.formulas.tree.operators import ALIKE, BUILT_IN, CODE_COUNT, PART, POW
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, Ints, helper, kernel

INCONSISTENT = -1
# How a subtree can come to have other units: not at all, by a constant, or by an unknown input.
_RIGID, _BY_CONSTANT, _FREELY = range(3)

_RULES = [BUILT_IN[code].units if code in BUILT_IN else () for code in range(CODE_COUNT)]
_TAKES_NUMBERS = np.array([not rule for rule in _RULES])
_TAKES_ALIKE = np.array([rule == ALIKE for rule in _RULES])
_POWERS = np.array([(*rule, 0, 0)[:2] for rule in _RULES], float)


class KnownUnits(NamedTuple):
    columns: Floats  # of the inputs and then the target
    parts: Floats  # those that a template's parts must have, if they are used more than once


@helper
def known_units(grammar: Grammar) -> KnownUnits:
    return KnownUnits(grammar.units[: grammar.columns + 1], grammar.part_units[:MAX_PARTS])


@helper
def are_same(first: float, second: float) -> bool:
    return abs(first - second) < 1e-8


@helper
def _powers(tree: Tree, index: int) -> tuple[bool, float, float]:
    """Whether its arguments must be pure numbers; if not, the powers of their units in its own."""
    code = code_of(tree[index])
    exponent = number_at(tree, index - 1)
    if code == POW and exponent == exponent:
        return False, exponent, 0.0
    return _TAKES_NUMBERS[code], _POWERS[code, 0], _POWERS[code, 1]


@helper
def deduce(tree: Tree, known: KnownUnits, units: Floats, give: Ints, gaps: Floats) -> None:
    """From the leaves up: each node's units if constants had none, and how they could differ.

    A node's gap is by how much its units miss those asked of it, where nothing can make up for it.
    """
    part = 0
    for index in range(len(tree)):
        node, code, gaps[index] = tree[index], code_of(tree[index]), 0.0
        if not arity_of(node):
            table = known.columns if code == VARIABLE else known.parts
            own = 0.0 if code == CONSTANT else table[index_of(node)]
            units[index] = own if own == own else 0.0
            give[index] = _BY_CONSTANT if code == CONSTANT else _RIGID if own == own else _FREELY
            continue
        a, b = first_child(tree, index), index - 1
        pure, first, second = _powers(tree, index)
        if _TAKES_ALIKE[code]:
            gaps[b] = (units[b] - units[a]) * (give[a] == give[b] == _RIGID)
            leader = b if give[b] < give[a] or is_constant(tree[a]) else a
            units[index], give[index] = units[leader], min(give[a], give[b])
            continue
        for child in (a, b):
            gaps[child] = units[child] * (pure and give[child] == _RIGID)
        units[index] = first * units[a] + second * units[b]
        give[index] = max(give[a] * (first != 0), give[b] * (second != 0))
        if code == PART and math.isfinite(known.parts[part]):
            gaps[b] = (units[b] - known.parts[part]) * (give[b] == _RIGID)
            units[index], give[index] = known.parts[part], _RIGID
        part += code == PART
    root = len(tree) - 1
    if give[root] == _RIGID and math.isfinite(known.columns[-1]):
        gaps[root] = units[root] - known.columns[-1]


@helper
def infer(tree: Tree, known: KnownUnits, needed: Floats) -> int:
    """Writes the units that each node needs, for the whole to have those of the target.

    Returns how many constants need any, or `INCONSISTENT`.
    """
    units, gaps = scratch(len(tree), np.float64), scratch(len(tree), np.float64)
    give, root, count, consistent = scratch(len(tree), np.int64), len(tree) - 1, 0, True
    deduce(tree, known, units, give, gaps)
    needed[root] = known.columns[-1] if math.isfinite(known.columns[-1]) else units[root]
    for index in range(root, -1, -1):
        code = code_of(tree[index])
        consistent &= are_same(gaps[index], 0.0)
        count += code == CONSTANT and not are_same(needed[index], 0.0)
        if not arity_of(tree[index]):
            continue
        a, b = first_child(tree, index), index - 1
        pure, first, second = _powers(tree, index)
        if pure or _TAKES_ALIKE[code] or code == PART:
            needed[a] = needed[b] = 0.0 if pure else needed[index]
        else:
            needed[a], needed[b] = units[a], units[b]
            # The 1 of a reciprocal is the last to be given units.
            reluctant = give[b] == give[a] and abs(number_at(tree, a)) == 1
            taker, power = (
                (b, second) if second and (give[b] > give[a] or reluctant) else (a, first)
            )
            needed[taker] += (needed[index] - units[index]) / power if power else 0.0
    return count if consistent else INCONSISTENT


@kernel
def units_of_nodes(tree: Tree, known: KnownUnits, needed: Floats) -> None:
    infer(tree, known, needed)


@kernel
def gaps_of_nodes(tree: Tree, known: KnownUnits, gaps: Floats) -> None:
    deduce(tree, known, scratch(len(tree), np.float64), scratch(len(tree), np.int64), gaps)
