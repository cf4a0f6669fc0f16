import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import islands
from islands.inputs.formulas.problems import read_problem
from islands.inputs.options import Options

X = np.random.default_rng(0).uniform(1, 10, 40)
Z = np.random.default_rng(1).uniform(1, 3, 40)
RAMP, LOST = np.arange(1, 41) / 2, [3, 11, 12, 25, 31]
DOSES = np.repeat([1.0, 10, 100, 1000], 4)
FAR = np.r_[X[4:], [100] * 4]


def marked(values, mark, rows=LOST):
    values = np.array(values, float)
    values[rows] = mark
    return values


@pytest.mark.parametrize(
    ("table", "missing", "rows"),
    [
        *[
            ({"x": X, "y": marked(2 * X + 1, mark)}, {"y": [mark]}, 35)
            for mark in (-200, 9999, -99.9, 1000, 32767, 1e30)
        ],
        ({"x": marked(X, 9999), "z": Z, "y": X * Z}, {"x": [9999]}, 35),
        ({"x": marked(X.round(), -200), "y": X.round() ** 2}, {"x": [-200]}, 35),
        ({"x": RAMP, "y": marked(2 * RAMP, 9999, [37, 38, 39])}, {"y": [9999]}, 37),
        ({"x": marked(X, -200), "y": marked(X + 1, -200)}, {"x": [-200], "y": [-200]}, 35),
        ({"x": X, "y": marked(marked(X, 9999), -200, [0, 1])}, {"y": [-200, 9999]}, 33),
        (
            {"x": marked(X, np.inf, [0]), "y": marked(marked(X, -200), np.nan, [1])},
            {"y": [-200]},
            33,
        ),
        ({"x": X, "side": marked(Z, -200, slice(30)), "y": X * Z}, {}, 40),
    ],
)
def test_a_sentinel_is_missing(table, missing, rows):
    source = read_problem(Options(table))
    assert (source.data.get("missing", {}), source.data["rows"]) == (missing, rows)
    assert "counts as missing" in source.notes[1]


@pytest.mark.parametrize(
    "table",
    [
        {"x": marked(X + 100, 0), "y": marked(X + 100, 0, [0, 1])},
        {"dose": DOSES, "y": DOSES * np.exp(-DOSES / 50)},
        {"dose": DOSES, "y": 500 - DOSES},
        {"T": np.repeat([-80, 4, 25, 37], 10), "z": Z, "y": np.repeat([9, 1, 4, 16], 10) * Z},
        {"x": FAR, "y": FAR / (FAR + 3)},
        {"x": FAR, "y": np.sin(FAR)},
        {"x": FAR, "y": FAR**3},
        {"x": RAMP, "y": np.minimum(10**RAMP, 9999)},
        {"x": RAMP, "y": np.minimum(10**RAMP, 1000)},
        {"on": marked(0 * X, 100), "x": X, "y": marked(0 * X, 9999, [0, 1])},
        {"x": X, "y": marked(X, -200, [3])},
        {"x": X, "y": marked(X, -217.3)},
    ],
)
def test_what_only_looks_like_one_is_data(table):
    assert read_problem(Options(table)).data["rows"] == len(table["y"])


def test_fit_skips_them_unless_told_not_to_and_the_estimator_never_does():
    y = marked(2 * X + 1, -200)
    result = islands.fit({"x": X, "y": y}, "a*x + b")
    assert (result.rows, result.exact, result.missing) == (35, True, {"y": [-200]})
    assert islands.fit({"x": X, "y": y}, "a*x + b", missing="none").rows == 40
    assert islands.SymbolicRegressor(epochs=1).fit(X[:, None], y).result_.rows == 40


@pytest.mark.parametrize(("mark", "named"), [(9999, None), (12.5, 12.5)])
def test_testing_and_predicting_know_what_the_run_took_as_missing(command, mark, named):
    test = {"x": marked(X, mark, [0]), "y": marked(2 * X, -200)}
    table = {"x": marked(X, mark), "y": 2 * X}
    result = islands.run(table, test=test, missing=named, epochs=5, seed=0, workers=1, out="run")
    assert (result.best.program, result.rows, result.test_rows) == ("2*x", 35, 34)
    Path("new.csv").write_text(f"x\n3\n{mark}\n")
    predicted = pd.read_csv(io.StringIO(command("predict", "run", "new.csv").stdout))
    np.testing.assert_equal(predicted.to_numpy(), [[3, 6], [mark, np.nan]])
    if not named:
        assert "19998" in command("predict", "run", "new.csv", "--missing", "none").stdout
