"""The settings of a search for machine code."""

from typing import Annotated, Any, Literal

import msgspec

from engine.setting import about

MAX_SIZE = 512
Odds = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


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
    again: Annotated[float, about("chance that a child is changed once more", 0, 0.9)] = 0.4
    twins: Annotated[
        int,
        about("children after each that differ from it only in its last new instruction", 0, 255),
    ] = 6
    fresh_size: Annotated[int, about("the most instructions drawn for a fresh program", 1, 64)] = 9
    sample: Annotated[int, about("cases on which programs are compared", 1, 1024)] = 8


_COMMON = {
    "patience": 2e8,
    "patience_per_size": 1e8,
    "batch": 1024,
    "litter": 32,
    "longest_epoch": 4e6,
    "crown_margin": 0.0,
    "crown_gap": 0.04,
    "restart_after": 1e7,
    "recall_every": 3,
}
RECIPES: dict[str, dict[str, Any]] = {
    "pools": _COMMON,
    "classic": _COMMON | {"scheme": "population"},
    "mutant": _COMMON | {"scheme": "population", "variation_odds": (2, 3, 4, 1, 0)},
    "random": _COMMON | {"scheme": "random"},
}
