"""The instruction sampler: lookup tables in which each choice appears as often as its odds ask."""

from typing import Annotated, NamedTuple

import numpy as np
from numba import types

from islands_engine.assembly.evaluation.cases import FREE, bytes_due, output_mask, register_mask
from islands_engine.assembly.exercise import Exercise
from islands_engine.assembly.machine.instructions import (
    ADDRESS,
    AND,
    CODES,
    EFFECTS,
    EOR,
    INSTRUCTIONS,
    LDR,
    LOADS,
    LSL,
    LSR,
    MEMORY,
    ORR,
    REGISTERS,
    SHIFT,
    STORES,
    STR,
    TESTS,
    VALUE,
)
from islands_engine.assembly.settings import Settings
from islands_engine.assembly.styles import Style
from islands_engine.jit.kernels import Floats, Ints

OPERATIONS, NUMBERS, PICKS = 256, 2048, 32  # lengths of the rows; each is a power of two
LIMIT = 3  # the row of numbers to compare with, after those for values, shifts and addresses
TO_WRITE, TO_READ = range(2)
CERTAIN = 256  # in `InstructionSampler.direct`

_STUDIED = 64  # cases in which to look for numbers
_RECURRING = 0.25  # the share of them that a number must appear in
# These scale the odds of loads if no memory is given, and of stores if none may change.
_SELDOM, _HARDLY_EVER = 0.1, 0.001
_ZERO, _ONE = np.array([0]), np.array([1])
_SMALL = np.repeat(np.arange(2, 33), 32 // np.arange(2, 33))
_ROUND = np.concatenate([1 << np.arange(17), (1 << np.arange(17)) - 1])
# For each row of numbers, the odds of each group. A style scales those of the unusual ones.
_USUAL_ODDS: dict[int, dict[str, float]] = {
    VALUE: {"zero": 0.5, "one": 6, "inner edge": 2},
    SHIFT: {"one": 2},
    ADDRESS: {"busy": 4, "span": 2, "border": 1, "scratch": 2},
    LIMIT: {"zero": 6, "one": 1, "edge": 3},
}
_UNUSUAL_ODDS: dict[int, dict[str, float]] = {
    VALUE: {"small": 4, "round": 1.5, "wild": 1, "answer": 3},
    SHIFT: {"short shift": 2, "long shift": 1},
    ADDRESS: {},
    LIMIT: {"small": 2, "round": 0.75, "wild": 0.5, "answer": 1.5},
}
_DIRECT = {VALUE: 0.5, SHIFT: 0.875}  # the chance that an operand is a number, not a register
_TAKEN_ODDS = (1, 3)  # of each register in use against an unused one, to write and to read


class InstructionSampler(NamedTuple):
    operations: Annotated[np.ndarray, types.int8[::1]]
    numbers: Annotated[np.ndarray, types.int32[:, ::1]]
    registers: Annotated[np.ndarray, types.int8[:, :, ::1]]  # for each set of those in use
    direct: Ints  # for each kind of operand, how often it is a number
    variations: Floats  # the running odds of the five operators
    inputs: int  # a bit for each register that the cases give
    outputs: int  # and for each that they ask for
    allowed: int  # a bit for each code
    largest: int
    max_size: int
    fresh_size: int
    twins: int
    ceiling: int
    again: float
    step: float


class SamplerFactory:
    """Studies the cases once, and makes a sampler for each style."""

    def __init__(self, exercise: Exercise, settings: Settings) -> None:
        cases, self.settings = exercise.searched, settings
        self.outputs = output_mask(cases)
        self.inputs = register_mask(cases["registers"] != 0)
        self.odds = _odds(cases, exercise.instructions)
        self.picks = np.array(
            [_picks(used, exercise.registers) for used in range(2**REGISTERS)], np.int8
        )
        due = bytes_due(cases := cases[:_STUDIED])
        busy = due | (cases["memory"] != 0)
        self.values, self.edges = _recurring_values(cases, due), _recurring_edges(busy)
        self.busy = _apportion(busy.sum(axis=0), NUMBERS) if busy.any() else _ZERO
        self.span = np.arange(self.busy.max() + 1)
        self.scratch = np.flatnonzero(cases["checked"][0] == 0)[:REGISTERS]

    def sampler(self, style: Style, rng: np.random.Generator) -> InstructionSampler:
        odds, settings = self.odds.copy(), self.settings
        odds[[AND, ORR, EOR]] *= style.logic
        odds[[LSL, LSR]] *= style.shifts
        odds[[LDR, STR]] *= style.words
        odds[EFFECTS & TESTS != 0] *= style.branches
        direct = _DIRECT | {ADDRESS: style.absolute}
        return InstructionSampler(
            operations=_apportion(odds, OPERATIONS).astype(np.int8),
            numbers=self._numbers(style.constants, rng),
            registers=self.picks,
            direct=np.array([int(CERTAIN * direct[operand]) for operand in sorted(direct)]),
            variations=np.cumsum(settings.variation_odds, dtype=float),
            inputs=self.inputs,
            outputs=self.outputs,
            allowed=sum(1 << code for code in np.flatnonzero(odds).tolist()),
            largest=settings.largest_constant,
            max_size=settings.max_size,
            fresh_size=settings.fresh_size,
            twins=settings.twins,
            ceiling=style.ceiling,
            again=float(settings.again),
            step=style.step,
        )

    def _numbers(self, rich: float, rng: np.random.Generator) -> np.ndarray:
        values, edges, largest = self.values, self.edges, self.settings.largest_constant
        wild = rng.integers(1 + np.minimum(largest, rng.choice([2**8, 2**12, 2**16], 256)))
        groups = {"zero": _ZERO, "one": _ONE, "small": _SMALL, "round": _ROUND, "wild": wild}
        groups |= {"short shift": _SMALL[_SMALL < 16], "long shift": np.array([4, 8, 15])}
        groups |= {"answer": values, "edge": edges, "inner edge": edges[edges > 0]}
        groups |= {"busy": self.busy, "span": self.span, "border": edges % MEMORY}
        groups |= {"scratch": self.scratch}
        mixtures = [
            [(groups[name], odds) for name, odds in _USUAL_ODDS[row].items()]
            + [(groups[name], odds * rich) for name, odds in _UNUSUAL_ODDS[row].items()]
            for row in sorted(_USUAL_ODDS)
        ]
        return np.array([_blend(mixture, largest) for mixture in mixtures], np.int32)


def _apportion(odds: np.ndarray, count: int) -> np.ndarray:
    """So many indices, each as often as its odds ask."""
    totals = np.cumsum(odds, dtype=float)
    return np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])


