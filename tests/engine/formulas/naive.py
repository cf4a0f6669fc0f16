"""Random formulas, and a plain NumPy evaluator to hold the kernels against."""

import numpy as np

from islands.kinds.registry import find_kind
from islands.kinds.settings import resolve
from islands_engine.formulas.evaluation.cases import lay_out
from islands_engine.formulas.model.grammar import make_grammar
from islands_engine.formulas.model.validation import flaw_of
from islands_engine.formulas.problem import build
from islands_engine.formulas.settings import Settings
from islands_engine.formulas.tree.expression import call, constant, fixed, variable, walk
from islands_engine.formulas.tree.nodes import CONSTANT, MAX_SIZE, VARIABLE
from islands_engine.formulas.tree.operators import CODES, OPERATORS
from tests.support import BEYOND_NUMPY

NAMES = ["x", "y", "z"]
ALL = tuple(CODES)
_RENAMED = {
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "pow": "power",
    "neg": "negative",
}
FUNCTIONS = {name: getattr(np, _RENAMED.get(name, name), None) for name in CODES}
FUNCTIONS |= BEYOND_NUMPY | {"cube": lambda a: a * a * a}


def values(expression, inputs, wobble=None):
    """`wobble` disturbs every operator's result, to show where rounding matters."""
    if expression.code == VARIABLE:
        return inputs[int(expression.value)]
    if expression.code == CONSTANT:
        return np.full(inputs.shape[1], expression.value)
    arguments = [values(child, inputs, wobble) for child in expression.children]
    with np.errstate(all="ignore"):
        result = FUNCTIONS[OPERATORS[expression.code].name](*arguments)
        return result * (1 + 1e-14 * wobble.uniform(-1, 1, len(result))) if wobble else result


def steady(expression, inputs, rng):
    """The rows on which rounding inside the formula does not decide its value."""
    exact = values(expression, inputs)
    trials = [values(expression, inputs, rng) for _ in range(16)]
    return np.isclose(trials, exact, rtol=1e-10, atol=0, equal_nan=True).all(axis=0)


def random_expression(rng, depth, operators=ALL):
    if depth == 1 or rng.random() < 0.15:
        numbers = [0, 1, -1, 2, 3, 0.5, -2, np.pi, 1e-30, 1e25, *rng.normal(0, 2, 8)]
        if rng.random() < 0.65:
            return variable(int(rng.integers(3)))
        number = rng.choice(numbers)
        return (fixed if number in numbers[:7] and rng.random() < 0.5 else constant)(number)
    code = CODES[rng.choice(operators)]
    return call(
        code, *[random_expression(rng, depth - 1, operators) for _ in OPERATORS[code].slopes]
    )


def nodes_of(expression):
    """As they are printed, whether or not a number is fixed."""
    return [(node.code, node.value) for node in walk(expression)]


def depth_of(expression):
    return 1 + max(map(depth_of, expression.children), default=0)


def problem_for(inputs, target, recipe="pools", **settings):
    names = NAMES[: len(inputs)]
    data = {"table": lay_out(inputs, target), "rows": len(target), "target": "t"}
    own, _ = resolve(find_kind("formulas"), recipe, settings)
    return build(data | {"variables": dict(zip(names, names, strict=True))}, Settings(**own), {})


def is_sound(tree, columns):
    return not flaw_of(tree, make_grammar(Settings(max_size=MAX_SIZE), columns, {}), MAX_SIZE)
