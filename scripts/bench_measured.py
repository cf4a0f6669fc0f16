"""Measured tables: historical laws, held-out error beside Operon, and NIST's certified fits.

Each folder has CSV files and an `index.json` that describes them.
"""

import argparse
import functools
import json
import re
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from harness import executor, report
from peer import operon
from recovery import nodes

import islands
from islands.outputs.terminal.summary import shorten


def entries(folder: Path, options: argparse.Namespace) -> list[dict]:
    listed = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    return [entry for entry in listed if not options.only or entry["name"] in options.only]


def historical(folder: Path, options: argparse.Namespace) -> None:
    rows = []
    for entry in entries(folder, options):
        if entry["known_law"]:
            path = folder / f"{entry['name']}.csv"
            best = islands.run(
                path, target=entry["target"], time=options.time, seed=1, workers=1
            ).best
            rows.append([entry["name"], entry["known_law"], shorten(best.program)])
    report(["table", "known law", "recommended"], rows)


def one_split(table: pd.DataFrame, target: str, seed: int, seconds: float) -> list[float]:
    """Test error over the variance, and size: Operon's, ours at no larger a size, our own pick."""
    test = table.sample(frac=0.25, random_state=seed)
    train = table.drop(test.index)
    model = operon("general", max_time=round(2 * seconds), random_state=seed)
    model.fit(np.array(train.drop(columns=target), float), np.array(train[target], float))
    theirs = np.mean(
        (model.predict(np.array(test.drop(columns=target), float)) - test[target]) ** 2
    )
    size = nodes(model.get_model_string(model.model_, 6).replace("^", "**"))
    result = islands.run(train, target=target, test=test, time=seconds, seed=seed, workers=1)
    ours = [row for row in result.front if row.size <= min(size, result.best.size)][-1]
    pairs = [(theirs, size), (ours.test_loss, ours.size), (result.best.test_loss, result.best.size)]
    losses, sizes = np.array(pairs, float).T
    errors = np.nan_to_num(losses, nan=np.inf) / test[target].var()
    return np.column_stack([errors, sizes]).ravel().tolist()


def held_out(folder: Path, options: argparse.Namespace) -> None:
    rows, jobs, pool = [], {}, executor(options.jobs)
    for entry in entries(folder, options):
        if not entry["known_law"]:
            table = pd.read_csv(folder / f"{entry['name']}.csv")
            split = functools.partial(one_split, table, entry["target"], seconds=options.time)
            jobs[entry["name"]] = pool.map(split, range(3))
    for name, splits in jobs.items():
        figures = np.reshape(list(map(median, zip(*splits, strict=True))), (3, 2))
        rows.append([name, *(f"{error:.4g} ({size:.0f})" for error, size in figures)])
    report(
        ["test error (size)", "Operon, twice the time", "islands, no larger", "recommended"], rows
    )


def certified(folder: Path, options: argparse.Namespace) -> None:
    rows = []
    for entry in entries(folder, options):
        cells = []
        for start in [entry[key] for key in ("start1", "start2") if entry["kind"] == "nonlinear"]:
            guess = re.sub(r"b(\d+)", lambda b, s=start: f"({s[int(b[1]) - 1]!r})", entry["model"])
            path = folder / f"{entry['name']}.csv"
            result = islands.run(path, target="y", guess=guess, epochs=1, seed=1, workers=1)
            excess = result.guesses[0]["loss"] * result.rows / entry["rss"] - 1
            cells.append(f"{'yes' if abs(excess) < 1e-6 else 'no'} ({excess:+.0e})")
        rows += [[entry["name"], *cells]] if cells else []
    report(["certified residual to 6 digits", "first start", "second start"], rows)


if __name__ == "__main__":
    parts = {"historical": historical, "held-out": held_out, "nist": certified}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--suite", type=Path, required=True, help="the folder")
    parser.add_argument("--time", type=float, default=10, help="our seconds; Operon gets twice")
    parser.add_argument("--only", nargs="+", help="the names of the tables to take")
    parser.add_argument("--jobs", type=int, default=1, help="splits at once, each on its own core")
    arguments = parser.parse_args()
    islands.run("cubic", workers=1)  # loads the kernels
    parts[arguments.part](arguments.suite, arguments)
