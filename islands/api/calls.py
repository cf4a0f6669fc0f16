"""The call that starts a search."""

import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.problem import Problem, Spec
from engine.programs import from_words, pack
from islands.api.clock import Clock
from islands.api.launch import checked_workers, length_of, observer_for, site_for
from islands.api.opening import opening_problem_files
from islands.api.repeat import command_arguments
from islands.api.resuming import carry_on, reopen, require_same
from islands.api.supervisor import Supervisor
from islands.archipelago.checkpoint import Checkpoint, Plan
from islands.archipelago.coordinator import first_state
from islands.archipelago.settings import MAX_ISLANDS, SearchSettings
from islands.archipelago.topology import troop_roles
from islands.inputs import limits
from islands.inputs.code import Gatherer
from islands.inputs.fitness import read_fitness
from islands.inputs.problem_files import ProblemFile
from islands.inputs.problems import read_problem
from islands.inputs.settings import DEFAULT_RECIPE, read_config, resolve
from islands.inputs.table import Reading
from islands.inputs.text import read_guess
from islands.outputs import directory as files
from islands.outputs.progress import Observer
from islands.outputs.result import Result


@opening_problem_files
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
    fitness: str | Callable[..., Any] | None = None,
    variables: str | Sequence[str] | None = None,
    time: float | str | None = None,
    epochs: int | None = None,
    stop_at: float | str | None = None,
    seed: int | None = None,
    recipe: str = DEFAULT_RECIPE,
    islands: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    operators: str | Sequence[str | Callable[..., float]] | None = None,
    max_size: int | None = None,
    guess: str | Sequence[str] = (),
    loss: str | Callable[..., float] | None = None,
    set: Mapping[str, Any] | None = None,
    config: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: bool | Observer = False,
) -> Result:
    """Searches for a program. The options are those of the command `islands run`.

    `problem` may also be a DataFrame or a dictionary of columns, or a function that draws a case
    of an exercise. `fitness`, `loss` and each of `operators` may be a function. Nothing is written
    unless `out` names a directory, and nothing is printed unless `progress` is true.
    """
    observer = observer_for(progress)
    clock = Clock(observer)
    seconds, epochs = limits.seconds(time), limits.whole("--epochs", epochs, 1)
    seconds = limits.DEFAULT_SECONDS if seconds is None and epochs is None else seconds
    seed = limits.whole("--seed", seed, 0)
    if resume and out is None:
        raise InputError("--resume needs --out, the directory to start or carry on")
    with ExitStack() as stack:
        earlier = None
        if out and resume and files.holds_run(Path(out)):
            earlier = stack.enter_context(reopen(Path(out), clock))
        if seed is None:
            seed = earlier.plan.seed if earlier else secrets.randbelow(2**32)
        islands = limits.whole("--islands", islands, 1, MAX_ISLANDS)
        workers = checked_workers(workers, address)
        if out is not None and not earlier:
            files.require_unused(Path(out))
        named = {"operators": operators, "max_size": max_size, "loss": loss}
        chosen = (read_config(Path(config)) if config else {}) | dict(set or {})
        chosen |= {name: value for name, value in named.items() if value is not None}
        preset = problem.settings if isinstance(problem, ProblemFile) else {}
        code = Gatherer()
        ranges, guesses = _several(range), _several(guess)

        reading = Reading(decimal, encoding, sheet)
        with clock.may_compile():
            plain = code.settings(preset | chosen)
            if fitness is None and variables is None:
                source = read_problem(problem, target, columns, exclude, formula, ranges, reading)
            else:
                tabular = (target, columns, exclude, formula, test, plain.get("loss"))
                source = read_fitness(problem, code.fitness(fitness), variables, ranges, tabular)
            if test is not None:
                from islands.inputs.holdout import hold_out

                source = hold_out(source, test, seed, reading)
        kind_settings, settings = resolve(source.kind, recipe, plain)
        _check_islands(islands, settings)
        texts = [read_guess(guess) for guess in guesses]
        data = source.data | ({"guesses": texts} if texts else {}) | code.record(source.data)
        spec = Spec(source.kind, data, kind_settings, code.functions)
        with clock.may_compile(), clock.searching():
            built = spec.build()
        stop_loss = limits.stop_loss(stop_at, built.good_enough)
        with clock.may_compile():
            packed_guesses = _pack_guesses(texts, built)
        options = {"target": target, "columns": columns, "exclude": exclude, "formula": formula}
        options |= {"test": "TEST" if hasattr(test, "items") else test}
        options |= {"decimal": decimal, "encoding": encoding, "sheet": sheet}
        options |= {"stop_at": None if stop_at is None else str(stop_at)}
        options |= {"fitness": fitness, "variables": variables}
        arguments = command_arguments(problem, options, ranges, guesses, recipe, chosen)
        if earlier:
            require_same(earlier.plan, spec, settings, seed, islands)
            earlier = earlier.using(spec, built)
            return carry_on(earlier, workers, address, observer, clock)

        clock.load_kernels()
        length = length_of(spec, seconds)
        site = stack.enter_context(closing(site_for(workers, address, length, observer)))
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
