"""The backend that runs islands on threads of this process."""

from msgspec.structs import replace

from islands.archipelago.coordinator import Terms
from islands.archipelago.search import Search, Searching, ThreadExecutor
from islands.archipelago.state import Progress, RunState
from islands.cluster.sandbox.pool import Sandbox
from islands.cluster.sandbox.warnings import Warnings, found_here, post
from islands.kinds.base import Spec
from islands_engine.problem import Problem


class Threads:
    placement = "process"

    def __init__(self, workers: int, children: int = 1) -> None:
        """A fitness is called in so many child processes."""
        self.workers, self.children = workers, children
        self.description = "in child processes" if children > 1 else "in this process"

    def search(
        self, spec: Spec, problem: Problem | None, state: RunState, terms: Terms
    ) -> Searching:
        problem = problem or spec.build()
        if not spec.code:
            return Search(state, terms, ThreadExecutor(state, terms, problem, self.workers))
        return _WarningSearch(state, terms, _SandboxedExecutor(spec, problem, state, terms, self))

    def close(self) -> None:
        pass


class _SandboxedExecutor(ThreadExecutor):
    def __init__(
        self, spec: Spec, problem: Problem, state: RunState, terms: Terms, backend: Threads
    ) -> None:
        super().__init__(state, terms, problem, backend.workers)
        self.spec, self.problem = spec, problem
        self.standing: Warnings = {}
        self.sandbox = None
        if problem.is_metered:
            self.sandbox = Sandbox(spec, problem, backend.children, self._warn)

    def close(self) -> None:
        if self.sandbox:  # first, since the threads may be waiting for it
            self.sandbox.close()
        super().close()

    def _warn(self, topic: str, text: str) -> None:
        post(self.standing, topic, text)


class _WarningSearch(Search):
    executor: _SandboxedExecutor

    def advance(self, seconds: float) -> Progress:
        progress, executor = super().advance(seconds), self.executor
        return replace(
            progress, warnings=executor.standing | found_here(executor.spec, executor.problem)
        )
