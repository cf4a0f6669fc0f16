import numpy as np
import pytest

from islands_engine.formulas.evaluation.cases import lay_out
from islands_engine.formulas.evaluation.tape import tape_for
from islands_engine.formulas.model.parameters import parameter_places
from islands_engine.formulas.objectives.residuals import Objective, frozen
from islands_engine.formulas.optimize.covariance import Covariance
from islands_engine.formulas.optimize.least_squares import Effort, fit_parameters
from islands_engine.formulas.selection.finishing import _appraise
from islands_engine.formulas.simplify import algebra
from islands_engine.formulas.tree.expression import from_tree, size, to_tree, walk
from islands_engine.formulas.tree.operators import CODES, OPERATORS
from islands_engine.formulas.tree.parsing import parse
from islands_engine.formulas.tree.printing import infix
from islands_engine.programs import from_words
from tests.engine.formulas import naive
from tests.engine.formulas.naive import NAMES
from tests.support import evaluate

RNG = np.random.default_rng(0)
X = np.vstack([RNG.uniform(0.5, 2, (2, 300)), RNG.uniform(-2, 2, 300)])
COLUMNS = dict(zip(NAMES, X, strict=True))
EVERYTHING = naive.problem_for(X, X[0], operators=naive.ALL)


def fitted(text, target):
    tree, objective = parse(text, NAMES), Objective(frozen(lay_out(X, target)))
    places = parameter_places(tree)
    error, _ = fit_parameters(tree, places, objective, Effort(100, 1e-12), tape_for())
    return (
        tree.view(float)[places],
        Covariance(tree, places, objective, tape_for()).errors ** 2,
        error,
    )


def test_linear_constants_agree_with_lstsq():
    design, target = (
        np.transpose([X[0], X[1] * X[2], np.sin(X[2]), X[0] ** 0]),
        RNG.normal(size=300),
    )
    values, variances, error = fitted("7.0*x + 7.0*y*z + 7.0*sin(z) + 7.0", target)
    expected, (residual,), *_ = np.linalg.lstsq(design, target)
    np.testing.assert_allclose(values, expected)
    np.testing.assert_allclose(variances, np.diag(np.linalg.inv(design.T @ design)))
    assert error == pytest.approx(residual)


@pytest.mark.parametrize("name", [name for name in CODES if name not in ("sign", "step")])
def test_each_operators_slopes_agree_with_differences(name):
    form = f"{name}({{}}*x, {{}}*y)" if OPERATORS[CODES[name]].arity == 2 else f"{name}({{}}*x)"
    truth = np.array([0.4, 0.7][: form.count("{")])

    def model(constants):
        return naive.values(from_tree(parse(f"sin({form.format(*constants)} + z)", NAMES)), X)

    if name in ("mul", "div", "pdiv"):  # or the two constants would be one
        form = f"{name}({{}} + x, {{}} + y)"
    values, variances, _ = fitted(f"sin({form.format(*truth * 1.05)} + z)", model(truth))
    jacobian = (
        np.transpose([model(truth + h) - model(truth - h) for h in 1e-6 * np.eye(len(truth))])
        / 2e-6
    )
    np.testing.assert_allclose(values, truth, rtol=1e-9)
    np.testing.assert_allclose(variances, np.diag(np.linalg.inv(jacobian.T @ jacobian)), rtol=1e-5)


def simplified(expression):
    return from_tree(algebra.simplified(to_tree(expression), EVERYTHING.grammar, tape_for()))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(x - x)*sin(y) + z", "z"),
        ("x*y/x", "y"),
        ("2*x + 3*(4 - 1) + x", "3*x + 9"),
        ("z*z*z*z", "z**4"),
        ("sqrt(x)*sqrt(y)", "sqrt(x*y)"),
        ("sqrt(z**2)", "sqrt(z**2)"),
        ("log(exp(z)) + abs(x)", "x + z"),
        ("-1*x + 1", "1 - x"),
        ("2/x + 3/x", "5/x"),
        ("1.0*x*1 + 0.0*y + 0*z", "1*x + 0*y"),
        ("x**1.0*y**1*z**0.0", "x**1*y*z**0"),
        ("cos(-2*z) + sin(-3*z)", "cos(2*z) - sin(3*z)"),
    ],
)
def test_known_simplifications(text, expected):
    assert infix(simplified(from_tree(parse(text, NAMES))), NAMES) == expected


@pytest.mark.parametrize(
    "operators", [naive.ALL, ("add", "sub", "mul", "div", "square", "sqrt", "pow", "neg")]
)
def test_simplifying_keeps_the_values(operators):
    rng, shrunk = np.random.default_rng(3), 0
    for _ in range(1500):
        before = naive.random_expression(rng, 5, operators)
        after = simplified(before)
        parts = [naive.values(node, X) for node in walk(before)]
        if np.all(np.abs(parts) < 1e20) and naive.steady(before, X, rng).all():
            np.testing.assert_allclose(naive.values(after, X), parts[-1], rtol=1e-7, atol=1e-12)
            shrunk += size(after) < size(before)
    assert shrunk > 100


@pytest.mark.parametrize(
    ("guess", "law"),
    [
        ("x*y", "3*x*y/7 + 2"),
        ("x + y + z + x*z", "x - z"),
        ("x**1.2*y**-0.8", "x**1.5/(4*pi*y)"),
        ("exp(-0.3*z**2)", "exp(-z**2/2)/sqrt(2*pi)"),
        ("sin(1.5*z + 0.1)", "3.39*sin(1.7*z)"),
        ("x*sin(6.2 - 1.7*z)", "x*sin(1.7*z)"),
        ("sin(1.7*z + 1.5)", "cos(1.7*z)"),
        ("(z + 3)*(z - 1.5)*(z + 0.5)", "z**3/4 + 3*z**2/4 - 3*z/2 - 2"),
    ],
)
def test_a_right_shape_is_scaled_fitted_trimmed_and_snapped(guess, law):
    problem = naive.problem_for(X, evaluate(law, COLUMNS))
    programs = from_words([parse(guess, NAMES)], problem.width)
    problem.score(programs, np.zeros(problem.max_size + 1), 0)
    problem.confirm(programs)
    assert problem.answer(programs).best["program"] == law


def test_noise_lets_a_constant_snap_only_as_far_as_it_explains():
    for slope, expected in ((2.0002, "2*z"), (2.0374, "2.03")):
        problem = naive.problem_for(X, slope * X[2] + np.random.default_rng(1).normal(0, 0.01, 300))
        programs = from_words([problem.parse("3*z")], problem.width)
        problem.confirm(programs)
        assert problem.answer(programs).best["program"].startswith(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x/z", True),
        ("y/(x - 1)**2", True),
        ("(z + 1)**-2", True),
        ("z/(x + 1)", False),
        ("x**z", False),
    ],
)
def test_a_divisor_that_changes_sign_is_a_pole(text, expected):
    tree = parse(text, NAMES)
    assert (
        _appraise(tree, EVERYTHING.grammar, EVERYTHING.objective.table, tape_for())[1] == expected
    )
