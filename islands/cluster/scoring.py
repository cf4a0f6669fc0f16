"""Fitness evaluation fanned out as Ray tasks."""

import copy
import functools
import itertools
from typing import Any

import numpy as np
import ray

from engine.problem import Problem
from engine.programs import Programs, pack, part, unpack

OPTIONS = {"num_cpus": 0, "enable_task_events": False}
# A task costs about a millisecond, so it should bring several of work.
WORTH_A_TASK = 5_000_000


@functools.lru_cache(maxsize=1)
def _build(reference: Any) -> Problem:
    return ray.get(reference).build()


def problem_of(shared: list[Any]) -> Problem:
    """The run's problem, built once in each process.

    Its spec lies in the object store. A reference inside a list is not fetched for every call.
    """
    return _build(shared[0])


@ray.remote(**OPTIONS)
def evaluate(shared: list[Any], method: str, packed: bytes, *arguments: Any) -> tuple[bytes, int]:
    problem = problem_of(shared)
    programs = unpack(packed, problem.width)
    # Arrays arrive read-only, which kernels would refuse.
    work = getattr(problem, method)(programs, *map(copy.copy, arguments))
    return pack(programs), work


class TaskScorer:
    """Gives an island the same results as the problem itself would."""

    def __init__(self, shared: list[Any], problem: Problem, always: bool, tasks: int) -> None:
        self.shared, self.problem, self.always, self.tasks = shared, problem, always, tasks

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        if not self.always:
            return self.problem.score(programs, high, era)
        return self._fan_out("score", programs, high, era)

    def confirm(self, programs: Programs) -> int:
        if not self.always and self.problem.confirm_work(programs) < WORTH_A_TASK:
            return self.problem.confirm(programs)
        return self._fan_out("confirm", programs)

    def _fan_out(self, method: str, programs: Programs, *arguments: Any) -> int:
        count = len(programs.info)
        edges = sorted({count * task // self.tasks for task in range(self.tasks + 1)})
        batches = [part(programs, slice(*pair)) for pair in itertools.pairwise(edges)]
        jobs = [evaluate.remote(self.shared, method, pack(batch), *arguments) for batch in batches]
        total = 0
        for batch, (packed, work) in zip(batches, ray.get(jobs), strict=True):
            batch.code[:], batch.info[:] = unpack(packed, self.problem.width)
            total += work
        return total
