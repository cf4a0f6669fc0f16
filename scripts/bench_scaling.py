"""Steady evaluations a second on two cores, against two independent runs on one core each."""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from harness import COMMAND, report

WARM_UP, EDGE, SECONDS, REPEATS = 3, 8, 36, 1
RECIPES = {"pools": ["--islands", "4"], "classic": ["--islands", "2", "--recipe", "classic"]}


def launch(*arguments: str) -> subprocess.Popen:
    command = [COMMAND, *arguments, "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def outcome(process: subprocess.Popen) -> dict:
    return json.loads(process.communicate()[0])


def steady_speed(directory: Path) -> float:
    """From the history, leaving out the epochs in which the islands start and run dry."""
    lines = outcome(launch("show", str(directory), "--history"))["history"]
    first = next(line for line in lines if line["epoch"] >= WARM_UP + EDGE)
    last = next(line for line in lines if line["epoch"] >= lines[-1]["epoch"] - EDGE)
    return (last["evaluations"] - first["evaluations"]) / (last["seconds"] - first["seconds"])


def speed(warm: Path, epochs: int, placements: list[list[str]]) -> float:
    """Resumes copies of one run for the same epochs, so that all do exactly the same work."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = [shutil.copytree(warm, Path(scratch, str(n))) for n in range(len(placements))]
        runs = [
            launch("resume", str(copy), "--epochs", str(epochs), *placement)
            for copy, placement in zip(copies, placements, strict=True)
        ]
        for run in runs:
            outcome(run)
        return sum(map(steady_speed, copies))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipe", choices=RECIPES, default="pools")
    recipe = parser.parse_args().recipe
    with tempfile.TemporaryDirectory() as scratch:
        rng = np.random.default_rng(0)
        a, b, c, noise = rng.uniform(1, 3, (4, 200))
        table = Path(scratch, "table.csv")
        columns = np.transpose([a, b, c, a * np.sin(b) / c + noise / 10])
        np.savetxt(table, columns, delimiter=",", header="a,b,c,y", comments="")
        warm = Path(scratch, recipe)
        steady = [*RECIPES[recipe], "--set", "first_epoch=1e8", "--seed", "1", "--out", str(warm)]
        first = outcome(launch("run", str(table), *steady, "--epochs", str(WARM_UP)))
        epochs = round(SECONDS / 2 * WARM_UP / first["search_seconds"])
        ways = [["--workers", "1"]] * 2, [["--workers", "2"]], [["--address", "local"]]
        speeds = [[speed(warm, epochs, way) for way in ways] for _ in range(REPEATS)]
    alone, threads, ray = map(median, zip(*speeds, strict=True))
    row = [recipe, f"{alone:,.0f}", f"{threads / alone:.0%}", f"{ray / alone:.0%}"]
    report(["recipe", "two runs, a second", "threads; target 90%", "Ray; target 90%"], [row])
