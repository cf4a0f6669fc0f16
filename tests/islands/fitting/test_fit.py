import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit

import islands
from islands.outputs.formulas.constants import fit_lines, with_error
from tests.support import evaluate, write_csv


def measured(formula, truth, x, noise=0.01):
    """A table of the law, with noise of about that share of its spread."""
    rng = np.random.default_rng(0)
    y = evaluate(formula, {"x": x} | truth)
    sigma = noise * y.std() * rng.uniform(0.5, 2, len(x))
    return {"x": x, "y": rng.normal(y, sigma), "yerr": sigma}


def by_scipy(formula, truth, table, **options):
    """Each constant is fitted as a multiple of its true value, which suits SciPy's differences."""
    scales = np.array(list(truth.values()))

    def model(x, *shares):
        return evaluate(formula, {"x": x} | dict(zip(truth, shares * scales, strict=True)))

    shares, covariance = curve_fit(
        model, table["x"], table["y"], np.ones(len(truth)), xtol=1e-14, ftol=1e-14, **options
    )
    return shares * scales, np.sqrt(np.diag(covariance)) * abs(scales)


def column(result, key):
    return [constant[key] for constant in result.constants]


DECAY = "a*exp(-x/b) + c", {"a": 3e-9, "b": 2e-6, "c": 4e-10}, np.linspace(0, 1e-5, 60)
LAWS = [
    DECAY,
    ("a*exp(-E/(1.380649e-23*x))", {"a": 1e13, "E": 8e-20}, np.linspace(300, 400, 40)),
    ("a/x**5/(exp(b/x) - 1)", {"a": 1.2e-16, "b": 2.5e-6}, np.linspace(2e-7, 3e-6, 80)),
    (
        "n/s*exp(-(x - m)**2/(2*s**2)) + c",
        {"n": 5e-7, "s": 4e-10, "m": 6.563e-7, "c": 90},
        np.linspace(6.5e-7, 6.6e-7, 200),
    ),
    (
        "a*g**2/((x - f)**2 + g**2)",
        {"a": 1e-3, "g": 2e5, "f": 9.19e9},
        np.linspace(9.188e9, 9.193e9, 150),
    ),
    (
        "a*exp(-x/b)*sin(w*x + p)",
        {"a": 5, "b": 4e-4, "w": 1.1e5, "p": 0.7},
        np.linspace(0, 1e-3, 400),
    ),
    ("v*x**n/(k**n + x**n)", {"v": 2e-6, "n": 2.6, "k": 3e-8}, np.geomspace(1e-9, 1e-6, 40)),
    ("a*(c - x)**b", {"a": 2e4, "c": 1043, "b": 0.36}, np.linspace(800, 1040, 50)),
    ("m/sqrt(1 - x**2/c**2)", {"m": 9.1e-31, "c": 3e8}, np.linspace(0, 2.9e8, 30)),
    ("4*e*((s/x)**12 - (s/x)**6)", {"e": 1.6e-21, "s": 3.4e-10}, np.linspace(3.2e-10, 9e-10, 50)),
    ("a*r**x", {"a": 100, "r": 1.0004}, np.linspace(0, 5000, 30)),
]


@pytest.mark.parametrize(("formula", "truth", "x"), LAWS, ids=[law[0] for law in LAWS])
def test_with_no_start_it_agrees_with_scipy_started_at_the_truth(formula, truth, x):
    table = measured(formula, truth, x)
    result = islands.fit(table, formula)
    values, errors = by_scipy(formula, truth, table)
    assert column(result, "name") == list(truth)
    assert_allclose((column(result, "value") - values) / errors, 0, atol=2e-3)
    assert_allclose(column(result, "error"), errors, rtol=2e-3)
    squares = (evaluate(result.program, table) - table["y"]) ** 2
    assert squares.mean() == pytest.approx(result.loss, rel=1e-8, abs=0)


@pytest.mark.parametrize("option", ["sigma", "weights"])
def test_uncertainties_are_absolute_and_weights_relative(option):
    formula, truth, _ = DECAY
    table = measured(*DECAY)
    sigma = table["yerr"] = 3 * table["yerr"]
    named = {"sigma": "yerr"} if option == "sigma" else {"weights": "w"}
    result = islands.fit(table | {"w": 7 / sigma**2}, formula, target="y", **named)
    values, errors = by_scipy(formula, truth, table, sigma=sigma, absolute_sigma=option == "sigma")
    assert_allclose(column(result, "value"), values, rtol=1e-6)
    assert_allclose(column(result, "error"), errors, rtol=1e-5)
    chi_squared = np.sum(((evaluate(result.program, table) - table["y"]) / sigma) ** 2)
    assert result.get("chi_squared") == (pytest.approx(chi_squared) if option == "sigma" else None)
    assert result.degrees_of_freedom == 57


def test_a_peak_among_timestamps_on_more_rows_than_are_sampled():
    formula, truth = "a*exp(-((x - m)/s)**2)", {"a": 2, "m": 1.7e9 + 620, "s": 35}
    table = measured(formula, truth, 1.7e9 + np.linspace(0, 1000, 20_000))
    result = islands.fit(table, formula, sigma="yerr")
    misses = (np.array(column(result, "value")) - list(truth.values())) / column(result, "error")
    assert abs(misses).max() < 4 and result.chi_squared == pytest.approx(20_000, rel=0.05)


