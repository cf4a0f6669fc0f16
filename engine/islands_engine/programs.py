"""A batch of programs of any kind: a row of 64-bit words each, and a record about each."""

from typing import Annotated, NamedTuple

import numba
import numpy as np

from islands_engine.errors import InputError
from islands_engine.jit.intrinsics import move_words
from islands_engine.jit.kernels import Ints, IntTable, helper, kernel

INFO = np.dtype(
    [
        ("length", "<i8"),  # words of its row in use
        ("size", "<i8"),  # as users count it
        ("loss", "<f8"),
        ("score", "<f8"),  # 0..1; higher is better
        ("niche", "<i8"),  # a pool keeps one program of each niche
        ("flags", "<i8"),
        ("id", "<i8"),
        ("mother", "<i8"),  # the id of a parent, or NOBODY
        ("father", "<i8"),
        ("variation", "<i8"),  # what made it: an index into `Problem.variations`
        ("parent_score", "<f8"),  # of the better parent; -1 if it has none
        ("admitted", "<i8"),  # its place in the order of arrival in its pool
    ]
)
Infos = Annotated[np.ndarray, numba.from_dtype(INFO)[::1]]

# For one child, indices into its parents. `anyone` is drawn at random, and not by a tournament.
MATING = np.dtype([("mother", "<i8"), ("father", "<i8"), ("anyone", "<i8")])
Matings = Annotated[np.ndarray, numba.from_dtype(MATING)[::1]]

NOBODY = -1  # in place of a parent

# Flags that scoring and confirming set.
FAILED = 1  # it ran with an error
UNPROVEN = 16  # its loss is good enough, and yet it does not solve the problem
PARTIAL = 32  # it has no value on a few cases, which are left out of its loss
# Flags that the islands keep.
NOBLE = 2  # it has a superstar among its ancestors
PROMISING_PARENT = 4
CLEAN_PARENT = 8  # a parent ran without error


class Programs(NamedTuple):
    code: IntTable
    info: Infos


def blank(count: int, width: int) -> Programs:
    return Programs(np.empty((count, width), np.int64), np.zeros(count, INFO))


def unmated(count: int) -> np.ndarray:
    """The matings of children that have no parents."""
    return np.full(3 * count, NOBODY, np.int64).view(MATING)


def part(programs: Programs, which: slice | np.ndarray | list[int]) -> Programs:
    """Some of the programs: a view for a slice, otherwise a copy."""
    if isinstance(which, slice):
        return Programs(programs.code[which], programs.info[which])
    which = np.asarray(which)
    places = which.nonzero()[0] if which.dtype == bool else which.astype(np.intp, copy=False)
    return Programs(programs.code.take(places, axis=0), programs.info.take(places))  # the quickest


def join(batches: list[Programs]) -> Programs:
    info = np.frombuffer(bytearray().join(batch.info.tobytes() for batch in batches), INFO)
    return Programs(np.concatenate([batch.code for batch in batches]), info)


def words(programs: Programs, index: int) -> np.ndarray:
    return programs.code[index, : programs.info["length"][index]]


def from_words(rows: list[np.ndarray], width: int) -> Programs:
    """Unscored programs that have no parents."""
    programs = blank(len(rows), width)
    programs.info["mother"] = programs.info["father"] = programs.info["parent_score"] = NOBODY
    for index, row in enumerate(rows):
        programs.code[index, : len(row)] = row
        programs.info["length"][index] = len(row)
    return programs


@helper
def copy_words(source: Ints, start: int, stop: int, target: Ints, at: int) -> int:
    """Copies `source[start:stop]` to `target[at:]`, and returns where it ends there."""
    move_words(source, start, target, at, stop - start)
    return at + stop - start


@helper
def copy_program(source: Programs, index: int, target: Programs, slot: int) -> None:
    copy_words(source.code[index], 0, source.info[index].length, target.code[slot], 0)
    target.info[slot] = source.info[index]


@kernel
def copy_programs(source: Programs, target: Programs, at: int) -> None:
    for index in range(len(source.info)):
        copy_program(source, index, target, at + index)


@kernel
def _transfer(programs: Programs, flat: Ints, packing: bool) -> None:
    at = 0
    for index in range(len(programs.info)):
        length = programs.info[index].length
        if packing:
            copy_words(programs.code[index], 0, length, flat, at)
        else:
            copy_words(flat, at, at + length, programs.code[index], 0)
        at += length


def pack(programs: Programs) -> bytes:
    """The count, the records, then the words in use. No programs make no bytes."""
    count = len(programs.info)
    if not count:
        return b""
    flat = np.empty(programs.info["length"].sum(), np.int64)
    _transfer(programs, flat, True)
    return b"".join([count.to_bytes(8, "little"), programs.info.tobytes(), flat.tobytes()])


def unpack(packed: bytes, width: int) -> Programs:
    """The reverse of `pack`. What the words mean is for `Problem.check` to judge."""
    if not packed:
        return blank(0, width)
    count = int.from_bytes(packed[:8], "little")
    start = 8 + count * INFO.itemsize
    if not count or start > len(packed):
        raise InputError("a batch of programs is cut short")
    buffer = bytearray(packed)
    info = np.frombuffer(buffer, INFO, count, 8)
    lengths = info["length"]
    if lengths.view(np.uint64).max() > width or start + 8 * lengths.sum() != len(packed):
        raise InputError("a batch of programs has impossible lengths")
    programs = Programs(np.empty((count, width), np.int64), info)
    _transfer(programs, np.frombuffer(buffer, np.int64, offset=start), False)
    return programs
