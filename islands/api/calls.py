"""The two calls that start a search."""

import math
import os
import secrets
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from engine.errors import InputError
from engine.problem import Problem, Spec
from engine.programs import from_words, pack
from islands.api.clock import Clock
from islands.api.repeat import command_arguments
from islands.api.supervisor import Supervisor
from islands.archipelago.checkpoint import Checkpoint, Plan
from islands.archipelago.coordinator import first_state
from islands.archipelago.settings import MAX_ISLANDS, SearchSettings
from islands.archipelago.topology import troop_roles
from islands.cluster.placement import check_choice, open_site
from islands.inputs import limits
from islands.inputs.problems import read_problem
from islands.inputs.settings import DEFAULT_RECIPE, read_config, resolve
from islands.inputs.table import Reading
from islands.inputs.text import read_guess
from islands.outputs import directory as files
from islands.outputs.progress import Observer, Printer
from islands.outputs.result import Result

MAX_WORKERS = 100_000


def run(
    problem: Any = None,
    *,
    target: str | None = None,
    columns: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    test: Any = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    formula: str | None = None,
    range: str | Sequence[str] = (),
    time: float | str | None = None,
    epochs: int | None = None,
    stop_at: float | str | None = None,
    seed: int | None = None,
    recipe: str = DEFAULT_RECIPE,
    islands: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    operators: str | Sequence[str] | None = None,
    max_size: int | None = None,
    guess: str | Sequence[str] = (),
    loss: str | None = None,
    set: Mapping[str, Any] | None = None,
    config: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: bool | Observer = False,
) -> Result:
    """Searches for a program. The options are those of the command `islands run`.

    `problem` may also be a DataFrame or a dictionary of columns, or a function that draws a case
    of an exercise. Nothing is written unless `out` names a directory, and nothing is printed
    unless `progress` is true.
    """
    observer = _observer(progress)
    clock = Clock(observer)
    seconds, epochs = limits.seconds(time), limits.whole("--epochs", epochs, 1)
    seconds = limits.DEFAULT_SECONDS if seconds is None and epochs is None else seconds
    seed = limits.whole("--seed", seed, 0)
    if resume and out is None:
        raise InputError("--resume needs --out, the directory to start or carry on")
    with clock.may_compile():
        earlier = (
            files.load(Path(out)).checkpoint.plan
            if out and resume and files.holds_run(Path(out))
            else None
        )
    if seed is None:
        seed = earlier.seed if earlier else secrets.randbelow(2**32)
    islands = limits.whole("--islands", islands, 1, MAX_ISLANDS)
    check_choice(workers := limits.whole("--workers", workers, 1, MAX_WORKERS), address)
    if out is not None and not earlier:
        files.require_unused(Path(out))
    named = {"operators": operators, "max_size": max_size, "loss": loss}
    chosen = (read_config(Path(config)) if config else {}) | dict(set or {})
    chosen |= {name: value for name, value in named.items() if value is not None}
    ranges, guesses = _several(range), _several(guess)

    reading = Reading(decimal, encoding, sheet)
    with clock.may_compile():
        source = read_problem(problem, target, columns, exclude, formula, ranges, reading)
        if test is not None:
            from islands.inputs.holdout import hold_out

            source = hold_out(source, test, seed, reading)
    kind_settings, settings = resolve(source.kind, recipe, chosen)
    _check_islands(islands, settings)
    texts = [read_guess(guess) for guess in guesses]
    spec = Spec(source.kind, source.data | ({"guesses": texts} if texts else {}), kind_settings)
    with clock.may_compile(), clock.searching():
        built = spec.build()
    stop_loss = limits.stop_loss(stop_at, built.good_enough)
    with clock.may_compile():
        packed_guesses = _pack_guesses(texts, built)
    options = {"target": target, "columns": columns, "exclude": exclude, "formula": formula}
    options |= {"test": "TEST" if hasattr(test, "items") else test}
    options |= {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    options |= {"stop_at": None if stop_at is None else str(stop_at)}
    arguments = command_arguments(problem, options, ranges, guesses, recipe, chosen)
    if earlier and out:
        _require_same(earlier, spec, settings, seed, islands)
        return _carry_on(Path(out), None, None, None, workers, address, observer, clock)

    with ExitStack() as stack:
        clock.load_kernels()
        length = _length(seconds, observer)
        site = stack.enter_context(closing(open_site(workers, address, length, observer.command)))
        islands = islands or _enough_islands(site.workers, settings)
        arrays = files.arrays_of(spec.data)
        if out is None and observer.command:
            out = files.fresh_directory(Path("runs"), source.name)
        plan = Plan(
            kind=spec.kind,
            data={name: value for name, value in spec.data.items() if name not in arrays},
            data_checksum=0 if out is None else files.checksum(arrays),
            kind_settings=kind_settings,
            settings=settings,
            seed=seed,
            islands=islands,
            stop_at=stop_loss,
            time=seconds,
            epochs=epochs,
            arguments=arguments,
        )
        checkpoint = Checkpoint(plan, first_state(settings, islands, seed, packed_guesses))
        writer = None
        if out is not None:
            writer = stack.enter_context(files.writing(Path(out)))
            files.require_unused(Path(out))  # another run may have begun there meanwhile
            writer.save_data(spec.data)
            writer.save_checkpoint(checkpoint)
        return Supervisor(checkpoint, spec, built, site, writer, observer, clock).run(source.notes)


def resume(
    directory: str | os.PathLike[str],
    *,
    time: float | str | None = None,
    epochs: int | None = None,
    stop_at: float | str | None = None,
    workers: int | None = None,
    address: str | None = None,
    progress: bool | Observer = False,
) -> Result:
    """Carries on a run: to the end of its budget, or for `time` or `epochs` more."""
    observer = _observer(progress)
    clock = Clock(observer)
    seconds, epochs = limits.seconds(time), limits.whole("--epochs", epochs, 1)
    check_choice(workers := limits.whole("--workers", workers, 1, MAX_WORKERS), address)
    return _carry_on(Path(directory), seconds, epochs, stop_at, workers, address, observer, clock)


def _carry_on(
    path: Path,
    seconds: float | None,
    epochs: int | None,
    stop_at: float | str | None,
    workers: int | None,
    address: str | None,
    observer: Observer,
    clock: Clock,
) -> Result:
    files.require_run(path)
    with files.writing(path) as writer:
        with clock.may_compile():
            checkpoint, spec, problem, damage = files.load(path)
        writer.latest_is_good = damage is None
        plan = checkpoint.plan
        if seconds or epochs:
            plan.time = seconds and checkpoint.charged_seconds + seconds
            plan.epochs = epochs and checkpoint.state.progress.epochs + epochs
        if stop_at is not None:
            plan.stop_at = limits.stop_loss(stop_at, plan.stop_at)
            plan.arguments += ["--stop-at", str(stop_at)]
        notes = [f"{damage}; using the checkpoint before it"] if damage else []
        notes.append(f"Resuming {path} after {checkpoint.state.progress.epochs:,} epochs")
        clock.load_kernels()
        left = plan.time and plan.time - checkpoint.charged_seconds
        with closing(
            open_site(workers, address, _length(left, observer), observer.command)
        ) as site:
            return Supervisor(checkpoint, spec, problem, site, writer, observer, clock).run(notes)


def _require_same(
    plan: Plan, spec: Spec, settings: SearchSettings, seed: int, islands: int | None
) -> None:
    """A requeued job must be the job that it was."""
    for what, same in {
        "other data": plan.data_checksum == files.checksum(files.arrays_of(spec.data)),
        "other settings": (msgspec.json.encode(plan.kind_settings), plan.settings)
        == (msgspec.json.encode(spec.settings), settings),
        "another seed": plan.seed == seed,
        "another number of islands": islands in (None, plan.islands),
    }.items():
        if not same:
            raise InputError(f"the run in --out was started with {what}; choose another --out")


def _length(seconds: float | None, observer: Observer) -> float | None:
    """How long the run counts as, when it is decided whether to start a Ray."""
    return math.inf if observer.detached else seconds if observer.may_start_ray else None


def _observer(progress: bool | Observer) -> Observer:
    if isinstance(progress, Observer):
        return progress
    return Printer() if progress else Observer()


def _several(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _check_islands(islands: int | None, settings: SearchSettings) -> None:
    if islands and islands % len(troop_roles(settings)):
        raise InputError(f"--islands must be a multiple of 4 for troops of pools, not {islands}")


def _enough_islands(workers: int, settings: SearchSettings) -> int:
    troop = len(troop_roles(settings))
    return 1 if troop == 1 else min(-(-workers // troop) * troop, MAX_ISLANDS)


def _pack_guesses(guesses: list[str], problem: Problem) -> bytes:
    programs = from_words([problem.parse(guess) for guess in guesses], problem.width)
    programs.info["id"] = -2 - np.arange(len(guesses))
    programs.info["variation"] = problem.variations.index("guess")
    return pack(programs)
