import csv
import ctypes
import io
import random
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import sympy
from matplotlib.mathtext import MathTextParser
from numpy.testing import assert_allclose

import islands
from islands.outputs.export import export
from islands.outputs.formulas.formula import Formula
from islands_engine.formulas.tree.expression import call, constant, variable
from islands_engine.formulas.tree.operators import OPERATORS
from islands_engine.formulas.tree.parsing import variable_names
from islands_engine.formulas.tree.printing import infix
from tests.support import evaluate, noisy_table, write_csv

HEADINGS = [
    *"E I N S gamma lambda sin pi θ theta π x x1 x_1 x10 x np pow double fabs M_PI _ 温度".split(),
    *["T (°C)", "square", "formula", "a\n*/ b \\", "=1+1"],
]


def written(program, headings, format):
    variables = dict(zip(variable_names(headings), headings, strict=True))
    return export(
        {"kind": "formulas", "variables": variables, "target": "y"}, {"program": program}, format
    )


def in_python(text, columns):
    namespace = {}
    exec(text, namespace)
    with np.errstate(all="ignore"):
        return namespace["formula"](*columns)


def in_c(text, columns):
    library = Path(f"f{len(list(Path().glob('*.so')))}.so").absolute()
    strict = ["-std=gnu11", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-xc", "-"]
    subprocess.run(["cc", *strict, "-o", library, "-lm"], input=text.encode(), check=True)
    function = ctypes.CDLL(library).formula
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double] * len(columns)
    return np.array([function(*row) for row in zip(*columns, strict=True)])


def in_sympy(text, names, columns):
    symbols = [sympy.Symbol(name) for name in names]
    with np.errstate(all="ignore"):
        return sympy.lambdify(symbols, sympy.sympify(text), "scipy", dummify=True)(*columns)


def assert_every_export_gives(expected, program, headings, columns):
    names, usable = variable_names(headings), np.isfinite(expected)
    lisp = Formula(written(program, headings, "sexpr"), dict.fromkeys(names))
    for values in (
        in_python(written(program, headings, "python"), columns),
        in_c(written(program, headings, "c"), columns),
        in_sympy(written(program, headings, "sympy"), names, columns) + 0 * columns[0],
        lisp.values([columns[place] for place in lisp.used], len(expected)),
    ):
        assert_allclose(values[usable], expected[usable], rtol=1e-7, atol=1e-9, err_msg=program)
    MathTextParser("path").parse(f"${written(program, headings, 'latex')}$")


def test_no_heading_turns_into_a_constant_a_function_or_another_column():
    columns = np.random.default_rng(0).uniform(1, 2, (len(HEADINGS), 9))
    names = variable_names(HEADINGS)
    terms = [f"{weight}*{name}" for weight, name in enumerate(names, 2)]
    program = " + ".join([*terms, "sin(pi*abs(x))**2 + x**1.5"])
    x = columns[HEADINGS.index("x")]
    expected = np.arange(2, len(names) + 2) @ columns + np.sin(np.pi * x) ** 2 + x**1.5
    assert_every_export_gives(expected, program, HEADINGS, list(columns))
    typeset = [written(name, HEADINGS, "latex") for name in names]
    assert len(set(typeset)) == len(names) and r"\pi" not in "".join(typeset)


def random_expression(chance, depth, code=None):
    if not depth:
        leaves = [variable(0), variable(1), constant(chance.choice([-3, 2, np.pi, 0.7, -1.25e-7]))]
        return chance.choice(leaves)
    code = chance.randrange(len(OPERATORS)) if code is None else code
    children = [random_expression(chance, depth - 1) for _ in range(OPERATORS[code].arity)]
    return call(code, *children)


@pytest.mark.parametrize("code", range(len(OPERATORS)), ids=[each.name for each in OPERATORS])
def test_every_operator_is_exported_rightly(code):
    chance, columns = random.Random(code), list(np.random.default_rng(0).uniform(0.1, 0.9, (2, 9)))
    checked = 0
    while checked < 3:
        program = infix(random_expression(chance, 3, code), ["u", "v"])
        formula = Formula(program, {"u": "u", "v": "v"})
        values = formula.values([columns[place] for place in formula.used], 9)
        if np.all(abs(values) < 1e4):
            assert_every_export_gives(values, program, ["u", "v"], columns)
            checked += 1


