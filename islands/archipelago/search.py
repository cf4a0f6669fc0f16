"""Keeps the islands busy and the coordinator informed, wherever they are."""

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Event
from typing import Protocol

from islands.archipelago.coordinator import Coordinator, Terms
from islands.archipelago.island.island import Island
from islands.archipelago.state import Mail, Progress, Report, RunState
from islands_engine.problem import Problem


class LostError(RuntimeError):
    """A process or a machine died or stopped answering. Starting again may cure it."""


class Executor(Protocol):
    """All the islands of a run."""

    def start(self, mail: list[Mail]) -> None:
        """Queues an epoch."""

    def finish(self, timeout: float) -> list[Report] | None:
        """The reports of the oldest queued epoch, or None if it takes longer than `timeout`."""

    def close(self) -> None:
        """Abandons what is queued."""


class Searching(Protocol):
    """A `Search`, here or in another process."""

    def advance(self, seconds: float) -> Progress: ...

    def snapshot(self) -> RunState: ...

    def close(self) -> None: ...


class Search:
    def __init__(self, state: RunState, terms: Terms, executor: Executor) -> None:
        self.coordinator, self.executor = Coordinator(state, terms), executor
        self.state, self.limit = state, terms.epochs
        self.started = state.progress.epochs
        self.origin = time.perf_counter() - state.progress.seconds

    def advance(self, seconds: float) -> Progress:
        """Closes the epochs that end within `seconds`. The islands work on between calls."""
        progress, until = self.state.progress, time.perf_counter() + seconds
        while not progress.stop:
            # Many a run ends with its first epoch, so nothing is queued behind that.
            queued, ahead = self.started - progress.epochs, None if progress.epochs else 1
            for mail in self.state.mail[queued:ahead]:
                if self.limit is None or self.started < self.limit:
                    self.executor.start(mail)
                    self.started += 1
            left = until - time.perf_counter()
            reports = self.executor.finish(left) if left > 0 else None
            if reports is None:
                return progress
            self.coordinator.close_epoch(reports, time.perf_counter() - self.origin)
        self.executor.close()
        return progress

    def snapshot(self) -> RunState:
        """The run as it stood after the last epoch that was closed."""
        return self.state

    def close(self) -> None:
        self.executor.close()


class ThreadExecutor:
    """The islands in this process. Kernels release the interpreter lock, so threads scale."""

    def __init__(self, state: RunState, terms: Terms, problem: Problem, workers: int) -> None:
        self.islands = [
            Island(index, saved, problem, terms.settings, scorer=problem)
            for index, saved in enumerate(state.islands)
        ]
        self.threads = ThreadPoolExecutor(min(workers, len(self.islands)), "island")
        self.queued: deque[list[Future[Report | None]]] = deque()
        self.abandoned = Event()

    def start(self, mail: list[Mail]) -> None:
        earlier = self.queued[-1] if self.queued else [None] * len(mail)
        jobs = zip(self.islands, mail, earlier, strict=True)
        self.queued.append([self.threads.submit(self._run, *job) for job in jobs])

    def finish(self, timeout: float) -> list[Report] | None:
        if wait(self.queued[0], timeout).not_done:
            return None
        return [report for job in self.queued.popleft() if (report := job.result())]

    def close(self) -> None:
        self.abandoned.set()
        self.threads.shutdown(cancel_futures=True)

    def _run(self, island: Island, mail: Mail, earlier: Future | None) -> Report | None:
        if earlier and not earlier.result():
            return None
        return island.run_epoch(mail, self.abandoned.is_set)
