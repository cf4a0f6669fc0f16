"""Drives Ray, or the threads of a run that must outlive their crash, from a child process.

Ray reads its environment on import, replaces signal handlers and ties its processes to the thread
that started them. A child keeps all that away from the caller, and takes everything down when
its connection closes, even if this process was killed.
"""

import contextlib
import os
import shutil
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from islands.archipelago.coordinator import Terms
from islands.archipelago.search import LostError, Searching
from islands.archipelago.state import Progress, RunState
from islands.cluster.process import Child
from islands.cluster.surroundings import PRIVATE, is_listening, reachable
from islands.kinds.base import Spec
from islands_engine.errors import InputError
from islands_engine.jit.cache import cache_directory
from islands_engine.problem import Problem

# A socket's path is limited to about a hundred characters, and Ray adds some seventy.
_LONGEST_TEMP = 20
_CONNECTING = 120.0  # seconds
_MARGIN = 30.0  # over the child's own limits, so that it is the first to notice a silence
_LOOK = 2.0  # seconds without a reply between looks at the head
_MISSES = 3  # looks in a row that find no head


class Connection:
    """To one child. Once it fails it is of no further use."""

    program = "from islands.cluster.child import serve; serve()"

    def __init__(self, address: str | None, workers: int | None) -> None:
        self.scratch = _scratch()
        env = os.environ | {"NUMBA_CACHE_DIR": cache_directory()}
        self.child, self.patience = Child(self.program, env, quiet=True), _CONNECTING
        # A pipe cannot time out, so another thread does the waiting.
        self.courier = ThreadPoolExecutor(1, "courier")
        self.head, self.closed = "", False
        try:
            self.courier.submit(self.child.send, self.scratch)
            self.workers, self.description, self.head = self.call("connect", address, workers)
        except BaseException:
            self.close()
            raise

    def call(self, name: str, *arguments: Any) -> Any:
        try:
            error, value = self._await(self.courier.submit(self._exchange, (name, arguments)))
        except BaseException as failure:
            self.close()
            if isinstance(failure, EOFError | OSError):
                raise LostError("the process that drives them died or fell silent") from None
            raise
        if error:
            raise error(value)
        return value

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.child.end()
            self.courier.shutdown()
            shutil.rmtree(self.scratch, ignore_errors=True)

    def _exchange(self, request: Any) -> Any:
        self.child.send(request)
        return self.child.receive()

    def _await(self, reply: Future[Any]) -> Any:
        """Ray's own calls wait for a lost head for a minute or more."""
        looks = misses = 0
        while wait([reply], _LOOK).not_done:
            looks += 1
            misses = misses + 1 if self.head and not is_listening(self.head, timeout=5) else 0
            if misses == _MISSES or looks * _LOOK > self.patience:
                raise TimeoutError
        return reply.result()


def _scratch() -> Path:
    if os.name == "posix" and len(tempfile.gettempdir()) > _LONGEST_TEMP:
        with contextlib.suppress(OSError):
            return Path(tempfile.mkdtemp(prefix="is", dir="/tmp"))
    return Path(tempfile.mkdtemp(prefix="is"))


class BackendProxy:
    """A backend in the child: the Ray at this address, or with none, threads."""

    def __init__(self, address: str | None, workers: int | None) -> None:
        self.address, self.asked_for = address and reachable(address), workers
        self.placement = "ray" if address else "process"
        self.child = Connection(self.address, workers)
        self.workers, self.description = self.child.workers, self.child.description

    def search(self, spec: Spec, problem: Problem, state: RunState, terms: Terms) -> Searching:
        if self.child.closed:
            self.child = self._connect_again()
        self.child.patience = terms.settings.silence + _MARGIN
        return _SearchProxy(self, spec, state, terms)

    def close(self) -> None:
        self.child.close()

    def _connect_again(self) -> Connection:
        if not self.address or self.address == PRIVATE:
            try:
                return Connection(self.address, self.asked_for)
            except RuntimeError as error:
                raise LostError(str(error)) from None
        if is_listening(self.address, timeout=5):
            with contextlib.suppress(InputError, LostError):
                return Connection(self.address, self.asked_for)
        raise RuntimeError(f"the Ray head at {self.address} is lost; `islands resume` carries on")


class _SearchProxy:
    def __init__(self, backend: BackendProxy, spec: Spec, state: RunState, terms: Terms) -> None:
        self.child, self.private = backend.child, backend.address in (None, PRIVATE)
        try:
            self.child.call("start", spec, state, terms)
        except LostError:
            self.child.close()
            raise

    def advance(self, seconds: float) -> Progress:
        return self.child.call("advance", seconds)

    def snapshot(self) -> RunState:
        return self.child.call("snapshot")

    def close(self) -> None:
        """A private Ray goes too: it may be what failed, and it never forgets a dead worker."""
        if self.private:
            self.child.close()
        elif not self.child.closed:
            with contextlib.suppress(LostError):
                self.child.call("close")
