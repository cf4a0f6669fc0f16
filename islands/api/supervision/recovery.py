"""Starts the islands again from the last snapshot when some are lost."""

import time
from collections.abc import Callable

from islands.api.supervision.silence import Silence
from islands.archipelago.search import LostError, Searching
from islands.archipelago.state import Progress, RunState

MOST_SETBACKS = 4  # in a row, with the run getting no further than before


class Recovering:
    """A search that outlives its islands. Epochs repeat exactly, so the answer is unchanged.

    After a loss it reports the last snapshot, and starts again only when asked to advance. So a
    run that is stopped meanwhile ends at once.
    """

    def __init__(
        self,
        start: Callable[[RunState], Searching],
        state: RunState,
        silence: float,
        say: Callable[[str], None],
    ) -> None:
        self.start, self.state, self.say = start, state, say
        self.search: Searching | None = None
        self.silence = Silence(silence)
        self.epochs = self.furthest_loss = state.progress.epochs
        self.setbacks = 0
        state.progress.stop = None  # the limits may have changed

    def advance(self, seconds: float) -> Progress:
        try:
            if not self.search:
                self.search = self.start(self.state)
                self.silence.begin()
            began = time.monotonic()
            progress = self.search.advance(seconds)
            self.epochs = progress.epochs
            if progress.stop:  # a run has not ended until its last state is here
                self.state = self.search.snapshot()
                self.close()
            elif progress.cluster:
                self.silence.note(time.monotonic() - began, progress.cluster.reports, self.epochs)
            return progress
        except LostError as error:
            self._set_back(error)
            return self.state.progress

    def snapshot(self) -> RunState:
        try:
            self.state = self.search.snapshot() if self.search else self.state
        except LostError as error:
            self._set_back(error)
        return self.state

    def close(self) -> None:
        search, self.search = self.search, None
        if search:
            search.close()

    def _set_back(self, error: LostError) -> None:
        self.close()
        self.setbacks = 1 if self.epochs > self.furthest_loss else self.setbacks + 1
        self.furthest_loss = max(self.furthest_loss, self.epochs)
        if self.setbacks == MOST_SETBACKS:
            raise RuntimeError(f"the islands are lost again and again: {error}") from None
        self.say(f"Lost islands ({error}); going on from epoch {self.state.progress.epochs}")
