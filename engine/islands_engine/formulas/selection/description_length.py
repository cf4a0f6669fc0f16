"""What it costs to write a formula down, in nats: minus the logarithm of how likely it is."""

import math

import numpy as np

from islands_engine.formulas.model.constraints import constants_with_units, cost_of
from islands_engine.formulas.model.grammar import Grammar
from islands_engine.formulas.tree.nodes import (
    REFERENCE,
    VARIABLE,
    Tree,
    arity_of,
    code_of,
    first_child,
    is_among,
    is_constant,
    is_parameter,
    size_of,
    start_of,
    value_of,
)
from islands_engine.formulas.tree.operators import (
    ADD,
    BY_CODE,
    MUL,
    PART,
    POW,
    SQUARE,
    SUB,
    codes_where,
)
from islands_engine.jit.kernels import helper

FRACTION_COST = 1.5  # that a constant is a fraction,
COST_PER_LOG = 1.8  # and for each factor of e in its numerator and denominator

_OPERATORS = np.array([math.log(90 / each.commonness) * bool(each.size) for each in BY_CODE])
_VARIABLE = -math.log(0.4)
# Real laws have a coefficient wherever units call for one, so those come cheap, offsets less so.
_COEFFICIENT, _OFFSET = 0.7, 2.0
_NESTED = 3.0  # more for a function of a function, which laws seldom have and imitations often
_TRANSCENDENTAL = codes_where(lambda each: each.name and not (each.is_arithmetic or each.units))
_UNITS = 2.0  # more for a constant that has units
_PER_COST = 1.5  # for each unit of cost that the user adds


@helper
def shape_cost(tree: Tree, grammar: Grammar) -> float:
    """All but the digits of its parameters. A part that is used twice is charged for once."""
    cost, variables, last_function = 0.0, 0, -1
    for index in range(len(tree)):
        code = code_of(tree[index])
        variables += code in (VARIABLE, REFERENCE)
        if not arity_of(tree[index]):
            continue
        if code == PART and not grammar.has_form:
            break  # what is left is the link of the loss
        if is_among(code, _TRANSCENDENTAL):
            cost += _NESTED * (last_function >= start_of(tree, index))
            last_function = index
        last = tree[index - 1]
        operand = last if is_constant(last) else tree[first_child(tree, index)]
        number, is_fixed = abs(value_of(operand)), not is_parameter(operand)
        if code == POW and is_constant(last):
            cost += _OPERATORS[SQUARE]
            if is_fixed and number:
                parts = number if number == np.rint(number) else 4 * number
                cost += FRACTION_COST + COST_PER_LOG * math.log(parts)
        elif number == number and code == MUL:
            cost += _COEFFICIENT
        elif number == number and code in (ADD, SUB):
            cost += _OFFSET + FRACTION_COST * (is_fixed and number == 1)
        else:
            cost += _OPERATORS[code]
    if grammar.constrained:
        cost += _UNITS * max(constants_with_units(tree, grammar), 0)
        cost += _PER_COST * (cost_of(tree, grammar) - size_of(tree))
    return cost + variables * (_VARIABLE + math.log(grammar.columns))
