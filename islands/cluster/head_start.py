"""A run with a long limit begins in this process, and gets its private Ray only if it does last."""

import math
import time
from collections.abc import Callable

from islands.archipelago.coordinator import Terms
from islands.archipelago.search import Searching
from islands.archipelago.state import Progress, RunState
from islands.cluster.placement import Site, ThisProcess, on_ray
from islands_engine.problem import Problem, Spec

SECONDS = 5  # by then two cores have gained on one about what starting Ray will cost


class HeadStart:
    description = f"in this process, and after {SECONDS} s on a private Ray"

    def __init__(self, workers: int | None, say: Callable[[str], None]) -> None:
        self.site: Site = ThisProcess(workers)
        self.workers, self.placement, self.say = self.site.workers, self.site.placement, say

    def search(self, spec: Spec, problem: Problem, state: RunState, terms: Terms) -> Searching:
        def move(search: Searching) -> Searching:
            try:
                self.site = on_ray(self.workers)
            except RuntimeError as error:
                self.say(f"Staying in this process: {error}")
                return search
            search.close()
            self.placement = self.site.placement
            return self.site.search(spec, problem, search.snapshot(), terms)

        search = self.site.search(spec, problem, state, terms)
        return _Moving(search, move) if isinstance(self.site, ThisProcess) else search

    def close(self) -> None:
        self.site.close()


class _Moving:
    def __init__(self, search: Searching, move: Callable[[Searching], Searching]) -> None:
        self.search, self.move = search, move
        self.due = time.monotonic() + SECONDS

    def advance(self, seconds: float) -> Progress:
        if time.monotonic() > self.due:
            self.due, self.search = math.inf, self.move(self.search)
        return self.search.advance(seconds)

    def snapshot(self) -> RunState:
        return self.search.snapshot()

    def close(self) -> None:
        self.search.close()
