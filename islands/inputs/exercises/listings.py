"""A listing to run, and the inputs that the command line gives it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from islands.inputs.exercises.entries import read_state
from islands.inputs.text import read_text
from islands_engine.assembly.machine.instructions import MEMORY, REGISTERS
from islands_engine.assembly.machine.listing import parse, read_number
from islands_engine.errors import InputError


def read_listing(path: Path) -> np.ndarray:
    text = read_text(path)
    try:
        return parse(text)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def read_inputs(registers: Sequence[str], memory: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Reads the values of `--register R0=5` and `--memory 0=1,2,3`."""
    state: dict[str, Any] = {
        name: read_number(value) for name, value in _pairs("--register", "R0=5", registers).items()
    }
    state["memory"] = {
        address: [read_number(value.strip()) for value in values.split(",")]
        for address, values in _pairs("--memory", "0=1,2,3", memory).items()
    }
    inputs = np.zeros(REGISTERS, np.int64), np.zeros(MEMORY, np.uint8)
    read_state(state, *inputs, REGISTERS)
    return inputs


def _pairs(option: str, example: str, texts: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        key, sign, value = (part.strip() for part in text.partition("="))
        if not sign:
            raise InputError(f"{option} is written like {example}, not {text!r}")
        if key in pairs:
            raise InputError(f"{option} sets {key} twice")
        pairs[key] = value
    return pairs
