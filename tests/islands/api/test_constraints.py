import ast

import numpy as np
import pytest

import islands
from islands_engine.errors import InputError
from tests.support import evaluate

RNG = np.random.default_rng(0)
COLUMNS = dict(zip("txy", RNG.uniform(0.5, 3, (3, 300)), strict=True))
NOISE = RNG.normal(0, 0.03, 300)
TANGLE = "sin(2*cos(x) + y) + 0.7*exp(t/2)*x**1.3 - 2.2/y"
RECIPES = ["pools", "classic", "random"]


def search(law, noise=0, epochs=40, **options):
    table = COLUMNS | {"z": evaluate(law, COLUMNS) + noise * NOISE}
    result = islands.run(table, epochs=epochs, seed=1, workers=1, **options)
    assert result.front
    for row in result.front if result.loss == "squared" else ():
        errors = evaluate(row.program, COLUMNS) - table["z"]
        assert np.mean(errors**2) == pytest.approx(row.loss, rel=1e-5, abs=1e-20)
    return result


def trees(result):
    return [ast.parse(row.program, mode="eval").body for row in result.front]


def children(node):
    if isinstance(node, ast.UnaryOp):
        return [] if isinstance(node.operand, ast.Constant) else [node.operand]
    return [node.left, node.right] if isinstance(node, ast.BinOp) else getattr(node, "args", [])


def depth(node):
    return 1 + max(map(depth, children(node)), default=0)


def numbers(node):
    if isinstance(getattr(node, "op", None), ast.Pow):
        if ast.unparse(node.right).lstrip("-").removesuffix(".0").isdigit():
            return numbers(node.left)
    return sum(map(numbers, children(node))) if children(node) else ast.unparse(node) not in "txy"


def calls(node):
    return [each for each in ast.walk(node) if isinstance(each, ast.Call)]


@pytest.mark.parametrize("recipe", RECIPES)
def test_depth_is_bounded(recipe):
    def deepest(most):
        return max(map(depth, trees(search(TANGLE, 1, recipe=recipe, set={"max_depth": most}))))

    assert deepest(2) <= 2 < deepest(0) and deepest(3) <= 3


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("most", [0, 2])
def test_the_number_of_constants_is_bounded(recipe, most):
    found = trees(search(TANGLE, 1, recipe=recipe, max_constants=most))
    assert most - 1 <= max(map(numbers, found)) <= most and len(found) > 2


def test_a_law_with_no_constants_is_found_when_none_are_allowed():
    assert search("x*exp(-t)/(x + y)", epochs=200, max_constants=0).stop == "solved"


def test_what_may_not_nest_does_not():
    result = search(TANGLE, 1, set={"never_inside": "function:function,exponent:variable"})
    assert any(calls(tree) for tree in trees(result))
    for tree in trees(result):
        assert all(len(calls(call)) == 1 for call in calls(tree))
        powers = [n for n in ast.walk(tree) if isinstance(getattr(n, "op", None), ast.Pow)]
        assert not any(set(ast.unparse(power.right)) & set("txy") for power in powers)


def test_costs_count_against_the_size_limit_and_are_shown():
    result = search(TANGLE, 1, max_size=20, set={"costs": {"function": 6, "exp": 2}})
    for row, tree in zip(result.front, trees(result), strict=True):
        extra = sum(1 if call.func.id == "exp" else 5 for call in calls(tree))
        assert row.cost == row.size + extra <= 20


def test_a_costly_operator_gives_way_to_a_cheap_one():
    options = {"operators": "mul,square,add", "set": {"costs": "square=9"}}
    assert search("x**2*y", **options).best.program in ("x*x*y", "x*y*x", "y*x*x")


@pytest.mark.parametrize("recipe", RECIPES)
def test_formulas_rise_and_fall_as_asked_although_the_data_do_not(recipe):
    result = search("x + sin(3*x) + (y - 2.2)**2 + t", 1, recipe=recipe, rising="x", falling="y")
    rng = np.random.default_rng(5)
    start = {name: rng.uniform(v.min(), v.max(), 20_000) for name, v in COLUMNS.items()}
    for row in result.front:
        for name, way in (("x", 1), ("y", -1)):
            further = np.minimum(start[name] + rng.exponential(0.1, 20_000), COLUMNS[name].max())
            gain = evaluate(row.program, start | {name: further}) - evaluate(row.program, start)
            assert (way * gain).min() > -1e-6
    assert "t" in result.best.program and "x" in result.best.program


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_formula_has_the_outer_form(recipe):
    result = search(TANGLE, 1, recipe=recipe, form="2.5*exp(-f(t))*g(x, y) + c")
    for row in result.front:
        parts = {name: evaluate(text, COLUMNS) for name, text in row.parts.items()}
        expected = 2.5 * np.exp(-parts["f"]) * parts["g"] + parts["c"]
        np.testing.assert_allclose(evaluate(row.program, COLUMNS), expected)
        for name, takes in {"f": "t", "g": "xy", "c": ""}.items():
            names = {n.id for n in ast.walk(ast.parse(row.parts[name])) if isinstance(n, ast.Name)}
            assert names & set("txy") <= set(takes)


