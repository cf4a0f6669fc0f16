"""The call that starts a search."""

import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, chdir, closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from islands.api.clock import Clock
from islands.api.launch import observer_for, placement_for
from islands.api.posing import Posed, pose
from islands.api.resuming import Reopened, carry_on, reopen, require_same
from islands.api.supervisor import Supervisor
from islands.archipelago.checkpoint import Checkpoint, Plan
from islands.archipelago.coordinator import first_state
from islands.archipelago.regrouping import require_whole_troops
from islands.archipelago.settings import MAX_ISLANDS
from islands.archipelago.topology import enough_islands
from islands.cluster.placement import open_backend
from islands.inputs import limits
from islands.inputs.pairs import Pairs
from islands.outputs import directory as files
from islands.outputs.progress import Observer
from islands.outputs.result import Result
from islands_engine.errors import InputError

Out = str | os.PathLike[str] | files.Under


def run(
    problem: Any = None,
    *,
    target: str | None = None,
    columns: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    test: Any = None,
    weights: str | None = None,
    sigma: str | None = None,
    units: Pairs = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    formula: str | None = None,
    range: str | Sequence[str] = (),
    fitness: str | Callable[..., Any] | None = None,
    variables: str | Sequence[str] | None = None,
    time: float | str | None = None,
    epochs: int | None = None,
    stop_at: float | str | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    islands: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    isolate: bool = False,
    operators: str | Sequence[str | Callable[..., float]] | None = None,
    max_size: int | None = None,
    max_constants: int | None = None,
    form: str | None = None,
    rising: str | Sequence[str] | None = None,
    falling: str | Sequence[str] | None = None,
    guess: str | Sequence[str] = (),
    loss: str | Callable[..., float] | None = None,
    set: Mapping[str, Any] | None = None,
    config: str | os.PathLike[str] | None = None,
    out: Out | None = None,
    resume: bool = False,
    progress: bool | Observer = False,
) -> Result:
    """Searches for a program. The options are those of the command `islands run`.

    `problem` may also be a DataFrame or a dictionary of columns, or a function that draws a case
    of an exercise. `fitness`, `loss` and each of `operators` may be a function. Nothing is written
    unless `out` names a directory, and nothing is printed unless `progress` is true.
    """
    given = SimpleNamespace(**locals())
    observer = observer_for(progress)
    clock = Clock(observer)
    seconds, epochs = limits.seconds(time), limits.whole("--epochs", epochs, 1)
    seconds = limits.DEFAULT_SECONDS if seconds is None and epochs is None else seconds
    seed = limits.whole("--seed", seed, 0)
    islands = limits.whole("--islands", islands, 1, MAX_ISLANDS)
    placement = placement_for(workers, address, isolate)
    with ExitStack() as stack:
        earlier = _earlier_run(out, resume, clock, stack)
        if seed is None:
            seed = earlier.plan.seed if earlier else secrets.randbelow(2**32)
        home = "" if out is None else os.getcwd()  # the user's code may change it
        posed = pose(given, seed, clock)
        require_whole_troops(islands or 0, posed.settings)
        spec, built = posed.spec, posed.problem
        if earlier:
            require_same(earlier.plan, spec, posed.settings, seed, islands)
            return carry_on(earlier.using(spec, built), placement, observer, clock)

        clock.load_kernels()
        backend = stack.enter_context(closing(open_backend(placement, spec, seconds, observer.say)))
        islands = islands or enough_islands(backend.workers, posed.settings)
        checkpoint = _first_checkpoint(posed, seed, islands, seconds, epochs, out is not None)
        writer = None
        if out is not None:
            with chdir(home):
                writer = _begin_writing(out, posed, checkpoint, stack)
        supervisor = Supervisor(checkpoint, spec, built, backend, writer, observer, clock)
        return supervisor.run(posed.source.notes)


def _earlier_run(out: Out | None, resume: bool, clock: Clock, stack: ExitStack) -> Reopened | None:
    """The run in `out` that is to be carried on, if there is one."""
    if out is None or isinstance(out, files.Under):
        if resume:
            raise InputError("--resume needs --out, the directory to start or carry on")
        return None
    if resume and files.holds_run(Path(out)):
        return stack.enter_context(reopen(Path(out), clock))
    files.require_unused(Path(out))
    return None


def _first_checkpoint(
    posed: Posed, seed: int, islands: int, seconds: float | None, epochs: int | None, saved: bool
) -> Checkpoint:
    spec, arrays = posed.spec, files.arrays_of(posed.spec.data)
    plan = Plan(
        kind=spec.kind,
        data=files.plain_of(spec.data),
        data_checksum=files.checksum(arrays) if saved else 0,
        kind_settings=spec.settings,
        settings=posed.settings,
        seed=seed,
        islands=islands,
        stop_at=posed.stop_at,
        time=seconds,
        epochs=epochs,
        arguments=posed.arguments,
    )
    return Checkpoint(plan, first_state(posed.settings, islands, seed, posed.guesses))


def _begin_writing(
    out: Out, posed: Posed, checkpoint: Checkpoint, stack: ExitStack
) -> files.Writer:
    out = (
        files.fresh_directory(out.parent, posed.source.name)
        if isinstance(out, files.Under)
        else Path(out)
    )
    writer = stack.enter_context(files.writing(out))
    files.require_unused(out)  # another run may have begun there meanwhile
    writer.save_data(posed.spec.data)
    writer.save_checkpoint(checkpoint)
    return writer
