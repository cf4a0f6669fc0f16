"""Tells islands that have stopped answering from islands whose work is slow."""

from islands.archipelago.search import LostError

GROWTH = 4
_STARTING = 300.0  # seconds; a new machine may have to compile first


class Silence:
    """Allows several times the longest wait that ended well, and more after each that did not."""

    def __init__(self, least: float) -> None:
        self.least = least
        self.longest = self.fruitless = 0.0
        self.furthest = 0
        self.begin()

    def begin(self) -> None:
        self.heard: int | None = None
        self.waited = 0.0

    def note(self, seconds: float, heard: int | None, epochs: int) -> None:
        """After a wait, with the count of reports so far or None while the islands start."""
        self.waited += seconds
        limit = max(self.least, GROWTH * self.longest, GROWTH * self.fruitless)
        if heard != self.heard:
            if self.heard is not None:
                self.longest = max(self.longest, self.waited)
            self.heard, self.waited = heard, 0.0
        elif self.waited > (max(limit, _STARTING) if heard is None else limit):
            self.fruitless = self.waited
            raise LostError(f"no answer for {self.waited:.0f} s; see the setting silence")
        # Epochs that are only being done again say nothing of the one that did not end.
        if epochs > self.furthest:
            self.furthest, self.fruitless = epochs, 0.0
