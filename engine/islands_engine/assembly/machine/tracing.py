"""Follows a program cycle by cycle."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from islands_engine.assembly.machine.instructions import STRIDE
from islands_engine.assembly.machine.interpreter import State, states
from islands_engine.assembly.machine.listing import instruction_text


class Step(NamedTuple):
    cycle: int
    address: int
    instruction: str
    changes: dict[str, int]  # the new values of registers (`R0`) and bytes (`[7]`)


def steps(
    code: np.ndarray, registers: np.ndarray, memory: np.ndarray, limit: int
) -> Iterator[Step]:
    before = State(registers, memory, cycles=0, error=None, position=0)
    for after in states(code, registers, memory, limit, every=1) if len(code) else ():
        changes = {
            label.format(at): int(new[at])
            for label, old, new in (
                ("R{}", before.registers, after.registers),
                ("[{}]", before.memory, after.memory),
            )
            for at in np.flatnonzero(old != new)
        }
        text = instruction_text(code[before.position])
        yield Step(after.cycles, STRIDE * before.position, text, changes)
        before = after
