"""Which numbers in a user's guess are starting values."""

import re
from collections.abc import Sequence

import numpy as np

from engine.formulas.expression import Expression, constant, from_tree, to_tree
from engine.formulas.fitted.constants import SLACK
from engine.formulas.operators import MUL
from engine.formulas.parse import parse

_ROUND_DECIMAL = re.compile(r"(?<![\w.])(?<![eE][-+])\d{1,3}\.[05]?0*(?![\w.])")


def loosen(text: str, names: Sequence[str]) -> np.ndarray:
    """All are, except a `1` that is no factor and a whole exponent, written with no point."""
    nudged = _ROUND_DECIMAL.sub(lambda number: repr(float(number[0]) + SLACK), text)
    return to_tree(_free_factors(from_tree(parse(nudged, names))))


def _free_factors(expression: Expression) -> Expression:
    children = [
        constant(child.value + SLACK)
        if expression.code == MUL and child in (constant(1), constant(-1))
        else _free_factors(child)
        for child in expression.children
    ]
    return expression._replace(children=tuple(children))
