"""Time to the right answer on the polynomial problems, beside Operon, on one core."""

import math
from statistics import median

import numpy as np
from harness import one_core, report, timed
from peer import operon

import islands

SEEDS = range(20)
X = np.arange(-3, 3.25, 0.5)
CUBIC = np.array([0.25, 0.75, -1.5, -2])
PATIENCE = 5  # seconds, after which a run counts as never


def islands_seconds(coefficients: np.ndarray, seed: int) -> float:
    """Exact means right to nine digits far outside the rows, too."""
    table = {"x": X, "y": np.polyval(coefficients, X)}
    result = islands.run(table, seed=seed, workers=1, time=PATIENCE)
    far = np.linspace(-30, 30, 100)
    found = eval(result.best.program, vars(np) | {"x": far})  # our own output
    exact = np.allclose(found, np.polyval(coefficients, far), rtol=1e-9, atol=1e-9)
    return result.search_seconds if exact else math.inf


def operon_seconds(coefficients: np.ndarray, seed: int) -> float:
    """The time of the fewest generations that bring the summed absolute error under 0.01."""
    inputs, y = X[:, None], np.polyval(coefficients, X)

    def attempt(generations: int) -> float:
        model = operon("cubics", generations=generations, random_state=seed)
        seconds, _ = timed(model.fit, inputs, y)
        return seconds if abs(model.predict(inputs) - y).sum() < 0.01 else math.inf

    enough = 1
    while (seconds := attempt(enough)) == math.inf and enough < 256:
        enough *= 2
    too_few = enough // 2
    while seconds < math.inf and enough - too_few > 1:
        if (middle := attempt(halfway := (enough + too_few) // 2)) < math.inf:
            enough, seconds = halfway, middle
        else:
            too_few = halfway
    return seconds


def summary(times: list[float]) -> str:
    return f"{1e3 * median(times):.1f} ms ({sum(map(math.isfinite, times))} of {len(times)})"


def cubics() -> None:
    drawn = [np.random.default_rng(seed).uniform(-5, 5, 4) for seed in SEEDS]
    rows = []
    for name, targets in (("cubic", [CUBIC] * len(SEEDS)), ("random cubics", drawn)):
        ours, theirs = (list(map(f, targets, SEEDS)) for f in (islands_seconds, operon_seconds))
        rows.append([name, summary(ours), summary(theirs), f"{median(ours) / median(theirs):.2f}"])
    report(["median search (solved)", "islands", "Operon", "ratio; target 0.5"], rows)


def textbook() -> None:
    rows = []
    for recipe, problem, target in (
        ("classic", "quadratic", 20),
        ("classic", "cubic", 200),
        ("mutant", "hello-polynomial", 50),
    ):
        runs = [islands.run(problem, recipe=recipe, seed=s, workers=1, time=1) for s in range(50)]
        times = [run.search_seconds if run.stop == "solved" else math.inf for run in runs]
        rows.append([recipe, problem, summary(times), f"{target} ms"])
    report(["recipe", "problem", "median search (solved in 1 s)", "target"], rows)


def breeding() -> None:
    ours, theirs = [], []
    for seed in range(5):
        run = islands.run("cubic", recipe="classic", seed=seed, workers=1, time=1, stop_at="never")
        ours.append(run.evaluations / run.search_seconds)
        model = operon("breeding", generations=100, epsilon=0.0, random_state=seed)
        seconds, _ = timed(model.fit, X[:, None], np.polyval(CUBIC, X))
        theirs.append(model.stats_["evaluation_count"] / seconds)
    row = [f"{median(ours):,.0f}", f"{median(theirs):,.0f}", f"{median(ours) / median(theirs):.1f}"]
    report(["children a second, 13 rows: classic", "Operon", "ratio; target 10"], [row])


if __name__ == "__main__":
    islands.run("cubic", workers=1)  # loads the kernels
    with one_core():
        cubics()
        textbook()
        breeding()