def _blend(mixture: list[tuple[np.ndarray, float]], largest: int) -> np.ndarray:
    """A row of numbers in which each group has its share."""
    groups = [(group[group <= largest], share) for group, share in mixture]
    groups = [(group, share) for group, share in groups if len(group)] or [(_ZERO, 1)]
    odds = np.concatenate([np.full(len(group), share / len(group)) for group, share in groups])
    return np.concatenate([group for group, _ in groups])[_apportion(odds, NUMBERS)]


def _odds(cases: np.ndarray, names: list[str]) -> np.ndarray:
    odds = np.zeros(CODES)
    for name in names:
        odds[INSTRUCTIONS[name].code] = INSTRUCTIONS[name].odds
    stores = bytes_due(cases).any() or not cases["checked"].all()
    if not stores:
        odds[EFFECTS & STORES != 0] *= _HARDLY_EVER
    if not cases["memory"].any():
        odds[EFFECTS & LOADS != 0] *= _SELDOM if stores else _HARDLY_EVER
    return odds


def _picks(used: int, registers: int) -> list[list[int]]:
    """Unused registers are all alike, so one is on offer, and more for writing than reading."""
    taken = [register for register in range(registers) if used >> register & 1]
    spare = [register for register in range(registers) if not used >> register & 1]
    return [((taken * weight + spare[:1]) * PICKS)[:PICKS] for weight in _TAKEN_ODDS]


def _recurring_values(cases: np.ndarray, due: np.ndarray) -> np.ndarray:
    """Bytes, pairs of bytes and register values that many cases ask for."""
    wanted = cases["wanted_memory"].astype(np.int64)
    pairs = wanted[:, :-1] | wanted[:, 1:] << 8
    found = [
        np.unique(np.concatenate([low[mask], both[mask[:-1]], registers[registers != FREE]]))
        for low, both, mask, registers in zip(
            wanted, pairs, due, cases["wanted_registers"], strict=True
        )
    ]
    values, counts = np.unique(np.concatenate(found), return_counts=True)
    return values[counts >= _RECURRING * len(cases)]


def _recurring_edges(busy: np.ndarray) -> np.ndarray:
    """The addresses on either side of where data often, or at the furthest, starts or stops."""
    rows = np.vstack([busy, busy.any(axis=0)])
    changes = np.diff(rows, axis=1, prepend=False, append=False)
    edges = np.flatnonzero((changes[:-1].mean(axis=0) >= _RECURRING) | changes[-1])
    return np.concatenate([edges, edges[edges > 0] - 1])
