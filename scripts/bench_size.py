"""What a million rows, or fifty irrelevant columns, add to the search time."""

from statistics import median

import numpy as np
from harness import one_core, report
from recovery import values

import islands

LAWS = ["a*b/c**2", "2.7*a*exp(-b/c)", "a*sin(1.3*b) + c", "a/(1 + 0.4*b*c)", "sqrt(a**2 + b*c)"]
SHAPES = {
    "1,000 rows": (1000, 0),
    "a million rows": (10**6, 0),
    "50 irrelevant columns": (1000, 50),
}


def seconds(law: str, rows: int, irrelevant: int, seed: int) -> float:
    rng = np.random.default_rng(seed)
    names = rng.permutation([*"abc", *(f"z{number}" for number in range(irrelevant))])
    table = {str(name): rng.uniform(1, 4, rows) for name in names}
    result = islands.run(table | {"y": values(law, table)}, seed=seed, workers=1, time=10)
    return result.search_seconds if result.stop == "solved" else np.inf


if __name__ == "__main__":
    islands.run("cubic", workers=1)  # loads the kernels
    lines = []
    with one_core():
        for law in LAWS:
            times = [median(seconds(law, *shape, s) for s in range(3)) for shape in SHAPES.values()]
            lines.append([law, *(f"{time:.3f}" for time in times), f"{3 * times[0] + 1:.3f}"])
    report(["median search seconds", *SHAPES, "target"], lines)
