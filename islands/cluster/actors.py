"""One actor per island and one for the coordinator, around the classes that threads use too."""

from collections import deque
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from engine.kernels import load_kernels
from islands.archipelago.coordinator import Terms
from islands.archipelago.island import Island
from islands.archipelago.search import Search
from islands.archipelago.settings import SearchSettings
from islands.archipelago.state import IslandState, Mail, Progress, Report, RunState
from islands.cluster.scoring import OPTIONS, TaskScorer, problem_of


class Layout(NamedTuple):
    groups: list[Any]  # the reserved cores; none if the cluster is full
    workers: int
    take_turns: bool  # islands that share a core must not spill onto cores that are not ours


@ray.remote(**OPTIONS)
class IslandActor:
    def start(
        self,
        shared: list[Any],
        index: int,
        state: IslandState,
        settings: SearchSettings,
        tasks: int,
    ) -> None:
        problem = problem_of(shared)
        scorer = TaskScorer(shared, problem, settings.evaluate == "tasks", tasks)
        self.island = Island(index, state, problem, settings, scorer)
        load_kernels()

    @ray.method(num_returns=2)
    def run_epoch(self, mail: Mail, turn: None) -> tuple[Report | None, None]:
        """The second value is the turn that the next island on this core may wait for."""
        return self.island.run_epoch(mail), None


class RayCrew:
    def __init__(self, shared: list[Any], state: RunState, terms: Terms, layout: Layout) -> None:
        count = len(state.islands)
        self.layout = layout
        self.actors = [self._new_actor(index) for index in range(count)]
        tasks = -(-layout.workers // count)
        starting = [
            actor.start.remote(shared, index, state.islands[index], terms.settings, tasks)
            for index, actor in enumerate(self.actors)
        ]
        load_kernels()
        ray.get(starting)
        self.queued: deque[list[Any]] = deque()
        self.turns = [None] * layout.workers

    def start(self, mail: list[Mail]) -> None:
        reports = []
        for index, (actor, letter) in enumerate(zip(self.actors, mail, strict=True)):
            core = index % len(self.turns)
            report, turn = actor.run_epoch.remote(letter, self.turns[core])
            self.turns[core] = turn if self.layout.take_turns else None
            reports.append(report)
        self.queued.append(reports)

    def finish(self, timeout: float) -> list[Report] | None:
        _, waiting = ray.wait(self.queued[0], num_returns=len(self.actors), timeout=timeout)
        return None if waiting else ray.get(self.queued.popleft())

    def close(self) -> None:
        while self.actors:
            ray.kill(self.actors.pop())

    def _new_actor(self, index: int) -> Any:
        groups = self.layout.groups
        where = (
            PlacementGroupSchedulingStrategy(groups[index % len(groups)]) if groups else "SPREAD"
        )
        return IslandActor.options(scheduling_strategy=where).remote()  # type: ignore[attr-defined]


@ray.remote(**OPTIONS)
class CoordinatorActor:
    def start(self, shared: list[Any], state: RunState, terms: Terms, layout: Layout) -> None:
        self.search = Search(state, terms, RayCrew(shared, state, terms, layout))

    def advance(self, seconds: float) -> Progress:
        return self.search.advance(seconds)

    def snapshot(self) -> RunState:
        return self.search.snapshot()
