"""Calls the user's fitness in child processes, where it may crash and can be ended."""

import pickle
import queue
import secrets
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast

import numpy as np

from islands.cluster.sandbox.callers import CrashError, InChild, InThread
from islands.cluster.sandbox.warnings import CRASHED, OVERDUE, Warn, fitness_name
from islands.kinds.base import Spec
from islands_engine.errors import InputError
from islands_engine.metered import AbandonedError, Metered, Verdict
from islands_engine.problem import Problem

Caller = InChild | InThread
_Made = TypeVar("_Made", InChild, InThread)

_LOOK = 0.05  # seconds between looks at the calls in progress
_OVERDUE = 4  # times the longest call so far
_HOPELESS = 64  # crashes before any call has returned


class _Call(NamedTuple):
    words: np.ndarray
    began: float


class Sandbox:
    """Takes over a problem's calls of its fitness, until it is closed or `is_over` says so."""

    def __init__(
        self,
        spec: Spec,
        problem: Problem,
        children: int,
        warn: Warn,
        is_over: Callable[[], bool] = lambda: False,
    ) -> None:
        self.judge, self.text = cast(Metered, problem).judge, problem.text
        self.judge.call = self.call
        self.name, self.warn, self.is_over = fitness_name(spec), warn, is_over
        self.pickled: bytes | None
        try:
            self.pickled = pickle.dumps(spec)
        except InputError:
            self.pickled = None
        # None stands for a child that is started once the others are all busy.
        self.idle: queue.LifoQueue[Caller | None] = queue.LifoQueue()
        for _ in range(children):
            self.idle.put(None)
        self.callers: list[Caller] = []
        self.here = threading.Lock()  # the user's code need not be safe for threads
        self.calls: dict[Caller, _Call] = {}
        # Of first calls and of later ones, apart, since a first may have to compile.
        self.longest: dict[bool, float] = {}
        self.warm: set[Caller] = set()
        self.crashes = 0
        self.closed, self.starting = threading.Event(), threading.Lock()
        threading.Thread(target=self._watch, name="sandbox", daemon=True).start()

    def call(self, words: np.ndarray) -> Verdict:
        """A crash is tried once more, since the process may have been killed from outside."""
        for _ in range(2):
            try:
                return self._try(words)
            except CrashError as crash:
                verdict = f"it crashed the interpreter ({crash})"
                self._count_crash(f"crashed the interpreter ({crash}) on {self.text(words)}")
        return verdict

    def close(self) -> None:
        with self.starting:
            self.closed.set()
            while self.callers:
                self.callers.pop().end()

    def _try(self, words: np.ndarray) -> Verdict:
        caller = self.idle.get()
        try:
            if not caller or caller.has_ended:
                caller = self._start()
            if isinstance(caller, InChild):
                return self._time(caller, words)
            with self.here:
                return self._time(caller, words)
        finally:
            self.idle.put(caller)
            self._require_open()

    def _start(self) -> Caller:
        if pickled := self.pickled:
            if (child := self._enlist(lambda: InChild(self.warn))).load(pickled):
                return child
            if self.longest:  # others have loaded it, so this one was killed
                raise CrashError("while it was starting")
            self.pickled = None
        return self._enlist(lambda: InThread(self.judge.call_here))

    def _enlist(self, make: Callable[[], _Made]) -> _Made:
        with self.starting:
            self._require_open()
            self.warm -= {each for each in self.callers if each.has_ended}
            self.callers = [each for each in self.callers if not each.has_ended]
            self.callers.append(caller := make())
        return caller

    def _time(self, caller: Caller, words: np.ndarray) -> Verdict:
        self._require_open()
        self.calls[caller] = call = _Call(words, time.monotonic())
        try:
            verdict = caller.call(words)
        finally:
            del self.calls[caller]
        is_later = caller in self.warm
        self.longest[is_later] = max(self.longest.get(is_later, 0), time.monotonic() - call.began)
        self.warm.add(caller)
        return verdict

    def _require_open(self) -> None:
        if self.closed.is_set():
            raise AbandonedError

    def _count_crash(self, what: str) -> None:
        self.crashes += 1
        if self.crashes == 1:
            self.warn(CRASHED, f"{self.name} {what}; a formula on which it does so loses")
        if self.crashes >= _HOPELESS and not self.longest:
            raise InputError(f"{self.name} has never returned; it {what}, and on all before")

    def _watch(self) -> None:
        """Keeps a warning standing for as long as a call is overdue."""
        topic, overdue = "", None
        while not self.closed.wait(_LOOK):
            if self.is_over():
                self.close()
            oldest = min(self.calls.copy().values(), key=lambda call: call.began, default=None)
            if overdue and overdue is not oldest:
                self.warn(topic, "")
                overdue = None
            if oldest and not overdue:
                longest = self.longest.get(True) or self.longest.get(False, 0)
                if time.monotonic() - oldest.began > _LOOK + _OVERDUE * longest:
                    topic, overdue = f"{OVERDUE} {secrets.token_hex(8)}", oldest
                    self.warn(topic, f"{self.name} did not return for {self.text(oldest.words)}")