@pytest.mark.parametrize(
    ("program", "x", "expected"),
    [
        ("3/4", [1, 2], [0.75, 0.75]),
        ("pdiv(3, x)", [0, 2], [1, 1.5]),
        ("x**-2 - -x", [1, 2], [2, 2.25]),
        ("3*exp((1700000000.0 - x)/1000.5)", [1.7e9, 1.7e9 + 1000.5], [3, 3 / np.e]),
    ],
)
def test_traps_of_other_languages(program, x, expected):
    assert_every_export_gives(np.array(expected), program, ["x"], [np.array(x, float)])
    assert_allclose(in_python(written(program, ["x"], "python"), [x]), expected)


@pytest.mark.parametrize(
    ("program", "latex"),
    [
        ("x**3/4 - 3*x/2", r"\frac{x^{3}}{4} - \frac{3\,x}{2}"),
        ("-2*x/(x - (x + 1))", r"-\frac{2\,x}{x - \left(x + 1\right)}"),
        ("(-x + 1)/x*2", r"\frac{-x + 1}{x} \cdot 2"),
        ("x*-2 - -x", r"x\,\left(-2\right) - \left(-x\right)"),
        ("(x**2)**1e-19", r"\left(x^{2}\right)^{1 \times 10^{-19}}"),
        ("sqrt(theta_0)*log(T_in)", r"\sqrt{{\theta}_{0}}\,\ln\left(T_{\mathrm{in}}\right)"),
    ],
)
def test_latex(program, latex):
    assert written(program, ["x", "theta_0", "T in"], "latex") == latex


def test_dot_keeps_the_order_of_arguments():
    lines = [line.strip() for line in written("1 - x", ["x"], "dot").splitlines()]
    assert lines[2:-1] == [
        'n0 [label="1", shape=box];',
        'n1 [label="x", shape=box];',
        'n2 [label="-", shape=ellipse];',
        "n2 -> n0;",
        "n2 -> n1;",
    ]


def test_a_result_from_elsewhere_cannot_put_code_in_an_export():
    with pytest.raises(islands.InputError):
        export(
            {"kind": "formulas", "variables": {"x=print(1)": "x"}, "target": "y"},
            {"program": "1"},
            "python",
        )


def predictions(done):
    return np.array([row["prediction"] or "nan" for row in rows_of(done)], float)


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_predict_and_the_exports_give_the_reported_loss(command):
    table = noisy_table()
    result = islands.run(write_csv("t.csv", table), seed=1, epochs=12, out="run")
    write_csv("other.csv", {"b": table["b"], "spare": table["y"], "a": table["a"]})
    for row, size in [(result.best, []), (result.front[1], ["--size", result.front[1].size])]:
        values = predictions(command("predict", "run", "other.csv", *size))
        assert np.mean((values - table["y"]) ** 2) == pytest.approx(row.loss)
        assert_allclose(values, evaluate(row.program, table))
        for format, run in [("python", in_python), ("c", in_c)]:
            text = command("export", "run", "--format", format, *size).stdout
            assert_allclose(run(text, [table["a"], table["b"]]), values)
    assert "the sizes are" in command("export", "run", "--size", 999, status=2).stderr
    assert "'latex'" in command("export", "run", "--format", "tex", status=2).stderr


def test_predict_keeps_every_row_and_keeps_text_as_text(command):
    x, z = np.random.default_rng(0).uniform(1, 2, (2, 20))
    islands.run({"=1+1": x, "z": z, "y": x * z}, seed=1, out="run")
    given = 'id;z;=1+1\n@SUM(A1);2;1,5\n"a,""b""";;3\n\x1b[2J;0,1;3\n'
    done = command("predict", "run", "-", input=given)
    assert done.stdout.splitlines() == [
        "id,z,'=1+1,prediction",
        '\'@SUM(A1),2,"1,5",3.0',
        '"a,""b""",,3,',
        '\\x1b[2J,"0,1",3,0.30000000000000004',
    ]
    assert "no value: 1" in done.stderr
    assert "lacks 'z'" in command("predict", "run", "-", input="=1+1\n1\n", status=2).stderr


