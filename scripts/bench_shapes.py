"""Time and peak memory through each interface, from 10 rows to 10 million and 1 column to 500.

Every figure is of a new process, from starting Python to the answer, with the kernels compiled.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from peer import operon

SHAPES = [
    *[(rows, 5) for rows in (10, 1000, 100_000, 1_000_000, 10_000_000)],
    *[(1000, columns) for columns in (1, 50, 500)],
    (100_000, 500),
]
LIMIT = 2  # seconds, for a table with noise
OPERON_SECONDS = 10


def write_table(rows: int, columns: int, noise: float, path: Path) -> None:
    rng = np.random.default_rng(rows + columns)
    table = rng.uniform(1, 4, (rows, columns + 1))
    a, b, c = (table[:, place] for place in (0, columns // 2, columns - 1))
    table[:, -1] = (1.7 * a * b + 0.6 / c) * rng.normal(1, noise, rows)
    np.save(path, table)


def search(way: str, path: str) -> None:
    """Prints the relative error that is left on the first rows."""
    table = np.load(path)
    X, y = table[:, :-1], table[:, -1]
    if way == "run":
        import islands

        columns = {f"x{place}": column for place, column in enumerate(table.T)}
        print(islands.run(columns, seed=1).best.loss ** 0.5 / y[:1000].std())
        return
    for model in models(way):
        error = (model.fit(X, y).predict(X[:1000]) - y[:1000]).std() / y[:1000].std()
        if error < 1e-4:
            break
    print(error)


def models(way: str) -> list:
    """Operon cannot stop at an error, so it gets four times the generations until it is there."""
    if way == "estimator":
        import islands

        return [islands.SymbolicRegressor(random_state=1, n_jobs=-1)]
    return [operon("general", generations=4**n, n_threads=2, random_state=1) for n in range(1, 9)]


def measure(rows: int, columns: int, ways: list[str], scratch: Path) -> list[str]:
    from harness import COMMAND, spawned

    cells = []
    for way in ways:
        write_table(rows, columns, 0.05 * (way == "noisy"), path := scratch / "table.npy")
        if way in ("command", "ray", "noisy"):
            more = {"ray": ["--address=local"], "noisy": [f"--time={LIMIT}"]}.get(way, [])
            run = spawned(COMMAND, "run", path, "--seed=1", "--json", *more, cwd=scratch)
            found = way == "noisy" or json.loads(run.output)["stop"] == "solved"
        else:
            most = OPERON_SECONDS if way == "operon" else 600
            run = spawned(sys.executable, __file__, "--search", way, path, most_seconds=most)
            found = run.status is None or float(run.output) < 1e-4
        cells.append(f"{run}{', not found' * (not found)}")
    return cells


if __name__ == "__main__":
    ways = ["command", "run", "estimator", "ray", "operon", "noisy"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ways", nargs="+", choices=ways, default=ways)
    parser.add_argument("--search", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.search:
        search(*given.search)
        sys.exit()
    from harness import report

    with tempfile.TemporaryDirectory() as scratch:
        lines = [[f"{r:,}", c, *measure(r, c, given.ways, Path(scratch))] for r, c in SHAPES]
    report(["rows", "columns", *given.ways], lines)
