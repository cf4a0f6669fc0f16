"""The call that starts a search."""

import functools
import inspect
import os
import secrets
from collections.abc import Callable
from contextlib import ExitStack, chdir, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ParamSpec

from islands.api.building import Built, build_problem
from islands.api.launch import observer_for, placement_for
from islands.api.repeat import kind_arguments
from islands.api.resuming import Reopened, carry_on, reopen, require_same
from islands.api.supervision.clock import Clock
from islands.api.supervision.supervisor import Supervisor
from islands.archipelago.checkpoint import Checkpoint, Plan
from islands.archipelago.coordinator import first_state
from islands.archipelago.regrouping import require_whole_troops
from islands.archipelago.settings import MAX_ISLANDS
from islands.archipelago.topology import enough_islands
from islands.cluster.placement import open_backend
from islands.inputs import limits
from islands.inputs.options import Options
from islands.kinds.base import Kind
from islands.kinds.registry import GivenKind, find_kind
from islands.outputs import directory as files
from islands.outputs.result import Result
from islands.outputs.terminal.progress import Observer
from islands_engine.errors import InputError

Out = str | os.PathLike[str] | files.Under
Keywords = ParamSpec("Keywords")


@dataclass(frozen=True, eq=False, kw_only=True)
class RunOptions(Options):
    """These say how to run and not what the problem is, so a problem file has no say in them."""

    kind: GivenKind | None = None
    time: float | str | None = None
    epochs: int | None = None
    islands: int | None = None
    workers: int | None = None
    address: str | None = None
    isolate: bool = False
    out: Out | None = None
    resume: bool = False
    progress: bool | Observer = False


def _called_like(
    options: Callable[Keywords, RunOptions],
) -> Callable[[Callable[[RunOptions], Result]], Callable[Keywords, Result]]:
    """Gives a function the fields of its one argument as parameters, also for `help` and mypy."""

    def decorate(function: Callable[[RunOptions], Result]) -> Callable[Keywords, Result]:
        @functools.wraps(function)
        def call(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Result:
            return function(options(*arguments, **keywords))

        vars(call)["__signature__"] = inspect.signature(options).replace(return_annotation=Result)
        return call

    return decorate


@_called_like(RunOptions)
def run(options: RunOptions) -> Result:
    """Searches for a program. The options are those of the command `islands run`.

    `problem` may also be a DataFrame or a dictionary of columns, or a function that draws a case
    of an exercise. `fitness`, `loss` and each of `operators` may be a function, and `kind` an
    `islands.Kind`. Nothing is written unless `out` names a directory, and nothing is printed
    unless `progress` is true.
    """
    observer, out = observer_for(options.progress), options.out
    clock = Clock(observer)
    seconds, epochs = limits.seconds(options.time), limits.whole("--epochs", options.epochs, 1)
    seconds = limits.DEFAULT_SECONDS if seconds is None and epochs is None else seconds
    seed = limits.whole("--seed", options.seed, 0)
    islands = limits.whole("--islands", options.islands, 1, MAX_ISLANDS)
    placement = placement_for(options.workers, options.address, options.isolate)
    with ExitStack() as stack:
        home = "" if out is None else os.getcwd()  # the user's code may change it
        kind = None if options.kind is None else find_kind(options.kind)
        earlier = _earlier_run(out, options.resume, kind, clock, stack)
        if seed is None:
            seed = earlier.plan.seed if earlier else secrets.randbelow(2**32)
        built = build_problem(options, kind, seed, clock)
        if kind:
            built.arguments.extend(kind_arguments(kind, options.kind))
        require_whole_troops(islands or 0, built.settings)
        spec, problem = built.spec, built.problem
        if earlier:
            require_same(earlier.plan, spec, built.settings, seed, islands)
            return carry_on(earlier.using(spec, problem), placement, observer, clock)

        clock.load_kernels()
        backend = stack.enter_context(closing(open_backend(placement, spec, seconds, observer.say)))
        islands = islands or enough_islands(backend.workers, built.settings)
        checkpoint = _first_checkpoint(built, seed, islands, seconds, epochs, out is not None)
        writer = None
        if out is not None:
            with chdir(home):
                writer = _begin_writing(out, built, checkpoint, stack)
        supervisor = Supervisor(checkpoint, spec, problem, backend, writer, observer, clock)
        return supervisor.run(built.source.notes)


def _earlier_run(
    out: Out | None, resume: bool, kind: Kind[Any] | None, clock: Clock, stack: ExitStack
) -> Reopened | None:
    """The run in `out` that is to be carried on, if there is one."""
    if out is None or isinstance(out, files.Under):
        if resume:
            raise InputError("--resume needs --out, the directory to start or carry on")
        return None
    if resume and files.holds_run(Path(out)):
        return stack.enter_context(reopen(Path(out), kind, clock))
    files.require_unused(Path(out))
    return None


def _first_checkpoint(
    built: Built, seed: int, islands: int, seconds: float | None, epochs: int | None, saved: bool
) -> Checkpoint:
    spec, arrays = built.spec, files.arrays_of(built.spec.data)
    plan = Plan(
        kind=spec.kind.name,
        data=files.plain_of(spec.data),
        data_checksum=files.checksum(arrays) if saved else 0,
        kind_settings=spec.settings,
        settings=built.settings,
        seed=seed,
        islands=islands,
        stop_at=built.stop_at,
        time=seconds,
        epochs=epochs,
        arguments=built.arguments,
    )
    return Checkpoint(plan, first_state(built.settings, islands, seed, built.guesses))


def _begin_writing(
    out: Out, built: Built, checkpoint: Checkpoint, stack: ExitStack
) -> files.Writer:
    out = (
        files.fresh_directory(out.parent, built.source.name)
        if isinstance(out, files.Under)
        else Path(out)
    )
    writer = stack.enter_context(files.writing(out))
    files.require_unused(out)  # another run may have begun there meanwhile
    writer.save_data(built.spec.data)
    writer.save_checkpoint(checkpoint)
    return writer
