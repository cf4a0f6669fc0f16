"""What the scripts that disturb a run share: an endless problem, and the run's own processes."""

import contextlib
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil

# A word of each kind's command line.
KINDS = {
    "island": "ray::IslandActor",
    "coordinator": "ray::CoordinatorActor",
    "driving child": "islands.cluster.child",
    "node": "raylet/raylet",
    "head": "gcs/gcs_server",
}


def noisy_cubic(directory: Path) -> str:
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 200)
    y = x**3 / 4 + 3 * x**2 / 4 - 3 * x / 2 - 2 + rng.normal(0, 0.1, len(x))
    path = directory / "cubic.csv"
    np.savetxt(path, np.transpose([x, y]), delimiter=",", header="x,y", comments="")
    return str(path)


def family(pid: int, word: str = "") -> list[psutil.Process]:
    """The live descendants of a process whose first few arguments hold the word."""
    found = []
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if is_alive(process) and word in " ".join(process.cmdline()[:4]):
                    found.append(process)
    return found


def is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def saved(directory: Path) -> dict[str, Any]:
    try:
        return json.loads((directory / "result.json").read_text(encoding="utf-8"))
    except FileNotFoundError:
        return {"epochs": 0, "front": []}


def wait_for(condition: Callable[[], Any], seconds: float = 300) -> Any:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise SystemExit(f"waited {seconds} s in vain")
        time.sleep(0.1)
    return value
