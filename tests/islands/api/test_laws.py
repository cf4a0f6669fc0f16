"""The default search on tables that trouble such tools."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import islands
from islands.outputs.formulas.constants import row_notes
from islands.outputs.result import choose_row
from islands_engine.errors import InputError
from islands_engine.formulas.tree.parsing import parse
from islands_engine.programs import from_words
from tests.engine.formulas.naive import problem_for
from tests.support import evaluate, noisy_table, write_csv

RNG = np.random.default_rng(0)
A, B, C = RNG.uniform(1, 3, (3, 400))
NOISE = RNG.normal(size=400)


def search(table, **options):
    return islands.run(table, **{"seed": 1, "epochs": 200} | options)


@pytest.mark.parametrize(
    "law",
    [
        "a*b/(4*pi*c**2)",
        "a*exp(-1.37*b/c)",
        "a*b/(c + 0.273)",
        "sqrt(a**2 + b*c)",
        "1.27*sqrt(a/b)",
        "a*sin(2.71*b) - 0.613*c",
        "7.31*a**0.427*b**1.173",
    ],
)
def test_a_law_is_recommended_in_its_own_words(law):
    table = {"a": A, "b": B, "c": C}
    result = search(table | {"y": evaluate(law, table)})
    outside = {name: 5 * column for name, column in table.items()}
    np.testing.assert_allclose(
        evaluate(result.best.program, outside), evaluate(law, outside), rtol=1e-9
    )
    assert result.stop == "solved" and len(result.best.program) <= len(law) + 2


@pytest.mark.parametrize(
    "law",
    ["a*(1/(1 - b/(4*c))**2 + b/c)", "a*sin(b - c)**2/(b - c)**2"],
    ids=["ratio", "difference"],
)
def test_a_law_in_one_combination_of_the_inputs(law):
    table = {"a": A, "b": B, "c": C}
    result = search(table | {"y": evaluate(law, table)}, epochs=260)
    assert result.stop == "solved"
    outside = {"a": A, "b": B / 5, "c": C + 3}
    np.testing.assert_allclose(evaluate(result.best.program, outside), evaluate(law, outside))


def test_a_series_that_fits_to_the_last_digits_does_not_end_the_search():
    x = np.linspace(-1, 1, 200)
    options = {"operators": "add,sub,mul,pow", "epochs": 120}
    series = search({"x": x, "y": np.exp(x / 2)}, operators="add,sub,mul", max_size=200, epochs=60)
    assert series.best.loss < 1e-24 and series.stop == "epochs"
    assert search({"x": x, "y": np.polyval(np.arange(1.5, 10), x)}, **options).stop == "solved"


@pytest.mark.parametrize(("inputs", "target"), [(1, 1e23), (1, 1e-30), (1e-19, 1), (1e12, 1e-30)])
def test_the_scale_of_the_numbers_does_not_matter(inputs, target):
    table = {"a": A * inputs, "b": B * inputs, "y": target * 1.7 * A * np.exp(-0.8 * B)}
    result = search(table)
    assert result.stop == "solved" and result.best.size <= 9


def test_timestamps():
    t = np.round(1.7e9 + 3600 * A)
    result = search({"t": t, "y": 3.1e-6 * (t - 1.7e9 - 5000) ** 2 + 20})
    assert result.best.size <= 15
    assert evaluate(result.best.program, {"t": np.array([1.7e9])}) == pytest.approx(97.5)


@pytest.mark.parametrize("value", [0, 2.5, -1e20])
def test_a_constant_target_gives_the_constant(value):
    result = search({"a": A, "y": np.full(400, value)})
    assert (float(result.best.program), result.stop) == (value, "solved")


def test_a_constant_column_is_unused():
    table = {"k": np.full(400, 3.0), "a": A, "y": 3 * A**2}
    assert search(table, columns="k,a").best.program == "3*a**2"


def test_tiny_tables_are_refused_or_qualified_and_never_interpolated():
    with pytest.raises(InputError, match="at least 2"):
        search({"a": [1.0], "y": [2.0]})
    assert "only 2 different rows" in search({"a": A[:2], "y": B[:2]}, epochs=20).caveat
    result = search({"a": A[:6], "y": NOISE[:6]}, epochs=60)
    assert result.stop == "epochs" and "caveat" not in result


@pytest.mark.parametrize("rows", [20, 400])
@pytest.mark.parametrize("mean", [0, 7.3])
def test_pure_noise_gives_a_constant(rows, mean):
    result = search({"a": A[:rows], "b": B[:rows], "y": mean + NOISE[:rows]}, epochs=60)
    assert float(result.best.program) == pytest.approx(mean, abs=0.5)


def test_noise_gives_the_law_and_no_more():
    assert (
        search({"a": A, "b": B, "c": C, "y": A * B / C + 0.05 * NOISE}, epochs=60).best.program
        == "a*b/c"
    )


@pytest.mark.parametrize("seed", range(4))
def test_noise_that_grows_with_the_values_earns_no_term(seed):
    errors = 1 + 0.03 * np.random.default_rng(seed).normal(size=400)
    table = {"a": A, "b": B, "c": C, "y": A**2 * B**3 / C**4 * errors}
    best = search(table, epochs=40).best
    assert best.program == "a**2*b**3/c**4" and best.errors_grow


def test_errors_of_constants_allow_for_noise_that_grows_with_the_values():
    shape = A**2 * B**3 / C**4
    table = {"a": A, "b": B, "c": C, "y": 1.37 * shape * (1 + 0.03 * NOISE)}
    (constant, *_) = search(table, epochs=40).best.constants
    least = 1.37 * 0.03 * np.sqrt(np.sum(shape**4)) / np.sum(shape**2)  # with known exponents
    assert 0.7 * least < constant["error"] and abs(constant["value"] - 1.37) < 3 * constant["error"]


@pytest.mark.parametrize("sigma", [None, "dy"])
@pytest.mark.parametrize("row", [3, 17, 30])
def test_a_mistyped_row_is_named_and_gets_no_term(row, sigma):
    table = {"a": A[:40], "b": B[:40], "y": A[:40] * B[:40] ** 2 + 0.05 * NOISE[:40]}
    table["y"][row] += 3
    best = search(table | {"dy": np.full(40, 0.05)}, target="y", sigma=sigma, epochs=80).best
    assert (best.program, best.outliers) == ("a*b**2", [table["y"][row]])
    errors = (A[:40] * B[:40] ** 2 - table["y"]) / (0.05 if sigma else 1)
    assert best.loss == pytest.approx(np.mean(errors**2))
    assert f"the row whose target is {table['y'][row]:.15g}" in "\n".join(row_notes(best))
    if sigma:
        assert best.chi_squared == pytest.approx(np.sum(np.delete(errors, row) ** 2))


@pytest.mark.parametrize("factor", [10, 0.1])
def test_a_misplaced_decimal_point_among_repeated_measurements(factor):
    s = np.repeat([0.25, 0.5, 1, 2, 3, 5, 8, 12, 20], 2)
    v = 48 * s / (2.6 + s) + 0.3 * NOISE[:18]
    v[9] *= factor
    best = search({"s": s, "v": v}, epochs=60).best
    assert best.outliers == [v[9]]
    assert evaluate(best.program, {"s": np.array([200.0])}) == pytest.approx(47.4, abs=1)


def test_a_polynomial_is_not_charged_for_being_written_out():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 200)
    y = evaluate(cubic := "x**3/4 + 3*x**2/4 - 3*x/2 - 2", {"x": x}) + rng.normal(0, 0.1, 200)
    rival = "(0.48315*x*sqrt(x + 4.0532) - 0.76338)**2 - 2.6"
    assert search({"x": x, "y": y}, guess=rival, epochs=100).best.program == cubic


def test_a_mistyped_row_in_an_exact_table():
    x = np.arange(1.0, 13)
    best = search({"x": x, "y": np.where(x == 5, 52, x**2)}, epochs=100).best
    assert (best.program, best.outliers) == ("x**2", [52])


def test_noise_whose_spread_follows_an_input_gives_a_constant():
    problem = problem_for(np.array([A - 1]), (A - 1) ** 2 * NOISE[::-1], "pools")
    hall = from_words([parse(text, ["x"]) for text in ("0.0", "0.001*x**2")], problem.width)
    problem.objective.measure(hall)
    assert problem.answer(hall).best["size"] == 1


def test_snapping_one_constant_makes_no_other_look_surer():
    t = 273 + 30 * A[:40]
    y = 0.0176 * np.exp(4000 / t) + 40 * NOISE[:40]
    best = search({"t": t, "y": y}, operators="mul,div,exp", max_size=6, epochs=60).best
    _, covariance = curve_fit(lambda t, a, b: a * np.exp(b / t), t, y, [0.0176, 4000])
    assert any("fitted" in constant for constant in best.constants)
    errors = [constant["error"] for constant in best.constants]
    assert errors == pytest.approx(np.sqrt(covariance.diagonal()), rel=0.01)


def test_a_lone_row_that_the_law_explains_is_no_outlier():
    a = np.append(A[:20], 40)
    best = search({"a": a, "y": 1.37 * a**1.5 + 0.05 * NOISE[:21]}, epochs=60).best
    assert "outliers" not in best and best.loss < 0.005


def test_fitting_beyond_the_last_written_digit_earns_nothing():
    a = np.array([0.387, 0.723, 1, 1.524, 5.203, 9.537])
    table = {"a": a, "y": [float(f"{value:.4g}") for value in a**1.5]}
    assert search(table, epochs=80).best.program == "a**1.5"


def test_fifty_irrelevant_columns():
    others = {f"z{number}": RNG.uniform(1, 3, 400) for number in range(50)}
    assert (
        search(others | {"a": A, "b": B, "c": C, "y": A * np.sin(B) + C}).best.program
        == "a*sin(b) + c"
    )


def test_a_large_table_is_fitted_and_scored_on_all_its_rows():
    rng = np.random.default_rng(1)
    x = rng.uniform(1, 3, 200_000)
    y = 2.0013 * x + rng.normal(0, 0.1, len(x))  # a sample could not tell that from 2
    best = search({"x": x, "y": y}, epochs=10).best
    assert best.loss == pytest.approx(np.mean((y - x * (x @ y) / (x @ x)) ** 2), rel=1e-9)


def test_the_time_limit_ends_a_search_of_a_million_rows_with_an_answer():
    result = islands.run(noisy_table(10**6), time=1, seed=1)
    assert result.stop == "time" and result.best.loss < 0.1


@pytest.mark.parametrize(
    ("evolved", "finished"),
    [
        ("y*sin(z)", "y*z"),
        ("exp(x*log(y + 1))", "(y + 1)**x"),
        ("y*sin(x)", "y*sin(x)"),
        ("y*sin(2.5*(x - 2.5132741228718345))", "y*sin(5*x/2)"),
        ("x - y*(-0.37*exp(x) - 0.031)", "y*(0.37*exp(x) + 0.031) + x"),
    ],
)
def test_an_answer_loses_the_functions_and_signs_that_it_can_do_without(evolved, finished):
    columns = {"x": A, "y": B, "z": 1e-9 * C}
    problem = problem_for(np.array([*columns.values()]), evaluate(evolved, columns), "pools")
    hall = from_words([parse(evolved, [*columns])], problem.width)
    problem.confirm(hall)
    assert problem.answer(hall).best["program"] == finished


def test_a_guess_is_fitted_as_it_was_written():
    y = 4 * (1 - np.exp(-0.7 * A)) + 0.01 * NOISE
    (guess,) = search({"a": A, "y": y}, guess="1*(1 - exp(-1.0*a))", epochs=1).guesses
    shapes = 1 - np.exp(-np.linspace(0.69, 0.71, 2001)[:, None] * A)
    least = np.min(y @ y - (shapes @ y) ** 2 / np.sum(shapes**2, axis=1)) / 400
    assert guess["loss"] == pytest.approx(least, rel=1e-5) and "(1 - exp(" in guess["program"]


@pytest.mark.parametrize(("rows", "terms"), [(4, 4), (400, 36)])
def test_a_guess_with_more_constants_than_a_formula_may_have_is_still_reported(rows, terms):
    guess = " + ".join(f"0.3*sin({k}*a)" for k in range(2, 2 + terms))
    table = {"a": A[:rows], "y": NOISE[:rows]}
    (row,) = search(table, guess=guess, max_size=255, epochs=1).guesses
    assert row["program"].count("sin") == terms
    assert all((each["error"] is None) == (rows < 2 * terms) for each in row["constants"])
    errors = evaluate(row["program"], table) - table["y"]
    assert row["loss"] == pytest.approx(np.mean(errors**2), rel=1e-3, abs=1e-20)
    assert row["loss"] < np.mean((evaluate(guess, table) - table["y"]) ** 2)


def test_a_guess_that_is_beaten_can_still_be_chosen():
    result = search({"a": A, "y": A**2 + 0.01 * NOISE}, guess="2*sin(a) + 3*exp(-a)", epochs=9)
    (guess,) = result.guesses
    assert guess["size"] not in [row.size for row in result.front]
    assert choose_row(result, guess["size"]) == guess


def test_a_guess_and_a_form_may_name_a_column_without_its_unit():
    table = {"t (s)": A, "g [m/s2]": B, "y": 3 * B * np.exp(-A)}
    (guess,) = search(table, guess="2*g*exp(-t/2)", epochs=1).guesses
    assert guess["program"] == "3*g_m_s2*exp(-t_s)"
    assert search(table, form="g*exp(-f(t))*3").best.parts == {"f": "t_s"}
    assert search(table, form="g(g)*exp(-t)").best.parts == {"g": "3*g_m_s2"}
    frame = pd.DataFrame(table)
    model = islands.SymbolicRegressor(guess="2*g*exp(-t/2)", epochs=1).fit(frame, frame.pop("y"))
    assert model.result_.guesses[0]["program"] == guess["program"]


def test_a_short_name_in_a_form_is_never_taken_for_a_constant():
    table = {"\N{MICRO SIGN} (Pa s)": A, "T (K)": B, "T (°C)": B - 273, "y": A * B}
    result = search(table, form="\N{MICRO SIGN}*f(T_K)", out="a")
    assert result.best.parts == {"f": "T_K"}
    assert islands.resume("a", set={"form": "\N{MICRO SIGN}*f(T_K)"}).front == result.front
    with pytest.raises(InputError, match="T may mean several columns"):
        search(table, form="T*f(T_K)")


def test_a_guess_may_come_from_a_file(tmp_path):
    (path := tmp_path / "guess.txt").write_text("2*exp(-a/2)\n")
    result = search({"a": A, "y": 3 * np.exp(-A)}, guess=str(path), epochs=1)
    assert result.guesses[0]["program"] == "3*exp(-a)"


def test_test_rows_are_scored_and_take_no_part_in_the_search():
    table, other = noisy_table(), noisy_table(50, seed=1)
    result = search(table, test=write_csv("t.csv", dict(reversed(other.items()))), epochs=10)
    assert [row.program for row in result.front] == [
        row.program for row in search(table, epochs=10).front
    ]
    for row in result.front:
        assert row.test_loss == pytest.approx(
            np.mean((evaluate(row.program, other) - other["y"]) ** 2)
        )
    with pytest.raises(InputError, match=r"test table.*'b'"):
        search(table, test={"a": A, "y": B})


def test_a_share_of_the_rows_is_held_out_and_stays_so_on_resuming():
    table = noisy_table()
    search(table, test=0.25, epochs=5, out="run")
    result = islands.resume("run", epochs=5)
    assert (result.rows, result.test_rows) == (150, 50)
    whole = np.mean((evaluate(result.best.program, table) - table["y"]) ** 2)
    assert 0.75 * result.best.loss + 0.25 * result.best.test_loss == pytest.approx(whole)


def test_rounded_constants_keep_their_own_fitted_values_and_errors():
    best = search({"a": A, "y": 2 * A + 1 + 0.02 * NOISE}, epochs=30).best
    fitted, covariance = np.polyfit(A, 2 * A + 1 + 0.02 * NOISE, 1, cov=True)
    assert best.program == "2*a + 1" and [each["value"] for each in best.constants] == [2, 1]
    assert best.constants[1]["fitted"] == pytest.approx(fitted[1])
    assert best.constants[1]["error"] == pytest.approx(covariance[1, 1] ** 0.5, rel=0.01)
