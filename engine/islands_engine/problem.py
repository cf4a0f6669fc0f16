"""All that a search needs to know about a kind of program."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    import numpy as np

    from islands_engine.chance import Stream
    from islands_engine.programs import Matings, Programs

FITNESS = "fitness"  # the name of the user's fitness function among a run's code

Code = dict[str, Callable[..., Any]]


class Answer(NamedTuple):
    """What users are shown. A row has at least `program`, `loss` and `size`."""

    front: list[dict[str, Any]]
    best: dict[str, Any] | None


class Problem(Protocol):
    """Breeds and scores batches of programs. One instance serves several threads at once.

    Work is counted, never timed, in units that take about a nanosecond. A troop's `era` changes
    whenever it restarts, and a problem may screen on other cases in each: scores are compared
    only within an era.
    """

    width: int  # the most words in a program; no size is larger than `max_size`
    max_size: int
    variations: tuple[str, ...]  # the names of the ways in which programs are made, and "guess"
    good_enough: float  # the loss that solves it, unless the user names another
    least_useful: float  # superstars that score less leave once there are better
    is_metered: bool  # whether it is `Metered` too
    facts: dict[str, Any]  # entries for the result, such as the loss's name
    summary: str  # a line that says what the search may use

    def generate(self, children: Programs, stream: Stream, era: int) -> int:
        """Writes fresh programs (`code`, `length`, `variation`). Returns the work done."""

    def breed(
        self, parents: Programs, matings: Matings, children: Programs, stream: Stream, era: int
    ) -> int:
        """Like `generate`, from the parents that each child's mating indexes.

        It leaves in the mating the parents that it really used, and `NOBODY` for the others.
        """

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        """Sets `size`, `loss`, `score`, `niche` and the `FAILED` flag. Returns the work done.

        It may improve a program in place, and may spend less on one that is far below
        `high[size]`, the troop's record. Neither a program's result nor its work may depend on
        the rest of the batch, which is split freely among tasks.
        """

    def confirm(self, programs: Programs) -> int:
        """Like `score`, for finalists and on all cases. It sets `size`, `loss` and `score`."""

    def confirm_work(self, programs: Programs) -> int:
        """About how much work confirming them is, to decide whether a task is worth it."""

    def check(self, programs: Programs) -> None:
        """Raises `InputError` unless programs that came from a file are safe to run."""

    def migrate(self, programs: Programs, format: int) -> None:
        """In place, for programs from a checkpoint of an earlier format."""

    def parse(self, text: str) -> np.ndarray:
        """The words of a program that a user wrote."""

    def text(self, words: np.ndarray) -> str:
        """A program exactly as it is."""

    def answer(self, hall: Programs) -> Answer:
        """Finishes the confirmed programs, the best of each size, and recommends one."""


def level_of(era: int) -> int:
    """The coordinator lets a troop's eras last 1, 2, 1, 4, 1, 2... times the least: 2**level."""
    return ((era + 1) & -(era + 1)).bit_length() - 1
