"""The two places where a fitness is called, one call at a time. Any thread may `end` either."""

import contextlib
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable

import numpy as np

from islands.cluster.process import Child
from islands.cluster.sandbox.warnings import Warn
from islands.cluster.sandbox.worker import DIED, PRINTED, VERDICT, WARNING
from islands_engine.jit.cache import cache_directory
from islands_engine.jit.endless import interrupt
from islands_engine.metered import Verdict

_PROGRAM = "from islands.cluster.sandbox.worker import serve; serve()"


class CrashError(Exception):
    """The process of a call died. The message says how."""


class InChild:
    def __init__(self, warn: Warn) -> None:
        # Each core has a child of its own, and only a process with one thread can safely fork.
        env = {"OPENBLAS_NUM_THREADS": "1", **os.environ, "NUMBA_CACHE_DIR": cache_directory()}
        self.child, self.warn = Child(_PROGRAM, env, quiet=False), warn
        self.calls, self.has_ended = 0, False

    def load(self, pickled_spec: bytes) -> bool:
        try:
            self.child.send((sys.path, pickled_spec))
            self.child.receive()
        except EOFError:
            self.end()
        return not self.has_ended

    def call(self, words: np.ndarray) -> Verdict:
        self.calls += 1
        try:
            self.child.send((self.calls, words.tobytes()))
            while True:
                kind, *content = self.child.receive()
                # A worker that was killed while idle leaves its successor a call to answer.
                if kind == VERDICT and content[0] == self.calls:
                    return content[1]
                if kind == DIED:
                    raise CrashError(_cause(*content))
                if kind == WARNING:
                    self.warn(*content)
                if kind == PRINTED:
                    with contextlib.suppress(OSError, UnicodeError):
                        print(*content, end="", file=sys.stderr, flush=True)
        except EOFError:
            self.end()
            raise CrashError(_cause(self.child.process.returncode)) from None

    def end(self) -> None:
        self.has_ended = True
        self.child.end()


def _cause(status: int) -> str:
    return (status < 0 and signal.strsignal(-status)) or f"exit status {status}"


class InThread:
    """For a function that cannot leave this process. A call that hangs is left behind."""

    def __init__(self, call_here: Callable[[np.ndarray], Verdict]) -> None:
        self.call_here, self.has_ended = call_here, False
        self.requests: queue.SimpleQueue[np.ndarray | None] = queue.SimpleQueue()
        self.verdicts: queue.SimpleQueue[Verdict] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self._serve, name="fitness", daemon=True)
        self.thread.start()

    def call(self, words: np.ndarray) -> Verdict:
        with contextlib.redirect_stdout(sys.stderr):  # standard output is for results
            self.requests.put(words)
            return self.verdicts.get()

    def end(self) -> None:
        self.has_ended = True
        self.verdicts.put("it was abandoned")
        self.requests.put(None)
        interrupt(self.thread)

    def _serve(self) -> None:
        with contextlib.suppress(SystemExit):  # from `end`
            while (words := self.requests.get()) is not None:
                try:
                    self.verdicts.put(self.call_here(words))
                except BaseException as error:
                    self.verdicts.put(f"it raised {error!r}")
