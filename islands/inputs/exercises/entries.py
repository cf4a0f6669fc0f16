"""Checks what an exercise says, and turns it into the data of a machine-code problem."""

import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from islands.inputs.exercises.edges import EdgeRandom
from islands_engine.assembly.evaluation.cases import CASE, FREE
from islands_engine.assembly.exercise import MAX_CASES, instruction_names
from islands_engine.assembly.machine.instructions import INSTRUCTIONS, LARGEST, MEMORY, REGISTERS
from islands_engine.assembly.machine.interpreter import DEFAULT_CYCLES, MAX_CYCLES
from islands_engine.assembly.machine.listing import read_number, read_register
from islands_engine.errors import InputError, unknown

ENTRIES = ("cases", "draw", "registers", "instructions", "scratch", "cycles", "picture")
SEARCHED, FRESH = 1000, 2000  # different cases to draw
_MOST_REPEATS = 1000  # in a row; by then there are few cases left to find
_LEAST_FRESH = 0.25  # the share that is held back when there are few
_BYTE = 255

Place = tuple[str | int, ...]


class MistakeError(InputError):
    """A mistake, with the keys and indices that lead to it."""

    def __init__(self, cause: str, place: Place) -> None:
        super().__init__(cause)
        self.place = place


@contextmanager
def _at(key: str | int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise MistakeError(str(error), (key, *getattr(error, "place", ()))) from None


def exercise_data(entries: Mapping[str, Any], seed: int = 0) -> dict[str, Any]:
    """The given cases come first, then the drawn ones; the last `fresh` are not for searching."""
    _table(entries, "an exercise", ENTRIES)
    registers = _entry(entries, "registers", REGISTERS, 1, REGISTERS)
    with _at("instructions"):
        names = instruction_names(_list(entries.get("instructions", [*INSTRUCTIONS]), "names"))
    with _at("scratch"):
        book = _Book(registers, _scratch(entries.get("scratch")))
    with _at("cases"):
        for index, case in enumerate(_list(entries.get("cases", []), "cases")):
            with _at(index):
                book.add(case, f"case {index + 1}")
    given = len(book.cases)
    if "draw" in entries:
        with _at("draw"):
            _draw_cases(entries["draw"], book, seed)
    if not book.cases:
        raise InputError("the exercise has no cases")
    drawn = len(book.cases) - given
    return {
        "cases": np.frombuffer(b"".join(case.tobytes() for case in book.cases), CASE),
        "fresh": max(drawn - SEARCHED, int(_LEAST_FRESH * drawn)),
        "registers": registers,
        "instructions": names,
        "cycles": _entry(entries, "cycles", DEFAULT_CYCLES, 1, MAX_CYCLES),
        "picture": _entry(entries, "picture", 0, 0, MEMORY),
    }


def read_state(state: Any, registers: np.ndarray, memory: np.ndarray, usable: int) -> list[slice]:
    """Writes what a `given` or `leave` says, and returns the memory that it mentions."""
    spans: list[slice] = []
    named = set()
    for key, value in _table(state, "this").items():
        with _at(key):
            if key == "memory":
                for address, values in _table(value, "memory").items():
                    with _at(address):
                        spans.append(_write(memory, address, values, spans))
                continue
            if not str(key).upper().startswith("R"):
                raise unknown("entry", str(key), ["memory", "R0"])
            if (register := read_register(key)) >= usable:
                raise InputError(f"{key} is not among the exercise's {usable} registers")
            if register in named:
                raise InputError(f"R{register} is named twice")
            named.add(register)
            registers[register] = _whole(value, key, 0, LARGEST)
    return spans


class _Book:
    """Cases with different inputs."""

    def __init__(self, registers: int, scratch: slice) -> None:
        self.registers = registers
        self.blank = np.zeros((), CASE)
        self.blank["wanted_registers"], self.blank["checked"] = FREE, 1
        self.blank["checked"][scratch] = 0
        self.cases: list[np.ndarray] = []
        self.by_input: dict[bytes, tuple[np.ndarray, str]] = {}

    def add(self, entries: Any, name: str) -> bool:
        """Returns whether its inputs are new."""
        case = self._read(entries)
        inputs = case["registers"].tobytes() + case["memory"].tobytes()
        earlier, earlier_name = self.by_input.setdefault(inputs, (case, name))
        if earlier is not case:
            _merge(earlier, case, f"{name} contradicts {earlier_name}")
            return False
        if len(self.cases) == MAX_CASES:
            raise InputError(f"an exercise has at most {MAX_CASES:,} cases")
        self.cases.append(case)
        return True

    def _read(self, entries: Any) -> np.ndarray:
        if "leave" not in _table(entries, "a case", ("given", "leave")):
            raise InputError("a case needs `leave`, which says what the program must leave")
        case = self.blank.copy()
        with _at("given"):
            read_state(entries.get("given", {}), case["registers"], case["memory"], self.registers)
        case["wanted_memory"] = case["memory"]
        with _at("leave"):
            wanted = case["wanted_registers"], case["wanted_memory"]
            for span in read_state(entries["leave"], *wanted, self.registers):
                case["checked"][span] = 1
        return case


def _merge(earlier: np.ndarray, case: np.ndarray, complaint: str) -> None:
    """Two cases with the same inputs make one that asks for all that either does."""
    if earlier.tobytes() == case.tobytes():
        return
    for field, label, asked in (
        ("wanted_registers", "R", lambda one: one["wanted_registers"] != FREE),
        ("wanted_memory", "byte ", lambda one: one["checked"] != 0),
    ):
        for at in np.flatnonzero(asked(earlier) & asked(case) & (earlier[field] != case[field])):
            raise InputError(
                f"{complaint}: from the same inputs, {label}{at} must end as both "
                f"{case[field][at]} and {earlier[field][at]}"
            )
        np.copyto(earlier[field], case[field], where=asked(case))
    earlier["checked"] |= case["checked"]


def _draw_cases(draw: Callable[[EdgeRandom], Any], book: _Book, seed: int) -> None:
    if not callable(draw):
        raise InputError("`draw` must be a Python function")
    random, goal, repeats = EdgeRandom(seed), len(book.cases) + SEARCHED + FRESH, 0
    while len(book.cases) < goal and repeats < _MOST_REPEATS:
        random.next_case()
        repeats = 0 if book.add(draw(random), "a drawn case") else repeats + 1


def _write(memory: np.ndarray, address: Any, values: Any, earlier: list[slice]) -> slice:
    start = read_number(str(address), MEMORY - 1)
    if isinstance(values, str):
        values = values.encode()
    elif not hasattr(values, "__len__"):
        values = [values]
    if (stop := start + len(values)) > MEMORY:
        raise InputError(f"{len(values)} bytes from address {start} pass the last, {MEMORY - 1}")
    if any(max(start, span.start) < min(stop, span.stop) for span in earlier):
        raise InputError(f"the bytes from address {start} overlap others")
    memory[start:stop] = [_whole(value, "a byte", 0, _BYTE) for value in values]
    return slice(start, stop)


def _scratch(ends: Any) -> slice:
    if ends is None:
        return slice(0)
    if len(_list(ends, "two addresses")) != 2:
        raise InputError("scratch is written [first address, last address]")
    first = _whole(ends[0], "the first address of scratch", 0, MEMORY - 1)
    return slice(first, _whole(ends[1], "the last address of scratch", first, MEMORY - 1) + 1)


def _entry(entries: Mapping[str, Any], key: str, default: int, least: int, most: int) -> int:
    with _at(key):
        return _whole(entries.get(key, default), key, least, most)


def _whole(value: Any, what: str, least: int, most: int) -> int:
    if not hasattr(value, "__index__") or not least <= value <= most:
        raise InputError(f"{what} must be a whole number in {least}..{most}, not {value!r:.40}")
    return operator.index(value)


def _list(value: Any, of_what: str) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise InputError(f"expected a list of {of_what}, not {value!r:.40}")
    return list(value)


def _table(value: Any, what: str, keys: tuple[str, ...] = ()) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be a table of names and values, not {value!r:.40}")
    for key in value:
        if keys and key not in keys:
            with _at(key):
                raise unknown("entry", str(key), keys)
    return value
