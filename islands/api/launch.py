"""What starting a run and resuming one have in common: who is told, and where it runs."""

import functools
from collections.abc import Callable

from islands.cluster.head_start import HeadStart
from islands.cluster.placement import Site, ThisProcess, check_choice, on_ray, open_site
from islands.inputs import limits
from islands.outputs.progress import Observer, Printer
from islands_engine.problem import FITNESS, Spec

MAX_WORKERS = 100_000
LONG_RUN = 60  # seconds, past which starting a private Ray is worth its while
BRIEF = 10  # seconds, most of which starting Ray would take


def observer_for(progress: bool | Observer) -> Observer:
    if isinstance(progress, Observer):
        return progress
    return Printer() if progress else Observer()


def checked_workers(workers: int | None, address: str | None) -> int | None:
    check_choice(workers := limits.whole("--workers", workers, 1, MAX_WORKERS), address)
    return workers


def site_for(
    spec: Spec, workers: int | None, address: str | None, seconds: float | None, observer: Observer
) -> Site:
    """Threads cannot share the calls of a Python fitness, so all but a brief run needs Ray."""
    needs_ray = FITNESS in spec.code and not (seconds is not None and seconds <= BRIEF)
    alone: Callable[[int | None], Site] = ThisProcess  # if there is no cluster to join
    if observer.detached or (needs_ray and observer.may_start_ray):
        alone = on_ray
    elif seconds is not None and seconds > LONG_RUN and observer.may_start_ray:
        alone = functools.partial(HeadStart, say=observer.say)
    return open_site(workers, address, observer.command, alone)
