import numpy as np
import pytest

from islands_engine.formulas.evaluation.cases import lay_out
from islands_engine.formulas.evaluation.tape import tape_for
from islands_engine.formulas.evaluation.values import predict
from islands_engine.formulas.objectives.residuals import Objective, frozen, measure
from islands_engine.formulas.tree.expression import call, to_tree, variable
from islands_engine.formulas.tree.nodes import MAX_SIZE
from islands_engine.formulas.tree.operators import CODES, OPERATORS
from islands_engine.formulas.tree.parsing import parse
from islands_engine.programs import from_words
from tests.engine.formulas import naive

EDGES = [0, 1, 0.5, 2, 3, 15.5, 16, 17, 709.5, 711, 746, 1e-310, 1e-200, 1e12, 1e300, np.inf]
EDGES = np.array([np.nan, *EDGES, *np.negative(EDGES, dtype=float), np.pi, np.pi / 2])


@pytest.mark.parametrize("name", CODES)
def test_each_operator_agrees_with_numpy_to_the_last_digits(name):
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(2, 4000)) * 10.0 ** rng.integers(-12, 12, (2, 4000))
    whole = [rng.normal(0, 3, 512), np.repeat(np.arange(-16, 16) / 2, 16)]
    inputs = np.hstack(
        [whole, rng.uniform(-4, 4, (2, 4000)), wide, np.reshape(np.meshgrid(EDGES, EDGES), (2, -1))]
    )
    expression = call(CODES[name], *map(variable, range(OPERATORS[CODES[name]].arity)))
    ours, theirs = predict(to_tree(expression), inputs), naive.values(expression, inputs)
    # A power's error grows with its logarithm.
    np.testing.assert_allclose(ours, theirs, rtol=1e-12 if name == "pow" else 3e-15, atol=1e-320)


@pytest.mark.parametrize("rows", [1, 13, 16, 300, 1100])
def test_random_trees_agree_with_numpy_nan_and_infinity_included(rows):
    rng = np.random.default_rng(rows)
    inputs = rng.normal(0, 2, (3, rows))
    inputs[:, 1::5] = rng.choice([0, 1, -1, np.inf, -np.inf, np.nan, 1e200], inputs[:, 1::5].shape)
    compared = []
    for _ in range(300):
        expression = naive.random_expression(rng, 5)
        steady = naive.steady(expression, inputs, rng)
        expected = naive.values(expression, inputs)[steady]
        np.testing.assert_allclose(
            predict(to_tree(expression), inputs)[steady], expected, rtol=1e-8
        )
        compared += list(expected)
    assert len(compared) > 0.8 * 300 * rows
    assert np.isnan(compared).any() and (rows == 1 or np.isinf(compared).any())


@pytest.mark.parametrize("rows", [13, 5000])
@pytest.mark.parametrize("absolute", [False, True])
def test_losses_agree_with_numpy_and_are_infinite_outside_a_domain(rows, absolute):
    rng = np.random.default_rng(1)
    inputs, target = rng.uniform(-0.2, 2, (3, rows)), rng.normal(size=rows)
    expressions = [naive.random_expression(rng, 4) for _ in range(200)]
    expressions = [each for each in expressions if naive.steady(each, inputs, rng).all()]
    programs = from_words([to_tree(each) for each in expressions], 31)
    measure(
        programs, Objective(frozen(lay_out(inputs, target)), int(absolute)), 1 / rows, tape_for()
    )
    with np.errstate(all="ignore"):
        errors = abs(np.array([naive.values(each, inputs) for each in expressions]) - target)
        expected = np.nan_to_num(
            (errors if absolute else errors**2).mean(axis=1), nan=np.inf, posinf=np.inf
        )
    np.testing.assert_allclose(programs.info["loss"], expected, rtol=1e-8)
    assert 10 < np.isinf(expected).sum() < len(expected) - 10


@pytest.mark.parametrize(
    "text", ["+".join(["(x + x + x)"] * 330), "sin(x)+(" * 84 + "x" + ")" * 84]
)
def test_the_largest_formulas_fit_in_the_working_memory(text):
    x = np.linspace(0, 1, 3000)
    programs = from_words([parse(text, ["x"])], MAX_SIZE)
    measure(programs, Objective(frozen(lay_out([x], x)), loss=1), 1.0, tape_for())
    assert programs.info["loss"][0] == pytest.approx(np.sum(eval(text, vars(np), {"x": x}) - x))


def test_sines_stay_within_one_so_that_arcsin_can_undo_them():
    near = np.linspace(-1e-7, 1e-7, 20_001)
    assert predict(parse("cos(x)", ["x"]), [near]).max() == 1
    assert predict(parse("cos(x)", ["x"]), [np.pi * np.arange(3.0)]).tolist() == [1, -1, 1]
    assert np.isfinite(predict(parse("arcsin(sin(x))", ["x"]), [np.pi / 2 + near])).all()
