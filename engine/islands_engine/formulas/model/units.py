"""Works out the units of every node of a formula.

Units are exponents, which add when quantities multiply, so one number stands for them: an exponent
of one base unit, or a blend of all that no two units share. NaN stands for units that are unknown.
"""

import math

import numpy as np

from islands_engine.formulas.tree.nodes import (
    ROOM,
    VARIABLE,
    Tree,
    arity_of,
    code_of,
    column_of,
    first_child,
    is_constant,
    number_at,
)
from islands_engine.formulas.tree.operators import ALIKE, BUILT_IN, CODE_COUNT, POW
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, Ints, helper, kernel

INCONSISTENT = -1
# How a subtree can come to have other units: not at all, by a constant, or by an unknown input.
_RIGID, _BY_CONSTANT, _FREELY = range(3)

_RULES = [BUILT_IN[code].units if code in BUILT_IN else () for code in range(CODE_COUNT)]
_TAKES_NUMBERS = np.array([not rule for rule in _RULES])
_TAKES_ALIKE = np.array([rule == ALIKE for rule in _RULES])
_POWERS = np.array([(*rule, 0, 0)[:2] for rule in _RULES], float)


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
def deduce(tree: Tree, columns: Floats, units: Floats, give: Ints) -> bool:
    """From the leaves up: each node's units if constants had none, and how they could differ."""
    consistent = True
    for index in range(len(tree)):
        node = tree[index]
        if not arity_of(node):
            own = columns[column_of(node)] if code_of(node) == VARIABLE else 0.0
            units[index] = own if own == own else 0.0
            give[index] = _BY_CONSTANT if is_constant(node) else _RIGID if own == own else _FREELY
            continue
        a, b = first_child(tree, index), index - 1
        pure, first, second = _powers(tree, index)
        if _TAKES_ALIKE[code_of(node)]:
            consistent &= give[a] > _RIGID or give[b] > _RIGID or are_same(units[a], units[b])
            leader = b if give[b] < give[a] or is_constant(tree[a]) else a
            units[index], give[index] = units[leader], min(give[a], give[b])
            continue
        for child in (a, b):
            consistent &= not pure or give[child] > _RIGID or are_same(units[child], 0.0)
        units[index] = first * units[a] + second * units[b]
        give[index] = max(give[a] * (first != 0), give[b] * (second != 0))
    return consistent


@helper
def infer(tree: Tree, columns: Floats, needed: Floats) -> int:
    """Writes the units that each node needs, for the whole to have those of the last column.

    Returns how many constants need any, or `INCONSISTENT`.
    """
    units, give = scratch(ROOM, np.float64), scratch(ROOM, np.int64)
    consistent, root, count = deduce(tree, columns, units, give), len(tree) - 1, 0
    needed[root] = columns[-1] if math.isfinite(columns[-1]) else units[root]
    consistent &= give[root] > _RIGID or are_same(needed[root], units[root])
    for index in range(root, -1, -1):
        count += is_constant(tree[index]) and not are_same(needed[index], 0.0)
        if not arity_of(tree[index]):
            continue
        a, b = first_child(tree, index), index - 1
        pure, first, second = _powers(tree, index)
        if pure or _TAKES_ALIKE[code_of(tree[index])]:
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
def units_of_nodes(tree: Tree, columns: Floats, needed: Floats) -> None:
    infer(tree, columns, needed)
