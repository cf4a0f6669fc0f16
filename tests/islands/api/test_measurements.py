"""Weights, uncertainties, a yes/no target and units, from the user's words to the engine."""

import pickle
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import islands
from islands import InputError, SymbolicRegressor
from islands.inputs.columns.weights import weigh
from islands.inputs.formulas.constraints import plain_constraints
from islands.inputs.formulas.holdout import hold_out
from islands.inputs.formulas.problems import read_problem
from islands.inputs.options import Options
from islands.inputs.table import Reading
from islands.outputs.directory import load
from islands.outputs.formulas.constants import row_notes
from islands.outputs.report import write_report
from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT
from tests.support import evaluate, write_csv

QUICK = {"epochs": 3, "seed": 1, "workers": 1}


def uneven(rows=40, seed=0):
    """A line, on which every fourth point is measured badly."""
    rng = np.random.default_rng(seed)
    x, sigma = rng.uniform(1, 5, rows), np.where(np.arange(rows) % 4, 0.01, 3.0)
    return {"x": x, "y": rng.normal(2.37 * x, sigma), "s": sigma}


def errors(result, table):
    return evaluate(result["best"]["program"], table) - table["y"]


def test_sigma_makes_the_loss_chi_squared_over_rows_on_test_rows_too():
    table, test = uneven(), uneven(9, seed=1)
    result = islands.run(table, sigma="s", test=test, **QUICK)
    assert (result.variables, result.target) == ({"x": "x"}, "y")
    assert result.best.loss == pytest.approx(np.mean((errors(result, table) / table["s"]) ** 2))
    assert result.best.test_loss == pytest.approx(np.mean((errors(result, test) / test["s"]) ** 2))
    assert_allclose(evaluate(result.best.program, table), 2.37 * table["x"], rtol=0.01)


def test_weights_from_a_settings_file_survive_resuming_and_repeating(command):
    table = uneven()
    table["s"] = np.where(np.arange(40) < 2, [0, np.nan] * 20, table["s"] ** -2)
    write_csv("t.csv", table)
    Path("s.toml").write_text('weights = "s"\n[units]\nx = "s"\ny = "km"')
    first = command("run", "t.csv", "--config", "s.toml", "--epochs", 2, "--out", "a", "--json")
    assert "skipped for a 0 in s: 1" in first.stderr and "(1 in s)" in first.stderr
    result = islands.resume("a", epochs=2, workers=1)
    squares = errors(result, table)[2:] ** 2
    assert result.best.loss == pytest.approx(np.average(squares, weights=table["s"][2:]))
    assert [unit["scale"] for unit in load(Path("a")).spec.data["units"]] == [1, 1000]
    assert command(*shlex.split(result.command)[1:], "--json").json["front"] == result.front


def test_on_ray_the_front_is_the_same(command):
    options = {"sigma": "s", "units": "x=s,y=m", "islands": 4}
    here = islands.run(write_csv("t.csv", uneven()), **options, **QUICK)
    there = command(*shlex.split(here.command)[1:], "--address", "local", "--json").json
    assert (there["placement"], there["front"]) == ("ray", here.front)


@pytest.mark.parametrize(("loss", "power"), [("squared", -1), ("huber", -1), ("absolute", -0.5)])
def test_rows_drawn_for_testing_keep_their_own_uncertainties(loss, power):
    x = np.arange(1.0, 21)
    source = read_problem(Options({"x": x, "y": x**2, "s": x / 7}, sigma="s"))
    weigh(data := hold_out(source, 0.25, 0, Reading()).data, loss)
    for cases in (data["table"][:, :15], data["test"][:, :5]):
        assert_allclose(cases[WEIGHT], (cases[0] / 7) ** power)


def test_unused_error_bars_point_to_sigma():
    table = uneven()
    table["y err"] = table.pop("s")
    assert "add --sigma 'y err'" in read_problem(Options(table)).notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": "s", "weights": "s"}, "not both"),
        ({"sigma": "z"}, "unknown column 'z'"),
        ({"sigma": np.ones(40)}, "the heading of a column"),
        ({"sigma": "s", "target": "s"}, "cannot be the target or an input"),
        ({"weights": "s", "columns": "x,s"}, "cannot be the target or an input"),
        ({"weights": "minus", "target": "y"}, "cannot be negative"),
        ({"sigma": "s", "recipe": "classic"}, "use --weights"),
        ({"sigma": "s", "columns": "x", "test": {"x": [1], "y": [2]}}, "test table.*lacks 's'"),
        ({"units": {"x": "blips"}}, "unit of 'x'"),
        ({"loss": "logistic", "target": "y"}, "2 values, and 'y' has 40"),
        ({"rising": "q"}, "in rising: unknown input 'q'"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        islands.run({"minus": np.arange(-1, 39)} | uneven(), **options, **QUICK)


def test_an_exercise_has_no_weights():
    with pytest.raises(InputError, match="does not go with machine code"):
        islands.run("count-8", weights="w")


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        ("0", "1"),
        ("-1", "1"),
        ("FALSE", "true"),
        ("No", "Yes"),
        ("well", "positive"),
        ("cat", "dog"),
    ],
)
def test_a_yes_no_target_becomes_zero_and_one(no, yes):
    Path("t.csv").write_text(f"x,ill,z\n1,{yes},5\n2,{no},7\n3,,1\n4,{yes},2\n")
    Path("u.csv").write_text(f"x,z,ill\n1,2,{yes}\n3,4,{yes}\n")
    source = read_problem(Options("t.csv", loss="logistic"))
    data = hold_out(source, "u.csv", 0, Reading()).data
    assert (list(data["variables"]), data["target"]) == (["x", "z"], "ill")
    assert data["table"][TARGET, :3].tolist() == [1, 0, 1] and data["test"][TARGET, :2].all()
    assert source.notes[-1].rstrip("'").endswith(yes.lower())


