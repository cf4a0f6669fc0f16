"""What the benchmarks share: timing, cores and the table that they print."""

import itertools
import multiprocessing
import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding
import psutil

import islands
from islands.cluster.placement import allowed_cores
from islands.outputs.summary import table

COMMAND = str(Path(sys.executable).with_name("islands"))


def timed(action: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    value = action(*arguments, **options)
    return time.perf_counter() - start, value


class Spawned(NamedTuple):
    seconds: float
    megabytes: float  # at the peak
    status: int | None  # None if it ran out of time
    output: str
    errors: str

    def __str__(self) -> str:
        return f"{'over ' * (self.status is None)}{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def spawned(*command: Any, cwd: Any = None, most_seconds: float = 600) -> Spawned:
    """Runs a command. Its memory is its own peak, or that of it and its children if more."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak, late = time.perf_counter(), 0, False
        process = psutil.Popen([*map(str, command)], cwd=cwd, stdout=output, stderr=errors)
        for look in itertools.count(1):
            done, status, usage = os.wait4(process.pid, os.WNOHANG)
            if done:
                break
            if late := time.perf_counter() - start > most_seconds:
                process.kill()
            if not look % 200:
                with suppress(psutil.Error):
                    if children := process.children(recursive=True):
                        sizes = [each.memory_full_info().pss for each in (process, *children)]
                        peak = max(peak, sum(sizes))
            time.sleep(0.005)
        seconds, process.returncode = time.perf_counter() - start, 0
        texts = [(file.seek(0), file.read())[1] for file in (output, errors)]
    status = None if late else os.waitstatus_to_exitcode(status)
    return Spawned(seconds, max(peak, usage.ru_maxrss * 1024) / 1e6, status, *texts)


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
