"""One island and its generational loop."""

from collections.abc import Callable

import numpy as np

from islands.archipelago.island import archive
from islands.archipelago.island.budget import Budget, Scorer, new_budget
from islands.archipelago.island.lineage import inherit, select
from islands.archipelago.island.pool import Pool
from islands.archipelago.island.population import Population
from islands.archipelago.island.records import read_high, undominated
from islands.archipelago.island.rules import NO_SCORE, Bars
from islands.archipelago.settings import SearchSettings
from islands.archipelago.state import ID_BITS, IslandState, Mail, Report
from islands.archipelago.topology import POPULATION, load_of, role_of
from islands_engine.problem import Problem
from islands_engine.programs import blank, pack, part, unmated, unpack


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
        self.records = archive.record_archive(problem.max_size, problem.width)
        bars = Bars(self.high, float(settings.promising_score), float(settings.academy_score))
        self.pool: Pool | Population
        if self.role == POPULATION:
            self.pool = Population(problem, settings, bars, self.records)
            self.offspring = blank(settings.population, problem.width)
        else:
            self.pool = Pool(self.role, problem, settings, bars, self.records)
            self.offspring = blank(settings.batch, problem.width)
        self.matings = unmated(len(self.offspring.info))
        self.pool.restock(unpack(state.members, problem.width))
        self.pool.generation = state.generation

    def run_epoch(self, mail: Mail, abandoned: Callable[[], bool] = lambda: False) -> Report | None:
        """Does an epoch's work. An island that abandons one is of no further use."""
        self._open(mail)
        amount = self.settings.epoch_work(mail.epoch) * load_of(self.index, self.settings)
        budget = new_budget(self.problem, self.scorer, amount, mail.epoch)
        for opener in budget.openers(self.high):
            opener.info["id"] = self._first_id(1)
            self.pool.welcome(opener)
        while self.pool.midway or (budget.has_more() and not self._is_at_limit()):
            if abandoned():
                return None
            self._generation(budget)
        for packed in mail.visitors:
            visitors = unpack(packed, self.problem.width)
            budget.score_visitors(visitors, self.high, self.era)
            self.pool.welcome(visitors)
        return None if abandoned() else self._report(budget)

    def _generation(self, budget: Budget) -> None:
        """Select, breed, score, admit."""
        pool, problem = self.pool, self.problem
        brood = budget.brood(pool.begin_brood())
        parents, matings = pool.parents, self.matings[:brood]
        children = part(self.offspring, slice(brood))
        if select(parents, matings, self.settings.tournament, self.settings.litter, self.stream):
            work = problem.breed(parents.programs, matings, children, self.stream, self.era)
        else:
            work = problem.generate(children, self.stream, self.era)
        budget.pay_for_breeding(work, brood)
        inherit(parents, matings, children, self._first_id(len(matings)), pool.pooled)
        children = part(children, slice(pool.unseen(children)))
        budget.score(children, self.high, self.era)
        pool.admit(children)

    def _first_id(self, births: int) -> int:
        self.births += births
        return (self.index << ID_BITS) + self.births - births

    def _open(self, mail: Mail) -> None:
        if mail.era != self.era:
            self.era = mail.era
            self.high[:] = NO_SCORE
            self.pool.restock(blank(0, self.problem.width))
        np.maximum(self.high, read_high(mail.high, self.problem.max_size), out=self.high)
        archive.clear(self.records)
        self.pool.begin(mail)

    def _is_at_limit(self) -> bool:
        return 0 < self.settings.generations <= self.pool.generation

    def _report(self, budget: Budget) -> Report:
        migrants, sample, censuses = self.pool.end()
        finalists = undominated(archive.contents(self.records))
        records = pack(finalists)
        if records:
            budget.confirm(finalists)
        state = IslandState(
            stream=int(self.stream[0]),
            members=pack(self.pool.members),
            high=self.high.tobytes(),
            era=self.era,
            births=self.births,
            generation=self.pool.generation,
        )
        return Report(
            state, budget.evaluations, records, pack(finalists), migrants, sample, censuses
        )
