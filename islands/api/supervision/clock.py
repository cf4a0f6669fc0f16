"""Keeps apart the time that a run spends searching, compiling and otherwise."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from islands.api.supervision.compiling import ready_kernels
from islands.outputs.terminal.progress import Observer


class _CompileTimer(event.TimingListener):
    def __init__(self, observer: Observer) -> None:
        super().__init__()
        self.observer = observer
        self.announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced:
            self.announced = True
            self.observer.say("Compiling for this machine, once; this may take 20 seconds")
        super().on_start(started)


class Clock:
    def __init__(self, observer: Observer) -> None:
        self.origin = observer.began or time.perf_counter()
        self.searched = 0.0
        self._compiling = _CompileTimer(observer)

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.origin

    @property
    def charged(self) -> float:
        """What counts against `--time`. The first run after installing gets its full budget."""
        return self.elapsed - (self._compiling.duration if self._compiling.done else 0)

    @contextmanager
    def searching(self) -> Iterator[None]:
        start = self.charged
        yield
        self.searched += self.charged - start

    @contextmanager
    def may_compile(self) -> Iterator[None]:
        with event.install_listener("numba:compile", self._compiling):
            yield

    def load_kernels(self) -> None:
        with self.may_compile():
            ready_kernels()
