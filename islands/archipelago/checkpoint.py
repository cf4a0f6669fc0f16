"""A whole run as bytes: versioned msgpack with a checksum, validated before any kernel sees it."""

import hashlib
import sys
from collections.abc import Iterator
from typing import Annotated, Any

import msgpack
import msgspec
import numpy as np

from islands.archipelago.settings import MAX_ISLANDS, SearchSettings
from islands.archipelago.state import Natural, RunState
from islands.archipelago.topology import FEEDERS, POPULATION, role_of, troop_roles
from islands_engine.errors import InputError
from islands_engine.problem import Problem
from islands_engine.programs import unpack

FORMAT = 2
_MOST = 2**60  # of anything that is counted or timed, which leaves room to go on counting
Seconds = Annotated[float, msgspec.Meta(ge=0, le=sys.float_info.max)]


class NewerFormatError(InputError):
    """Written by a later release. Unlike damage, this is no reason to try an older checkpoint."""


class Plan(msgspec.Struct):
    """What was asked for."""

    kind: str
    data: dict[str, Any]  # the problem's plain values; its arrays are stored beside the checkpoint
    data_checksum: int
    kind_settings: dict[str, Any]
    settings: SearchSettings
    seed: Natural
    islands: Annotated[int, msgspec.Meta(ge=1, le=MAX_ISLANDS)]
    stop_at: float  # negative for never
    time: Seconds | None  # limits, counted from the very start of the run
    epochs: Natural | None
    arguments: list[str]  # of the command that repeats it, less the seed, islands and epochs


class Checkpoint(msgspec.Struct):
    plan: Plan
    state: RunState
    seconds: Seconds = 0.0  # all the time that the run has taken
    search_seconds: Seconds = 0.0
    charged_seconds: Seconds = 0.0  # against the time limit: all but compiling
    noisy: bool = False  # whether the user's fitness has given two losses for one program
    format: int = FORMAT  # an earlier one until it has been migrated


def encode(checkpoint: Checkpoint) -> bytes:
    return seal(msgpack.packb(msgspec.to_builtins(checkpoint, builtin_types=(bytes,))))


def seal(body: bytes) -> bytes:
    """The envelope is the same in every format, so that any release can tell a newer one."""
    return msgpack.packb({"format": FORMAT, "sha256": _checksum(FORMAT, body), "body": body})


def decode(stored: bytes) -> Checkpoint:
    try:
        envelope = msgpack.unpackb(stored)
        version, body = envelope["format"], envelope["body"]
        if envelope["sha256"] != _checksum(version, body):
            raise InputError("its checksum is wrong")
        if version not in range(1, FORMAT + 1):
            raise NewerFormatError(
                f"has format {version} and this release reads {FORMAT}; upgrade islands to open it"
            )
        plain = msgpack.unpackb(body, strict_map_key=False)
        return msgspec.convert(plain | {"format": version}, Checkpoint, builtin_types=(bytes,))
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, IndexError, msgspec.ValidationError) as error:
        raise InputError("it is cut short or is not a checkpoint") from error


def _checksum(version: int, body: bytes) -> bytes:
    return hashlib.sha256(b"%d:" % version + body).digest()


def check(checkpoint: Checkpoint, problem: Problem) -> None:
    """Raises `InputError` unless every count, size and program in it fits its plan."""
    state, settings, islands = checkpoint.state, checkpoint.plan.settings, checkpoint.plan.islands

    def require(holds: bool) -> None:
        if not holds:
            raise InputError("the checkpoint does not fit its own settings")

    def check_programs(packed: bytes, most: float = np.inf) -> None:
        programs = unpack(packed, problem.width)
        sizes = programs.info["size"]
        require(len(sizes) <= most and bool(np.all((sizes >= 0) & (sizes <= problem.max_size))))
        variations = programs.info["variation"]
        require(bool(np.all((variations >= 0) & (variations < len(problem.variations)))))
        require(bool(np.isfinite(programs.info["score"]).all()))
        require(not np.isnan(programs.info["loss"]).any())
        problem.check(programs)

    require(all(abs(amount) <= _MOST for amount in _amounts(state)))
    highs = [troop.high for troop in state.progress.troops]
    require(len(highs) * len(troop_roles(settings)) == islands == len(state.islands))
    require([len(mail) for mail in state.mail] == [islands] * settings.lag)
    for index, island in enumerate(state.islands):
        role = role_of(index, settings)
        room = settings.population if role == POPULATION else settings.pool_size
        check_programs(island.members, room)
        highs.append(island.high)
        for epoch, letter in enumerate((mail[index] for mail in state.mail), state.progress.epochs):
            require(letter.epoch == epoch)
            highs.append(letter.high)
            require(set(letter.feeders) <= set(FEEDERS[role]))
            for packed in letter.feeders.values():
                check_programs(packed, settings.feed)
            for packed in letter.migrants + letter.visitors:
                check_programs(packed)
    require(all(len(high) in (0, 8 * (problem.max_size + 1)) for high in highs))
    for packed in [state.progress.hall, *(holder.program for holder in state.holders)]:
        check_programs(packed)


def _amounts(value: Any) -> Iterator[float]:
    """Every number in a state, but for losses and random streams, which may be anything."""
    if isinstance(value, msgspec.Struct):
        names = [name for name in value.__struct_fields__ if not name.endswith(("loss", "stream"))]
        value = [getattr(value, name) for name in names]
    if isinstance(value, list):
        for each in value:
            yield from _amounts(each)
    elif isinstance(value, int | float):
        yield value
