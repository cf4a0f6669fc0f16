"""A Ray that this process is connected to: starts a search there, and moves it to new cores."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import ray
from msgspec.structs import replace
from ray import exceptions

from islands.archipelago.coordinator import Terms
from islands.archipelago.search import LostError, Searching
from islands.archipelago.state import ClusterStatus, Progress, RunState
from islands.cluster.on_ray.actors import CoordinatorActor
from islands.cluster.on_ray.cores import Layout, Reservation
from islands.cluster.on_ray.errors import root_cause
from islands.cluster.on_ray.nodes import on_node
from islands.kinds.base import Spec
from islands_engine.errors import InputError
from islands_engine.problem import Problem

_CAUSES = {
    exceptions.GetTimeoutError: "a snapshot did not arrive",
    exceptions.OutOfMemoryError: "a machine ran out of memory",
    exceptions.WorkerCrashedError: "an evaluation task's process died",
}
_LATE = 0.5  # seconds that a reply is awaited before the last news is given again
_LONGEST_SNAPSHOT = 60  # seconds, during which the run cannot be stopped
_GROUPS_A_SECOND = 200  # looking at the reservation takes longer the larger it is


class RayBackend:
    placement = "ray"

    def __init__(self, workers: int | None, description: str) -> None:
        self.reservation = Reservation(workers)
        self.workers, self.description = self.reservation.wanted, description

    def search(
        self, spec: Spec, problem: Problem | None, state: RunState, terms: Terms
    ) -> Searching:
        with _losses():
            return ActorSearch(spec, state, terms, self.reservation)

    def close(self) -> None:
        self.reservation.close()


class ActorSearch:
    coordinator_actor: Any = CoordinatorActor
    reply: Any  # the one that is awaited
    news: Progress

    def __init__(self, spec: Spec, state: RunState, terms: Terms, reservation: Reservation) -> None:
        self.spec, self.terms = ray.put(spec), terms
        self.reservation = reservation
        self.islands = len(state.islands)
        self._start(state, reservation.fresh_layout(self.islands))

    def advance(self, seconds: float) -> Progress:
        """Comes back on time even if the coordinator does not, so that a run can be stopped."""
        with _losses():
            self.reply = self.reply or self.coordinator.advance.remote(seconds)
            if ray.wait([self.reply], timeout=seconds + _LATE)[0]:
                self.news, self.reply = ray.get(self.reply) or self.news, None
            if not self.news.stop:
                self._move_if_better()
        return self.news

    def snapshot(self) -> RunState:
        if self._is_starting():
            return self.first_state
        with _losses():
            patience = min(self.terms.settings.silence, _LONGEST_SNAPSHOT)
            return ray.get(self.coordinator.snapshot.remote(), timeout=patience)

    def close(self) -> None:
        ray.kill(self.coordinator)  # the islands die with their creator

    def _start(self, state: RunState, layout: Layout) -> None:
        self.first_state = state
        self.layout = self.on_offer = layout
        self.coordinator = self.coordinator_actor.options(**on_node(self.reservation.here)).remote()
        shared = [self.spec, self.coordinator]
        self.reply = self.coordinator.start.remote(shared, state, self.terms, layout)
        self.news = replace(state.progress, cluster=ClusterStatus(len(layout.cores), None))
        self.began = self.next_look = self.settled = time.monotonic()

    def _is_starting(self) -> bool:
        return not self.news.stop and bool(self.news.cluster and self.news.cluster.reports is None)

    def _move_if_better(self) -> None:
        """Nodes arrive in waves, so it waits for a lull, and works as long as it took to start."""
        now = time.monotonic()
        if self._is_starting():
            self.settled = now + (now - self.began)
        if now < self.next_look:
            return
        self.next_look = now + max(1, self.reservation.wanted / _GROUPS_A_SECOND)
        earlier, self.on_offer = self.on_offer, self.reservation.layout(self.islands)
        offered = self.on_offer.merit(self.islands)
        better = earlier.merit(self.islands) == offered > self.layout.merit(self.islands)
        if better and now > self.settled and self.on_offer.cores != self.layout.cores:
            state = self.snapshot()
            self.close()
            self._start(state, self.on_offer)


@contextlib.contextmanager
def _losses() -> Iterator[None]:
    """Tells Ray's failures, which starting again may cure, from errors in the search itself."""
    try:
        yield
    except exceptions.RayError as error:
        cause = root_cause(error)
        if isinstance(cause, exceptions.RayError):
            raise LostError(_CAUSES.get(type(cause), "a process or a machine died")) from error
        if isinstance(cause, InputError):
            raise cause from None
        raise
