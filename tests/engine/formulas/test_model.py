"""Templates: explicit parameters, parts that are used twice, and several outputs."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from islands_engine.formulas.evaluation.cases import WEIGHT, lay_out
from islands_engine.formulas.evaluation.tape import tape_for
from islands_engine.formulas.evaluation.values import values_on
from islands_engine.formulas.model.grammar import GUESS
from islands_engine.formulas.model.parameters import parameter_places
from islands_engine.formulas.model.template import Template
from islands_engine.formulas.model.units import KnownUnits, gaps_of_nodes
from islands_engine.formulas.objectives.residuals import Objective, frozen
from islands_engine.formulas.optimize.covariance import Covariance
from islands_engine.formulas.optimize.least_squares import Effort, fit_parameters
from islands_engine.formulas.simplify.algebra import simplified
from islands_engine.formulas.tree.expression import to_tree
from islands_engine.formulas.tree.nodes import MAX_SIZE
from islands_engine.formulas.tree.parsing import parse
from islands_engine.programs import from_words, words
from tests.engine.formulas import naive
from tests.support import evaluate

RNG = np.random.default_rng(0)
T = np.linspace(0.1, 6, 300)


def free_values(tree):
    return tree.view(float)[parameter_places(tree)].tolist()


@pytest.mark.parametrize(
    ("guess", "free"),
    [
        ("2*x**2 + 1", [2]),
        ("1*x**2.0 + 1.0", [1, 2, 1]),
        ("1/(x**3 - 1)", []),
        ("x**0.5 + 0", [0.5, 0]),
        ("(+ (* 1 x) 1 1.0)", [1, 1]),
    ],
)
def test_a_guess_says_which_numbers_are_fitted_and_none_is_altered(guess, free):
    assert free_values(naive.problem_for([T], T).parse(guess)) == free


def test_a_parameter_is_fitted_though_it_starts_at_a_round_value():
    problem = naive.problem_for([T], 1.5 * T**2.25 + 0.75)
    programs = from_words([problem.parse("1.0*x**2.0 + 1.0")], problem.width)
    programs.info["variation"] = GUESS
    problem.confirm(programs)
    assert free_values(words(programs, 0)) == pytest.approx([1.5, 2.25, 0.75])


def test_fixed_numbers_that_merge_into_another_number_are_fitted():
    problem = naive.problem_for([T], T)
    tree = simplified(parse("(1 + 1)**x + x**3 + 1", ["x"]), problem.grammar, tape_for())
    assert free_values(tree) == [2]


def table_of(targets):
    """Each output after the first has its target and its weights before those of the last."""
    others = [row for target in targets[:0:-1] for row in (target, np.ones(len(T)))]
    table = lay_out([T, *others], targets[0])
    table[2:WEIGHT:2, len(T) :] = 0
    return Objective(frozen(table), outputs=len(targets))


@pytest.mark.parametrize(
    ("outputs", "linear"),
    [
        (["a*t/(k + t) + a*b*exp(-k*t)"], ["a"]),
        (["a*exp(-a*t/k) + b"], ["b"]),
        (["a*exp(-k*t)", "a*k/(b - k)*(exp(-k*t) - exp(-b*t))"], ["a"]),
        (["a*sin(k*t)", "b", "a*cos(k*t) + b*t"], ["a", "b"]),
    ],
)
def test_shared_parameters_and_several_outputs_fit_as_in_scipy(outputs, linear):
    template = Template.read(outputs, ["t"])
    truth = np.array([{"a": 2.0, "k": 0.7, "b": 1.6}[name] for name in template.takes])

    def values(constants):
        known = dict(zip(template.takes, constants, strict=True))
        return np.array([evaluate(text, {"t": T} | known) for text in outputs])

    targets = values(truth) + RNG.normal(0, 0.01, (len(outputs), len(T)))
    theirs = least_squares(
        lambda c: (values(c) - targets).ravel(), truth, "3-point", xtol=1e-14, ftol=1e-14
    )
    tree, objective = to_tree(template.blank), table_of(targets)
    places = parameter_places(tree)
    tree.view(float)[places] = 1.1 * truth
    error, has_settled = fit_parameters(tree, places, objective, Effort(100, 1e-14), tape_for())
    assert has_settled and error == pytest.approx(2 * theirs.cost)
    assert free_values(tree) == pytest.approx(theirs.x, rel=1e-6)
    root = Covariance(tree, places, objective, tape_for()).root
    np.testing.assert_allclose(
        root @ root.T, np.linalg.inv(theirs.jac.T @ theirs.jac), rtol=1e-4, atol=1e-9
    )
    is_linear = np.isin(places, parameter_places(tree, only_linear=True))
    assert sorted(np.array(list(template.takes))[is_linear]) == linear


def test_a_part_that_is_used_twice_has_its_printed_size_and_is_charged_for_once():
    twice = naive.problem_for([T], T, form="f(x)/(1 + f(x))")
    apart = naive.problem_for([T], T, form="f(x)/(1 + g(x))")
    costs = []
    for problem in (twice, apart):
        tree = problem.parse("(2*exp(-3*x))/(1 + 2*exp(-3*x))")
        row = problem.model.describe(tree)
        assert (row["size"], problem.model.inspect(tree)) == (15, (0, 15))
        assert values_on(tree, problem.objective.table)[: len(T)] == pytest.approx(
            evaluate(row["program"], {"x": T})
        )
        problem.variants.whole.judge(programs := from_words([tree], problem.width))
        costs.append((len(parameter_places(tree)), -programs.info["score"][0]))
    assert [count for count, _ in costs] == [2, 4] and costs[0][1] < costs[1][1]


def finished(problem, text):
    problem.confirm(programs := from_words([problem.parse(text)], problem.width))
    return problem.answer(programs).best


def test_protection_is_taken_only_from_divisions_inside_the_parts():
    problem = naive.problem_for(
        [T], 2.5 * T + 1, operators="add,mul,pdiv", form="f(x) + pdiv(x, g(x)) + 0*f(x)", fit=False
    )
    assert finished(problem, "2.5*x + pdiv(x, 0.0) + 0*(2.5*x)")["parts"] == {
        "f": "2.5*x",
        "g": "0",
    }


def test_a_sum_too_long_to_chain_is_left_as_it_is():
    thirds = ["+".join(f"x**{k}" for k in range(start, start + 170)) for start in (3, 173, 343)]
    guess, x = "(" + ")+(".join(thirds) + ")", np.linspace(0.1, 0.9, 20)
    problem = naive.problem_for([x], evaluate(guess, {"x": x}), max_size=MAX_SIZE, fit=False)
    assert finished(problem, guess)["loss"] < 1e-20


def test_an_exponent_that_is_used_twice_raises_units_in_both_places():
    tree = to_tree(Template.read(["x**a*y**a"], ["x", "y"]).blank)
    known = KnownUnits(np.array([1.0, 2.0, 3.0]), np.array([0.0]))
    gaps_of_nodes(tree, known, gaps := np.empty(len(tree)))
    assert not gaps.any()
