"""The child process that calls the user's fitness for a `Sandbox`."""

import contextlib
import io
import os
import pickle
import sys
import threading
from typing import Any, NoReturn, cast

import numpy as np
import psutil

from islands.cluster.process import Parent
from islands.cluster.sandbox.warnings import found_here
from islands.kinds.base import Spec
from islands_engine.jit.kernels import load_kernels
from islands_engine.metered import Metered
from islands_engine.problem import Problem

# The first word of each message to the parent.
READY, VERDICT, PRINTED, WARNING, DIED = range(5)


class _Relay(io.RawIOBase):
    """Prints reach the parent's `sys.stderr`, which in a notebook is not its file descriptor."""

    def __init__(self, parent: Parent) -> None:
        self.parent = parent

    def write(self, data: Any) -> int:
        self.parent.send((PRINTED, bytes(data).decode(errors="replace")))
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2


def serve() -> None:
    parent = Parent()
    with contextlib.suppress(EOFError):
        sys.path[:], pickled = parent.receive()
        try:
            spec = pickle.loads(pickled)
            problem = spec.build()
        except Exception:  # the parent has it built, and will call it there
            _leave(parent)
        load_kernels()
        parent.send((READY,))
        _stand_by(parent)
        _answer_calls(parent, spec, problem)
    os._exit(0)


def _stand_by(parent: Parent) -> None:
    """Returns in the process that makes the calls, having seen to it that it ends with the parent.

    Where forking is safe, this process stays behind and replaces a crashed one in milliseconds.
    """
    if sys.platform == "linux" and psutil.Process().num_threads() == 1:
        while pid := os.fork():
            parent.send((DIED, _wait_for(psutil.Process(pid), parent)))
    else:
        threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()


def _wait_for(worker: psutil.Process, parent: Parent) -> int:
    while parent.is_alive():
        with contextlib.suppress(psutil.TimeoutExpired):
            return int(worker.wait(0.5))
    _leave(parent)


def _leave_with(parent: Parent) -> None:
    parent.wait_for_its_end()
    _leave(parent)


def _leave(parent: Parent) -> NoReturn:
    parent.end_offspring()
    os._exit(0)


def _answer_calls(parent: Parent, spec: Spec, problem: Problem) -> None:
    prints = io.TextIOWrapper(io.BufferedWriter(_Relay(parent)), "utf-8", "replace", "\n", True)
    sys.stdout = sys.stderr = prints
    judge = cast(Metered, problem).judge
    while True:
        number, words = parent.receive()
        verdict = judge.call_here(np.frombuffer(words, np.int64).copy())
        prints.flush()
        for warning in found_here(spec, problem).items():
            parent.send((WARNING, *warning))
        parent.send((VERDICT, number, verdict))
