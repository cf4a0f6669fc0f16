"""One island and its generational loop."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from engine.metered import Metered
from engine.problem import Problem
from engine.programs import FAILED, Programs, blank, pack, part, unpack
from islands.archipelago import shelf
from islands.archipelago.lineage import inherit, select
from islands.archipelago.meter import Meter
from islands.archipelago.pool import Pool
from islands.archipelago.population import Population
from islands.archipelago.records import read_high, undominated
from islands.archipelago.rules import NO_SCORE, Bars
from islands.archipelago.settings import SearchSettings
from islands.archipelago.state import ID_BITS, IslandState, Mail, Report
from islands.archipelago.topology import POPULATION, role_of

_WORK_PER_CHILD = 20


class Scorer(Protocol):
    """The problem itself, or something that has it done elsewhere."""

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int: ...

    def confirm(self, programs: Programs) -> int: ...


class Island:
    def __init__(
        self,
        index: int,
        state: IslandState,
        problem: Problem,
        settings: SearchSettings,
        scorer: Scorer,
    ) -> None:
        self.index, self.problem, self.settings, self.scorer = index, problem, settings, scorer
        self.role = role_of(index, settings)
        self.stream = np.array([state.stream])
        self.era, self.births = state.era, state.births
        self.high = read_high(state.high, problem.max_size)
        self.records = shelf.record_shelf(problem.max_size, problem.width)
        bars = Bars(self.high, float(settings.promising_score), float(settings.academy_score))
        self.pool: Pool | Population
        if self.role == POPULATION:
            self.pool = Population(problem, settings, bars, self.records)
            self.nursery = blank(settings.population, problem.width)
        else:
            self.pool = Pool(self.role, problem, settings, bars, self.records)
            self.nursery = blank(settings.batch, problem.width)
        self.pool.restock(unpack(state.members, problem.width))
        self.pool.generation = state.generation

    def run_epoch(self, mail: Mail, abandoned: Callable[[], bool] = lambda: False) -> Report | None:
        """Does an epoch's work. An island that abandons one is of no further use."""
        self._open(mail)
        if isinstance(self.problem, Metered):
            return self._metered_epoch(self.problem, mail, abandoned)
        births, work, budget = self.births, 0, self._budget(mail.epoch)
        while self.pool.midway or (work < budget and not self._is_at_limit()):
            if abandoned():
                return None
            work += self._generation(self.pool.brood, self.scorer)
        return self._report(self.births - births + self._welcome(mail.visitors))

    def _metered_epoch(
        self, problem: Metered, mail: Mail, abandoned: Callable[[], bool]
    ) -> Report | None:
        """Work is calls, and the first epoch is as few as it takes to have an answer."""
        meter = Meter(self.scorer, self._budget(mail.epoch), abandoned)
        if not mail.epoch:
            self._take_opening(problem, meter)
        while self.pool.midway or (mail.epoch and meter.has_more() and not self._is_at_limit()):
            if abandoned():
                return None
            self._generation(meter.brood(self.pool.brood), meter)
        for packed in mail.visitors:
            visitors = unpack(packed, self.problem.width)
            if not mail.epoch:  # guesses; later visitors bring their scores
                meter.score(visitors, self.high, self.era, improving=False)
            self.pool.welcome(visitors)
        return None if abandoned() else self._report(meter.calls)

    def _take_opening(self, problem: Metered, meter: Meter) -> None:
        for index in range(len(problem.opening.info)):
            program = part(problem.opening, [index])
            program.info["id"] = (self.index << ID_BITS) + self.births
            self.births += 1
            meter.score(program, self.high, self.era, improving=False)
            if not program.info["flags"][0] & FAILED or meter.abandoned():
                self.pool.welcome(program)
                return
        raise problem.failure()

    def _generation(self, brood: int, scorer: Scorer | Meter) -> int:
        """Select, breed, score, admit. Returns the work done."""
        pool, problem = self.pool, self.problem
        children, parents = part(self.nursery, slice(brood)), pool.parents
        work = _WORK_PER_CHILD * len(children.info)
        if select(parents, children, self.settings.tournament, self.settings.litter, self.stream):
            work += problem.breed(parents.programs, children, self.stream, self.era)
        else:
            work += problem.generate(children, self.stream, self.era)
        children = part(children, slice(pool.unseen(children)))
        inherit(parents, children, (self.index << ID_BITS) + self.births, pool.pooled)
        self.births += len(children.info)
        work += scorer.score(children, self.high, self.era)
        pool.admit(children)
        return work

    def _open(self, mail: Mail) -> None:
        if mail.era != self.era:
            self.era = mail.era
            self.high[:] = NO_SCORE
            self.pool.restock(blank(0, self.problem.width))
        np.maximum(self.high, read_high(mail.high, self.problem.max_size), out=self.high)
        shelf.clear(self.records)
        self.pool.begin(mail)

    def _welcome(self, batches: list[bytes]) -> int:
        """Scores programs from outside the troop, offers them to the pool, and counts them."""
        count = 0
        for packed in batches:
            visitors = unpack(packed, self.problem.width)
            # With no record to fall short of, each gets the problem's full attention.
            self.scorer.score(visitors, np.full_like(self.high, NO_SCORE), self.era)
            self.pool.welcome(visitors)
            count += len(visitors.info)
        return count

    def _budget(self, epoch: int) -> float:
        work, shares = self.settings.epoch_work(epoch), self.settings.work_shares
        if self.settings.scheme != "pools":
            return work
        return work * shares[self.role] * len(shares) / sum(shares)

    def _is_at_limit(self) -> bool:
        return 0 < self.settings.generations <= self.pool.generation

    def _report(self, evaluations: int) -> Report:
        migrants, sample, censuses = self.pool.end()
        found = shelf.contents(self.records)
        finalists = undominated(found, -found.info["score"])
        records = pack(finalists)
        if records:
            self.scorer.confirm(finalists)
        state = IslandState(
            stream=int(self.stream[0]),
            members=pack(self.pool.members),
            high=self.high.tobytes(),
            era=self.era,
            births=self.births,
            generation=self.pool.generation,
        )
        return Report(state, evaluations, records, pack(finalists), migrants, sample, censuses)
