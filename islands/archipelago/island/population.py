"""An island's programs in the textbook scheme: each generation replaces the last."""

import numpy as np

from islands.archipelago.island.archive import Archive
from islands.archipelago.island.census import take_census
from islands.archipelago.island.lineage import SOURCES, Parents, drop_repeats
from islands.archipelago.island.records import note_records
from islands.archipelago.island.rules import Bars
from islands.archipelago.settings import SearchSettings
from islands.archipelago.state import Census, Mail
from islands_engine.jit.kernels import Ints, kernel
from islands_engine.problem import Problem
from islands_engine.programs import Programs, blank, copy_program, part

# A generation stays short if so many broods in a row bring nothing new: too few programs exist.
_BARREN_BROODS = 4
_LEAST_BROOD = 64


@kernel
def _gather(source: Programs, indices: Ints, target: Programs, at: int) -> None:
    for offset in range(len(indices)):
        copy_program(source, indices[offset], target, at + offset)


class Population:
    """Fills the next generation with the elite and then with children, brood by brood."""

    pooled = False

    def __init__(
        self, problem: Problem, settings: SearchSettings, bars: Bars, records: Archive
    ) -> None:
        self.settings, self.bars, self.records = settings, bars, records
        self.generation = 0
        self.midway = False
        self._now, self._next = (blank(settings.population, problem.width) for _ in range(2))
        self._starts, self._counts = np.zeros(SOURCES, int), np.zeros(SOURCES, int)
        self._odds = np.ones(SOURCES)
        self._order = np.arange(settings.population)
        self._seen = np.zeros(8 << settings.population.bit_length(), np.int64)
        self._filled = self._barren = 0
        self._censuses: list[Census] = []

    @property
    def members(self) -> Programs:
        return part(self._now, slice(self._counts[0]))

    @property
    def parents(self) -> Parents:
        return Parents(self._now, self._starts, self._counts, self._odds)

    def begin_brood(self) -> int:
        """How many children to breed. Some will be duplicates, so it is more than are missing."""
        if not self.midway:
            self._keep_elite()
        missing = self.settings.population - self._filled
        return max(missing, min(_LEAST_BROOD, self.settings.population))

    def restock(self, members: Programs) -> None:
        self._counts[0] = len(members.info)
        _gather(members, self._order[: len(members.info)], self._now, 0)

    def begin(self, mail: Mail) -> None:
        self._censuses = []

    def unseen(self, children: Programs) -> int:
        count = drop_repeats(children, self._seen) if self.settings.distinct else len(children.info)
        return min(count, self.settings.population - self._filled)

    def admit(self, children: Programs) -> None:
        count = len(children.info)
        note_records(children, self.bars, self.records)
        _gather(children, self._order[:count], self._next, self._filled)
        self._filled += count
        self._barren = 0 if count else self._barren + 1
        if self._filled == self.settings.population or self._barren == _BARREN_BROODS:
            self._now, self._next = self._next, self._now
            self._counts[0], self.midway = self._filled, False
            self.generation += 1
            self._censuses.append(take_census(self.generation, self.members))

    def welcome(self, visitors: Programs) -> None:
        """Visitors take the places of the worst members."""
        note_records(visitors, self.bars, self.records)
        worst = np.argsort(self.members.info["score"], kind="stable")
        for index, slot in enumerate(worst[: len(visitors.info)]):
            _gather(visitors, self._order[index : index + 1], self._now, slot)

    def end(self) -> tuple[bytes, bytes, list[Census]]:
        return b"", b"", self._censuses or [take_census(self.generation, self.members)]

    def _keep_elite(self) -> None:
        count = min(int(self.settings.elite * self.settings.population), self._counts[0])
        self._seen[:] = 0
        if count:
            scores = self._now.info["score"][: self._counts[0]]
            _gather(self._now, np.argsort(-scores)[:count], self._next, 0)
            if self.settings.distinct:
                count = drop_repeats(part(self._next, slice(count)), self._seen)
        self._filled, self._barren, self.midway = count, 0, True
