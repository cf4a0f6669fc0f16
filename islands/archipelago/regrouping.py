"""Fits a run's islands to another width or other settings."""

from msgspec.structs import replace

from islands.archipelago.coordinator import first_state
from islands.archipelago.settings import SearchSettings
from islands.archipelago.state import RunState
from islands.archipelago.topology import troop_roles
from islands_engine.chance import spawn
from islands_engine.errors import InputError


def require_whole_troops(islands: int, settings: SearchSettings) -> None:
    if islands % len(troop_roles(settings)):
        raise InputError(f"--islands must be a multiple of 4 for troops of pools, not {islands}")


def regroup(
    state: RunState, settings: SearchSettings, islands: int, seed: int, stay: bool
) -> RunState:
    """New troops start from the hall of fame. The old ones `stay` as far as there is room."""
    progress, per_troop = state.progress, len(troop_roles(settings))
    fresh = first_state(settings, islands, seed, progress.hall)
    unused_era = max(troop.era for troop in progress.troops) + 1
    generation = max(island.generation for island in state.islands)
    for index, island in enumerate(fresh.islands):
        island.stream = int(spawn(seed, index, progress.epochs)[0])
        island.generation = generation
        island.births = state.islands[index].births if index < len(state.islands) else 0
    for letter in (letter for mail in fresh.mail for letter in mail):
        letter.epoch += progress.epochs
        letter.era += unused_era
    for troop in fresh.progress.troops:
        troop.era += unused_era
        troop.began = troop.crowned = state.work
    if kept := min(islands, len(state.islands)) * stay:
        fresh.islands[:kept] = state.islands[:kept]
        fresh.progress.troops[: kept // per_troop] = progress.troops[: kept // per_troop]
        for mail, earlier in zip(fresh.mail, state.mail, strict=True):
            mail[:kept] = earlier[:kept]
    progress = replace(progress, troops=fresh.progress.troops, censuses=progress.censuses[:kept])
    return replace(state, islands=fresh.islands, mail=fresh.mail, progress=progress)
