"""What starting a run and resuming one have in common: who is told, and where it runs."""

import math

from engine.problem import FITNESS, Spec
from islands.cluster.placement import Site, check_choice, open_site
from islands.inputs import limits
from islands.outputs.progress import Observer, Printer

MAX_WORKERS = 100_000
BRIEF = 10  # seconds, most of which starting Ray would take


def observer_for(progress: bool | Observer) -> Observer:
    if isinstance(progress, Observer):
        return progress
    return Printer() if progress else Observer()


def checked_workers(workers: int | None, address: str | None) -> int | None:
    check_choice(workers := limits.whole("--workers", workers, 1, MAX_WORKERS), address)
    return workers


def length_of(spec: Spec, seconds: float | None) -> float | None:
    """Threads cannot share the calls of a Python fitness, so all but a brief run count as long."""
    is_brief = seconds is not None and seconds <= BRIEF
    return math.inf if FITNESS in spec.code and not is_brief else seconds


def site_for(
    workers: int | None, address: str | None, seconds: float | None, observer: Observer
) -> Site:
    """The length that a run counts as decides whether a Ray is started for it."""
    length = math.inf if observer.detached else seconds if observer.may_start_ray else None
    return open_site(workers, address, length, observer.command)
