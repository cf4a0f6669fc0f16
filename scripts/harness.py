"""What the benchmarks share: the peer, timing and the table that they print."""

import multiprocessing
import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import llvmlite.binding

import islands
from islands.cluster.placement import allowed_cores
from islands.outputs.summary import table

COMMAND = str(Path(sys.executable).with_name("islands"))

_UNLIMITED = {"n_threads": 1, "generations": 10**9, "max_evaluations": 10**15}
_BY_ERROR = {"model_selection_criterion": "mean_squared_error"}
# Operon's defaults are weak, so it gets settings tuned in its favour.
OPERON = {
    "general": {
        **_BY_ERROR,
        "objectives": ["nmse", "length"],
        "optimizer_iterations": 5,
        "max_length": 30,
        "population_size": 500,
        "epsilon": 1e-9,
        "allowed_symbols": "add,sub,mul,div,sin,cos,exp,log,sqrt,square,tanh,asin,"
        "constant,variable",
    },
    "cubics": {
        **_BY_ERROR,
        "objectives": ["mse", "length"],
        "optimizer_iterations": 10,
        "max_length": 20,
        "population_size": 200,
    },
    "breeding": {"objectives": ["mae"], "optimizer_iterations": 0},
}


def operon(tuning: str, **settings: Any) -> Any:
    from pyoperon.sklearn import SymbolicRegressor

    return SymbolicRegressor(**{**_UNLIMITED, **OPERON[tuning], **settings})


def timed(action: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    value = action(*arguments, **options)
    return time.perf_counter() - start, value


@contextmanager
def one_core() -> Iterator[None]:
    """Threads and processes started inside stay on one core, where the system can do that."""
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _settle(cores: Any) -> None:
    if cores:
        os.sched_setaffinity(0, {cores.get()})
    islands.run("cubic", workers=1)  # loads the kernels


def crew(jobs: int, pinned: bool = True) -> ProcessPoolExecutor:
    """Processes that are ready to search, each on a core of its own if the system allows."""
    cores = multiprocessing.SimpleQueue() if pinned and sys.platform == "linux" else None
    for core in sorted(os.sched_getaffinity(0))[:jobs] if cores else ():
        cores.put(core)
    return ProcessPoolExecutor(min(jobs, allowed_cores()), initializer=_settle, initargs=(cores,))


def report(headings: list[str], rows: Iterable[Iterable[Any]]) -> None:
    lines = table(headings, [[str(cell) for cell in row] for row in rows])
    cpu = llvmlite.binding.get_host_cpu_name()
    machine = f"({cpu}, {os.cpu_count()} cores, Python {platform.python_version()})"
    print(*lines, machine, "", sep="\n", flush=True)
