from pathlib import Path

import numpy as np
import pytest

import islands
from islands.inputs.formulas.problems import read_problem
from islands.inputs.options import Options

X = np.arange(1.0, 9)
ERRORS = np.linspace(0.1, 0.2, len(X))


def chosen(table, **options):
    source = read_problem(Options(table, **options))
    return list(source.data["variables"].values()), source.data["target"], "\n".join(source.notes)


@pytest.mark.parametrize(
    "heading",
    ["yerr", "sigma_y", "y_error", "y err (m)", "σy", "dy", "sy", "u(y)", "Y_sd", "error"],
)
def test_error_bars_are_neither_target_nor_input(heading):
    inputs, target, notes = chosen({"x": X, "y (m)": X**2, heading: ERRORS})
    assert (inputs, target) == (["x"], "y (m)")
    assert f"{heading} (the uncertainty of" in notes


def test_error_bars_can_be_asked_for():
    table = {"x": X, "y": X**2, "yerr": ERRORS}
    assert chosen(table, target="yerr")[:2] == (["x", "y"], "yerr")
    assert chosen(table, columns="x,yerr")[:2] == (["x", "yerr"], "y")


@pytest.mark.parametrize(
    "table",
    [
        {"x": X, "y": X**2, "dy": np.cos(X)},
        {"x": X, "strain": X / 1000, "sigma": 200 * X},
        {"h": X, "error": ERRORS},
        {"t": X, "dt": ERRORS},
    ],
)
def test_what_only_sounds_like_an_error_bar_is_used(table):
    *inputs, target = table
    assert chosen(table)[:2] == (inputs, target)


def test_it_says_what_is_left_out_and_why():
    rows = "".join(f"{i},{x},7,a{i},,{x * x}\n" for i, x in enumerate(X))
    Path("t.csv").write_text(f",x,c,name,spare,y\n{rows}8,inf,7,b,,1\n9,1,7,c,,\n")
    inputs, target, notes = chosen("t.csv")
    assert (inputs, target) == (["x"], "y")
    assert notes.splitlines() == [
        "8 rows; explaining y by x",
        "Rows skipped for a blank, NaN or infinite cell: 2 (1 in x, 1 in y)",
        "Columns left out: x1 (row numbers), c (constant), name (text, such as 'a0'),"
        " spare (empty)",
    ]


def test_a_flaw_matters_only_in_a_column_that_is_used():
    Path("t.csv").write_text("x,z,y\n1,1,2\n2,<5,4\n3,2,6\n")
    with pytest.raises(islands.InputError, match="--exclude"):
        chosen("t.csv")
    assert chosen("t.csv", exclude="z")[:2] == (["x"], "y")


def test_the_command_reads_standard_input_and_repeats_its_options(command):
    table = "x;y\n" + "".join(f"{x};{x},{x}00\n" for x in range(1, 9))
    assert "--decimal" in command("run", "-", input=table, status=2).stderr
    result = command("run", "-", "--decimal", "point", "--json", input=table).json
    assert result["best"]["program"] == "1100*x"
    assert "--decimal point" in result["command"]


def test_marks_for_a_missing_cell_are_part_of_the_command_that_repeats_a_run():
    table = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 7, 8, 10]}
    assert islands.fit(table, "a*x", missing=7).exact
    result = islands.run(table, missing=[7, "ERR"], epochs=1, seed=0)
    assert result.stop == "solved" and "--missing 7,ERR" in result.command


@pytest.mark.parametrize(
    ("heading", "scale", "is_error"),
    [
        *[(heading, 0.01, True) for heading in ("Fehler [mV]", "Std. Dev. [mV]", "sigma [mV]")],
        *[("sigma [MPa]", 0.01, False), ("sigma [mV]", 5, False)],
    ],
)
def test_a_bare_marker_over_small_values_in_the_last_column_is_no_target(heading, scale, is_error):
    x = np.linspace(1, 9, 9)
    source = read_problem(Options({"x": x, "U [mV]": x**2, heading: scale * x**2}))
    assert source.data["target"] == ("U [mV]" if is_error else heading)


U = np.array([2.5, 0.3, 1.1, 4.2, 3.3, 0.9, 5.0, 1.7])


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        *[(name, X) for name in ("id", "No.", "index", "rownames", "#", "S.No", "Sample Number")],
        ("ID", X[::-1] + 100),
        ("index", X % 4),
        ("rownames", X**2),
        ("PatientId", 7 * X[::-1]),
    ],
)
def test_a_counter_is_neither_input_nor_target(heading, values):
    for table in ({heading: values, "u": U, "y": U**2}, {"u": U, "y": U**2, heading: values}):
        inputs, target, notes = chosen(table)
        assert (inputs, target) == (["u"], "y")
        assert f"{heading} (row numbers)" in notes


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        *[(name, X) for name in ("n", "t", "year", "N (turns)", "ID (mm)", "atomic number")],
        ("acid", X),
        ("index", 1 + X / 10),
        ("NO", X**2),
        ("Run", X // 3),
    ],
)
def test_a_quantity_is_no_counter(heading, values):
    assert chosen({heading: values, "u": U, "y": U**2})[0] == [heading, "u"]


def test_a_counter_stays_if_it_is_named_or_the_only_input():
    table = {"id": X, "u": U, "y": U**2}
    assert chosen(table, columns="id,u")[0] == ["id", "u"]
    assert chosen(table, target="id")[:2] == (["u", "y"], "id")
    assert chosen(table, exclude="u")[0] == ["id"]
    assert chosen({"c": 0 * X, "y": U, "index": X})[:2] == (["index"], "y")


def partly(rows):
    values = np.full(40, np.nan)
    values[rows] = np.sqrt(np.arange(40))[rows]
    return values


FULL = {"x": partly(slice(40)), "y": partly(slice(40)) ** 3}


@pytest.mark.parametrize("order", ["side x y", "x side y", "x y side"])
@pytest.mark.parametrize("count", [1, 4])
def test_a_mostly_empty_column_is_left_out_and_the_rows_are_kept(order, count):
    columns = FULL | {"side": partly(slice(count))}
    lines = chosen({name: columns[name] for name in order.split()})[2].splitlines()
    reason = "constant" if count == 1 else "empty in 36 of 40 rows"
    assert lines == ["40 rows; explaining y by x", f"Columns left out: side ({reason})"]


def test_a_mostly_empty_column_stays_if_it_is_named_or_needed():
    few = partly(slice(6))
    assert chosen(FULL | {"side": few}, columns="x,side")[2].startswith("6 rows")
    assert chosen(FULL | {"side": few}, target="side")[:2] == (["x", "y"], "side")
    assert chosen({"x": FULL["x"], "y": few})[:2] == (["x"], "y")
    assert chosen({"a": few, "b": -few, "y": FULL["y"]})[:2] == (["a", "b"], "y")
    assert chosen(FULL | {"z": partly(slice(15))})[:2] == (["x", "y"], "z")


def test_columns_that_are_filled_on_different_rows_do_not_leave_none():
    table = {"early": partly(slice(22)), "late": partly(slice(19, 40))} | FULL
    assert chosen(table)[0] == ["early", "x"]


def test_a_nearly_empty_column_is_not_the_yes_no_target():
    table = {"x": FULL["x"], "ill": np.arange(40) % 2, "checked": ["yes", "no"] + [""] * 38}
    assert chosen(table, loss="logistic")[:2] == (["x"], "ill")
