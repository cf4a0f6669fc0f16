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
from islands.cluster.surroundings import allowed_cores
from islands.outputs.terminal.summary import table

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


def spawned(
    *command: Any, cwd: Any = None, most_seconds: float = 600, most_bytes: int | None = None
) -> Spawned:
    """Runs a command, on Linux. Its memory is its own peak, or that with its children if more."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak, late = time.perf_counter(), 0, False
        process = psutil.Popen([*map(str, command)], cwd=cwd, stdout=output, stderr=errors)
        if most_bytes:
            process.rlimit(psutil.RLIMIT_DATA, (most_bytes, most_bytes))
        for look in itertools.count(1):
            with suppress(psutil.Error, OSError, IndexError):
                status = Path(f"/proc/{process.pid}/status").read_text(encoding="utf-8")
                peak = max(peak, 1024 * int(status.split("VmHWM:")[1].split()[0]))
                if not look % 100 and (children := process.children(recursive=True)):
                    peak = max(peak, sum(p.memory_full_info().pss for p in (process, *children)))
            if process.poll() is not None:
                break
            if late := time.perf_counter() - start > most_seconds:
                process.kill()
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        texts = [(file.seek(0), file.read())[1] for file in (output, errors)]
    return Spawned(seconds, peak / 1e6, None if late else process.returncode, *texts)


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


def executor(jobs: int, pinned: bool = True) -> ProcessPoolExecutor:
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
