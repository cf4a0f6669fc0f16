"""Random numbers and hashes for compiled code. A stream is one 64-bit word (SplitMix64)."""

import math

import numpy as np

from islands_engine.jit.kernels import Floats, Ints, helper

Stream = Ints

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


def spawn(*seeds: int) -> np.ndarray:
    """The stream that belongs to these whole numbers."""
    return np.random.SeedSequence(seeds).generate_state(1, np.uint64).view(np.int64)


@helper
def mix(first: int, second: int) -> int:
    """A hash of two words."""
    word = np.uint64(first) * _STEP + np.uint64(second)
    word = (word ^ (word >> np.uint64(30))) * _FIRST
    word = (word ^ (word >> np.uint64(27))) * _SECOND
    return np.int64(word ^ (word >> np.uint64(31)))  # type: ignore[return-value]


@helper
def bits(stream: Stream) -> int:
    """53 random bits."""
    stream[0] = np.int64(np.uint64(stream[0]) + _STEP)
    return mix(0, stream[0]) & (2**53 - 1)


@helper
def below(stream: Stream, limit: int) -> int:
    """A whole number from 0 to `limit` - 1, for limits under 2**31."""
    return ((bits(stream) >> 21) * limit) >> 32


@helper
def uniform(stream: Stream) -> float:
    """A number from 0 up to 1."""
    return bits(stream) * 2.0**-53


@helper
def happens(stream: Stream, probability: float) -> bool:
    return uniform(stream) < probability


@helper
def normal(stream: Stream) -> float:
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(stream)))
    return radius * math.cos(2.0 * math.pi * uniform(stream))


@helper
def choose(stream: Stream, totals: Floats) -> int:
    """An index drawn by its odds, given their running totals."""
    point = uniform(stream) * totals[len(totals) - 1]
    index = 0
    for candidate in range(len(totals) - 1):
        index += totals[candidate] <= point
    return index
