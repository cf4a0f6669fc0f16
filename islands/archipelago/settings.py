"""The settings of a search that hold for every kind of program."""

import math
from typing import Annotated, Literal

import msgspec

from islands_engine.setting import Odds, about

Count = Annotated[int, msgspec.Meta(ge=1, le=100_000)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Work = Annotated[float, msgspec.Meta(ge=0, le=1e18)]

MAX_ISLANDS = 4096
_FEW_ISLANDS = 8
_EPOCH_PER_ISLAND = 4e6  # the least work in a later epoch, for each island over those
_QUICKER_GROWTH_FROM = 16  # islands


class SearchSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    scheme: Annotated[
        Literal["pools", "population", "random"],
        about("what islands hold: troops of four pools, plain populations, or fresh programs"),
    ] = "pools"
    topology: Annotated[
        Literal["ring", "star", "full", "none"], about("how troops or populations are joined")
    ] = "ring"
    evaluate: Annotated[
        Literal["auto", "tasks"], about("on Ray, send heavy scoring out as tasks, or all scoring")
    ] = "auto"
    silence: Annotated[
        float,
        about("on Ray, the least seconds without a report after which islands are lost", 1, 1e9),
    ] = 120
    tournament: Annotated[Count, about("programs that compete to be a parent")] = 3
    litter: Annotated[Count, about("children in a row that have the same parents")] = 1
    patience: Annotated[
        Work, about("work per island spent on shrinking a good enough program before stopping")
    ] = 0
    patience_per_size: Annotated[Work, about("and so much more for each unit of its size")] = 0
    trusted_size: Annotated[int, about("units of size that add no patience", 0)] = 0
    most_patience: Annotated[Work, about("the most patience, whatever the size")] = 1e18

    lag: Annotated[int, about("epochs that mail takes to arrive", 1, 8)] = 2
    first_epoch: Annotated[
        float, about("work per island in the first epoch; a unit is about a nanosecond", 1, 1e12)
    ] = 1e6
    epoch_growth: Annotated[float, about("how much longer each epoch is than the last", 1, 10)] = (
        1.1
    )
    longest_epoch: Annotated[float, about("work per island in later epochs", 1, 1e12)] = 1e8
    population: Annotated[Count, about("programs in a plain population")] = 1000
    elite: Annotated[float, about("share of a population that is kept as it is", 0, 0.99)] = 0.0
    distinct: Annotated[bool, about("allow no duplicates in a generation of a population")] = True
    generations: Annotated[int, about("stop after so many generations; 0 for no limit", 0)] = 0

    pool_size: Annotated[Count, about("the most programs in a pool")] = 256
    batch: Annotated[Count, about("children in one generation of a pool")] = 64
    feed: Annotated[Count, about("the most programs that an island sends on each epoch")] = 64
    promising_score: Annotated[
        Share, about("share of the high score for its size that makes a program promising")
    ] = 0.8
    academy_score: Annotated[
        Share, about("share of the high score for its size that the academy asks")
    ] = 0.25
    crown_margin: Annotated[
        Share, about("relative gain in the high score that crowns a superstar")
    ] = 0.02
    crown_gap: Annotated[
        Share, about("share of the way to a perfect score that it must gain as well")
    ] = 0.0
    restart_after: Annotated[
        Work, about("work per island with no crowning after which a troop restarts; 0 for never")
    ] = 5e8
    recall_every: Annotated[
        int, about("every so many restarts begin from the run's best programs; 0 for none", 0)
    ] = 0
    work_shares: Annotated[
        tuple[Odds, Odds, Odds, Odds],
        about("work of the superstar, promising, academy and random islands"),
    ] = (1, 1, 1, 1)
    superstar_parents: Annotated[
        tuple[Odds, Odds, Odds, Odds],
        about("odds that the superstar island draws a parent from each of those four pools"),
    ] = (6, 2, 1, 1)
    promising_parents: Annotated[
        tuple[Odds, Odds, Odds, Odds], about("the same for the promising island")
    ] = (1, 7, 1, 1)
    academy_parents: Annotated[
        tuple[Odds, Odds], about("the same for the academy: from itself and from the random pool")
    ] = (4, 1)

    def __post_init__(self) -> None:
        if not any(self.work_shares):
            raise ValueError("work_shares cannot all be 0")

    def for_width(self, islands: int) -> "SearchSettings":
        """The settings in force. The coordinator has a cost for each island and epoch, so a wide
        run gets to long epochs sooner."""
        least = (islands - _FEW_ISLANDS) * _EPOCH_PER_ISLAND
        # Epochs this short were asked for, or count calls of a function and not nanoseconds.
        if least <= 0 or self.longest_epoch < _EPOCH_PER_ISLAND:
            return self
        quicker = min(self.epoch_growth, 2) ** (islands / _QUICKER_GROWTH_FROM)
        return msgspec.structs.replace(
            self,
            epoch_growth=max(self.epoch_growth, min(quicker, 2)),
            longest_epoch=max(self.longest_epoch, least),
        )

    def epoch_work(self, epoch: int) -> float:
        """The work of an average island in an epoch."""
        growth = math.exp(min(epoch * math.log(self.epoch_growth), 100))
        return min(self.first_epoch * growth, self.longest_epoch)
