"""Carries on a run from its directory."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
import msgspec

from islands.api.changing import changed
from islands.api.launch import observer_for, placement_for
from islands.api.repeat import command_arguments
from islands.api.supervision.clock import Clock
from islands.api.supervision.supervisor import Supervisor
from islands.archipelago.checkpoint import Plan
from islands.archipelago.settings import MAX_ISLANDS, SearchSettings
from islands.archipelago.state import Stage
from islands.cluster.placement import Placement, open_backend
from islands.inputs import limits
from islands.inputs.code.recall import is_same_code, recall
from islands.kinds.base import Spec, Stored
from islands.kinds.registry import GivenKind
from islands.outputs import directory as files
from islands.outputs.result import Result
from islands.outputs.terminal.progress import Observer
from islands_engine.errors import InputError
from islands_engine.problem import Problem


class Reopened(NamedTuple):
    """A stored run, and the right to change it."""

    stored: Stored
    writer: files.Writer

    @property
    def plan(self) -> Plan:
        return self.stored.checkpoint.plan

    def using(self, spec: Spec, problem: Problem) -> "Reopened":
        """The same run with the user's code, which its directory does not hold."""
        return self._replace(stored=self.stored._replace(spec=spec, problem=problem))


def resume(
    directory: str | os.PathLike[str],
    *,
    code: Any = (),
    kind: GivenKind | None = None,
    time: float | str | None = None,
    epochs: int | None = None,
    stop_at: float | str | None = None,
    islands: int | None = None,
    set: Mapping[str, Any] | None = None,
    workers: int | None = None,
    address: str | None = None,
    isolate: bool = False,
    progress: bool | Observer = False,
) -> Result:
    """Carries on a run: to the end of its budget, or for `time` or `epochs` more.

    `islands` and `set` change its width and its settings, if its front can be kept.
    A run that uses the user's functions needs them again as `code`: Python files, or functions.
    One whose kind of program is not installed needs that again as `kind`.
    """
    observer = observer_for(progress)
    clock = Clock(observer)
    seconds, epochs = limits.seconds(time), limits.whole("--epochs", epochs, 0)
    islands = limits.whole("--islands", islands, 1, MAX_ISLANDS)
    placement = placement_for(workers, address, isolate)
    with reopen(Path(directory), kind, clock) as run:
        checkpoint, plan = run.stored.checkpoint, run.plan
        if seconds or epochs is not None:
            plan.time = seconds and checkpoint.charged_seconds + seconds
            plan.epochs = None if epochs is None else checkpoint.state.progress.epochs + epochs
        with clock.may_compile():
            if functions := recall(plan.data.get("code", {}), code):
                spec = run.stored.spec._replace(code=functions)
                run = run.using(spec, spec.build())
            run = run._replace(stored=_amended(run.stored, islands, set or {}, stop_at))
        return carry_on(run, placement, observer, clock)


def _amended(
    stored: Stored, islands: int | None, chosen: Mapping[str, Any], stop_at: Any
) -> Stored:
    """Makes the changes, and notes them for the command that repeats the run."""
    new = changed(stored, islands, chosen)
    plan, state = new.checkpoint.plan, new.checkpoint.state
    options = {"islands": None if new is stored else islands, "stop_at": stop_at}
    change = command_arguments(None, options.items(), {} if new is stored else chosen)
    plan.stop_at = limits.stop_loss(stop_at, plan.stop_at)
    if not state.progress.epochs:
        plan.arguments += change
    elif change:
        state.stages.append(Stage(state.progress.epochs, stored.checkpoint.plan.islands, change))
    return new


@contextmanager
def reopen(path: Path, kind: GivenKind | None, clock: Clock) -> Iterator[Reopened]:
    files.require_run(path)
    with files.writing(path) as writer:
        with clock.may_compile():
            stored = files.load(path, kind)
        writer.latest_is_good = stored.damage is None
        yield Reopened(stored, writer)


def carry_on(run: Reopened, placement: Placement, observer: Observer, clock: Clock) -> Result:
    stored, checkpoint = run.stored, run.stored.checkpoint
    notes = [stored.damage] if stored.damage else []
    notes.append(f"Resuming {run.writer.name} after {checkpoint.state.progress.epochs:,} epochs")
    left = run.plan.time and run.plan.time - checkpoint.charged_seconds
    if (left is not None and left <= 0) or run.plan.epochs == checkpoint.state.progress.epochs:
        notes.append("Its budget is spent; --time or --epochs gives it more")
    clock.load_kernels()
    with closing(open_backend(placement, stored.spec, left, observer.say)) as backend:
        return Supervisor(
            checkpoint, stored.spec, stored.problem, backend, run.writer, observer, clock
        ).run(notes)


def require_same(
    plan: Plan, spec: Spec, settings: SearchSettings, seed: int, islands: int | None
) -> None:
    """A requeued job must be the job that it was."""
    arrays = files.arrays_of(spec.data)
    described, no_code = files.plain_of(spec.data), {"code": None}
    for what, same in {
        "another kind of program": plan.kind == spec.kind.name,
        "other code": is_same_code(plan.data.get("code", {}), spec.code),
        "other data": plan.data_checksum == files.checksum(arrays),
        "other headings or guesses": _as_stored(plan.data | no_code)
        == _as_stored(described | no_code),
        "other settings": _as_stored([plan.kind_settings, plan.settings])
        == _as_stored([spec.settings, settings]),
        "another seed": plan.seed == seed,
        "another number of islands": islands in (None, plan.islands),
    }.items():
        if not same:
            raise InputError(f"the run in --out was started with {what}; choose another --out")


def _as_stored(value: Any) -> bytes:
    """Tuples and lists are alike, and the order of columns counts."""
    return msgpack.packb(msgspec.to_builtins(value, builtin_types=(bytes,)))
