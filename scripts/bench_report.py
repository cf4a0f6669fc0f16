"""`islands report` on the most that a run of any length can hold.

A run's history and record holders are bounded. This runs a short search and fills both to their
bounds, the holders with the largest programs of the hall of fame.
"""

import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import msgspec
import numpy as np
from harness import COMMAND, report, timed

import islands
from islands.archipelago.history import MOST_HOLDERS, MOST_MOMENTS
from islands.archipelago.state import Holder
from islands.outputs.directory import load, writing
from islands_engine.programs import pack, part, unpack

HOUR = 3600
LARGEST = 5  # programs that take turns as holders


def fill(run: Path) -> None:
    checkpoint, _, problem, _ = load(run)
    state, rng = checkpoint.state, np.random.default_rng(0)
    hall = unpack(state.progress.hall, problem.width)
    programs = [pack(part(hall, [index])) for index in range(len(hall.info))][-LARGEST:]
    state.holders = [
        Holder(index, seconds, 0, programs[index % len(programs)])
        for index, seconds in enumerate(np.linspace(1, HOUR, MOST_HOLDERS).tolist())
    ]
    state.history = [
        msgspec.structs.replace(
            state.history[-1], seconds=seconds, best_loss=1 / seconds, mean_size=rng.uniform(9, 99)
        )
        for seconds in np.linspace(1, HOUR, MOST_MOMENTS).tolist()
    ]
    with writing(run) as writer:
        writer.save_checkpoint(checkpoint)


def measure(name: str, problem: Any, run: Path) -> list[Any]:
    result = islands.run(problem, time=5, islands=16, seed=1, stop_at="never", out=run)
    fill(run)
    options = {"check": True, "capture_output": True}
    times = [timed(subprocess.run, [COMMAND, "report", run], **options)[0] for _ in range(3)]
    megabytes = (run / "report.html").stat().st_size / 1e6
    return [name, result.front[-1].size, f"{median(times):.1f}", f"{megabytes:.2f}"]


def table(rows: int, inputs: int) -> dict[str, np.ndarray]:
    """Too tangled for any short formula, so that the programs grow large."""
    x = np.random.default_rng(0).uniform(1, 3, (inputs, rows))
    y = sum(np.sin(k * k * x[k % inputs] + x[0] ** 2) / k for k in range(1, 12))
    return {f"x{place}": column for place, column in enumerate(x)} | {"y": y}


if __name__ == "__main__":
    problems = {
        "one input, 1,000 rows": table(1000, 1),
        "nine inputs, a million rows": table(1_000_000, 9),
        "star": "star",
    }
    with tempfile.TemporaryDirectory() as scratch:
        rows = [measure(name, each, Path(scratch, name)) for name, each in problems.items()]
    report(["run", "largest size", "seconds (target 5)", "MB (target 2)"], rows)