def test_the_parts_of_a_form_are_found():
    result = search("exp(-0.3*t**2)*(x + 2*sin(y))", epochs=200, form="exp(-f(t))*g(x, y)")
    assert result.stop == "solved"
    assert result.best.parts == {"f": "0.3*t**2", "g": "x + 2*sin(y)"}


def test_a_guess_of_the_form_is_fitted_within_it():
    result = search("2*exp(-0.3*t)*x", form="2*exp(-f(t))*g(x)", guess="2*exp(-(0.5*t))*x")
    assert result.guesses[0]["parts"] == {"f": "0.3*t", "g": "x"}


UNITS = {"t": "s", "x": "m", "y": "m/s", "z": "m"}


@pytest.mark.parametrize("recipe", RECIPES)
def test_without_constants_that_have_units_formulas_scale_as_their_units_do(recipe):
    settings = {"constants_have_units": False, "operators": "add,sub,mul,div,sin,sqrt"}
    result = search(TANGLE, 1, recipe=recipe, units=UNITS, set=settings)
    rescaled = {"t": 0.6 * COLUMNS["t"], "x": 1.7 * COLUMNS["x"], "y": 1.7 / 0.6 * COLUMNS["y"]}
    for row in result.front:
        np.testing.assert_allclose(
            evaluate(row.program, rescaled), 1.7 * evaluate(row.program, COLUMNS), atol=1e-9
        )
    assert len(result.front) > 2


def test_the_units_of_constants_are_shown():
    best = search("x + y*t - 4.903*t**2 + 0.37*sin(2.3*t)", epochs=300, units=UNITS).best
    shown = {round(abs(each["value"]), 6): each["unit"] for each in best.constants}
    assert shown == {4.903: "m/s**2", 0.37: "m", 2.3: "1/s"}


def test_a_coefficient_of_one_stays_if_it_carries_units():
    best = search("x + t", epochs=100, units=UNITS).best
    assert [(each["value"], each["unit"]) for each in best.constants] == [(1, "m/s")]


@pytest.mark.parametrize(
    "options", [{"form": "a*x**n"}, {"form": "x**(3/2)*f(t)"}, {"guess": "2*x**(4/3)"}]
)
def test_an_exponent_that_is_a_number_suits_any_units(options):
    assert search("2.6*x**1.5", units=UNITS, **options).stop == "solved"


def test_a_constant_column_is_kept_if_it_has_units():
    table = {
        "L": COLUMNS["x"],
        "g": np.full(300, 9.81),
        "T": 2 * np.pi * (COLUMNS["x"] / 9.81) ** 0.5,
    }
    options = {"units": "L=m,g=m/s^2,T=s", "set": {"constants_have_units": False}}
    assert islands.run(table, epochs=60, seed=1, **options).best.program == "2*pi*sqrt(L/g)"


def test_the_logistic_of_a_probability_counts_in_the_constraints():
    table = COLUMNS | {"z": 1.0 * (np.sin(3 * COLUMNS["x"]) + 10 * NOISE > 0)}
    settings = {"never_inside": "function:function", "costs": "logistic=4", "max_size": 12}
    result = islands.run(table, loss="logistic", set=settings, epochs=40, seed=1)
    for row, tree in zip(result.front, trees(result), strict=True):
        assert len(calls(tree)) == 1 and row.cost == row.size + 3 <= 12


def test_units_of_different_sizes_show_in_the_constants():
    best = search("x + 1000*y", units={"t": "s", "x": "m", "y": "km", "z": "m"}).best
    assert [(each["value"], each["unit"]) for each in best.constants] == [(1000, "m/km")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"guess": "sin(sin(x))", "set": {"never_inside": "sin:sin"}}, "guess nests"),
        ({"guess": "2*x + 3", "max_constants": 1}, "guess has more numbers"),
        ({"guess": "exp(exp(x))", "set": {"max_depth": 2}}, "guess is deeper"),
        ({"guess": "x + t", "units": UNITS}, "guess has units that do not agree"),
        ({"guess": "2*x", "falling": "x"}, "does not keep rising or falling"),
        ({"guess": "x*t", "form": "f(t)*g(x)"}, "does not have the form"),
        ({"form": "f(x)*f(y)"}, "other inputs"),
        ({"form": "f(xx)"}, "unknown variable 'xx'"),
        ({"form": "f(x + y)"}, "takes only inputs"),
        ({"form": "x + y"}, "parts to evolve"),
        ({"form": "exp(t)*f(x)", "units": UNITS}, "form has units that do not agree"),
        ({"form": "a*x + b", "max_constants": 1}, "more constants"),
        ({"form": "exp(f(x)) + g(y)", "max_size": 3}, "form is over max_size"),
        ({"rising": "x", "falling": "x"}, "both rising and falling"),
        ({"recipe": "classic", "units": UNITS}, "use div"),
        ({"rising": "q"}, "unknown input 'q'"),
        ({"set": {"costs": "sin=dear"}}, "NAME=NUMBER"),
        ({"set": {"never_inside": "sin:coss"}}, "nearest is 'cos"),
        ({"units": UNITS | {"z": "kg"}, "set": {"constants_have_units": False}}, "target's units"),
        ({"units": UNITS | {"z": "m*s"}, "operators": "add,sub,sin"}, "no operator can reach"),
    ],
)
def test_what_is_impossible_is_refused_with_the_reason(options, cause):
    with pytest.raises(InputError, match=cause):
        search("x", **options)
