"""What the user's own operators and losses cost, and what robust losses gain."""

import argparse
import math
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from bench_recovery import load
from harness import executor, one_core, report, timed
from recovery import ROWS, Law, draw, is_recovered

import islands
from islands_engine.formulas.settings import Settings


def sine(x):
    return math.sin(x)


def branching_sine(x):
    return math.sin(x) if x >= 0 else -math.sin(-x)


def square_of_error(prediction, target):
    return (prediction - target) ** 2


def branching_absolute(prediction, target):
    return prediction - target if prediction > target else target - prediction


def instead_of_sin(function):
    return {"operators": [function if name == "sin" else name for name in Settings().operators]}


COPIES = {
    "sin, as a formula": ({}, instead_of_sin(sine)),
    "sin, with a branch": ({}, instead_of_sin(branching_sine)),
    "the squared loss": ({}, {"loss": square_of_error}),
    "the absolute loss, with a branch": ({"loss": "absolute"}, {"loss": branching_absolute}),
}


def copies() -> None:
    """On a noisy law that has a sine, so that most formulas come to hold the operator."""
    rng = np.random.default_rng(0)
    a, b, c = rng.uniform(1, 3, (3, ROWS))
    table = {"a": a, "b": b, "c": c, "y": a * np.sin(b * c) / (1 + c) + rng.normal(0, 0.02, ROWS)}

    def speed(chosen: dict) -> float:
        runs = [islands.run(table, time=1, seed=seed, workers=1, **chosen) for seed in range(3)]
        return median(run.evaluations / run.search_seconds for run in runs)

    rows = []
    for name, (built_in, own) in COPIES.items():
        compiling, _ = timed(islands.run, table, epochs=1, workers=1, **own)
        theirs, ours = speed(own), speed(built_in)
        rows.append(
            [name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}", f"{compiling:.1f}"]
        )
    report(["a copy of", "built in, a second", "the copy", "times slower", "compiling s"], rows)


def survives(law: Law, loss: str, seconds: float) -> bool:
    """One row in twenty is off by 3 to 30 times the target's deviation, either way."""
    columns, target = draw(law, ROWS, 1)
    rng = np.random.default_rng(1)
    jumps = rng.uniform(3, 30, ROWS) * rng.choice([-1, 1], ROWS) * target.std()
    table = columns | {"y": target + jumps * (np.arange(ROWS) % 20 == 0)}
    result = islands.run(table, loss=loss, time=seconds, seed=1, workers=1)
    return is_recovered(law, result.best.program, 1, noise=True)


def outliers(options: argparse.Namespace) -> None:
    laws, rows, pool = load(options.suite, 1)[:: options.every], [], executor(options.jobs)
    for loss in ("squared", "absolute", "huber"):
        found = sum(pool.map(partial(survives, loss=loss, seconds=options.time), laws))
        rows.append([loss, f"{found} of {len(laws)}"])
    report(["loss", "recovered"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["copies", "outliers"])
    parser.add_argument("--suite", default=str(Path(__file__).with_name("suites") / "laws.json"))
    parser.add_argument("--every", type=int, default=5, help="take every nth law")
    parser.add_argument("--time", type=float, default=2, help="seconds for each law")
    parser.add_argument("--jobs", type=int, default=1, help="laws at once, each on its own core")
    options = parser.parse_args()
    if options.part == "outliers":
        return outliers(options)
    islands.run("cubic", workers=1)  # loads the kernels
    with one_core():
        copies()


if __name__ == "__main__":
    main()
