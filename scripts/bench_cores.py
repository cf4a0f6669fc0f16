"""A default run on all cores against `workers=1`, at the same work, from milliseconds up."""

import argparse
from statistics import median
from typing import Any

import numpy as np
from harness import report, timed

import islands


def noisy(rows: int) -> dict[str, np.ndarray]:
    a, b, c, noise = np.random.default_rng(rows).uniform(1, 3, (4, rows))
    return {"a": a, "b": b, "c": c, "y": a * np.exp(-b / c) + noise / 50}


# Each with the numbers of epochs to try.
JOBS: dict[str, tuple[Any, dict[str, Any], tuple[int, ...]]] = {
    "cubic": ("cubic", {}, (100,)),
    "20 rows": (noisy(20), {}, (1, 5, 30, 200)),
    "1,000 rows": (noisy(1000), {}, (1, 5, 30, 200)),
    "a million rows": (noisy(10**6), {}, (1, 30, 200)),
    "classic": ("cubic", {"recipe": "classic", "stop_at": "never"}, (1, 20, 75)),
    "gcd": ("gcd", {"stop_at": "never"}, (1, 10, 100)),
}
ENOUGH, FEWEST = 1.0, 3  # seconds and repeats of each


def measure(name: str, epochs: int) -> list[Any]:
    problem, options, _ = JOBS[name]
    times: dict[int | None, list[float]] = {1: [], None: []}
    while len(times[1]) < FEWEST or sum(times[1]) < ENOUGH:
        for workers, taken in times.items():
            run = {"epochs": epochs, "seed": len(taken), "workers": workers}
            taken.append(timed(islands.run, problem, **run, **options)[0])
    gain = median(one / both for one, both in zip(*times.values(), strict=True))
    return [name, epochs, *(f"{1e3 * median(t):,.1f}" for t in times.values()), f"{gain:.2f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--most-epochs", type=int, default=1000)
    given = parser.parse_args()
    islands.run("cubic"), islands.run("one", epochs=1)  # loads the kernels
    rows = [
        measure(name, epochs)
        for name in given.jobs
        for epochs in JOBS[name][2]
        if epochs <= given.most_epochs
    ]
    report(["job", "epochs", "ms on one core", "on all", "faster; at least 0.91, then 1.7"], rows)
