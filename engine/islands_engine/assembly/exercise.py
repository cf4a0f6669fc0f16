"""An exercise: its cases, and the part of the machine that programs may use."""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
import numpy as np

from islands_engine.assembly.evaluation.cases import CASE, FREE
from islands_engine.assembly.machine.instructions import (
    INSTRUCTIONS,
    LARGEST,
    MEMORY,
    NAMES,
    NUMBER,
    REGISTERS,
    decode,
)
from islands_engine.assembly.machine.interpreter import MAX_CYCLES
from islands_engine.errors import InputError, unknown

MAX_CASES = 20_000


class Exercise(msgspec.Struct, frozen=True):
    cases: Any  # an array of `CASE`
    fresh: Annotated[int, msgspec.Meta(ge=0)]  # so many of the last take no part in the search
    registers: Annotated[int, msgspec.Meta(ge=1, le=REGISTERS)]
    instructions: list[str]
    cycles: Annotated[int, msgspec.Meta(ge=1, le=MAX_CYCLES)]
    picture: Annotated[int, msgspec.Meta(ge=0, le=MEMORY)]  # its width; 0 if memory is not one

    @property
    def searched(self) -> np.ndarray:
        return self.cases[: len(self.cases) - self.fresh]

    def objection(self, words: np.ndarray) -> str | None:
        """What a program uses that the exercise does not allow."""
        for word in words.tolist():
            code, first, second, _ = decode(word)
            if NAMES[code] not in self.instructions:
                return f"uses {NAMES[code]}, which is not among the instructions allowed"
            if (register := max(first, second % NUMBER)) >= self.registers:
                return f"uses R{register}, and the exercise has {self.registers} registers"
        return None


def as_exercise(data: dict[str, Any]) -> Exercise:
    """The data may come from a file, and kernels trust it."""
    try:
        exercise = msgspec.convert(data, Exercise)
    except msgspec.ValidationError as error:
        raise InputError(f"the stored exercise is not valid: {error}") from None
    cases = exercise.cases
    if not (
        isinstance(cases, np.ndarray)
        and (cases.dtype, cases.ndim) == (CASE, 1)
        and exercise.fresh < len(cases) <= MAX_CASES
        and 0 <= cases["registers"].min() <= cases["registers"].max() <= LARGEST
        and FREE <= cases["wanted_registers"].min() <= cases["wanted_registers"].max() <= LARGEST
    ):
        raise InputError("the stored cases are not valid")
    names = instruction_names(exercise.instructions)
    # Kernels refuse the read-only arrays of Ray's object store.
    return msgspec.structs.replace(exercise, cases=cases.copy(), instructions=names)


def instruction_names(names: Iterable[Any]) -> list[str]:
    """The named instructions, in the table's order and spelling."""
    chosen = [str(name).upper() for name in names]
    for name in chosen:
        if name not in INSTRUCTIONS:
            raise unknown("instruction", name, INSTRUCTIONS)
    if not chosen:
        raise InputError("programs need at least one instruction to be made of")
    return [name for name in INSTRUCTIONS if name in chosen]
