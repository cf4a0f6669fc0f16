"""An island's programs when it plays one of the four roles of a troop."""

import numpy as np

from islands.archipelago.island import archive
from islands.archipelago.island.archive import COUNT, Archive, place
from islands.archipelago.island.census import take_census
from islands.archipelago.island.lineage import SOURCES, Parents, drop_repeats
from islands.archipelago.island.records import note_record
from islands.archipelago.island.rules import Bars, is_promising, is_student
from islands.archipelago.settings import SearchSettings
from islands.archipelago.state import Census, Mail
from islands.archipelago.topology import ACADEMY, PROMISING, RANDOM, SUPERSTAR
from islands_engine.jit.kernels import kernel
from islands_engine.problem import Problem
from islands_engine.programs import Programs, blank, copy_programs, pack, part, unpack

_LEAST_SEEN, _MOST_SEEN = 2**12, 2**17
_BATCHES_SEEN = 512


@kernel
def _admit(
    children: Programs, role: int, bars: Bars, members: Archive, migrants: Archive, records: Archive
) -> None:
    """Keeps the children that belong here, and sets aside those that belong elsewhere."""
    infos = children.info
    for index in range(len(infos)):
        superstar = note_record(children, index, bars, records)
        promising = superstar or is_promising(infos, index, bars)
        student = not superstar and role >= ACADEMY and is_student(infos, index, bars)
        if (superstar, promising, student, True)[role]:
            place(members, children, index)
        if (promising and role != PROMISING) or (student and role == RANDOM):
            place(migrants, children, index)


@kernel
def _receive(arrivals: Programs, role: int, bars: Bars, members: Archive) -> None:
    """Applies this pool's rule to migrants. Those sent to the superstars are record holders."""
    infos = arrivals.info
    for index in range(len(infos)):
        if (True, is_promising(infos, index, bars), is_student(infos, index, bars), False)[role]:
            place(members, arrivals, index)


class Pool:
    """Breeds from its own members and from copies of the pools that may feed it."""

    pooled = True
    midway = False

    def __init__(
        self, role: int, problem: Problem, settings: SearchSettings, bars: Bars, records: Archive
    ) -> None:
        self.role, self.problem, self.settings = role, problem, settings
        self.bars, self.records = bars, records
        self.generation = 0
        room = [
            settings.pool_size if source == role else settings.feed for source in range(SOURCES)
        ]
        odds = {
            SUPERSTAR: settings.superstar_parents,
            PROMISING: settings.promising_parents,
            ACADEMY: (0, 0, *settings.academy_parents),
            RANDOM: (0, 0, 0, 0),
        }[role]
        starts = np.cumsum([0, *room])
        self._parents = Parents(
            blank(starts[-1], problem.width), starts, np.zeros(SOURCES, int), np.array(odds, float)
        )
        own = part(self._parents.programs, slice(starts[role], starts[role + 1]))
        self._members = archive.new_archive(own, role == SUPERSTAR, oldest_leave=role == PROMISING)
        self._migrants = archive.new_archive(blank(settings.feed, problem.width))
        most = min(_BATCHES_SEEN << (settings.batch - 1).bit_length(), _MOST_SEEN)
        self._seen = self._room_to_see = np.zeros(most, np.int64)

    @property
    def members(self) -> Programs:
        return archive.contents(self._members)

    @property
    def parents(self) -> Parents:
        self._parents.counts[self.role] = self._members.tally[COUNT]
        return self._parents

    def restock(self, members: Programs) -> None:
        archive.restock(self._members, members)

    def begin(self, mail: Mail) -> None:
        """Starts an epoch. What is not saved with the island is made anew here."""
        if mail.reset or self.role == RANDOM:
            archive.clear(self._members)
        archive.clear(self._migrants)
        self._seen = self._room_to_see[: _LEAST_SEEN << min(mail.epoch // 4, 32)]
        self._seen[:] = 0
        for packed in mail.migrants:
            _receive(unpack(packed, self.problem.width), self.role, self.bars, self._members)
        self._parents.counts[:] = 0
        for role, packed in mail.feeders.items():
            feeder = unpack(packed, self.problem.width)
            copy_programs(feeder, self._parents.programs, self._parents.starts[role])
            self._parents.counts[role] = len(feeder.info)

    def begin_brood(self) -> int:
        return self.settings.batch

    def unseen(self, children: Programs) -> int:
        return drop_repeats(children, self._seen)

    def admit(self, children: Programs) -> None:
        self.welcome(children)
        self.generation += 1

    def welcome(self, visitors: Programs) -> None:
        _admit(visitors, self.role, self.bars, self._members, self._migrants, self.records)

    def end(self) -> tuple[bytes, bytes, list[Census]]:
        """Ends an epoch with its migrants, the best of its members, and a census."""
        members = self.members
        if self.role == SUPERSTAR:
            useful = members.info["score"] >= self.problem.least_useful
            if useful.any() and not useful.all():
                self.restock(part(members, useful))
                members = self.members
        best = np.argsort(-members.info["score"], kind="stable")[: self.settings.feed]
        census = take_census(self.generation, members)
        return pack(archive.contents(self._migrants)), pack(part(members, best)), [census]
