"""Watches over a search: its deadline, its checkpoints and what the user is told."""

import contextlib
import functools
import math
import time

import llvmlite.binding

import islands
from islands.api.clock import Clock
from islands.api.recovery import Recovering
from islands.api.repeat import repeat_command
from islands.archipelago.checkpoint import Checkpoint
from islands.archipelago.coordinator import Terms
from islands.archipelago.search import Searching
from islands.archipelago.state import Progress
from islands.cluster.placement import Site
from islands.outputs.directory import Writer
from islands.outputs.glance import Glance, loss_trail, pool_rows
from islands.outputs.progress import Observer
from islands.outputs.result import Result
from islands.outputs.summary import count
from islands_engine.problem import Answer, Problem, Spec
from islands_engine.programs import unpack

TICK = 0.1  # seconds between looks at the search
SAVE_EVERY = 5.0  # and sooner when there is a better program
LONGEST_UNSAVED = 20.0  # however long saving takes, so that a fault undoes little
SAVING_SHARE = 0.01  # the most of the run's time that saving may take


class Supervisor:
    def __init__(
        self,
        checkpoint: Checkpoint,
        spec: Spec,
        problem: Problem,
        site: Site,
        writer: Writer | None,
        observer: Observer,
        clock: Clock,
    ) -> None:
        self.before, self.plan = checkpoint, checkpoint.plan
        self.spec, self.problem, self.site = spec, problem, site
        self.writer, self.observer, self.clock = writer, observer, clock
        self.result: Result | None = None
        self.hall: bytes | None = None  # that `answer` was made from
        self.answer = Answer([], None)
        self.losses: list[float] = []
        self.first_evaluations = checkpoint.state.progress.evaluations
        self.cores = site.workers
        self.saved_at, self.save_cost = -math.inf, 0.0

    def run(self, notes: list[str]) -> Result:
        plan, problem, site = self.plan, self.problem, self.site
        crew = f"{count(plan.islands, 'island')} on {count(site.workers, 'core')}"
        for line in [f"{crew}, {site.description}", *notes, problem.summary]:
            self.observer.say(line)
        settings = plan.settings.for_width(plan.islands)
        terms = Terms(settings, problem.width, problem.max_size, plan.stop_at, plan.epochs)
        start = functools.partial(site.search, self.spec, problem, terms=terms)
        search = Recovering(start, self.before.state, settings.silence, self.observer.say)
        self.began = time.perf_counter()
        try:
            with contextlib.closing(search), contextlib.closing(self.observer):
                self.observer.searching = True
                stop = self._follow(search)
                return self._publish(search, stop)
        except KeyboardInterrupt as interrupt:
            if not self.writer:  # nothing else would keep what was found
                result = vars(interrupt)["result"] = self._publish(search, "requested")
                best = result.best.program if result.best else "none"
                interrupt.add_note(f"The best so far, of this error's `result`: {best}")
            self._amend(state="finished", stop="requested")
            raise
        except Exception as error:
            self._amend(state="failed", error=str(error))
            raise

    def _follow(self, search: Searching) -> str:
        """Returns the reason to stop. However short the limit, there is one epoch's answer."""
        while True:
            progress = search.advance(min(TICK, max(self._time_left(), TICK / 100)))
            if progress.stop:
                return progress.stop
            if progress.crew:
                self._note_cores(progress.crew.cores)
                if progress.crew.reports is None and progress.evaluations == self.first_evaluations:
                    self.began = time.perf_counter()  # starting actors is not searching
            if self.observer.stop_requested or (self.writer and self.writer.is_asked_to_stop()):
                return "requested"
            if progress.epochs and self._time_left() <= 0:
                return "time"
            if progress.epochs and (self.writer or self.observer.watching):
                if self._is_save_due(progress):
                    self._publish(search, None)
                self.observer.show(self._glance(progress))
            elif self.clock.elapsed - max(self.saved_at, 0) >= SAVE_EVERY:
                search.snapshot()  # to recover from
                self.saved_at = self.clock.elapsed

    def _note_cores(self, cores: int) -> None:
        if cores != self.cores:
            self.cores, missing = cores, self.site.workers - cores
            waiting = f", until the cluster has {missing:,} more" * (missing > 0)
            self.observer.say(f"Running on {count(cores, 'core')}{waiting}")

    def _time_left(self) -> float:
        return (self.plan.time or math.inf) - self.before.charged_seconds - self.clock.charged

    def _is_save_due(self, progress: Progress) -> bool:
        waited = self.clock.elapsed - self.saved_at
        wanted = progress.hall != self.hall or waited >= SAVE_EVERY
        return wanted and waited >= min(self.save_cost / SAVING_SHARE, LONGEST_UNSAVED)

    def _glance(self, progress: Progress) -> Glance:
        """Only a program that is safely on disk is shown."""
        censuses, limit = progress.censuses, self.plan.epochs
        members = sum(census.members for census in censuses) or 1
        searched = time.perf_counter() - self.began
        return Glance(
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
        )

    def _publish(self, search: Searching, stop: str | None) -> Result:
        start, state = self.clock.elapsed, search.snapshot()
        if stop:
            search.close()
        if state.progress.hall != self.hall:
            self.hall = state.progress.hall
            self.answer = self.problem.answer(unpack(self.hall, self.problem.width))
        self.losses = loss_trail(state.history)
        searched = self.clock.searched + time.perf_counter() - self.began
        checkpoint = Checkpoint(
            self.plan,
            state,
            self.before.seconds + self.clock.elapsed,
            self.before.search_seconds + searched,
            self.before.charged_seconds + self.clock.charged,
        )
        result = self._result(checkpoint, stop)
        if self.writer:
            self.writer.save_checkpoint(checkpoint)
            self.writer.save_result(result)
        self.result = result
        self.saved_at, self.save_cost = self.clock.elapsed, self.clock.elapsed - start
        return result

    def _result(self, checkpoint: Checkpoint, stop: str | None) -> Result:
        progress = checkpoint.state.progress
        glance = self._glance(progress)._asdict()
        return Result(
            state="finished" if stop else "running",
            stop=stop,
            directory=str(self.writer.path) if self.writer else None,
            seed=self.plan.seed,
            islands=self.plan.islands,
            epochs=progress.epochs,
            evaluations=progress.evaluations,
            seconds=checkpoint.seconds,
            search_seconds=checkpoint.search_seconds,
            placement=self.site.placement,
            **self.problem.facts,
            best=self.answer.best and Result(self.answer.best),
            front=[Result(row) for row in self.answer.front],
            progress=Result({key: glance[key] for key in glance if key not in Answer._fields}),
            version=islands.__version__,
            cpu=llvmlite.binding.get_host_cpu_name(),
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
