"""Brings a checkpoint of an earlier format up to date. Only the programs' words have changed."""

import itertools

from islands.archipelago.checkpoint import FORMAT, Checkpoint
from islands_engine.problem import Problem
from islands_engine.programs import pack, unpack


def migrate(checkpoint: Checkpoint, problem: Problem) -> None:
    """In place."""
    if checkpoint.format == FORMAT:
        return

    def migrated(packed: bytes) -> bytes:
        problem.migrate(programs := unpack(packed, problem.width), checkpoint.format)
        return pack(programs)

    state = checkpoint.state
    state.progress.hall = migrated(state.progress.hall)
    for island in state.islands:
        island.members, island.high = migrated(island.members), b""  # sizes may have changed
    for troop in state.progress.troops:
        troop.high = b""
    for holder in state.holders:
        holder.program = migrated(holder.program)
    for letter in itertools.chain(*state.mail):
        letter.high = b""
        letter.migrants = [*map(migrated, letter.migrants)]
        letter.visitors = [*map(migrated, letter.visitors)]
        letter.feeders = {role: migrated(packed) for role, packed in letter.feeders.items()}
    checkpoint.format = FORMAT
