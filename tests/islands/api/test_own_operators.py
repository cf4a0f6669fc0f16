import json
import math
import time
import types
from pathlib import Path

import numba
import numpy as np
import pytest
import sympy

import islands
from islands.outputs.export import export
from islands.outputs.formulas.formula import Formula
from islands_engine.errors import InputError
from tests.islands.outputs.test_export import in_c, in_python, in_sympy
from tests.support import evaluate, write_csv

A, B = np.random.default_rng(0).uniform(-2, 2, (2, 300))
SOURCE = """
import math

def half(x):
    return x / 2

def bump(x):
    return math.exp(-half(x**2)) / max(1, abs(x))

def soften(a, b):
    return math.sqrt(a * a + b * b) - a

def ramp(x):
    if x < -1:
        raise ValueError("too low")
    return half(x * x) if x > 0 else math.atan2(x, 3.0)
"""
OWN = {}
exec(SOURCE, OWN)
bump, soften, ramp = (OWN[name] for name in ("bump", "soften", "ramp"))


def search(y, *own, epochs=300, **options):
    operators = ["add", "sub", "mul", *own]
    table = {"a": A, "b": B, "y": y}
    return islands.run(table, operators=operators, epochs=epochs, seed=1, workers=1, **options)


def test_constants_inside_own_operators_are_fitted_and_exports_hold_them():
    y = 2.6 * np.vectorize(bump)(1.3 * A) + np.vectorize(soften)(B, 0.7)
    result = search(y, bump, soften, guess="2*bump(1.1*a) + soften(b, 0.9)")
    assert result.best.program == "2.6*bump(1.3*a) + soften(b, 0.7)"
    stored = json.loads(json.dumps(result))  # with no code
    for values in (
        Formula.of(stored, result.best).values([A, B], 300),
        in_python(export(stored, result.best, "python"), [A, B]),
        in_c(export(stored, result.best, "c"), [A, B]),
        in_sympy(export(stored, result.best, "sympy"), "ab", [A, B]),
    ):
        np.testing.assert_allclose(values, y, rtol=1e-12)
    assert r"\mathrm{bump}" in export(stored, result.best, "latex")


def test_an_operator_with_branches_is_compiled_and_raising_loses(command):
    y = 3 * np.vectorize(ramp)(0.45 * A) + B
    Path("own.py").write_text(SOURCE)
    write_csv("t.csv", {"a": A, "b": B, "y": y})
    result = search(y, "own.py:ramp", out="r")
    assert result.best.program == "b + 3*ramp(0.45*a)"
    assert "double own_ramp(double a);" in export(result, result.best, "c")
    assert sympy.Function("ramp") in {
        call.func
        for call in sympy.sympify(export(result, result.best, "sympy")).atoms(sympy.Function)
    }
    formula = Formula.of(result, {"program": "ramp(a)"}, {"ramp": ramp})
    np.testing.assert_array_equal(formula.values([np.array([-2.0, 2.0])], 2), [np.nan, 2])
    with pytest.raises(InputError, match="--code"):
        Formula.of(result, result.best).values([A, B], 300)
    printed = command("predict", "r", "t.csv", "--code", "own.py").stdout.splitlines()[1:]
    np.testing.assert_allclose([float(line.split(",")[-1]) for line in printed], y)


@pytest.mark.parametrize(
    ("operators", "law"),
    [
        ("add,mul,tan", "2*tan(0.6*a)"),
        ("add,mul,min,max", "maximum(a, 2*b)"),
        ("add,mul,erf", "b*erf(1.5*a)"),
        ("add,mul,cube", "a**3 + b"),
        ("add,mul,step", "b*step(a)"),
    ],
)
def test_further_operators_are_found_when_named(operators, law):
    y = evaluate(law, {"a": A, "b": B})
    result = islands.run(
        {"a": A, "b": B, "y": y}, operators=operators, epochs=200, seed=1, workers=1
    )
    np.testing.assert_allclose(evaluate(result.best.program, {"a": A, "b": B}), y, atol=1e-11)
    assert result.best.size <= 9


def three(a, b, c):
    return a + b + c


def protected(a, b):
    try:
        return a / b
    except ZeroDivisionError:
        return 1


def wordy(x):
    return len(json.dumps(math.floor(x)))


@pytest.mark.parametrize(
    ("function", "cause"),
    [(three, "one float or two"), (wordy, "cannot compile wordy"), (protected, "with `if`")],
)
def test_an_operator_that_cannot_work_is_refused_briefly(function, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        search(A, function)
    assert len(str(refusal.value)) < 400


def test_a_function_whose_values_have_changed_is_compiled_again():
    def shift(x):
        return x + offset

    for offset in (1.5, 2.5):
        assert search(A, shift, epochs=1).own_operators["shift"]["definition"] == f"a + {offset}"


def halved(x):
    while x != 1:  # for ever, unless it is a power of two
        x /= 2
    return x


def root(x):
    guess = 1.0
    while not abs(guess * guess - x) < 1e-9:  # for ever below 0
        guess = (guess + x / guess) / 2
    return guess


def test_an_endless_loop_costs_only_the_formulas_that_enter_it(caplog):
    result = search(np.sqrt(A * A + 1) + B, root, guess="root(a*a + 1.2) + b")
    assert "root" in result.best.program and result.best.loss < 1e-15
    assert "your function root was still looping" in result.warnings[0] in caplog.text


def test_an_endless_loss_or_helper_does_not_hold_up_the_estimator():
    helpers = types.ModuleType("helpers")
    helpers.halved = numba.njit(halved)

    def loss(prediction, target):
        return (prediction - target) ** 2 * (helpers.halved(3.0) if prediction > 9 else 1)

    model = islands.SymbolicRegressor(loss=loss, epochs=3, random_state=0).fit(A[:, None], 2 * A)
    assert model.formula_ == "2*x0" and "function loss" in model.result_.warnings[0]


def test_an_operator_that_never_returns_when_it_is_first_tried_is_named():
    def stuck(x):
        while True:
            time.sleep(0.01)

    with pytest.raises(InputError, match="cannot compile stuck"):
        search(A, stuck)
