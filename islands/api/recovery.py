"""Starts the islands again from the last snapshot when some are lost."""

import time
from collections.abc import Callable
from typing import TypeVar

from islands.archipelago.search import LostError, Searching
from islands.archipelago.state import Progress, RunState

SNAPSHOT_EVERY = 5.0  # seconds, and so about the most work that is done twice
MOST_SETBACKS = 4  # in a row, with the run getting no further than before

Value = TypeVar("Value")


class Recovering:
    """A search that outlives its islands. Epochs repeat exactly, so the answer is unchanged."""

    def __init__(
        self, start: Callable[[RunState], Searching], state: RunState, say: Callable[[str], None]
    ) -> None:
        self.start, self.state, self.say = start, state, say
        self.search: Searching | None = None
        self.taken_at = time.monotonic()
        self.epochs = self.furthest_loss = state.progress.epochs
        self.setbacks = 0
        self._insist(lambda search: None)

    def advance(self, seconds: float) -> Progress:
        if time.monotonic() - self.taken_at > SNAPSHOT_EVERY:
            self.snapshot()
        progress = self._insist(lambda search: search.advance(seconds))
        self.epochs = progress.epochs
        return progress

    def snapshot(self) -> RunState:
        self.state = self._insist(lambda search: search.snapshot())
        self.taken_at = time.monotonic()
        return self.state

    def close(self) -> None:
        if self.search:
            self.search.close()

    def _insist(self, request: Callable[[Searching], Value]) -> Value:
        while True:
            try:
                self.search = self.search or self.start(self.state)
                return request(self.search)
            except LostError as error:
                self.close()
                self.search = None
                self.setbacks = 1 if self.epochs > self.furthest_loss else self.setbacks + 1
                self.furthest_loss = max(self.furthest_loss, self.epochs)
                if self.setbacks == MOST_SETBACKS:
                    raise RuntimeError(f"the islands are lost again and again: {error}") from None
                self.say(
                    f"Lost islands ({error}); going on from epoch {self.state.progress.epochs}"
                )
