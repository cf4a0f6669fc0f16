"""Which island plays which role, and who sends programs to whom."""

from islands.archipelago.settings import SearchSettings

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
