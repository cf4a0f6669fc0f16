import ast

import numpy as np
import pytest

from islands_engine.errors import InputError
from islands_engine.formulas.tree.expression import from_tree, size, to_tree
from islands_engine.formulas.tree.parsing import parse, variable_names
from islands_engine.formulas.tree.printing import infix, sexpr
from tests.engine.formulas import naive
from tests.engine.formulas.naive import NAMES
from tests.support import evaluate


@pytest.mark.parametrize("printer", [infix, sexpr])
def test_printing_then_parsing_gives_the_same_tree(printer):
    rng = np.random.default_rng(0)
    operators = [name for name in naive.ALL if name != "cube"]  # it is read as a power
    for _ in range(2000):
        expression = naive.random_expression(rng, 5, operators)
        again = from_tree(parse(printer(expression, NAMES), NAMES))
        assert naive.nodes_of(again) == naive.nodes_of(expression)


def test_python_reads_infix_text_as_we_do():
    rng = np.random.default_rng(1)
    inputs = rng.uniform(0.5, 2, (3, 5))
    for _ in range(500):
        expression = naive.random_expression(rng, 4, ("add", "sub", "mul", "neg", "square", "sin"))
        values = evaluate(infix(expression, NAMES), dict(zip(NAMES, inputs, strict=True)))
        np.testing.assert_allclose(values.astype(float), naive.values(expression, inputs))


@pytest.mark.parametrize(
    ("text", "printed", "nodes"),
    [
        ("(+ 2 3 (* 4 x) x)", "2 + 3 + 4*x + x", 9),
        ("(- x)", "-x", 2),
        ("(/ (sin x))", "1/sin(x)", 4),
        ("-2*x^2", "-2*x**2", 5),
        ("-x**2", "-x**2", 4),
        ("(-2)**x", "(-2)**x", 3),
        ("x**y**z", "x**y**z", 5),
        ("x - (y - z)", "x - (y - z)", 5),
        ("(sin(x) + ln(y))/pi", "(sin(x) + log(y))/pi", 7),
        ("x**3/4 + 3*x**2/4 - 3*x/2 - 2", "x**3/4 + 3*x**2/4 - 3*x/2 - 2", 21),
    ],
)
def test_known_texts(text, printed, nodes):
    expression = from_tree(parse(text, NAMES))
    assert (infix(expression, NAMES), size(expression)) == (printed, nodes)
    assert ast.parse(printed)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x +", "cannot read"),
        ("sine(x)", "the nearest is 'sin'"),
        ("xx + 1", "the nearest is 'x'"),
        ("sin(x, y)", "takes 1 argument"),
        ("__import__('os')", "unknown function"),
        ("x.real", "cannot contain"),
        ("1e999", "not finite"),
        ("(+ x 1", "closing bracket"),
        ("+".join(["x"] * 400), "at most 2,047"),
        ("+".join(["x"] * 20_000), "at most 2,047"),
        ("(sin " * 5000 + "x" + ")" * 5000, "at most 2,047"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text, NAMES)


def test_headings_become_distinct_names_that_hide_no_function():
    headings = ["E", "gamma", "lambda", "sin", "pi", "θ", "T (°C)", "x", "x", "x_2", "2nd", ""]
    assert variable_names(headings) == [
        *("E", "gamma", "lambda_", "sin_", "pi_", "θ", "T_C", "x", "x_3", "x_2", "x2nd", "x_4")
    ]


def test_a_damaged_tree_is_refused_or_is_still_a_formula():
    rng, refused = np.random.default_rng(2), 0
    for _ in range(1000):
        tree = to_tree(naive.random_expression(rng, 4))
        tree[rng.integers(len(tree))] ^= 1 << int(rng.integers(63))
        if naive.is_sound(tree, 3):
            assert naive.values(from_tree(tree), np.ones((3, 1))).shape == (1,)
            assert np.array_equal(to_tree(from_tree(tree)), tree)
        else:
            refused += 1
    assert refused > 400
