import math

import numpy as np
import pytest
from scipy.optimize import minimize

import islands
from islands_engine.errors import InputError
from tests.support import evaluate

RNG = np.random.default_rng(0)
A, B = RNG.uniform(1, 4, (2, 400))
LAW = 3.7 * A * np.exp(-0.45 * B)
SKEWED = LAW * np.exp(RNG.normal(0, 0.2, 400))


def quantile(prediction, target):
    error = target - prediction
    return 0.9 * error if error > 0 else -0.1 * error


def poisson(prediction, target):
    return prediction - target - target * math.log(prediction / target)


def search(y, epochs=60, **options):
    return islands.run({"a": A, "b": B, "y": y}, epochs=epochs, seed=1, workers=1, **options)


def huber(error, delta):
    return np.where(abs(error) > delta, delta * (2 * abs(error) - delta), error**2)


LOSSES = {
    "absolute": lambda f, y: abs(f - y),
    "huber": lambda f, y: huber(f - y, 0.3),
    "relative": lambda f, y: ((f - y) / y) ** 2,
    "logarithmic": lambda f, y: np.log(f / y) ** 2,
    quantile: np.vectorize(quantile),
    poisson: np.vectorize(poisson),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_constants_are_fitted_to_the_loss_that_was_asked_for(loss):
    weights = np.linspace(0.2, 3, 400)

    def measure(predictions):
        return np.average(LOSSES[loss](predictions, SKEWED), weights=weights)

    result = islands.run(
        {"a": A, "b": B, "w": weights, "y": SKEWED},
        **{"loss": loss, "weights": "w", "guess": "2*a*exp(-0.3*b)", "set": {"huber_delta": 0.3}},
        **{"epochs": 5, "seed": 1, "workers": 1},
    )
    least = minimize(
        lambda c: measure(c[0] * A * np.exp(c[1] * B)),
        [3.7, -0.45],
        method="Nelder-Mead",
        options={"xatol": 1e-9, "fatol": 1e-13},
    )
    assert result.guesses[0]["loss"] == pytest.approx(least.fun, rel=2e-5)
    for row in result.front:
        assert measure(evaluate(row.program, {"a": A, "b": B})) == pytest.approx(row.loss)


@pytest.mark.parametrize("loss", ["absolute", "huber", "relative", "logarithmic", quantile])
def test_an_exact_law_is_found_and_ends_the_run_under_any_loss(loss):
    result = search(LAW, epochs=200, loss=loss)
    assert (result.stop, result.best.program) == ("solved", "3.7*a*exp(-0.45*b)")


@pytest.mark.parametrize(("loss", "error"), [("absolute", 1e-5), ("huber", 3e-3)])
def test_gross_outliers_do_not_hide_a_law_from_a_robust_loss(loss, error):
    spoilt = LAW + (np.arange(400) % 20 == 0) * np.random.default_rng(1).uniform(10, 60, 400)
    found, squared = (
        evaluate(search(spoilt, loss=name).best.program, {"a": A, "b": B})
        for name in (loss, "squared")
    )
    assert np.median(abs(found / LAW - 1)) < error
    assert np.median(abs(squared / LAW - 1)) > 0.2


def test_under_log_loss_the_formula_is_a_probability():
    chance = 1 / (1 + np.exp(-(3 * A - 4 * B + 2)))
    y = 1.0 * (np.random.default_rng(2).random(400) < chance)
    result = search(y, loss="logistic", max_size=12)
    for row in result.front:
        p = evaluate(row.program, {"a": A, "b": B})
        assert -np.log(np.where(y, p, 1 - p)).mean() == pytest.approx(row.loss)
        assert row.size <= 12
    assert abs(evaluate(result.best.program, {"a": A, "b": B}) - chance).mean() < 0.04


@pytest.mark.parametrize(
    ("loss", "y", "cause"),
    [
        ("relative", np.floor(LAW), "never 0"),
        ("logarithmic", LAW - 2, "above 0"),
        ("hubre", LAW, "the nearest is 'huber'"),
        (lambda f, y: f - y, LAW, "may not be negative"),
        (lambda f: f * f, LAW, "a prediction and a target"),
        (lambda f, y: math.sqrt(-1 - f * f), LAW, "not finite"),
    ],
)
def test_a_loss_that_cannot_work_is_refused(loss, y, cause):
    with pytest.raises(InputError, match=cause):
        search(y, loss=loss)


def test_a_form_is_not_wrapped_in_the_link_twice():
    table = {"x": np.arange(8.0), "y": [0, 0, 1, 0, 1, 0, 1, 1]}
    with pytest.raises(islands.InputError, match="leave it out"):
        islands.run(table, loss="logistic", form="logistic(f(x))")