def test_constants_that_the_data_cannot_tell_apart():
    table = measured("2*x + 1", {}, np.linspace(1, 5, 30))
    plain = islands.fit(table, "a*x + c")
    result = islands.fit(table, "a*b*x + c + 0*d")
    assert result.undetermined == [["a", "b"], ["d"]] and plain.undetermined == []
    assert column(result, "error") == [None, None, pytest.approx(plain.constants[1].error), None]
    assert (result.loss, result.degrees_of_freedom) == (pytest.approx(plain.loss), 28)
    assert "cannot tell a and b apart" in "\n".join(fit_lines(result))
    assert islands.fit(table, "a*exp(b*x + c)").undetermined == [["a", "c"]]


def test_a_column_named_pi_and_one_too_large_to_square():
    table = {"pi": np.arange(1.0, 5), "y": 3 * np.arange(1.0, 5)}
    assert islands.fit(table, "a*pi").constants[0].value == pytest.approx(3)
    with pytest.raises(islands.InputError, match="'pi' reaches 4e"):
        islands.fit(table | {"pi": 1e200 * table["pi"]}, "a*pi")


def test_a_start_chooses_among_fits():
    table = measured("sin(2*x)", {}, np.arange(30.0))
    assert islands.fit(table, "sin(w*x)").constants[0].value == pytest.approx(2, abs=1e-3)
    aliased = islands.fit(table, "sin(w*x)", start={"w": 8.3})
    assert aliased.constants[0].value == pytest.approx(2 + 2 * np.pi, abs=1e-3)


def test_a_minus_before_a_constant_becomes_part_of_it():
    x = np.linspace(0, 4, 20)
    result = islands.fit({"x": x, "y": 5 * np.exp(-0.5 * x)}, "a*exp(-k*x)")
    assert re.fullmatch(r"[\d.]+\*exp\(-0\.[\d]+\*x\)", result.program)


def test_the_command_with_headings_that_are_no_names(command):
    t = np.linspace(0, 4, 20)
    write_csv("t.csv", {"N left": 5 * np.exp(-0.5 * t), "t (s)": t, "other": t**2})
    arguments = "fit", "t.csv", "N0*exp(-lambda*t)", "--target", "N left", "--start", "lambda=1"
    printed = command(*arguments).stdout.splitlines()
    assert printed[:3] == ["N0      = 5", "lambda_ = 0.5", "The fit is exact."]
    assert command(*arguments, "--json").json["variables"] == {"t": "t (s)"}


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("2*x", {}, "no constant"),
        ("a*X + b", {}, "names no column; they are x, y"),
        ("a*x + y", {"target": "y"}, "both the target and an input"),
        ("y = a*x", {}, "only the right side"),
        ("a*x +", {}, "cannot read the formula"),
        ("a*expp(x)", {}, "nearest is 'exp'"),
        ("a*x", {"start": "b=1"}, "unknown constant 'b'"),
        ("a*x", {"start": "a=much"}, "finite number"),
        ("a*x", {"start": "1"}, "NAME=VALUE"),
        ("a*log(-x)", {}, "not finite"),
        ("log(x - a)", {"start": "a=9"}, "not finite on every row for the starting values"),
        ("a + b*x + c*x**2 + d*x**3", {}, "3 rows are too few"),
        ("+".join(f"a{n}*x" for n in range(320)), {}, "at most 319"),
    ],
)
def test_bad_input(formula, options, message):
    with pytest.raises(islands.InputError, match=message):
        islands.fit({"x": [1, 2, 3], "y": [2, 3, 5]}, formula, **options)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (9.81234, 0.0123, "9.812 ± 0.012"),
        (9.81234, 0.0996, "9.81 ± 0.10"),
        (-0.001, 25.3, "-0 ± 25"),
        (6.674e-11, 1.5e-14, "(6.6740 ± 0.0015)e-11"),
        (12345.6, 234, "(1.235 ± 0.023)e4"),
        (2.5, None, "2.5"),
    ],
)
def test_errors_are_shown_to_two_digits(value, error, text):
    assert with_error(value, error) == text


@pytest.mark.parametrize(
    ("formula", "units"),
    [
        ("a*exp(-x/b) + c", ["km", "s", "km"]),
        ("a*g**2/((x - f)**2 + g**2)", ["km", "s", "s"]),
        ("a*sin(2*pi*f*x + p)", ["km", "1/s", ""]),
        ("v*x**n/(k**n + x**n)", ["km", "", "s"]),
        ("a*x**2/2 + b*x", ["km/s**2", "km/s"]),
        ("a*(x + 1)", ["km/s"]),
        ("a*exp(-b/(8.314*x))", ["km", None]),
        ("a*b*x", [None, None]),
        ("a*x + a", [None]),
    ],
)
def test_the_units_of_constants(formula, units):
    table = measured("x**2/(4 + x**2)", {}, np.linspace(1, 5, 20))
    result = islands.fit(table, formula, units="x=s,y=km")
    assert (column(result, "unit"), result.units_agree) == (units, formula != "a*x + a")


@pytest.mark.parametrize("seed", range(4))
def test_rounded_times_do_not_let_an_aliased_frequency_win(seed):
    t, noise = np.linspace(0, 10, 200), np.random.default_rng(seed).normal(0, 0.05, 200)
    table = {"t": t.round(4), "y": 3.2 * np.exp(-0.4 * t) * np.cos(4.1 * t + 0.6) + noise}
    fitted = islands.fit(table, "A*exp(-k*t)*cos(w*t + p) + c", seed=seed)
    assert abs(fitted.constants[2].value) == pytest.approx(4.1, abs=0.02)
