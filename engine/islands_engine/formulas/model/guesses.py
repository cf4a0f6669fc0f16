"""Which numbers in a user's guess are starting values."""

import re
from collections.abc import Sequence

from islands_engine.formulas.model.parameters import SLACK
from islands_engine.formulas.tree.expression import Expression, Own, constant
from islands_engine.formulas.tree.operators import MUL
from islands_engine.formulas.tree.parsing import read

_ROUND_DECIMAL = re.compile(r"(?<![\w.])(?<![eE][-+])\d{1,3}\.[05]?0*(?![\w.])")


def loosen(text: str, names: Sequence[str], own: Own) -> Expression:
    """All are, except a `1` that is no factor and a whole exponent, written with no point."""
    nudged = _ROUND_DECIMAL.sub(lambda number: repr(float(number[0]) + SLACK), text)
    return _free_factors(read(nudged, names, own))


def _free_factors(expression: Expression) -> Expression:
    children = [
        constant(child.value + SLACK)
        if expression.code == MUL and child in (constant(1), constant(-1))
        else _free_factors(child)
        for child in expression.children
    ]
    return expression.over(children)
