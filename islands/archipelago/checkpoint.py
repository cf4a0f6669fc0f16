"""A whole run as bytes: versioned msgpack with a checksum, validated before any kernel sees it."""

import hashlib
from typing import Annotated, Any

import msgpack
import msgspec
import numpy as np

from engine.errors import InputError
from engine.problem import Problem
from engine.programs import unpack
from islands.archipelago.settings import MAX_ISLANDS, SearchSettings
from islands.archipelago.state import Natural, RunState
from islands.archipelago.topology import FEEDERS, POPULATION, role_of, troop_roles

FORMAT = 1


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
    time: float | None  # limits, counted from the very start of the run
    epochs: Natural | None
    arguments: list[str]  # of the command that repeats it, less the seed, islands and epochs


class Checkpoint(msgspec.Struct):
    plan: Plan
    state: RunState
    seconds: float = 0.0  # all the time that the run has taken
    search_seconds: float = 0.0
    charged_seconds: float = 0.0  # against the time limit: all but compiling


def encode(checkpoint: Checkpoint) -> bytes:
    body = msgpack.packb(msgspec.to_builtins(checkpoint, builtin_types=(bytes,)))
    return msgpack.packb({"format": FORMAT, "sha256": _checksum(FORMAT, body), "body": body})


def decode(stored: bytes) -> Checkpoint:
    try:
        envelope = msgpack.unpackb(stored)
        version, body = envelope["format"], envelope["body"]
        if envelope["sha256"] != _checksum(version, body):
            raise InputError("its checksum is wrong")
        if version != FORMAT:
            raise NewerFormatError(
                f"the checkpoint has format {version} and this release reads {FORMAT}; "
                "upgrade islands to open it"
            )
        plain = msgpack.unpackb(body, strict_map_key=False)
        return msgspec.convert(plain, Checkpoint, builtin_types=(bytes,))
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
        problem.check(programs)

    highs = [troop.high for troop in state.progress.troops]
    require(len(highs) * len(troop_roles(settings)) == islands == len(state.islands))
    require([len(mail) for mail in state.mail] == [islands] * settings.lag)
    for index, island in enumerate(state.islands):
        role = role_of(index, settings)
        room = settings.population if role == POPULATION else settings.pool_size
        check_programs(island.members, room)
        highs.append(island.high)
        for letter in (mail[index] for mail in state.mail):
            highs.append(letter.high)
            require(set(letter.feeders) <= set(FEEDERS[role]))
            for packed in letter.feeders.values():
                check_programs(packed, settings.feed)
            for packed in letter.migrants + letter.visitors:
                check_programs(packed)
    require(all(len(high) in (0, 8 * (problem.max_size + 1)) for high in highs))
    for packed in [state.progress.hall, *(holder.program for holder in state.holders)]:
        check_programs(packed)
