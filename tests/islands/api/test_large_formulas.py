"""Formulas of up to 2,047 nodes and 319 constants, and parts that a form uses twice."""

import itertools
import json

import numpy as np
import pytest

import islands
from islands.outputs.export import export
from tests.support import evaluate, write_csv


def polynomial(names, terms, rows):
    """Its first terms by degree, with coefficients of two digits, and a table of it."""
    rng = np.random.default_rng(0)
    degrees = (itertools.combinations_with_replacement(names, n) for n in range(1, 4))
    products = list(map("*".join, itertools.chain(*degrees)))[: terms - 1]
    numbers = (rng.integers(11, 99, terms) / 10).tolist()
    law = " + ".join([str(numbers[0]), *map("{}*{}".format, numbers[1:], products)])
    table = dict(zip(names, rng.uniform(-2, 2, (len(names), rows)), strict=True))
    return (
        law,
        " + ".join(["2.0", *(f"2*{each}" for each in products)]),
        table | {"y": evaluate(law, table)},
    )


def test_a_full_cubic_in_four_variables_is_found():
    _, _, table = polynomial("abcd", 35, 400)
    result = islands.run(table, max_size=300, seed=1, workers=1, epochs=200)
    assert result.stop == "solved" and result.best.size > 200
    assert evaluate(result.best.program, table) == pytest.approx(table["y"])


def test_the_largest_formula_is_fitted_stored_resumed_and_exported(command):
    _, guess, table = polynomial([f"x{place}" for place in range(17)], 300, 700)
    options = {"max_size": 2047, "operators": "add,sub,mul,square", "stop_at": "never"}
    first = islands.run(table, guess=guess, seed=1, workers=1, epochs=1, out="run", **options)
    result = islands.resume("run", epochs=1, workers=1)
    for row in (first.guesses[0], result.best):
        assert row["size"] > 1900 and len(row["constants"]) == 300
        assert evaluate(row["program"], table) == pytest.approx(table["y"])
    for format in ("python", "c", "latex", "sympy", "sexpr", "dot"):
        assert "x10" in export(result, result.best, format).replace("_{", "")
    lines = command("predict", "run", write_csv("t.csv", table)).stdout.splitlines()
    assert [float(line.rpartition(",")[2]) for line in lines[1:]] == pytest.approx(table["y"])
    command("report", "run")


def test_fit_takes_hundreds_of_constants():
    t = np.linspace(0, 1, 900, endpoint=False)
    heights = 1 / np.arange(1, 301)
    y = heights @ np.sin(2 * np.pi * np.outer(np.arange(1, 301), t))
    formula = " + ".join(f"b{k}*sin({2 * np.pi * k}*t)" for k in range(1, 291))
    result = islands.fit({"t": t, "y": y}, formula)
    assert [each.value for each in result.constants] == pytest.approx(heights[:290])


def test_a_form_may_use_a_part_twice(command):
    rng = np.random.default_rng(0)
    c, temperature = rng.uniform(0.2, 3, (2, 200))
    k = 4 * np.exp(-1.5 / temperature)
    table = write_csv("t.csv", {"c": c, "T": temperature, "y": 2.5 * k * c / (1 + k * c)})
    options = "--form", "a*K(T)*c/(1 + K(T)*c)", "--units", "c=mol,T=K,y=kg", "--seed", 1
    best = command("run", table, *options, "--epochs", 200, "--out", "run", "--json").json["best"]
    assert best["parts"]["a"] == "2.5"
    assert evaluate(best["parts"]["K"], {"T": temperature}) == pytest.approx(k)
    assert best["program"].count("exp") == 2
    assert sorted(each["unit"] for each in best["constants"] if each["unit"]) in (
        ["1/mol", "K", "kg"],
        ["K", "kg", "mol"],
    )
    assert (
        json.loads(command("resume", "run", "--epochs", 2, "--json").stdout)["best"]["loss"] < 1e-20
    )
