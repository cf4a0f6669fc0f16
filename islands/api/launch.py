"""What starting a run and resuming one have in common: who is told, and where it runs."""

from engine.problem import FITNESS, Spec
from islands.cluster.placement import Site, check_choice, open_site
from islands.inputs import limits
from islands.outputs.progress import Observer, Printer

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
    """Threads cannot share the calls of a Python fitness, so all but a brief run count as long."""
    is_long = seconds is not None and seconds > LONG_RUN
    is_long |= FITNESS in spec.code and not (seconds is not None and seconds <= BRIEF)
    private = observer.detached or (is_long and observer.may_start_ray)
    return open_site(workers, address, private, observer.command)
