"""Lets a problem file give the options of `run` that its caller leaves out."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from islands.inputs.problem_files import ProblemFile
from islands.inputs.python_files import is_python_file

Run = TypeVar("Run", bound=Callable[..., Any])

# These say how to run and not what the problem is, or are settings in their own right.
_NOT_FROM_A_FILE = {
    *("problem", "time", "epochs", "seed", "islands", "workers", "address", "out", "resume"),
    *("progress", "config", "set", "operators", "max_size", "loss"),
}


def opening_problem_files(run: Run) -> Run:
    known = inspect.signature(run).parameters.keys() - _NOT_FROM_A_FILE

    @functools.wraps(run)
    def opening(problem: Any = None, **options: Any) -> Any:
        if is_python_file(problem) and Path(problem).is_file():
            problem = ProblemFile(Path(problem), known)
            options |= {
                name: value
                for name, value in problem.options.items()
                if _is_left_out(options.get(name))
            }
        return run(problem, **options)

    return cast(Run, opening)


def _is_left_out(value: Any) -> bool:
    return value is None or (isinstance(value, tuple) and not value)
