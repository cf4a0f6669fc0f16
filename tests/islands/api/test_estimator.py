import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sympy
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from islands import SymbolicRegressor
from tests.support import evaluate, noisy_table


@pytest.fixture
def noisy():
    frame = pd.DataFrame(noisy_table())
    return frame[["a", "b"]], frame["y"]


@parametrize_with_checks([SymbolicRegressor(epochs=12)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_data_frames_names_are_kept_and_matched():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 2, (30, 3)), columns=["E", "T (°C)", "y"]).assign(c=3.0)
    y = 3 * X["E"] * X["T (°C)"] / X["y"]
    model = SymbolicRegressor(random_state=0).fit(X, y)
    E, T, Y = sympy.symbols("E T_C y")
    assert model.sympy() == 3 * E * T / Y
    assert model.result_.variables == {"E": "E", "T_C": "T (°C)", "y": "y"}
    assert_allclose(model.predict(X[X.columns[::-1]]), y)
    assert "def formula(E, T_C, y, c)" in model.export("python")
    with pytest.raises(ValueError, match="- E"):
        model.predict(X.drop(columns="E"))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_missing_values_raise(noisy, value):
    X, y = noisy
    for bad in [(X.replace(X["a"][3], value), y), (X, y.replace(y[3], value))]:
        with pytest.raises(ValueError, match=r"NaN|infinity"):
            SymbolicRegressor().fit(*bad)


def test_a_repeated_name_and_inputs_that_never_vary():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (30, 2)), columns=["x", "x"])
    y = X.iloc[:, 0] / X.iloc[:, 1]
    assert_allclose(SymbolicRegressor(random_state=0).fit(X, y).predict(X), y)
    flat = SymbolicRegressor(epochs=5, random_state=0).fit(np.ones(X.shape), y)
    assert np.ptp(flat.predict(X)) == 0


def test_the_answer_does_not_depend_on_n_jobs(noisy):
    one, every = (SymbolicRegressor(epochs=15, random_state=3, n_jobs=n) for n in (1, -1))
    assert one.fit(*noisy).front_ == every.fit(*noisy).front_
    other = clone(one).set_params(random_state=4).fit(*noisy)
    assert one.result_.evaluations != other.result_.evaluations


def test_time_limit_caps_the_work(noisy):
    assert SymbolicRegressor(epochs=10**6, time_limit=0.2).fit(*noisy).result_.stop == "time"


def test_any_row_of_the_front_can_be_used_and_pickled(noisy):
    X, y = noisy
    model = SymbolicRegressor(epochs=15, random_state=0).fit(X, y)
    for row in model.front_:
        copy = pickle.loads(pickle.dumps(model)).set_params(size=row["size"])
        assert copy.formula_ == row["program"]
        assert np.mean((copy.predict(X) - y) ** 2) == pytest.approx(row["loss"])
        assert_allclose(model.predict(X, size=row["size"]), evaluate(row["program"], noisy_table()))
    assert not hasattr(clone(model), "formula_")


@pytest.mark.parametrize(("recipe", "power", "total"), [("pools", 2, 1), ("classic", 1, 200)])
def test_the_loss_is_weighted(noisy, recipe, power, total):
    X, y = noisy
    weights = np.random.default_rng(1).exponential(size=len(y))
    model = SymbolicRegressor(epochs=8, recipe=recipe, random_state=0).fit(X, y, weights)
    errors = abs(model.predict(X) - y) ** power
    assert total * np.average(errors, weights=weights) == pytest.approx(model.result_.best.loss)


def test_rows_that_weigh_next_to_nothing_do_not_bend_the_fit():
    x = np.linspace(1, 2, 40)
    y, weights = np.where(np.arange(40) % 5, [3 * x, 0 * x + 0.5], [[50], [1e-14]])
    model = SymbolicRegressor(epochs=10, random_state=0).fit(x[:, None], y, weights)
    assert_allclose(model.predict(x[:, None]), 3 * x, rtol=1e-6)


def test_a_warm_start_keeps_what_was_found():
    X = np.linspace(0.1, 5, 80)[:, None]
    y = (np.sin(7.3 * X + np.sqrt(X) + np.cos(3.1 * X**2)) * np.exp(-X / 2)).ravel()
    guess = "sin(7.3*x0 + sqrt(x0) + cos(3.1*x0**2))*exp(-x0/2)"
    model = SymbolicRegressor(epochs=1, guess=guess, warm_start=True, random_state=0).fit(X, y)
    assert model.set_params(guess=()).fit(X, y).score(X, y) == pytest.approx(1)
    assert model.set_params(warm_start=False).fit(X, y).score(X, y) < 0.999


def test_a_pipeline():
    X = np.random.default_rng(0).uniform(1, 2, (30, 2))
    pipeline = make_pipeline(StandardScaler(), SymbolicRegressor(random_state=0))
    assert pipeline.fit(X, X[:, 0] * X[:, 1]).score(X, X[:, 0] * X[:, 1]) == pytest.approx(1)


def test_a_notebook_shows_it_typeset():
    model, x = SymbolicRegressor(random_state=0), np.arange(1.0, 9)
    assert "text/html" in model._repr_mimebundle_()
    shown = model.fit(pd.DataFrame({"theta": x}), pd.Series(x**2, name="E"))._repr_mimebundle_()
    assert shown["text/latex"] == r"$$E = {\theta}^{2}$$"
    assert "| ✓ | 3 |" in shown["text/markdown"] and not hasattr(model, "_repr_html_")


_GRID_SEARCH = """
import os, sys, threading
import numpy as np, psutil
from sklearn.model_selection import GridSearchCV
from islands import SymbolicRegressor

X = np.random.default_rng(0).uniform(1, 2, (40, 2))
y = X[:, 0] * X[:, 1] ** 2
model = SymbolicRegressor(epochs=15, time_limit=600, n_jobs=2, random_state=0)
model.fit(X, y).fit(X, y)
print(psutil.Process().children(), threading.active_count(), "ray" in sys.modules, os.listdir())

def score(fitted, X, y):
    assert fitted.result_.placement == "process"
    return fitted.score(X, y)

grid = GridSearchCV(model, {"max_size": [1, 9]}, scoring=score, cv=2, n_jobs=2, error_score="raise")
print(grid.fit(X, y).best_params_)
"""


def test_fits_and_a_parallel_grid_search_start_no_ray_and_leave_nothing():
    printed = subprocess.check_output([sys.executable, "-c", _GRID_SEARCH], text=True)
    assert printed.splitlines() == ["[] 1 False []", "{'max_size': 9}"]
