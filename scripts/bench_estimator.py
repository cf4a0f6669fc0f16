"""One search through the estimator, `islands.run` and the command, on small and large tables."""

import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from harness import COMMAND, report, timed

import islands


def milliseconds(name: str, rows: int, noise: float, scratch: str) -> list[Any]:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (rows, 3)), columns=["a", "b", "c"])
    y = 2 * X["a"] * X["b"] / X["c"] + rng.normal(0, noise, rows)
    (table := X.assign(y=y)).to_csv(path := Path(scratch, "table.csv"), index=False)
    model = islands.SymbolicRegressor(random_state=0)
    command = [COMMAND, "run", path, "--seed=0", "--workers=1", f"--epochs={model.epochs}"]
    ways = [
        lambda: model.fit(X, y),
        lambda: islands.run(table, seed=0, workers=1, epochs=model.epochs),
        lambda: subprocess.run(command, cwd=scratch, check=True, capture_output=True),
    ]
    return [name, *(f"{1000 * median(timed(way)[0] for _ in range(3)):,.0f}" for way in ways)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            milliseconds("100 rows, exact", 100, 0, scratch),
            milliseconds("100 rows, noisy: the whole default budget", 100, 0.1, scratch),
            milliseconds("a million rows, exact", 1_000_000, 0, scratch),
        ]
    report(["milliseconds for", "fit", "islands.run", "the command"], rows)
