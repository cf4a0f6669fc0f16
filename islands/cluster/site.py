"""A Ray that this process is connected to: reserves its cores and starts the coordinator."""

import time
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError
from ray.util.placement_group import placement_group, remove_placement_group
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from engine.problem import Problem, Spec
from islands.archipelago.coordinator import Terms
from islands.archipelago.search import LostError, Searching
from islands.archipelago.state import Progress, RunState
from islands.cluster.actors import CoordinatorActor, Layout
from islands.cluster.errors import root_cause
from islands.cluster.versions import check_nodes

_RESERVATION_WAIT = 2.0
_STARTING = 600.0  # seconds; a new machine may have to compile first
_CAUSES = {GetTimeoutError: "the coordinator stopped answering"}


class RaySite:
    placement = "ray"

    def __init__(self, workers: int | None, description: str) -> None:
        self.cores = max(1, int(ray.cluster_resources().get("CPU", 0)))
        self.workers, self.description = workers or self.cores, description
        self.groups: list[Any] = []

    def search(
        self, spec: Spec, problem: Problem | None, state: RunState, terms: Terms
    ) -> Searching:
        if not self.groups:
            check_nodes()
        layout = Layout(self._reserve(), self.workers, take_turns=self.workers < self.cores)
        search = _ActorSearch(spec, terms.settings.silence)
        try:
            search.ask("start", search.shared, state, terms, layout, patience=_STARTING)
        except BaseException:
            search.close()
            raise
        return search

    def close(self) -> None:
        while self.groups:
            remove_placement_group(self.groups.pop())

    def _reserve(self) -> list[Any]:
        """A placement group for each core. Unlike a request for resources, it dies with the job.

        Actors and tasks ask for no CPU themselves, or islands would starve their own tasks.
        """
        expected = self.groups
        if not expected:
            free = int(ray.available_resources().get("CPU", 0))
            self.groups = [placement_group([{"CPU": 1}]) for _ in range(self.workers)]
            expected = self.groups[:free]
        return [group for group in expected if group.wait(_RESERVATION_WAIT / len(expected))]


class _ActorSearch:
    def __init__(self, spec: Spec, silence: float) -> None:
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self.coordinator = CoordinatorActor.options(scheduling_strategy=here).remote()  # type: ignore[attr-defined]
        self.shared, self.silence = [ray.put(spec)], silence
        self.epochs, self.heard = -1, 0.0

    def ask(self, method: str, *arguments: Any, patience: float = 0) -> Any:
        try:
            reply = getattr(self.coordinator, method).remote(*arguments)
            return ray.get(reply, timeout=max(self.silence, patience))
        except RayError as error:
            cause = root_cause(error)
            if isinstance(cause, RayError):
                raise LostError(_CAUSES.get(type(cause), "a process or a machine died")) from error
            raise

    def advance(self, seconds: float) -> Progress:
        progress = self.ask("advance", seconds)
        if progress.epochs != self.epochs:
            self.epochs, self.heard = progress.epochs, time.monotonic()
        elif time.monotonic() - self.heard > self.silence:
            raise LostError("an island stopped answering")
        return progress

    def snapshot(self) -> RunState:
        return self.ask("snapshot")

    def close(self) -> None:
        ray.kill(self.coordinator)  # the islands die with their creator
