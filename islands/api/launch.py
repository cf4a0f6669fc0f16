"""What starting a run and resuming one have in common: who is told, and where it runs."""

from islands.cluster.placement import Placement
from islands.inputs import limits
from islands.outputs.terminal.progress import Observer, Printer
from islands_engine.errors import InputError

MAX_WORKERS = 100_000


def observer_for(progress: bool | Observer) -> Observer:
    if isinstance(progress, Observer):
        return progress
    return Printer() if progress else Observer()


def placement_for(workers: int | None, address: str | None, isolate: bool) -> Placement:
    workers = limits.whole("--workers", workers, 1, MAX_WORKERS)
    if workers == 1 and address:
        raise InputError("--workers 1 runs in this process, so it cannot go with --address")
    return Placement(workers, address, isolate)
