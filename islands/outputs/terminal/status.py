"""How a run stands at one moment, and that as lines for a terminal or a log."""

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from islands.archipelago.topology import ACADEMY, ROLE_NAMES, role_of, troop_roles
from islands.kinds.base import Kind
from islands.outputs.terminal.summary import front_table, one_line, table

if TYPE_CHECKING:
    from islands.archipelago.settings import SearchSettings
    from islands.archipelago.state import Moment, Progress

Row = dict[str, Any]
_BARS = "▁▂▃▄▅▆▇█"
_TRAIL = 40
_LOGGED = 160  # characters of a program
_WIDEST_BESIDE = 64  # characters of a picture; a wider one goes above the front
_LEAST_FRONT = 2  # lines kept for programs, however low the terminal


class Status(NamedTuple):
    seconds: float
    seconds_left: float | None
    epochs_left: int | None
    generation: int
    speed: float  # evaluations a second
    mean_size: float
    losses: list[float]  # the best so far, from the start of the run
    pools: list[Row]
    front: Sequence[Row]
    best: Row | None
    kind: Kind[Any]


def pool_rows(progress: "Progress", settings: "SearchSettings") -> list[Row]:
    """Each kind of pool, summed over the troops. A troop's restart resets all its pools."""
    rows = []
    for role in troop_roles(settings):
        censuses = [c for i, c in enumerate(progress.censuses) if role_of(i, settings) == role]
        best = min((census.best_loss for census in censuses), default=math.inf)
        rows.append(
            {
                "pool": ROLE_NAMES[role],
                "islands": len(censuses),
                "members": sum(census.members for census in censuses),
                "best_loss": best if math.isfinite(best) else None,
                "resets": sum(t.restarts + t.resets * (role == ACADEMY) for t in progress.troops),
            }
        )
    return rows


def loss_trail(history: Sequence["Moment"]) -> list[float]:
    """The best loss at moments that grow further apart, since most of the fall comes early."""
    finite = [moment.best_loss for moment in history if math.isfinite(moment.best_loss)]
    falling = list(itertools.accumulate(finite, min))
    picks = {round((len(falling) - 1) * (step / (_TRAIL - 1)) ** 2) for step in range(_TRAIL)}
    return [falling[pick] for pick in sorted(picks)] if falling else []


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(max(seconds, 0)), 60)
    if minutes < 60:
        return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"
    return f"{minutes // 60} h {minutes % 60:02} min"


def _clock(status: Status) -> str:
    left = [] if status.seconds_left is None else [duration(status.seconds_left)]
    left += [] if status.epochs_left is None else [f"{status.epochs_left:,} epochs"]
    return duration(status.seconds) + f", {' or '.join(left)} left" * bool(left)


def _loss(loss: float | None) -> str:
    return "-" if loss is None else f"{loss:.4g}"


def log_line(status: Status) -> str:
    best = status.best or {}
    program = one_line(best.get("program", ""))
    return (
        f"{_clock(status)}  generation {status.generation:,}  best loss {_loss(best.get('loss'))}"
        f"  mean size {status.mean_size:.1f}  {status.speed:,.0f}/s"
        f"  {program[:_LOGGED]}{'...' * (len(program) > _LOGGED)}"
    )


def screen_lines(status: Status, height: int) -> list[str]:
    """The live view. A line may be too long, and is then to be cut short."""
    pools = table(
        ["pool", "size", "best loss", "resets"],
        [
            [row["pool"], f"{row['members']:,}", _loss(row["best_loss"]), f"{row['resets']:,}"]
            for row in status.pools
        ],
    )
    top = [
        f"{_clock(status)}   {status.speed:,.0f} programs/s   generation {status.generation:,}",
        f"loss {_falling(status.losses)}   mean size {status.mean_size:.1f}",
        "",
    ]
    room = max(height - len(top) - len(pools) - 2, _LEAST_FRONT)
    if not (status.best and status.kind.multiline):
        return [*top, *pools, "", *_front(status, room, with_programs=True)]
    listing = status.best["program"].splitlines()
    picture = status.kind.picture(status.best)
    if picture and max(map(len, picture)) <= _WIDEST_BESIDE:
        left = [*pools, "", *_beside(_front(status, room), _cut(listing, room))]
        return [*top, *_beside(left, picture)]
    picture = picture[: room // 3]
    room -= len(picture)
    return [*top, *pools, "", *picture, *_beside(_front(status, room), _cut(listing, room))]


def _falling(losses: list[float]) -> str:
    if not losses:
        return "-"
    floor = min(filter(None, losses), default=1.0) / (1 if losses[-1] else 10)
    heights = [math.log(max(loss, floor)) - math.log(floor) for loss in losses]
    bars = "".join(_BARS[round((len(_BARS) - 1) * h / (heights[0] or 1))] for h in heights)
    return f"{losses[0]:.3g} {bars} {losses[-1]:.3g}"


def _front(status: Status, room: int, with_programs: bool = False) -> list[str]:
    """As many rows as fit, around the recommended one."""
    place = status.front.index(status.best) if status.best in status.front else 0
    start = max(min(place - (room - 1) * 2 // 3, len(status.front) - (room - 1)), 0)
    shown = status.front[start : start + room - 1]
    return front_table(shown, status.best, ["loss"], "program" if with_programs else None)


def _cut(lines: list[str], room: int) -> list[str]:
    return (
        lines if len(lines) <= room else [*lines[: room - 1], f"and {len(lines) - room + 1} more"]
    )


def _beside(left: list[str], right: list[str]) -> list[str]:
    width = max(map(len, left)) + 3
    return [
        f"{a:<{width}}{b}".rstrip() for a, b in itertools.zip_longest(left, right, fillvalue="")
    ]
