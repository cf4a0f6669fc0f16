"""Machine code on one core, with the default settings. Name the parts to run; by default all.

`recipes` counts work and not time, so it needs no idle machine.
"""

import argparse
import math
import tempfile
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

from harness import one_core, report

import islands
from islands.inputs.exercises.builtin import EXERCISES
from islands.inputs.exercises.files import read_exercise
from islands.kinds.registry import find_kind
from islands.kinds.settings import describe
from islands.outputs.directory import load
from islands.outputs.members import record_holders
from islands.outputs.terminal.progress import Observer
from islands.outputs.terminal.status import Status
from islands_engine.assembly import problem
from islands_engine.assembly.evaluation.checking import check
from islands_engine.assembly.exercise import as_exercise
from islands_engine.assembly.machine.listing import parse

LOOP_SIZE, LOOP_SEEDS, LOOP_TARGETS = 5, 20, {"count-8": 1, "count-16": 2}
STAR_SIZE, STAR_SECONDS = 59, 600
CHECK_SEED = 12345  # draws cases that no search saw
# These change only when a run stops: at its first correct program.
AT_ONCE = {"patience": 0, "patience_per_size": 0}


class UntilSmall(Observer):
    watching = True

    def __init__(self, size: int) -> None:
        self.size = size

    def show(self, status: Status) -> None:
        best = status.best
        self.stop_requested = bool(best and best["loss"] == 0 and best["size"] <= self.size)


def correct_records(exercise: str, seed: int, **options: Any) -> tuple[Any, list[dict]]:
    """A run's result, and each correct program that was once its best."""
    with tempfile.TemporaryDirectory() as scratch:
        result = islands.run(exercise, seed=seed, workers=1, out=scratch, **options)
        return result, [row for row in record_holders(load(Path(scratch))) if row["loss"] == 0]


def reached(records: list[dict], size: float = math.inf) -> float:
    return min((row["seconds"] for row in records if row["size"] <= size), default=math.inf)


def loops(_: argparse.Namespace) -> None:
    """Whole runs of count-8, shrinking included, also give the speed."""
    rows, cycles, screen = [], [], problem.screen

    def counting(*arguments: Any) -> tuple[int, int]:
        spent = screen(*arguments)
        cycles.append(spent[0])
        return spent

    seeds = range(1, LOOP_SEEDS + 1)
    with mock.patch.object(problem, "screen", counting):
        runs = {"count-8": [correct_records("count-8", seed) for seed in seeds]}
    runs["count-16"] = [
        correct_records("count-16", seed, progress=UntilSmall(LOOP_SIZE)) for seed in seeds
    ]
    for name, target in LOOP_TARGETS.items():
        times = [reached(records, LOOP_SIZE) for _, records in runs[name]]
        found = f"{sum(map(math.isfinite, times))} of {len(times)}"
        rows.append([name, found, f"{median(times):.2f}", f"{max(times):.2f}", target])
    report(["exercise", "five instructions", "median s", "slowest s", "target s"], rows)
    seconds = sum(result.search_seconds for result, _ in runs["count-8"])
    programs = sum(result.evaluations for result, _ in runs["count-8"])
    speeds = [f"{programs / seconds:,.0f}", f"{sum(cycles) / seconds:,.0f}"]
    headings = ["programs a second; target 5,000,000", "cycles a second", "s until solved"]
    report(headings, [[*speeds, f"{seconds / LOOP_SEEDS:.1f}"]])


def star(options: argparse.Namespace) -> None:
    rows = []
    for seed in options.seeds:
        until = UntilSmall(STAR_SIZE)
        result, records = correct_records("star", seed, time=STAR_SECONDS, progress=until)
        times = reached(records), reached(records, STAR_SIZE)
        rows.append([seed, *(f"{time:.1f}" for time in times), result.best.size])
    report(["seed", "s to correct; target 60", "s to under 60; target 600", "size then"], rows)


def is_right(exercise: str, result: Any) -> bool:
    """Whether a run was solved, by a program that is right on cases drawn anew."""
    if result.stop != "solved":
        return False
    fresh = as_exercise(read_exercise(exercise, CHECK_SEED)[1])
    return check(parse(result.best.program), fresh).complaint is None


def exercises(options: argparse.Namespace) -> None:
    rows = []
    for name in options.only:
        cells = []
        for seed in options.seeds:
            result = islands.run(name, seed=seed, workers=1, time=options.time, set=AT_ONCE)
            right = is_right(name, result)
            cells.append(f"{result.seconds:.1f} ({result.best.size})" if right else "-")
        rows.append([name, f"{len(cells) - cells.count('-')} of {len(cells)}", *cells])
    report(["exercise", "solved", *(f"seed {seed}: s (size)" for seed in options.seeds)], rows)


def _rivals() -> dict[str, dict[str, Any]]:
    """One island is given the epochs of four, so that all do the same work."""
    default = {name: setting.default for name, setting in describe(find_kind("assembly")).items()}
    alone = {name: 4 * default[name] for name in ("first_epoch", "longest_epoch")}
    shares = "work_shares", "superstar_parents", "promising_parents"
    closed = {name: (*default[name][:2], 0, default[name][3]) for name in shares}
    return {
        "pools": {"set": AT_ONCE},
        "no academy": {"set": AT_ONCE | closed},
        "population": {"recipe": "classic", "set": AT_ONCE | alone},
        "random": {"recipe": "random", "set": AT_ONCE | alone},
    }


def recipes(options: argparse.Namespace) -> None:
    rivals, solved = _rivals(), {}
    for name in options.only:
        limits = {"workers": 1, "epochs": options.epochs}
        solved[name] = [
            sum(is_right(name, islands.run(name, seed=s, **limits, **rival)) for s in options.seeds)
            for rival in rivals.values()
        ]
    totals = [sum(column) for column in zip(*solved.values(), strict=True)]
    rows = [[name, *counts] for name, counts in solved.items()]
    report([f"solved, of {len(options.seeds)}", *rivals], [*rows, ["all", *totals]])


PARTS = {part.__name__: part for part in (loops, star, exercises, recipes)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS), default=list(PARTS))
    parser.add_argument("--only", nargs="+", choices=EXERCISES, default=list(EXERCISES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--time", type=float, default=60, help="seconds for each exercise")
    parser.add_argument("--epochs", type=int, default=100, help="work for each recipe")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with one_core():
        islands.run("one", epochs=1, workers=1)  # compiles
        for part in arguments.parts:
            PARTS[part](arguments)
