"""Watches over a search: its deadline, its checkpoints and what the user is told."""

import contextlib
import functools
import logging
import math
import time
from collections.abc import Sequence
from typing import cast

import llvmlite.binding

import islands
from islands.api.repeat import repeat_command
from islands.api.supervision.clock import Clock
from islands.api.supervision.recovery import Recovering
from islands.archipelago.checkpoint import Checkpoint
from islands.archipelago.coordinator import Terms
from islands.archipelago.search import Searching
from islands.archipelago.state import Progress
from islands.cluster.placement import Backend
from islands.cluster.sandbox.pool import Sandbox
from islands.cluster.sandbox.warnings import NOISY, WarningLog, found_here
from islands.kinds.base import Spec
from islands.outputs.directory import Writer
from islands.outputs.result import Record, Result, Row
from islands.outputs.terminal.progress import Observer
from islands.outputs.terminal.status import Status, loss_trail, pool_rows
from islands.outputs.terminal.summary import count
from islands_engine.errors import InputError
from islands_engine.metered import Metered
from islands_engine.problem import Answer, Problem
from islands_engine.programs import Programs, unpack

TICK = 0.1  # seconds between looks at the search
SAVE_EVERY = 5.0  # and sooner when there is a better program
LONGEST_UNSAVED = 20.0  # however long saving takes, so that a fault undoes little
SAVING_SHARE = 0.01  # the most of the run's time that saving may take
# Finishing large programs takes time, so a search ends that much before its limit. To know how
# much, it finishes them once when this share is left of a limit of at least so many seconds.
REHEARSAL, LEAST_REHEARSED = 0.15, 3.0
GRACE = 3.0  # seconds past a limit that the user's fitness may hold a run up
SETTLING = 20.0  # seconds for judging a noisy fitness's answer again, when no limit presses
_NEWS = 0.3  # seconds that it takes to hear of a call that has just begun to hang
_SHOWN_APART = ("front", "best", "kind")  # in a result, and not under its `progress`
_log = logging.getLogger("islands")
_cpu_name = functools.cache(llvmlite.binding.get_host_cpu_name)


