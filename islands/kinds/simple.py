"""A `Problem` that is written in plain Python, one program at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from random import Random
from typing import Any, Generic

import numpy as np

from islands.inputs.options import Data
from islands_engine.chance import Stream
from islands_engine.errors import InputError
from islands_engine.problem import Answer, Code
from islands_engine.programs import FAILED, Matings, Programs, words

Program = list[int]  # of 1 to `width` signed 64-bit words
_DRAWN, _VARIED = range(2)


class SimpleProblem(ABC, Generic[Data]):
    """A subclass supplies `draw`, `vary` and `loss`.

    Threads share one instance. A run repeats only if these depend on nothing but their arguments.
    """

    work = 50_000  # about how many nanoseconds it takes to make and score a program
    variations: tuple[str, ...] = ("draw", "vary", "guess")
    good_enough, least_useful, is_metered = 0.0, 0.0, False

    def __init__(self, data: Data, settings: Any, code: Code | None = None) -> None:
        self.data, self.settings = data, settings
        self.width = self.max_size = settings.max_size
        self.facts: dict[str, Any] = {}
        self.summary = f"Size up to {self.max_size}"

    @abstractmethod
    def draw(self, random: Random) -> Program:
        """A fresh program."""

    @abstractmethod
    def vary(self, mother: Program, father: Program, random: Random) -> Program:
        """A child. The parents are copies, which it may change."""

    @abstractmethod
    def loss(self, program: Program) -> float:
        """0 or more, and less is better. Infinity or NaN says that the program failed."""

    def size(self, program: Program) -> int:
        """As users count it. A program that is larger than `max_size` fails."""
        return len(program)

    def write(self, program: Program) -> str:
        return " ".join(map(str, program))

    def parse(self, text: str) -> np.ndarray:
        raise InputError("this kind of program cannot be read from text")

    def check(self, programs: Programs) -> None:
        """A subclass that hands programs to compiled code must check their words as well."""
        if not programs.info["length"].all():
            raise InputError("a stored program is empty")

    def migrate(self, programs: Programs, format: int) -> None:
        """No format of checkpoint changes what the words of another package's programs mean."""

    def generate(self, children: Programs, stream: Stream, era: int) -> int:
        random = _random_from(stream)
        for index in range(len(children.info)):
            if not self._store(self.draw(random), children, index, _DRAWN):
                raise InputError(f"`draw` must give a program of 1 to {self.width} words")
        return self.work // 2 * len(children.info)

    def breed(
        self, parents: Programs, matings: Matings, children: Programs, stream: Stream, era: int
    ) -> int:
        """A child that is empty or too long gives way to its mother."""
        random = _random_from(stream)
        for index, couple in enumerate(matings[["mother", "father"]].tolist()):
            mother, father = (words(parents, each) for each in couple)
            child = self.vary(mother.tolist(), father.tolist(), random)
            if not self._store(child, children, index, _VARIED):
                self._store(mother.tolist(), children, index, _VARIED)
        return self.work // 2 * len(matings)

    def _store(self, program: Program, children: Programs, index: int, variation: int) -> bool:
        if fits := 0 < len(program) <= self.width:
            children.code[index, : len(program)] = program
            children.info[index]["length"] = len(program)
            children.info[index]["variation"] = variation
        return fits

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        return self.confirm(programs)

    def confirm(self, programs: Programs) -> int:
        for info, program in zip(programs.info, _each(programs), strict=True):
            size = max(self.size(program), 1)
            loss = self.loss(program) if size <= self.max_size else math.inf
            if loss < 0:
                raise InputError(f"a loss cannot be negative, and `loss` gave {loss:g}")
            loss = loss if loss < math.inf else math.inf
            info["size"], info["niche"] = min(size, self.max_size), hash(tuple(program))
            info["loss"], info["score"] = loss, 1 / (1 + loss)
            info["flags"] = info["flags"] & ~FAILED | FAILED * (loss == math.inf)
        return self.confirm_work(programs)

    def confirm_work(self, programs: Programs) -> int:
        return self.work // 2 * len(programs.info)

    def text(self, words: np.ndarray) -> str:
        return self.write(words.tolist())

    def answer(self, hall: Programs) -> Answer:
        """Recommends the program with the least loss."""
        front: list[dict[str, Any]] = []
        for info, program in zip(hall.info, _each(hall), strict=True):
            if not front or info["loss"] < front[-1]["loss"]:
                loss, size = float(info["loss"]), int(info["size"])
                front.append({"program": self.write(program), "loss": loss, "size": size})
        return Answer(front, front[-1] if front else None)


def _each(programs: Programs) -> Iterator[Program]:
    return (words(programs, index).tolist() for index in range(len(programs.info)))


def _random_from(stream: Stream) -> Random:
    """Moves the stream on, since it is all the chance that a checkpoint keeps."""
    random = Random(int(stream[0]))
    stream[0] = random.getrandbits(63)
    return random
