"""A Ray that this process is connected to: reserves its cores and starts the coordinator."""

from typing import Any

import ray
from ray.util.placement_group import placement_group, remove_placement_group
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from engine.problem import Problem, Spec
from islands.archipelago.coordinator import Terms
from islands.archipelago.search import Searching
from islands.archipelago.state import Progress, RunState
from islands.cluster.actors import CoordinatorActor, Layout
from islands.cluster.versions import check_nodes

_RESERVATION_WAIT = 2.0


class RaySite:
    placement = "ray"

    def __init__(self, workers: int | None, description: str) -> None:
        self.cores = max(1, int(ray.cluster_resources().get("CPU", 0)))
        self.workers, self.description = workers or self.cores, description
        self.groups: list[Any] = []

    def search(
        self, spec: Spec, problem: Problem | None, state: RunState, terms: Terms
    ) -> Searching:
        check_nodes()
        layout = Layout(self._reserve(), self.workers, take_turns=self.workers < self.cores)
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        coordinator = CoordinatorActor.options(scheduling_strategy=here).remote()  # type: ignore[attr-defined]
        search = _ActorSearch(coordinator, [ray.put(spec)])
        ray.get(coordinator.start.remote(search.shared, state, terms, layout))
        return search

    def close(self) -> None:
        while self.groups:
            remove_placement_group(self.groups.pop())

    def _reserve(self) -> list[Any]:
        """A placement group for each core. Unlike a request for resources, it dies with the job.

        Actors and tasks ask for no CPU themselves, or islands would starve their own tasks.
        """
        free = int(ray.available_resources().get("CPU", 0))
        self.groups = [placement_group([{"CPU": 1}]) for _ in range(self.workers)]
        expected = self.groups[:free]
        return [group for group in expected if group.wait(_RESERVATION_WAIT / len(expected))]


class _ActorSearch:
    def __init__(self, coordinator: Any, shared: list[Any]) -> None:
        self.coordinator, self.shared = coordinator, shared

    def advance(self, seconds: float) -> Progress:
        return ray.get(self.coordinator.advance.remote(seconds))

    def snapshot(self) -> RunState:
        return ray.get(self.coordinator.snapshot.remote())

    def close(self) -> None:
        ray.kill(self.coordinator)  # the islands die with their creator