def test_constraints_as_users_write_them():
    variables = {"T_C": "T [°C]", "body_mass": "body mass", "a_b": "a, b"}
    written = {"rising": ("body mass, T [°C]", "a, b"), "falling": "T", "costs": {"sin": 3}}
    assert plain_constraints(written, variables) == {
        "rising": ["body_mass", "T_C", "a_b"],
        "falling": ["T_C"],
        "costs": ["sin=3"],
    }


def test_the_estimator_takes_sigma_and_units():
    table = uneven()
    X = pd.DataFrame({"t (s)": table["x"], "still": 1.0})
    model = SymbolicRegressor(epochs=3, random_state=0, units=["headings", {"y": "m"}])
    model.fit(X, pd.Series(table["y"], name="way"), sigma=table["s"])
    scaled = (model.predict(X) - table["y"]) / table["s"]
    assert model.result_.best.loss == pytest.approx(np.mean(scaled**2))
    assert "--units t_s=s,way=m" in model.result_.command
    for bad in ({"sigma": -table["s"]}, {"sigma": table["s"], "sample_weight": table["s"]}):
        with pytest.raises(ValueError, match="sigma"):
            model.fit(X, table["y"], **bad)


def test_what_is_shown_under_a_formula():
    snapped = {"value": 2.0, "error": 0.00234, "fitted": 1.99871, "unit": "m/s"}
    row = {"constants": [snapped, {"value": 0.31234, "error": 0.0456, "unit": ""}]}
    row |= {"parts": {"f": "2*t"}, "cost": 9.0, "chi_squared": 41.5, "degrees_of_freedom": 38}
    assert row_notes(row) == [
        "f = 2*t",
        "Constants, with standard errors given this form:",
        "  2 m/s (fitted as 1.9987 ± 0.0023)",
        "  0.312 ± 0.046",
        "Cost: 9",
        "χ² = 41.5 for 38 degrees of freedom",
    ]
    exact = [{"value": 2.0, "error": 3e-16}, {"value": 0.5, "error": None}]
    assert row_notes({"constants": exact}) == []


def test_the_report_draws_error_bars():
    islands.run(uneven(), sigma="s", out="a", **QUICK)
    islands.run(uneven(), weights="s", out="b", **QUICK)
    barred, plain = (write_report(Path(name)).read_text() for name in "ab")
    assert "uncertainties in “s”" in barred and "weighted by “s”" in plain
    bars = "stroke-opacity: 0.8; stroke-width: 0.7"
    assert (barred.count(bars), plain.count(bars)) == (2, 0) and "squared loss" in barred


def test_constraints_as_options_and_what_the_command_shows(command):
    table = uneven()
    write_csv("t.csv", {"body mass (kg)": table["x"], "y (N)": table["y"], "s": table["s"]})
    Path("s.toml").write_text("costs = {mul = 2}")
    options = ["--rising", "body mass", "--max-constants", 1, "--form", "f(body_mass_kg)"]
    options += ["--sigma", "s", "--units", "headings", "--config", "s.toml", "--epochs", 3]
    printed = command("run", "t.csv", *options, "--seed", 1, "--out", "a").stdout
    assert re.search(r"(?m)^  2\.37\d* (N/kg \(fitted as .*\)|± 0\.\d+ N/kg)$", printed), printed
    assert "\nf = " in printed and "\nCost: 4\n" in printed and "degrees of freedom" in printed
    assert "N/kg" in write_report(Path("a")).read_text()
    first = command("status", "a", "--json").json
    assert command(*shlex.split(first["command"])[1:], "--json").json["front"] == first["front"]


def stairs(x):
    """With a loop on its argument, it cannot be written as a formula."""
    steps = 0.0
    while steps < min(x, 20):
        steps += 1
    return steps


def test_the_estimator_with_an_operator_of_ones_own():
    X = np.linspace(0.3, 9.3, 30)[:, None]
    model = SymbolicRegressor(operators=["mul", stairs], epochs=10, random_state=0)
    copy = pickle.loads(pickle.dumps(clone(model).fit(X, X[:, 0] * np.ceil(X[:, 0]))))
    assert "stairs(x0)" in copy.formula_ and "stairs" in copy.latex()
    assert_allclose(copy.predict([[2.5]]), 7.5)


def test_a_report_does_without_the_plots_that_need_the_users_code():
    x = np.linspace(0.3, 9.3, 30)
    islands.run({"x": x, "y": x * np.ceil(x)}, operators=["mul", stairs], out="a", **QUICK)
    page = write_report(Path("a")).read_text()
    assert "need your own code" in page and "The formula as a tree" in page
    assert "The fit over the data" not in page


def test_the_estimator_gives_the_probability_of_yes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose given": rng.uniform(-3, 3, 400)})
    chance = 1 / (1 + np.exp(-2 * X["dose given"]))
    model = SymbolicRegressor(
        loss="logistic", settings={"rising": "dose given"}, epochs=3, random_state=0
    ).fit(X, np.where(rng.random(400) < chance, "yes", "no"))
    assert model.result_.classes == ["no", "yes"]
    assert_allclose(model.predict(X), chance, atol=0.1)


def test_a_column_may_be_named_without_its_unit():
    table = {"Q (l/s)": [2, 4, 6, 8, 10], "t (s)": [1, 2, 3, 4, 5]}
    assert islands.run(table, target="Q", epochs=3, seed=1).best.program == "2*t_s"
