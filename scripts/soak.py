"""A long run on a private Ray, with one of its processes killed at intervals.

The first sixth is left out, and the rest is cut into three windows. Memory and disk use are each
window's median, and speed is its epochs a second, stalls and work done twice included.
"""

import argparse
import contextlib
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil
from harness import COMMAND, report
from mayhem import KINDS, family, is_alive, noisy_cubic, saved

WINDOWS, TOLERANCE = 3, 0.1
SAMPLE_EVERY = 2.0
OVERTIME = 300  # seconds after its limit, by which the run must have ended
MB = 1e6


class Sample(NamedTuple):
    at: float
    memory: float
    driver: float
    disk: float
    directory: float
    epochs: int  # as last saved, and the run's age then
    age: float


def memory_of(process: psutil.Process) -> int:
    """Pages that processes share are counted once."""
    with contextlib.suppress(psutil.Error):
        return process.memory_full_info().pss
    return 0


def size_of(directory: str | Path) -> int:
    total = 0
    for parent, _, names in os.walk(directory):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size * ("partial" not in name)
    return total


def measure(at: float, driver: psutil.Process, out: Path, homes: set[str]) -> Sample:
    """`homes` gathers the directory of every Ray so far, so that one left behind is counted."""
    for child in family(driver.pid, KINDS["driving child"]):
        with contextlib.suppress(psutil.Error, IndexError):
            homes.add(child.cmdline()[-2])
    own, directory, result = memory_of(driver), size_of(out), saved(out)
    memory = own + sum(map(memory_of, family(driver.pid)))
    disk = directory + sum(map(size_of, homes))
    return Sample(at, memory, own, disk, directory, result["epochs"], result.get("seconds", 0))


def kinds(chance: random.Random) -> Iterator[str]:
    """Dealt like cards, so that each window gets much the same faults."""
    while True:
        yield from chance.sample([*KINDS, "any"], len(KINDS) + 1)


def soak(seconds: float, kill_every: float, seed: int, scratch: Path) -> list[str]:
    """Prints the figures, and returns the misses."""
    out, log, chance = scratch / "run", scratch / "log.txt", random.Random(seed)
    options = ["--time", seconds, "--stop-at", "never", "--address", "local", "--seed", seed]
    command = [COMMAND, "run", noisy_cubic(scratch), *map(str, options), "--out", str(out)]
    with log.open("w", encoding="utf-8") as file:
        driver = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=file)
    began, deck, next_kill = time.monotonic(), kinds(chance), kill_every or float("inf")
    samples, kills, seen, homes, kind = [], Counter(), set(), set(), next(deck)
    try:
        while driver.poll() is None and (at := time.monotonic() - began) < seconds + OVERTIME:
            samples.append(measure(at, driver, out, homes))
            seen = set(filter(is_alive, seen)) | set(family(driver.pid))
            due = at >= next_kill and samples[-1].epochs
            if due and (victims := family(driver.pid, KINDS.get(kind, ""))):
                with contextlib.suppress(psutil.NoSuchProcess):
                    chance.choice(victims).kill()
                    kills[kind] += 1
                    kind, next_kill = next(deck), (at // kill_every + 1) * kill_every
            time.sleep(SAMPLE_EVERY)
    finally:
        if (status := driver.poll()) is None:
            driver.kill()
    lines, result = log.read_text(encoding="utf-8").splitlines(), saved(out)
    print(f"Kills: {', '.join(f'{count} {kind}' for kind, count in kills.items()) or 'none'}")
    print(f"Recoveries: {sum('Lost islands' in line for line in lines)}")
    print(f"Epochs: {result['epochs']:,}; best: {(result.get('best') or {}).get('program')}")
    misses = []
    if status != 0 or result.get("stop") != "time":
        misses.append("it did not finish by itself:\n" + "\n".join(lines[-5:]))
    if any(map(is_alive, seen)) or any(map(os.path.exists, homes)):
        misses.append("it left processes or Ray's files behind")
    return misses + judge(samples, seconds)


def judge(samples: list[Sample], seconds: float) -> list[str]:
    edges = [seconds * (1 + 5 * number / WINDOWS) / 6 for number in range(WINDOWS + 1)]
    spans = list(itertools.pairwise(edges))
    windows = [[each for each in samples if start <= each.at < end] for start, end in spans]
    if not all(window and window[-1].age > window[0].age for window in windows):
        return ["a window saw no progress"]

    def typical(name: str) -> list[float]:
        return [median(getattr(each, name) for each in window) / MB for window in windows]

    speeds = [(w[-1].epochs - w[0].epochs) / (w[-1].age - w[0].age) for w in windows]
    figures = {
        "memory, MB": typical("memory"),
        "  of it the command": typical("driver"),
        "disk, MB": typical("disk"),
        "  of it the run directory": typical("directory"),
        "epochs a second": speeds,
    }
    rows, misses = [], []
    for name, values in figures.items():
        change = max((value / (values[0] or 1e-9) - 1 for value in values), key=abs)
        rows.append([name, *(f"{value:,.2f}" for value in values), f"{change:+.1%}"])
        if abs(change) > TOLERANCE and not name.startswith(" "):
            misses.append(f"{name} changed by {change:+.1%}")
    minutes = [f"{start / 60:.1f} to {end / 60:.1f} min" for start, end in spans]
    report(["", *minutes, f"largest change; target {TOLERANCE:.0%}"], rows)
    return misses


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--kill-every", type=float, default=60, help="seconds; 0 for never")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        misses = soak(60 * given.minutes, given.kill_every, given.seed, Path(scratch))
    sys.exit("\n".join(f"Missed: {miss}" for miss in misses) or None)
