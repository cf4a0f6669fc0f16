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

from islands import InputError, SymbolicRegressor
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


DAYS, STEPS = pd.date_range("2024-03-01", periods=20), np.arange(20.0)


def fitted(X, y, **options):
    return SymbolicRegressor(epochs=8, random_state=0, **options).fit(X, y)


def test_a_date_predicts_the_same_however_it_is_held():
    model = fitted(pd.DataFrame({"day": DAYS, "u": STEPS % 3}), 2 * STEPS + STEPS % 3)
    assert model.time_scales_ == {"day": "days since 2024-03-01"}
    assert "days since 2024-03-01" in model.export("python")
    later = pd.Series(pd.to_datetime(["2024-04-01"]))
    kinds = ["M8[s]", "M8[ns]", object, "category", "timestamp[ms][pyarrow]", "date32[pyarrow]"]
    for day in [*map(later.astype, kinds), later.dt.date, later.dt.to_period("D")]:
        table = pd.DataFrame({"u": 1, "day": day})
        assert pickle.loads(pickle.dumps(model)).predict(table) == pytest.approx([63])
    for day in (later.dt.tz_localize("UTC"), later - later, [31.0], [pd.NaT]):
        with pytest.raises(ValueError, match=r"'day' holds .* takes dates with no time zone|NaN"):
            model.predict(pd.DataFrame({"day": day, "u": 1}))


def test_time_zones_name_the_same_moments():
    hours = pd.date_range("2024-03-30 20:00", periods=20, freq="h", tz="Europe/Berlin")
    model = fitted(pd.DataFrame({"t": hours}), 3 * STEPS)
    assert model.time_scales_ == {"t": "hours since 2024-03-30T19:00 UTC"}
    assert_allclose(model.predict(pd.DataFrame({"t": hours.tz_convert("Asia/Tokyo")})), 3 * STEPS)


@pytest.mark.parametrize(
    ("start", "step", "scale"),
    [
        (np.datetime64("1500-01-01"), np.timedelta64(8766, "h"), "years since 1500-01-01"),
        (np.datetime64("2024-03-01"), np.timedelta64(1, "ns"), "nanoseconds since 2024-03-01"),
        (np.timedelta64(0, "s"), np.timedelta64(60, "s"), "minutes"),
    ],
)
def test_arrays_of_times_count_in_a_unit_that_suits_their_span(start, step, scale):
    X = (start + step * np.arange(20))[:, None]
    model = fitted(X, STEPS**2)
    assert (model.formula_, model.time_scales_) == ("x0**2", {"x0": scale})
    assert_allclose(model.predict(X[5:]), STEPS[5:] ** 2)
    with pytest.raises(InputError, match="takes numbers"):
        fitted(STEPS[:, None], STEPS).predict(X)


@pytest.mark.parametrize("y", [DAYS, DAYS.tz_localize("Asia/Tokyo"), DAYS - DAYS[0]])
def test_a_target_of_times_is_predicted_as_times(y):
    X, hour = 2 * STEPS[:, None], pd.Timedelta(hours=1)
    model = SymbolicRegressor(epochs=8, random_state=0).fit(X, pd.Series(y), sigma=hour)
    assert (model.predict(X) == y).all() and pd.isna(model.predict([[1e30]])).all()
    assert model.score(X, y.as_unit("s")) == pytest.approx(1)


def test_a_warm_start_keeps_the_origin_and_units_follow_the_scale():
    X = pd.DataFrame({"t": DAYS})
    model = fitted(X, 2 * STEPS, warm_start=True, units={"t": "s", "y": "m"})
    model.fit(X[10:], 2 * STEPS[10:])
    assert (model.formula_, model.time_scales_) == ("2*t", {"t": "days since 2024-03-01"})
    assert "t=days" in model.result_.command


def test_the_score_does_not_depend_on_what_the_classes_are_called():
    X, yes = STEPS[:, None], (STEPS + 4 * np.sin(5 * STEPS) > 9).astype(int)
    scores = []
    for labels in ([0, 1], [1, 2], [-999, 1], ["No", "Yes"], [False, True]):
        model = fitted(X, y := np.array(labels)[yes], loss="logistic")
        scores.append(model.score(X, y))
    assert scores == pytest.approx([1 - np.mean((model.predict(X) - yes) ** 2) / yes.var()] * 5)


def test_none_scalars_and_arrays_are_taken_where_they_make_sense():
    X, y = STEPS[:, None], STEPS**2
    model = SymbolicRegressor(epochs=8, guess=None, operators=np.array(["add", "mul", "square"]))
    assert model.fit(X, y, sample_weight=2).score(X, y, sample_weight=2) == pytest.approx(1)
    for call in (
        lambda: model.fit(X, y, "heavy"),
        lambda: model.latex(digits=-1),
        lambda: model.export(3),
    ):
        with pytest.raises(InputError, match=r"sample_weight|digits|format"):
            call()


@pytest.mark.parametrize("name", SymbolicRegressor().get_params())
def test_a_parameter_of_the_wrong_type_is_named(name):
    for value in (object(), np.array([1.5, 2.5])):
        with pytest.raises(InputError, match=name.rstrip("s")):
            SymbolicRegressor(**{name: value}).fit(STEPS[:, None], STEPS)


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
