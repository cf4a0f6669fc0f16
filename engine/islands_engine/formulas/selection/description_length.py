"""What it costs to write a formula down, in nats: minus the logarithm of how likely it is."""

import math

import numpy as np

from islands_engine.formulas.model.constraints import constants_with_units, cost_of
from islands_engine.formulas.model.grammar import Grammar
from islands_engine.formulas.tree.nodes import (
    VARIABLE,
    Tree,
    arity_of,
    code_of,
    first_child,
    size_of,
    start_of,
    value_at,
)
from islands_engine.formulas.tree.operators import (
    ADD,
    BUILT_IN,
    CODE_COUNT,
    MARKS,
    MUL,
    OWN_COMMONNESS,
    POW,
    SQRT,
    SQUARE,
    SUB,
)
from islands_engine.jit.kernels import helper

FRACTION_COST = 1.5  # that a constant is a fraction,
COST_PER_LOG = 1.8  # and for each factor of e in its numerator and denominator

_COMMONNESS = [
    BUILT_IN[code].commonness if code in BUILT_IN else OWN_COMMONNESS for code in range(CODE_COUNT)
]
_OPERATORS = np.log(90 / np.array(_COMMONNESS)) * [code not in MARKS for code in range(CODE_COUNT)]
_VARIABLE = -math.log(0.4)
# Real laws have a coefficient wherever units call for one, so those come cheap, offsets less so.
_COEFFICIENT, _OFFSET = 0.7, 2.0
_NESTED = 3.0  # more for a function of a function, which laws seldom have and imitations often
_FUNCTIONS = [code for code, each in BUILT_IN.items() if code > SQRT and not each.units]
_IS_FUNCTION = np.isin(np.arange(CODE_COUNT), _FUNCTIONS)
_UNITS = 2.0  # more for a constant that has units
_PER_COST = 1.5  # for each unit of cost that the user adds


@helper
def shape_cost(tree: Tree, grammar: Grammar) -> float:
    """All but the digits of its free constants."""
    cost, variables, last_function = 0.0, 0, -1
    for index in range(len(tree)):
        code = code_of(tree[index])
        variables += code == VARIABLE
        if not arity_of(tree[index]):
            continue
        if _IS_FUNCTION[code]:
            cost += _NESTED * (last_function >= start_of(tree, index))
            last_function = index
        last = abs(value_at(tree, index - 1))
        number = last if last == last else abs(value_at(tree, first_child(tree, index)))
        if code == POW and last == last:
            cost += _OPERATORS[SQUARE]
            if last and 2 * last == np.rint(2 * last):
                parts = last if last == np.rint(last) else 4 * last
                cost += FRACTION_COST + COST_PER_LOG * math.log(parts)
        elif number == number and code == MUL:
            cost += _COEFFICIENT
        elif number == number and code in (ADD, SUB):
            cost += _OFFSET + FRACTION_COST * (number == 1)
        else:
            cost += _OPERATORS[code]
    if grammar.constrained:
        cost += _UNITS * max(constants_with_units(tree, grammar), 0)
        cost += _PER_COST * (cost_of(tree, grammar) - size_of(tree))
    return cost + variables * (_VARIABLE + math.log(grammar.columns))
