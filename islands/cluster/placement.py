"""Decides where the islands run: on threads, on Ray, or with plain child processes."""

import sys
from collections.abc import Callable
from typing import NamedTuple, Protocol

from islands.archipelago.coordinator import Terms
from islands.archipelago.search import Searching
from islands.archipelago.state import RunState
from islands.cluster.proxy import BackendProxy
from islands.cluster.surroundings import PRIVATE, allowed_cores, named_by_environment
from islands.cluster.threads import Threads
from islands.kinds.base import Spec
from islands_engine.problem import FITNESS, Problem

BRIEF = 10  # seconds, most of which starting Ray would take


class Backend(Protocol):
    placement: str  # `process` or `ray`
    workers: int
    description: str

    def search(self, spec: Spec, problem: Problem, state: RunState, terms: Terms) -> Searching:
        """Starts the islands from a state."""

    def close(self) -> None: ...


class Placement(NamedTuple):
    """What the caller asked for."""

    workers: int | None
    address: str | None
    isolate: bool  # whether the run is to outlive a crash of its islands


def open_backend(
    asked: Placement, spec: Spec, seconds: float | None, say: Callable[[str], None]
) -> Backend:
    workers, address = asked.workers, asked.address
    if workers == 1:
        return Threads(1)
    if address in (None, "auto") and "ray" in sys.modules and sys.modules["ray"].is_initialized():
        from islands.cluster.on_ray.backend import RayBackend

        return RayBackend(workers, "on the caller's Ray")
    if address := address or named_by_environment(say):
        return BackendProxy(address, workers)
    # Threads cannot share the calls of a Python fitness.
    has_fitness, cores = FITNESS in spec.code, workers or allowed_cores()
    if not (asked.isolate or (has_fitness and (seconds is None or seconds > BRIEF))):
        return Threads(cores)
    # Ray is in beta on Windows, where it has not been shown to keep to loopback.
    if sys.platform != "win32":
        try:
            return BackendProxy(PRIVATE, workers)
        except (RuntimeError, OSError) as error:
            say(f"Going on without Ray: {error}")
    return Threads(cores, children=cores) if has_fitness else BackendProxy(None, cores)
