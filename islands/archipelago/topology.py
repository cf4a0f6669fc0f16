"""Which island plays which role, how much work that is, and who sends programs to whom."""

import heapq
import math

from islands.archipelago.settings import MAX_ISLANDS, SearchSettings

SUPERSTAR, PROMISING, ACADEMY, RANDOM, POPULATION = range(5)
ROLE_NAMES = ("superstar", "promising", "academy", "random", "population")

_TROOPS = {
    "pools": (SUPERSTAR, PROMISING, ACADEMY, RANDOM),
    "population": (POPULATION,),
    "random": (RANDOM,),
}
# The academy is never fed by the two pools above it.
FEEDERS = {
    SUPERSTAR: (PROMISING, ACADEMY, RANDOM),
    PROMISING: (SUPERSTAR, ACADEMY, RANDOM),
    ACADEMY: (RANDOM,),
    RANDOM: (),
    POPULATION: (),
}


def troop_roles(settings: SearchSettings) -> tuple[int, ...]:
    """The roles of a troop's islands, in order. Outside `pools` each island is its own troop."""
    return _TROOPS[settings.scheme]


def role_of(island: int, settings: SearchSettings) -> int:
    roles = troop_roles(settings)
    return roles[island % len(roles)]


def senders(troop: int, troops: int, topology: str) -> list[int]:
    """The troops whose new superstars travel to this one."""
    if troops == 1 or topology == "none":
        return []
    if topology == "ring":
        return [(troop - 1) % troops]
    if topology == "star" and troop:
        return [0]
    return [other for other in range(troops) if other != troop]


def load_of(island: int, settings: SearchSettings) -> float:
    """Its work, where that of the average island is 1."""
    if settings.scheme != "pools":
        return 1.0
    shares = settings.work_shares
    return shares[role_of(island, settings)] * len(shares) / sum(shares)


def enough_islands(cores: int, settings: SearchSettings) -> int:
    """To keep the cores busy, though no island can use more than one. A population is alone."""
    if (troop := len(troop_roles(settings))) == 1:
        return 1
    heaviest = max(load_of(island, settings) for island in range(troop))
    return min(math.ceil(cores * heaviest / troop) * troop, MAX_ISLANDS)


def deal(islands: int, cores: int, settings: SearchSettings) -> list[int]:
    """A core for each island: the heaviest first, each to the core with the least work so far."""
    homes, loads = [0] * islands, [(0.0, core) for core in range(cores)]
    for island in sorted(range(islands), key=lambda island: -load_of(island, settings)):
        load, homes[island] = loads[0]
        heapq.heapreplace(loads, (load + load_of(island, settings), homes[island]))
    return homes
