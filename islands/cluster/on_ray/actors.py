"""Actors for the islands and the coordinator, around the classes that threads use too."""

import copy
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

import ray
from msgspec.structs import replace

from islands.archipelago.coordinator import Terms
from islands.archipelago.island.island import Island
from islands.archipelago.search import Search
from islands.archipelago.settings import SearchSettings
from islands.archipelago.state import ClusterStatus, IslandState, Mail, Progress, Report, RunState
from islands.archipelago.topology import deal
from islands.cluster.on_ray.cores import Layout
from islands.cluster.on_ray.nodes import on_node
from islands.cluster.on_ray.scoring import OPTIONS, Host, TaskScorer
from islands.cluster.sandbox.warnings import Warnings, post
from islands_engine.jit.kernels import load_kernels

# A process takes some 150 MB, so the islands of a wide run share actors until its cores arrive.
ACTORS_PER_CORE = 4
_LOOK = 0.1  # seconds between the coordinator's notes of how the run stands
_UNATTENDED = 30.0  # seconds that it goes on unasked, as when its command is suspended


@ray.remote(**OPTIONS)
class IslandActor:
    def start(
        self,
        shared: list[Any],
        states: dict[int, IslandState],
        settings: SearchSettings,
        cores: list[str],
    ) -> None:
        self.host = Host.of(shared)
        problem = self.host.problem
        scorer = TaskScorer(shared, problem, settings.evaluate == "tasks", cores)
        self.islands = {
            index: Island(index, state, problem, settings, scorer)
            for index, state in states.items()
        }
        load_kernels()

    @ray.method(num_returns=3)
    def run_epoch(self, index: int, mail: Mail, turn: None) -> tuple[Report, bytes, None]:
        """The members go apart from the report, so that only a snapshot need fetch them.

        The third value is the turn that the next island on this core may wait for.
        """
        report = self.islands[index].run_epoch(mail)
        assert report
        self.host.review()
        return replace(report, state=replace(report.state, members=b"")), report.state.members, None


class RayExecutor:
    island_actor: Any = IslandActor

    def __init__(self, shared: list[Any], state: RunState, terms: Terms, layout: Layout) -> None:
        count, cores = len(state.islands), layout.cores
        self.homes = deal(count, len(cores), terms.settings)
        self.actor_of: dict[int, Any] = {}
        self.actors, starting = [], []
        for core, guests in _households(self.homes):
            self.actors.append(actor := self.island_actor.options(**on_node(cores[core])).remote())
            self.actor_of |= dict.fromkeys(guests, actor)
            states = {index: state.islands[index] for index in guests}
            starting.append(actor.start.remote(shared, states, terms.settings, cores[core::count]))
        load_kernels()
        while starting:  # one by one, so that a death is noticed while others are slow
            done, starting = ray.wait(starting)
            ray.get(done)
        self.take_turns = layout.take_turns and count > len(cores)
        self.turns = [None] * len(cores)
        self.queued: deque[tuple[list[Any], list[Any]]] = deque()
        self.arrived: dict[Any, Report] = {}
        self.members: list[Any] = []  # as of the last epoch that was finished
        self.heard = 0

    def start(self, mail: list[Mail]) -> None:
        reports, members = [], []
        for index, letter in enumerate(mail):
            actor, core = self.actor_of[index], self.homes[index]
            report, own, turn = actor.run_epoch.remote(index, letter, self.turns[core])
            self.turns[core] = turn if self.take_turns else None
            reports.append(report)
            members.append(own)
        self.queued.append((reports, members))

    def finish(self, timeout: float) -> list[Report] | None:
        reports = self.queued[0][0]
        awaited = [report for report in reports if report not in self.arrived]
        ready, late = ray.wait(awaited, num_returns=len(awaited), timeout=timeout)
        self.arrived.update(zip(ready, ray.get(ready), strict=True))
        self.heard += len(ready)
        if late:
            return None
        self.members = self.queued.popleft()[1]
        return [self.arrived.pop(report) for report in reports]

    def close(self) -> None:
        while self.actors:
            ray.kill(self.actors.pop())


def _households(homes: list[int]) -> Iterator[tuple[int, list[int]]]:
    """For each actor, its core and its islands."""
    by_core = defaultdict(list)
    for island, core in enumerate(homes):
        by_core[core].append(island)
    for core, islands in by_core.items():
        for first in range(min(len(islands), ACTORS_PER_CORE)):
            yield core, islands[first::ACTORS_PER_CORE]


@ray.remote(**OPTIONS)
class CoordinatorActor:
    """Works on a thread of its own, so that no island waits while a checkpoint is written."""

    new_executor: Any = RayExecutor

    def start(self, shared: list[Any], state: RunState, terms: Terms, layout: Layout) -> None:
        self.latest: tuple[RunState, list[Any]] = _as_it_stands(state), []
        self.cores = len(layout.cores)
        self.heard: int | None = None
        self.warnings: Warnings = {}
        self.error: Exception | None = None
        self.ended, self.asked = threading.Event(), time.monotonic()
        arguments = shared, state, terms, layout
        threading.Thread(target=self._work, args=arguments, daemon=True).start()

    def advance(self, seconds: float) -> Progress:
        self.asked = time.monotonic()
        self.ended.wait(seconds)
        if self.error:
            raise self.error
        status = ClusterStatus(self.cores, self.heard)
        return replace(self.latest[0].progress, cluster=status, warnings=self.warnings)

    def warn(self, topic: str, text: str) -> None:
        post(self.warnings, topic, text)

    def snapshot(self) -> RunState:
        state, members = self.latest
        if not members:
            return state
        pairs = zip(state.islands, ray.get(members), strict=True)
        return replace(state, islands=[replace(island, members=own) for island, own in pairs])

    def _work(self, shared: list[Any], state: RunState, terms: Terms, layout: Layout) -> None:
        try:
            executor = self.new_executor(shared, state, terms, layout)
            search = Search(state, terms, executor)
            while not self.latest[0].progress.stop:
                if time.monotonic() - self.asked > _UNATTENDED:
                    time.sleep(_LOOK)
                    continue
                search.advance(_LOOK)
                self.heard = executor.heard  # first, so that no new epoch is seen beside a None
                self.latest = _as_it_stands(state), executor.members
        except Exception as error:
            self.error = error
        self.ended.set()


def _as_it_stands(state: RunState) -> RunState:
    """A copy of the parts that the coordinator changes in place."""
    progress = replace(state.progress, troops=[copy.copy(t) for t in state.progress.troops])
    return replace(state, progress=progress, holders=state.holders[:], history=state.history[:])
