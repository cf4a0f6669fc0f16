"""The settings of a search for machine code."""

from typing import Annotated, Any, Literal

import msgspec

from islands_engine.setting import Odds, about

MAX_SIZE = 512


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    operators: Annotated[
        tuple[str, ...], about("the instructions to use; by default all that the exercise allows")
    ] = ()
    max_size: Annotated[int, about("the most instructions in a program", 1, MAX_SIZE)] = 128
    prefer: Annotated[
        Literal["size", "cycles"], about("what counts first among correct programs")
    ] = "size"
    largest_constant: Annotated[
        int, about("the largest number or address that a new instruction holds", 0, 0xFFFF)
    ] = 0xFFFF
    variation_odds: Annotated[
        tuple[Odds, Odds, Odds, Odds, Odds],
        about("odds of replace, operands, add, remove and crossover"),
    ] = (2, 3, 4, 1, 1)
    again: Annotated[float, about("chance that a child is changed once more", 0, 0.9)] = 0.5
    twins: Annotated[
        int,
        about("children after each that differ from it only in its last new instruction", 0, 255),
    ] = 10
    fresh_size: Annotated[int, about("the most instructions drawn for a fresh program", 1, 64)] = 9
    sample: Annotated[int, about("cases on which programs are compared", 1, 1024)] = 10


_COMMON = {
    "patience": 2e8,
    "patience_per_size": 1.5e8,
    "batch": 2048,
    "litter": 64,
    "longest_epoch": 1e7,
    "crown_margin": 0.0,
    "crown_gap": 0.04,
    "restart_after": 3e7,
    "promising_score": 0.7,
    "work_shares": (2, 2, 2, 1),
    "recall_every": 3,
}
# One island stands in for a troop of four, so it gets as long before a restart.
_ALONE = _COMMON | {"restart_after": 1.2e8}
_POPULATION = _ALONE | {
    "scheme": "population",
    "population": 2000,
    "litter": 8,
    "elite": 0.2,
    "tournament": 4,
}
RECIPES: dict[str, dict[str, Any]] = {
    "pools": _COMMON,
    "classic": _POPULATION,
    "mutant": _POPULATION | {"variation_odds": (2, 3, 4, 1, 0)},
    "random": _ALONE | {"scheme": "random"},
}
