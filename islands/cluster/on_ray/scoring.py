"""Fitness evaluation fanned out as Ray tasks."""

import copy
import itertools
import time
from typing import Any

import numpy as np
import ray

from islands.cluster.on_ray.nodes import on_node
from islands.cluster.sandbox.pool import Sandbox
from islands.cluster.sandbox.warnings import Warnings, found_here, post
from islands_engine.problem import Problem
from islands_engine.programs import Programs, pack, part, unpack

OPTIONS = {"num_cpus": 0, "enable_task_events": False}
# A task costs about a millisecond, so it should bring several of work.
WORTH_A_TASK = 5_000_000
# The user's function goes out in tasks of at least this length, so that they cost a percent or so.
TASK_SECONDS = 0.25
_MEMORY = 0.8  # the weight that earlier broods keep in the measured cost of a program


class Host:
    """The run's problem, built once in each process, and what that process says of the user's code.

    `shared` holds a reference to the spec, which inside a list is not fetched for every call, and
    the coordinator.
    """

    current: "Host | None" = None

    def __init__(self, shared: list[Any]) -> None:
        self.shared, self.spec = shared, ray.get(shared[0])
        self.problem: Problem = self.spec.build()
        self.said: Warnings = {}
        self.sandbox = None
        if self.problem.is_metered:
            self.sandbox = Sandbox(self.spec, self.problem, 1, self.warn)

    @classmethod
    def of(cls, shared: list[Any]) -> "Host":
        if not cls.current or cls.current.shared != shared:
            if cls.current and cls.current.sandbox:
                cls.current.sandbox.close()
            cls.current = cls(shared)
        return cls.current

    def warn(self, topic: str, text: str) -> None:
        """Waits, so that the run cannot end before it has heard."""
        if self.said.get(topic) != text:
            ray.get(self.shared[1].warn.remote(topic, text))
            post(self.said, topic, text)

    def review(self) -> None:
        for warning in found_here(self.spec, self.problem).items():
            self.warn(*warning)


@ray.remote(**OPTIONS)
def evaluate(
    shared: list[Any], method: str, packed: bytes, *arguments: Any
) -> tuple[bytes, int, float]:
    """The programs as the method leaves them, its work, and the seconds that it took."""
    problem = (host := Host.of(shared)).problem
    programs, began = unpack(packed, problem.width), time.perf_counter()
    # Arrays arrive read-only, which kernels would refuse.
    work = getattr(problem, method)(programs, *map(copy.copy, arguments))
    host.review()
    return pack(programs), work, time.perf_counter() - began


class TaskScorer:
    """Gives an island the same results as the problem itself would."""

    def __init__(self, shared: list[Any], problem: Problem, always: bool, cores: list[str]) -> None:
        """`cores` has the node of each that is this island's to use."""
        self.shared, self.problem, self.always = shared, problem, always
        self.cores, self.tasks = cores, len(cores)
        self.cost = 0.0  # seconds for each program, lately

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        if not self.always:
            return self.problem.score(programs, high, era)
        return self._fan_out("score", self.tasks, programs, high, era)[0]

    def score_within(self, programs: Programs, high: np.ndarray, allowance: int) -> int:
        """A brood too quick for even one task is scored here. Tasks end when their island does."""
        problem: Any = self.problem
        count = len(programs.info)
        tasks = min(self.tasks, int(count * self.cost / TASK_SECONDS) or self.always)
        if tasks:
            calls, seconds = self._fan_out("score_within", tasks, programs, high, allowance)
        else:
            began = time.perf_counter()
            calls = problem.score_within(programs, high, allowance)
            seconds = time.perf_counter() - began
        self.cost = _MEMORY * self.cost + (1 - _MEMORY) * seconds / count
        return calls

    def confirm(self, programs: Programs) -> int:
        if not self.always and self.problem.confirm_work(programs) < WORTH_A_TASK:
            return self.problem.confirm(programs)
        return self._fan_out("confirm", self.tasks, programs)[0]

    def _fan_out(
        self, method: str, tasks: int, programs: Programs, *arguments: Any
    ) -> tuple[int, float]:
        count = len(programs.info)
        edges = sorted({count * task // tasks for task in range(tasks + 1)})
        batches = [part(programs, slice(*pair)) for pair in itertools.pairwise(edges)]
        jobs = [
            evaluate.options(**on_node(node)).remote(self.shared, method, pack(batch), *arguments)
            for batch, node in zip(batches, self.cores, strict=False)
        ]
        total, seconds = 0, 0.0
        for batch, (packed, work, taken) in zip(batches, ray.get(jobs), strict=True):
            batch.code[:], batch.info[:] = unpack(packed, self.problem.width)
            total, seconds = total + work, seconds + taken
        return total, seconds