def test_the_same_heading_twice_is_matched_in_order(command):
    Path("t.csv").write_text(
        "x,x,y\n" + "".join(f"{a},{a % 3 + 1},{a / (a % 3 + 1)}\n" for a in range(9))
    )
    assert islands.run("t.csv", seed=1, out="run").variables == {"x": "x", "x_2": "x"}
    assert predictions(command("predict", "run", "-", input="x,x\n6,4\n")) == [1.5]
    assert "1 columns named 'x'" in command("predict", "run", "-", input="x\n6\n", status=2).stderr


def test_machine_code_is_exported_as_a_listing(command):
    result = islands.run("one", seed=1, epochs=2, out="run")
    assert command("export", "run", "--format", "asm").stdout == f"{result.best.program}\n"
    assert "machine code" in command("export", "run", "--format", "c", status=2).stderr


@pytest.mark.parametrize("program", ["u", "2", "1/4", "-u**2/(v - 3)", "sin(u)*v"])
def test_values_on_more_rows_than_one_block(program):
    table = dict(zip("uv", np.random.default_rng(0).uniform(1, 2, (70_001, 2)).T, strict=True))
    formula = Formula(program, {"u": "u", "v": "v"})
    values = formula.values([table["uv"[place]] for place in formula.used], 70_001)
    assert_allclose(values, evaluate(program, table))


def test_predict_recalls_the_marks_that_the_run_was_given(command):
    table = {"x": ["1", "2", "3", "<0.1", "4", "5"], "y": [2, 4, 6, 1, 8, 10]}
    islands.run(table, missing=["<0.1", -1], epochs=5, out="marked")
    printed = command("predict", "marked", "-", input="x\n<0.1\n<0.1\n-1\n3\n").stdout
    assert printed.splitlines()[1:] == ["<0.1,", "<0.1,", "-1,", "3,6.0"]


def test_predict_leaves_every_row_in_place_and_every_cell_as_it_was(command):
    islands.run({"x (m)": [1, 2, 3, 4, 5], "y": [2, 4, 6, 8, 10]}, epochs=5, out="doubling")
    rows = {
        "name,code,x,": "name,code,x,,prediction",
        "Al,1E5,1.50,": "Al,1E5,1.50,,3.0",
        "": ",,,,",
        "#2 Bob,+4912345,2,": "#2 Bob,+4912345,2,,4.0",
        "# a remark": "# a remark,,,,",
        "-Cy,01234,NA,": "'-Cy,01234,NA,,",
        "Di,1234567890123456789,-3,late": "Di,1234567890123456789,-3,late,-6.0",
        "Ed,-1+2,-999,": "Ed,'-1+2,-999,,",
        "Mean,-5,4,": "Mean,-5,4,,8.0",
    }
    printed = command("predict", "doubling", "-", input="\n".join(rows)).stdout
    assert printed.splitlines() == list(rows.values())
    assert "lacks" in command("predict", "doubling", "-", input="x (mm)\n1\n", status=2).stderr

    book = openpyxl.Workbook()
    for row in [["id", "x"], ["007", 1], [], [12, 2.25]]:
        book.active.append(row)
    book.save("t.xlsx")
    pd.DataFrame({"id": [2**60 + 1, 7], "x": [1, 2.25], "s": ["a", None]}).to_parquet("t.parquet")
    for name, expected in [
        ("t.xlsx", ["007,1,2.0", ",,", "12,2.25,4.5"]),
        ("t.parquet", [f"{2**60 + 1},1.0,a,2.0", "7,2.25,,4.5"]),
    ]:
        assert command("predict", "doubling", name).stdout.splitlines()[1:] == expected
