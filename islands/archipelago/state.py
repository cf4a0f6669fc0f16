"""What islands and the coordinator tell each other, and the whole state of a run.

Programs travel packed as bytes (`islands_engine.programs.pack`), so most are passed on unopened.
"""

from typing import Annotated

import msgspec
from msgspec import Struct, field

Natural = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Word = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]

# A program's id is its island's number followed by this many bits that count births there.
ID_BITS = 48


class IslandState(Struct):
    """All that an island carries from one epoch to the next."""

    stream: Word
    members: bytes = b""
    high: bytes = b""  # the best score that it knows of at each size or less
    era: Natural = 0
    births: Natural = 0
    generation: Natural = 0


class Mail(Struct):
    """What an island is told at the start of an epoch."""

    epoch: Natural
    era: Natural  # an island that is in another one starts afresh
    high: bytes = b""
    reset: bool = False  # for the academy
    migrants: list[bytes] = []  # from its own troop, to be admitted by its rule
    visitors: list[bytes] = []  # from other troops or the user, to be scored first
    feeders: dict[int, bytes] = {}  # by role, the best of the pools that it may breed from


class Census(Struct):
    """A look at one island."""

    generation: int
    members: int
    best_loss: float
    mean_loss: float
    mean_size: float


class Report(Struct):
    """What an island says at the end of an epoch."""

    state: IslandState
    evaluations: int
    records: bytes  # children that beat the high score for their size
    finalists: bytes  # the same, confirmed on all cases
    migrants: bytes
    sample: bytes
    censuses: list[Census]  # one for each generation of a population, otherwise one


class Troop(Struct):
    era: Natural
    high: bytes = b""
    crowned_score: float = 0.0
    # Times, in work per island since the run began:
    began: float = 0.0
    crowned: float = 0.0
    resets: Natural = 0
    restarts: Natural = 0


class Holder(Struct):
    """A program that was once the best of the run."""

    epoch: Natural
    seconds: float
    island: Natural
    program: bytes


class Moment(Struct, array_like=True):
    """One line of the history. The means are those of the first island that breeds freely."""

    epoch: int
    generation: int
    evaluations: int
    seconds: float
    best_loss: float
    mean_loss: float
    mean_size: float


class ClusterStatus(Struct):
    """How the islands on a cluster are doing just now."""

    cores: int
    reports: int | None  # since they started; None until they have


class Progress(Struct):
    """The part of a run's state that views need."""

    epochs: Natural = 0
    evaluations: Natural = 0
    seconds: float = 0.0  # spent searching
    hall: bytes = b""  # the best confirmed program of each size
    censuses: list[Census] = []
    troops: list[Troop] = []
    stop: str | None = None
    cluster: ClusterStatus | None = None  # in news from a cluster, never in a snapshot
    warnings: dict[str, str] = {}  # about the user's code, by topic; likewise only in news


class Stage(Struct):
    """A part of a run that ended when its width, settings or goal were changed."""

    epochs: Natural  # since the run began
    islands: Natural
    change: list[str]  # the options of `resume` that ended it


class RunState(Struct):
    """A whole run at an epoch boundary."""

    islands: list[IslandState]
    mail: list[list[Mail]]  # for each of the next `lag` epochs, for each island
    progress: Progress = field(default_factory=Progress)
    work: float = 0.0  # per island
    solved_size: Natural = 0  # of the smallest good enough program; 0 while there is none
    solved_at: float = 0.0
    holders: list[Holder] = []
    history: list[Moment] = []
    history_step: Annotated[int, msgspec.Meta(ge=1)] = 1
    moments: Natural = 0  # offered to the history so far
    stages: list[Stage] = []
