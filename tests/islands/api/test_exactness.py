"""What solves a table, and what becomes of rows outside a law's domain."""

import numpy as np
import pytest

import islands
from tests.support import evaluate, write_csv

RUN = {"seed": 1, "workers": 1, "epochs": 150}


def inputs(rows, seed=0):
    return dict(zip("ab", np.random.default_rng(seed).uniform(0.5, 4, (2, rows)), strict=True))


def with_stray_row(law, rows, stray, noise=0.0):
    table = inputs(rows)
    y = evaluate(law, table) + np.random.default_rng(1).normal(0, noise, rows)
    for name, value in stray.items():
        table[name][7] = value
    y[7] = 0
    return table | {"y": y}


@pytest.mark.parametrize("rows", [40, 2000, 20_000])
@pytest.mark.parametrize(
    ("law", "stray"),
    [
        ("2*log(a) + 1", {"a": 0.0}),
        ("a/b", {"a": 3.0, "b": 0.0}),
        ("b*sqrt(a)", {"a": -1.0, "b": 2.0}),
        ("1/(a - b)", {"a": 2.0, "b": 2.0}),
    ],
)
def test_a_row_outside_the_domain_is_named_and_left_out_of_the_loss(law, stray, rows):
    result = islands.run(with_stray_row(law, rows, stray), **RUN)
    fresh = inputs(50, seed=5)
    assert result.stop == "solved" and result.best.loss < 1e-20
    assert evaluate(result.best.program, fresh) == pytest.approx(evaluate(law, fresh), rel=1e-9)
    assert (result.best.undefined, result.best.undefined_rows) == ([stray], 1)


def test_a_noisy_law_keeps_its_form_beside_a_row_outside_its_domain(command):
    table = write_csv("t.csv", with_stray_row("a/b", 2000, {"a": 3.0, "b": 0.0}, noise=0.02))
    lines = command("run", table, "--seed", 1, "--epochs", 150, "--out", "run").stdout.splitlines()
    assert "a/b" in lines
    assert "Undefined, and left out of its loss: the row where a = 3, b = 0." in lines
    assert command("status", "run", "--json").json["best"]["loss"] == pytest.approx(4e-4, rel=0.1)
    command("report", "run")


def test_the_edge_of_a_domain_that_no_zero_marks_is_found_too():
    table = with_stray_row("log(a - 0.4)", 20_000, {"a": 0.3})
    result = islands.run(table, **RUN)
    assert (result.best.program, result.best.undefined) == ("log(a - 0.4)", [{"a": 0.3}])


def test_a_law_that_has_a_value_on_every_row_is_spelt_so():
    x = np.linspace(0, 5, 51)
    table = {"x": x, "y": x**3 + 2 * x**2}
    result = islands.run(table, guess="x**3*(1 + 2/x)", **RUN)
    assert result.stop == "solved" and "undefined" not in result.best
    assert evaluate(result.best.program, {"x": x}) == pytest.approx(table["y"])


def test_a_formula_may_not_leave_out_many_rows():
    table = inputs(200)
    table["a"][:20] = 0
    table["y"] = np.log(table["a"] + (table["a"] == 0))
    assert all("undefined" not in row for row in islands.run(table, **RUN | {"epochs": 60}).front)


@pytest.mark.parametrize(
    ("law", "low", "high"),
    [("0.001*sin(x) + 1000000000.0", 0, 6), ("5*x/2 + 429228004229873.0", 280, 320)],
)
def test_an_offset_hides_nothing(law, low, high):
    table = {"x": np.linspace(low, high, 100)}
    result = islands.run(table | {"y": evaluate(law, table)}, **RUN)
    wider = {"x": np.linspace(low - 10, high + 10, 37)}
    assert (result.stop, result.best.program) == ("solved", law)
    assert evaluate(result.best.program, wider) == pytest.approx(evaluate(law, wider), rel=1e-15)


def diode():
    rng = np.random.default_rng(0)
    table = {"i": 10 ** rng.uniform(-3, -1, 500), "v": rng.uniform(-20, 90, 500)}
    return table | {"y": table["i"] * (np.exp(table["v"]) - 1)}


def test_a_few_huge_rows_do_not_solve_a_table():
    table = diode()
    result = islands.run(table, guess="i*exp(v)", **RUN)
    assert result.stop == "solved"
    assert evaluate(result.best.program, table) == pytest.approx(table["y"], rel=1e-9, abs=0)


def test_a_loss_that_the_user_names_is_enough():
    result = islands.run(diode(), guess="i*exp(v)", stop_at=1e55, **RUN)
    assert (result.stop, result.epochs) == ("solved", 1)


@pytest.mark.parametrize("style", ["%.15g", "%.13g", "%.14f"])
def test_a_target_that_is_written_to_fewer_digits_is_still_solved(style):
    x = np.linspace(-6, 6, 200)
    y = [float(style % value) for value in 3 * np.exp(-(x**2))]
    assert islands.run({"x": x, "y": y}, **RUN).stop == "solved"


def test_a_row_whose_odds_are_undefined_is_named_too():
    table, rng = inputs(3000), np.random.default_rng(2)
    table["a"] = np.exp(rng.uniform(-4, 4, 3000))
    table["y"] = rng.random(3000) < 1 / (1 + table["a"] ** -2)
    table["a"][7], table["y"][7] = 0, True
    best = islands.run(table, loss="logistic", operators="add,mul,log", **RUN).best
    assert "log(" in best.program and best.size <= 7 and best.undefined == [{"a": 0.0}]


@pytest.mark.parametrize("seed", range(3))
def test_a_zero_that_was_logged_for_no_reading_buys_no_term(seed):
    table = inputs(15, seed)
    table["y"] = 8.3 * table["a"] / table["b"] * np.random.default_rng(seed).normal(1, 0.02, 15)
    table["b"][3] = table["y"][3] = 0
    best = islands.run(table, **RUN | {"epochs": 60}).best
    assert best.size == 5 and best.undefined_rows == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_that_starts_at_zero_keeps_its_first_row(seed):
    t = np.linspace(0, 10, 12)
    y = 5 * t / (1.5 + t) + np.random.default_rng(seed).normal(0, 0.15, 12)
    assert "undefined" not in islands.run({"t": t, "y": y}, **RUN | {"epochs": 60}).best


def test_a_held_out_row_outside_the_domain_is_left_out_of_the_test_loss():
    test = with_stray_row("a/b", 8, {"b": 0.0})
    assert (
        islands.run(
            inputs(40) | {"y": evaluate("a/b", inputs(40))}, test=test, **RUN
        ).best.test_loss
        == 0
    )
