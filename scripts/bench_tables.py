"""Reading a million rows by ten columns beside pandas, and predicting on them beside NumPy."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from harness import COMMAND, report, timed

import islands
from islands.api.predicting import predict_table
from islands.inputs.table import read_table
from islands.outputs.formulas.formula import Formula

ROWS, COLUMNS = 1_000_000, 10
NAMES = [f"x{place}" for place in range(COLUMNS)]
FORMULAS = ["x0*x1", "3*x0**2/x1 - x2*x3 + 0.5*x4", "2.5*exp(-x0/x1)*sin(3*x2) + x3**1.7*log(x4)"]
READ_ON_REQUEST = """
import sys, pandas
from islands.inputs.formulas import problems
from islands.inputs.formulas import regression
print(flush=True)
problems.read_problem(problems.Options(input()))
"""
BY_NUMPY = """
import sys, numpy as np
x = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
np.savetxt(sys.stdout, x[:, 0] * x[:, 1], "%.17g")
"""


def in_turns(actions: list[Callable[[], Any]], times: int) -> list[float]:
    """The median seconds of each. Taking turns spreads any drift over all alike."""
    return np.median([[timed(action)[0] for action in actions] for _ in range(times)], 0).tolist()


def growth(path: Path) -> np.ndarray:
    """The most memory that reading and the engine's copy add, without and with mapped files."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", READ_ON_REQUEST], **pipes) as reader:
        reader.stdout.readline()
        samples = [(process := psutil.Process(reader.pid)).memory_info()]
        print(path, file=reader.stdin, flush=True)
        while reader.poll() is None:
            samples.append(process.memory_info())
    used = np.array([[sample.rss - sample.shared, sample.rss] for sample in samples])
    return used.max(axis=0) - used[0]


def reading(name: str, path: Path, size: int, **dialect: str) -> list[str]:
    ours, theirs = in_turns([partial(read_table, path), partial(pd.read_csv, path, **dialect)], 7)
    return [name, *(f"{x:.2f}" for x in (ours, theirs, ours / theirs, *growth(path) / size))]


def predicting(program: str, path: Path, values: np.ndarray) -> list[str]:
    """NumPy gets the same arrays: columns for the table, and rows for the estimator."""
    table, code = read_table(path), compile(program, "formula", "eval")
    formula = Formula(program, dict(zip(NAMES, NAMES, strict=True)))
    by_column = vars(np) | {column.heading: column.values for column in table.columns}
    by_row = vars(np) | dict(zip(NAMES, values.T, strict=True))
    few = values[:200]
    model = islands.SymbolicRegressor(guess=program, epochs=1, random_state=0)
    model.fit(few, eval(code, vars(np) | dict(zip(NAMES, few.T, strict=True))))
    ways = [
        partial(predict_table, formula, table),
        partial(eval, code, by_column),
        partial(model.predict, values),
        partial(eval, code, by_row),
    ]
    return [program, *(f"{1000 * each:.1f}" for each in in_turns(ways, 15))]


def whole_commands(path: Path, values: np.ndarray) -> list[list[str]]:
    x0, x1, run = values[:50, 0], values[:50, 1], path.with_name("run")
    islands.run({"x0": x0, "x1": x1, "y": x0 * x1}, seed=0, out=run)
    commands = {
        "islands predict, which also prints the table": [COMMAND, "predict", run, path],
        "loadtxt, the formula, savetxt of that alone": [sys.executable, "-c", BY_NUMPY, path],
    }
    silently = {"stdout": subprocess.DEVNULL, "check": True}
    seconds = in_turns([partial(subprocess.run, each, **silently) for each in commands.values()], 3)
    return [[name, f"{each:.2f}"] for name, each in zip(commands, seconds, strict=True)]


if __name__ == "__main__":
    values = np.random.default_rng(0).uniform(1, 3, (ROWS, COLUMNS))
    frame = pd.DataFrame(values, columns=NAMES)
    with tempfile.TemporaryDirectory() as scratch:
        full, short, awkward = (Path(scratch, f"{n}.csv") for n in ("full", "short", "awkward"))
        frame.to_csv(full, index=False)
        frame.round(4).to_csv(short, index=False)
        gaps = frame.round(4).mask(values > 2.999).assign(site="north", day="2024-01-05")
        gaps.to_csv(awkward, index=False, sep=";", decimal=",", na_rep="NA")
        rows = [
            reading("17 digits", full, values.nbytes),
            reading("5 digits", short, values.nbytes),
            reading("decimal commas, gaps, text", awkward, values.nbytes, sep=";", decimal=","),
        ]
        memory = ["memory / array (target 3)", "with the mapped file"]
        report(["file", "seconds", "pandas", "ratio (target 2)", *memory], rows)
        rows = [predicting(program, full, values) for program in FORMULAS]
        report(["milliseconds for", "a table", "NumPy", "the estimator", "NumPy"], rows)
        report(["whole process", "seconds"], whole_commands(full, values))
