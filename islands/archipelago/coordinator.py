"""Routes migrants, crowns superstars, resets academies and decides when the run stops.

It moves bytes and compares scores, and evaluates nothing.
"""

from typing import NamedTuple

import numpy as np

from islands.archipelago.history import note_censuses, note_holder
from islands.archipelago.island.records import hall_of, read_high, standing, undominated
from islands.archipelago.settings import SearchSettings
from islands.archipelago.state import ID_BITS, IslandState, Mail, Progress, Report, RunState, Troop
from islands.archipelago.topology import (
    ACADEMY,
    FEEDERS,
    POPULATION,
    PROMISING,
    SUPERSTAR,
    role_of,
    senders,
    troop_roles,
)
from islands_engine.chance import spawn
from islands_engine.programs import UNPROVEN, Programs, join, pack, part, unpack

_HOSTS = (SUPERSTAR, PROMISING, POPULATION)  # the roles that take visitors


class Terms(NamedTuple):
    """What the coordinator knows besides the state."""

    settings: SearchSettings
    width: int
    max_size: int
    stop_at: float  # negative for never
    epochs: int | None
    needs_proof: bool = True  # false if the user said what loss is good enough


def first_state(settings: SearchSettings, islands: int, seed: int, guesses: bytes) -> RunState:
    """A run that has not begun."""
    per_troop = len(troop_roles(settings))
    mail = [
        [Mail(epoch, era=island // per_troop) for island in range(islands)]
        for epoch in range(settings.lag)
    ]
    for island, letter in enumerate(mail[0]):
        if guesses and (role_of(island, settings) in _HOSTS or per_troop == 1):
            letter.visitors = [guesses]
    states = [IslandState(int(spawn(seed, island)[0])) for island in range(islands)]
    troops = [Troop(era=troop) for troop in range(islands // per_troop)]
    return RunState(states, mail, Progress(troops=troops))


class Coordinator:
    def __init__(self, state: RunState, terms: Terms) -> None:
        self.state, self.terms, self.settings = state, terms, terms.settings
        self.roles = troop_roles(self.settings)
        self.hall = unpack(state.progress.hall, terms.width)
        state.progress.stop = self._reason_to_stop()

    def close_epoch(self, reports: list[Report], seconds: float) -> None:
        """Takes every island's report, in order, and posts the mail for `lag` epochs later."""
        state, progress = self.state, self.state.progress
        state.work += self.settings.epoch_work(progress.epochs)
        state.islands = [report.state for report in reports]
        progress.evaluations += sum(report.evaluations for report in reports)
        progress.seconds = seconds
        progress.censuses = [report.censuses[-1] for report in reports]
        self._update_hall(reports)
        lead = reports[self.roles.index(PROMISING) if PROMISING in self.roles else 0]
        note_censuses(state, lead.censuses, float(self.hall.info["loss"].min(initial=np.inf)))
        state.mail = [*state.mail[1:], self._route(reports)]
        progress.epochs += 1
        progress.stop = self._reason_to_stop()

    def _update_hall(self, reports: list[Report]) -> None:
        if not any(report.finalists for report in reports):
            return
        finalists = [unpack(r.finalists, self.terms.width) for r in reports if r.finalists]
        self.hall = hall_of(join([self.hall, *finalists]))
        self.state.progress.hall = pack(self.hall)
        if len(self.hall.info):
            note_holder(self.state, part(self.hall, [int(standing(self.hall).argmin())]))

    def _route(self, reports: list[Report]) -> list[Mail]:
        troops, per_troop = self.state.progress.troops, len(self.roles)
        mail: list[Mail] = []
        crowned: list[bytes] = []
        for number, troop in enumerate(troops):
            own = reports[number * per_troop : (number + 1) * per_troop]
            # What was bred before a restart is no longer wanted.
            current = {
                role: report
                for role, report in zip(self.roles, own, strict=True)
                if report.state.era == troop.era
            }
            records = self._new_records(troop, list(current.values()))
            superstar = self._crown(troop, records)
            crowned.append(pack(superstar) if superstar else b"")
            if current and self._is_stuck(troop):
                era, work = troop.era + len(troops), self.state.work
                troop = troops[number] = Troop(
                    era, began=work, crowned=work, resets=troop.resets, restarts=troop.restarts + 1
                )
                current, records = {}, None
            mail += [self._letter(role, troop, current, records) for role in self.roles]
            if superstar and ACADEMY in self.roles and self._is_native(superstar, number):
                mail[number * per_troop + self.roles.index(ACADEMY)].reset = True
                troop.resets += 1
        for island, letter in enumerate(mail):
            if role_of(island, self.settings) in _HOSTS:
                others = senders(island // per_troop, len(troops), self.settings.topology)
                letter.visitors = [crowned[other] for other in others if crowned[other]]
                letter.visitors += self._recalled(troops[island // per_troop])
        return mail

    def _new_records(self, troop: Troop, reports: list[Report]) -> Programs | None:
        """Raises the troop's high scores, and returns the programs that did so."""
        claims = [unpack(r.records, self.terms.width) for r in reports if r.records]
        if not claims:
            return None
        records = undominated(join(claims))
        high = read_high(troop.high, self.terms.max_size)
        records = part(records, records.info["score"] > high[records.info["size"]])
        high[records.info["size"]] = records.info["score"]
        troop.high = np.maximum.accumulate(high).tobytes()
        return records if len(records.info) else None

    def _crown(self, troop: Troop, records: Programs | None) -> Programs | None:
        """The troop's new superstar, if its high score rose by more than the margin."""
        if records is None:
            return None
        score = float(records.info["score"][-1])
        last, settings = troop.crowned_score, self.settings
        if score <= last * (1 + settings.crown_margin) + (1 - last) * settings.crown_gap:
            return None
        troop.crowned_score, troop.crowned = score, self.state.work
        return part(records, slice(-1, None))

    def _is_native(self, superstar: Programs, number: int) -> bool:
        return (int(superstar.info["id"][0]) >> ID_BITS) // len(self.roles) == number

    def _is_stuck(self, troop: Troop) -> bool:
        """A troop may stall for as long as it took to get there, and later eras for longer."""
        if not self.settings.restart_after:
            return False
        number = troop.restarts + 1
        allowance = self.settings.restart_after * (number & -number)
        return self.state.work - troop.crowned > max(allowance, troop.crowned - troop.began)

    def _recalled(self, troop: Troop) -> list[bytes]:
        """The hall of fame, for a troop that has just restarted and is due to start from it."""
        every, hall = self.settings.recall_every, self.state.progress.hall
        due = every and troop.began == self.state.work and troop.restarts % every == every - 1
        return [hall] if due and hall else []

    def _letter(
        self, role: int, troop: Troop, reports: dict[int, Report], records: Programs | None
    ) -> Mail:
        feeders = {source: reports[source] for source in FEEDERS[role] if source in reports}
        if role == SUPERSTAR:
            migrants = [] if records is None else [pack(records)]
        else:
            migrants = [report.migrants for report in feeders.values() if report.migrants]
        return Mail(
            epoch=self.state.progress.epochs + self.settings.lag,
            era=troop.era,
            high=troop.high,
            migrants=migrants,
            feeders={source: report.sample for source, report in feeders.items()},
        )

    def _reason_to_stop(self) -> str | None:
        state, limit = self.state, self.settings.generations
        hall = self.hall.info
        unproven = hall["flags"] & UNPROVEN * self.terms.needs_proof != 0
        good = hall["size"][(hall["loss"] <= self.terms.stop_at) & ~unproven]
        if len(good):
            if good.min() != state.solved_size:
                state.solved_size, state.solved_at = int(good.min()), state.work
            doubtful = max(state.solved_size - self.settings.trusted_size, 0)
            patience = self.settings.patience + self.settings.patience_per_size * doubtful
            if state.work - state.solved_at >= min(patience, self.settings.most_patience):
                return "solved"
        if self.terms.epochs is not None and state.progress.epochs >= self.terms.epochs:
            return "epochs"
        if limit and all(island.generation >= limit for island in state.islands):
            return "epochs"
        return None
