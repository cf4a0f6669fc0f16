"""A user's own fitness: the cost of calling a candidate, the use of the cores, and the examples."""

import argparse
import math
import tempfile
import time
import timeit
from pathlib import Path

import numba
import numpy as np
from harness import report

import islands
from islands.cluster.surroundings import allowed_cores

EXAMPLES = Path(__file__).parent.parent / "examples"
FORMULA = "1.5*x*v - 0.3*v**2 + sin(2.5*x)"


def calls() -> None:
    @numba.njit
    def loop(candidate, count):
        return sum([candidate(0.5, step / count) for step in range(count)])

    def fitness(candidate):
        if not rows:
            x, v = np.ones((2, 1000))
            for name, action, count in [
                ("from Python", lambda: candidate(0.5, 0.25), 1),
                ("from Numba", lambda: loop(candidate, 1000), 1000),
                ("on arrays of 1,000, for each element", lambda: candidate(x, v), 1000),
            ]:
                seconds = min(timeit.repeat(action, number=1000, repeat=5)) / 1000 / count
                rows.append([name, f"{seconds * 1e9:.0f}"])
            report([f"calling {FORMULA}", "ns"], rows)
        return 1

    rows: list[list[str]] = []
    islands.run(fitness=fitness, variables="x,v", guess=FORMULA, epochs=1, workers=1)


def cores(seconds: float) -> None:
    """Each call spins for 10 ms of processor time, and notes when it ended."""
    x = np.linspace(0, 3, 50)
    y = np.sin(x * x) + np.random.default_rng(0).normal(0, 0.1, len(x))
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "calls")

        def fitness(candidate):
            began = time.thread_time()
            loss = np.mean((candidate(x) - y) ** 2)
            while time.thread_time() - began < 0.01:
                pass
            with log.open("a", encoding="utf-8") as file:
                file.write(f"{time.time()} {time.thread_time() - began}\n")
            return loss

        start = time.time()
        result = islands.run(fitness=fitness, variables="x", time=seconds, seed=1)
        whole = time.time() - start
        ends, spent = np.loadtxt(log).T
    spans = {"from the first call to the last": np.ptp(ends), "with starting Ray": whole}
    shares = {name: spent.sum() / span / allowed_cores() for name, span in spans.items()}
    rows = [[name, f"{spans[name]:.1f}", f"{share:.1%}"] for name, share in shares.items()]
    half = np.ptp(ends) / 2
    late = spent[ends > ends.max() - half].sum() / half / allowed_cores()
    rows.append(["the second half of the calls", f"{half:.1f}", f"{late:.1%}"])
    report([f"a 10 ms fitness ({result.placement})", "seconds", "share of the cores in it"], rows)


def examples(names: list[str], seeds: list[int]) -> None:
    rows = []
    for name in names:
        for seed in seeds:
            # The time to a solution, without the search for a smaller one that follows.
            settings = {"patience_per_size": 0}
            result = islands.run(EXAMPLES / f"{name}.py", time=60, seed=seed, set=settings)
            seconds = result.seconds if result.stop == "solved" else math.inf
            best = result.best
            rows.append([name, seed, f"{seconds:.1f}", f"{best.loss:.2g}", best.program])
    report(["example", "seed", "seconds to solve", "loss", "program"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["calls", "cores", "pole", "oscillator"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--time", type=float, default=60, help="of the run that measures cores")
    options = parser.parse_args()
    if "calls" in options.parts:
        calls()
    if "cores" in options.parts:
        cores(options.time)
    if names := [name for name in options.parts if name not in ("calls", "cores")]:
        examples(names, options.seeds)
