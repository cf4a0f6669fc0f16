"""The programs in a checkpoint, as rows for `show`."""

import math
from typing import Any

from islands.archipelago.topology import ROLE_NAMES, role_of
from islands.kinds.base import Stored
from islands_engine.errors import InputError, unknown
from islands_engine.problem import Problem
from islands_engine.programs import NOBODY, Programs, unpack, words

Row = dict[str, Any]


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _rows(programs: Programs, problem: Problem) -> list[Row]:
    return [
        {
            "id": int(info["id"]),
            "parents": [int(info[key]) for key in ("mother", "father") if info[key] != NOBODY],
            "operator": problem.variations[info["variation"]],
            "score": float(info["score"]),
            "loss": _finite(float(info["loss"])),
            "size": int(info["size"]),
            "program": problem.text(words(programs, index)),
        }
        for index, info in enumerate(programs.info)
    ]


def raw_front(stored: Stored) -> list[Row]:
    """The hall of fame as it evolved, before any finishing."""
    problem = stored.problem
    return _rows(unpack(stored.checkpoint.state.progress.hall, problem.width), problem)


def pool_members(stored: Stored, pool: str) -> list[Row]:
    if pool not in ROLE_NAMES:
        raise unknown("pool", pool, ROLE_NAMES)
    islands, settings = stored.checkpoint.state.islands, stored.checkpoint.plan.settings
    names = [ROLE_NAMES[role_of(index, settings)] for index in range(len(islands))]
    if pool not in names:
        raise InputError(f"this run has no {pool} pool; it has {', '.join(dict.fromkeys(names))}")
    rows = [
        {"island": index, **row}
        for index, island in enumerate(islands)
        if names[index] == pool
        for row in _rows(unpack(island.members, stored.problem.width), stored.problem)
    ]
    return sorted(rows, key=lambda row: -row["score"])


def record_holders(stored: Stored) -> list[Row]:
    settings = stored.checkpoint.plan.settings
    return [
        {
            "epoch": holder.epoch,
            "seconds": holder.seconds,
            "pool": ROLE_NAMES[role_of(holder.island, settings)],
            **row,
        }
        for holder in stored.checkpoint.state.holders
        for row in _rows(unpack(holder.program, stored.problem.width), stored.problem)
    ]


def history(stored: Stored) -> list[Row]:
    return [
        {name: _finite(getattr(moment, name)) for name in moment.__struct_fields__}
        for moment in stored.checkpoint.state.history
    ]