class Supervisor:
    def __init__(
        self,
        checkpoint: Checkpoint,
        spec: Spec,
        problem: Problem,
        backend: Backend,
        writer: Writer | None,
        observer: Observer,
        clock: Clock,
    ) -> None:
        self.before, self.plan = checkpoint, checkpoint.plan
        self.spec, self.problem, self.backend = spec, problem, backend
        self.writer, self.observer, self.clock = writer, observer, clock
        self.result: Result | None = None
        self.hall: bytes | None = None  # that `answer` was made from
        self.answer = Answer([], None)
        self.losses: list[float] = []
        self.first_evaluations = checkpoint.state.progress.evaluations
        self.cores = backend.workers
        self.saved_at, self.save_cost = -math.inf, 0.0
        self.finishing, self.is_rehearsed = 0.0, (self.plan.time or 0) < LEAST_REHEARSED
        self.warnings = WarningLog(functools.partial(_log.warning, "Warning: %s"))
        self.hung: str | None = None  # names the call that the run ended without
        self.ending = math.inf  # when the search did, by the clock

    def run(self, notes: Sequence[str]) -> Result:
        plan, problem, backend = self.plan, self.problem, self.backend
        team = f"{count(plan.islands, 'island')} on {count(backend.workers, 'core')}"
        for line in [f"{team}, {backend.description}", *notes, problem.summary]:
            self.observer.say(line)
        settings = plan.settings.for_width(plan.islands)
        limits = plan.stop_at, plan.epochs, plan.stop_at == problem.good_enough
        terms = Terms(settings, problem.width, problem.max_size, *limits)
        start = functools.partial(backend.search, self.spec, problem, terms=terms)
        search = Recovering(start, self.before.state, settings.silence, self.observer.say)
        self.began = time.perf_counter()
        try:
            with contextlib.closing(search), contextlib.closing(self.observer):
                self.observer.searching = True
                return self._conduct(search)
        except KeyboardInterrupt as interrupt:
            for call in self.warnings.overdue.values():
                interrupt.add_note(f"Until this interrupt, {call}")
            if not self.writer:  # nothing else would keep what was found
                _attach(interrupt, self._publish(search, "requested"))
            self._amend(state="finished", stop="requested")
            raise
        except Exception as error:
            self._amend(state="failed", error=str(error))
            raise

    def _conduct(self, search: Searching) -> Result:
        try:
            stop = self._follow(search)
        except InputError as error:  # the user's code has failed, but what it found stands
            if (result := self._publish(search, None)).best and not self.writer:
                _attach(error, Result(result, state="failed", error=str(error)))
            raise
        self.ending = self.clock.elapsed
        if self.problem.is_metered and stop in ("time", "requested"):
            self._look_for_a_hang(search, _NEWS * (stop == "requested"))
        return self._publish(search, stop)

    def _advance(self, search: Searching, seconds: float) -> Progress:
        progress = search.advance(seconds)
        self.warnings.hear(progress.warnings)
        return progress

    def _is_asked_to_stop(self) -> bool:
        return self.observer.stop_requested or bool(self.writer and self.writer.is_asked_to_stop())

    def _look_for_a_hang(self, search: Searching, least: float) -> None:
        """Gives a call that is overdue a little longer to return."""
        while not self.warnings.hung and (waited := self.clock.elapsed - self.ending) < GRACE:
            if (waited >= least and not self.warnings.overdue) or self._advance(search, TICK).stop:
                return
        if hung := self.warnings.hung:
            self.hung = hung
            self.warnings.keep({"hung": f"{hung}, and was ended"})

    def _follow(self, search: Searching) -> str:
        """Returns the reason to stop. No time limit cuts the first epoch short, unless it hangs."""
        while True:
            progress = self._advance(search, min(TICK, max(self._time_left(), TICK / 100)))
            if progress.stop:
                return progress.stop
            if progress.cluster:
                self._note_cores(progress.cluster.cores)
                if (
                    progress.cluster.reports is None
                    and progress.evaluations == self.first_evaluations
                ):
                    self.began = time.perf_counter()  # starting actors is not searching
            if self._is_asked_to_stop():
                return "requested"
            if progress.epochs and self._time_left() <= self.finishing:
                return "time"
            if self.warnings.hung and self._time_left() <= -GRACE:
                return "time"
            if progress.epochs and self._is_rehearsal_due():
                self.is_rehearsed = True
                self._publish(search, None)
            elif progress.epochs and (self.writer or self.observer.watching):
                if self._is_save_due(progress):
                    self._publish(search, None)
                self.observer.show(self._status(progress))
            elif self.clock.elapsed - max(self.saved_at, 0) >= SAVE_EVERY:
                search.snapshot()  # to recover from
                self.saved_at = self.clock.elapsed

    def _note_cores(self, cores: int) -> None:
        if cores != self.cores:
            self.cores, missing = cores, self.backend.workers - cores
            waiting = f", until the cluster has {missing:,} more" * (missing > 0)
            self.observer.say(f"Running on {count(cores, 'core')}{waiting}")

    def _time_left(self) -> float:
        return (self.plan.time or math.inf) - self.before.charged_seconds - self.clock.charged

    def _is_rehearsal_due(self) -> bool:
        return not self.is_rehearsed and self._time_left() < REHEARSAL * (self.plan.time or 0)

    def _is_save_due(self, progress: Progress) -> bool:
        waited = self.clock.elapsed - self.saved_at
        wanted = progress.hall != self.hall or waited >= SAVE_EVERY
        return wanted and waited >= min(self.save_cost / SAVING_SHARE, LONGEST_UNSAVED)

    def _status(self, progress: Progress) -> Status:
        """Only a program that is safely on disk is shown."""
        censuses, limit = progress.censuses, self.plan.epochs
        members = sum(census.members for census in censuses) or 1
        searched = time.perf_counter() - self.began
        return Status(
            seconds=self.before.charged_seconds + self.clock.charged,
            seconds_left=self.plan.time and max(self._time_left(), 0),
            epochs_left=limit and max(limit - progress.epochs, 0),
            generation=max((census.generation for census in censuses), default=0),
            speed=(progress.evaluations - self.first_evaluations) / searched,
            mean_size=sum(census.mean_size * census.members for census in censuses) / members,
            losses=self.losses,
            pools=pool_rows(progress, self.plan.settings),
            front=self.answer.front,
            best=self.answer.best,
            kind=self.spec.kind,
        )

    def _publish(self, search: Searching, stop: str | None) -> Result:
        start, state = self.clock.elapsed, search.snapshot()
        if stop:
            search.close()
        noisy = self.before.noisy or NOISY in self.warnings.lasting
        settling = noisy and stop and self.ending < math.inf and not self.hung
        if state.progress.hall != self.hall or settling:
            self.hall = state.progress.hall
            hall, began = unpack(self.hall, self.problem.width), self.clock.charged
            self.answer = self.problem.answer(self._settled(hall) if settling else hall)
            longest = max(self.finishing, self.clock.charged - began)
            self.finishing = min(longest, REHEARSAL * (self.plan.time or 0))
            self.warnings.keep(found_here(self.spec, self.problem))
        self.losses = loss_trail(state.history)
        searched = self.clock.searched + time.perf_counter() - self.began
        spent = self.plan.time if stop == "time" else 0  # though it may have ended a little early
        checkpoint = Checkpoint(
            self.plan,
            state,
            self.before.seconds + self.clock.elapsed,
            self.before.search_seconds + searched,
            max(self.before.charged_seconds + self.clock.charged, spent or 0),
            noisy,
        )
        result = self._result(checkpoint, stop)
        if self.writer:
            self.writer.save_checkpoint(checkpoint)
            self.writer.save_result(result)
        self.result = result
        self.saved_at, self.save_cost = self.clock.elapsed, self.clock.elapsed - start
        return result

    def _settled(self, hall: Programs) -> Programs:
        def is_over() -> bool:
            waited = self.clock.elapsed - self.ending
            pressed = self._time_left() <= self.finishing or self._is_asked_to_stop()
            return waited > (GRACE if pressed else SETTLING)

        with contextlib.closing(Sandbox(self.spec, self.problem, 1, lambda *_: None, is_over)):
            return cast(Metered, self.problem).settle(hall)

    def _result(self, checkpoint: Checkpoint, stop: str | None) -> Result:
        progress = checkpoint.state.progress
        status = self._status(progress)._asdict()
        return Result(
            kind=self.plan.kind,
            state="finished" if stop else "running",
            stop=stop,
            directory=str(self.writer.name) if self.writer else None,
            seed=self.plan.seed,
            islands=self.plan.islands,
            epochs=progress.epochs,
            evaluations=progress.evaluations,
            seconds=checkpoint.seconds,
            search_seconds=checkpoint.search_seconds,
            placement=self.backend.placement,
            **({"error": self.hung} if self.hung else {}),
            **({"warnings": [*self.warnings.lasting.values()]} if self.warnings.lasting else {}),
            **self.problem.facts,
            best=self.answer.best and Row(self.answer.best),
            front=[Row(row) for row in self.answer.front],
            progress=Record({key: status[key] for key in status if key not in _SHOWN_APART}),
            version=islands.__version__,
            cpu=_cpu_name(),
            command=repeat_command(self.plan, checkpoint.state),
        )

    def _amend(self, **entries: str) -> None:
        """Says on the last saved result why there will be no other."""
        if not self.writer:
            return
        if not self.result and (hall := self.before.state.progress.hall):  # it was being resumed
            self.answer = self.problem.answer(unpack(hall, self.problem.width))
        with contextlib.suppress(OSError):
            result = self.result or self._result(self.before, None)
            self.writer.save_result(Result(result, **entries))


def _attach(error: BaseException, result: Result) -> None:
    vars(error)["result"] = result
    best = result.best.program if result.best else "none"
    error.add_note(f"The best so far, of this error's `result`: {best}")
