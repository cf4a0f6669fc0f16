"""Builds the problem: from the options of `run` to something that is ready to be searched."""

import os
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from islands.api.repeat import command_arguments
from islands.api.supervision.clock import Clock
from islands.archipelago.settings import SearchSettings
from islands.inputs import limits
from islands.inputs.code.functions import CustomFunctions
from islands.inputs.code.problem_files import ProblemFile
from islands.inputs.code.python_files import is_python_file
from islands.inputs.exercises.builtin import EXERCISES
from islands.inputs.options import Options, Source, several
from islands.inputs.table import Reading
from islands.inputs.text import read_guess
from islands.kinds.base import Kind, Spec
from islands.kinds.registry import BUILT_IN, stored_kind
from islands.kinds.settings import DEFAULT_RECIPE, read_config, resolve
from islands_engine.errors import InputError
from islands_engine.problem import FITNESS, Problem
from islands_engine.programs import from_words, pack

_TRENDS = ("rising", "falling")
_SETTINGS = ("operators", "max_size", "loss", "form", *_TRENDS, "max_constants")  # with an option
_WEIGHING = ("weights", "sigma")
_MEASURES = (*_WEIGHING, "units")  # options that may stand among settings
_ONLY_IF_TAKEN = (
    *"target columns exclude test formula range fitness variables".split(),
    *_MEASURES,
)
_NOT_FROM_A_FILE = {"problem", "config", "set", "seed", *_SETTINGS, *_MEASURES}


class Built(NamedTuple):
    source: Source[Any]
    spec: Spec
    problem: Problem
    settings: SearchSettings
    stop_at: float
    guesses: bytes
    arguments: list[str]  # of the command that builds it again


def build_problem(typed: Options, kind: Kind[Any] | None, seed: int, clock: Clock) -> Built:
    """With no `kind`, it is whichever of the built-in ones the problem is for."""
    code, chosen = CustomFunctions(), _chosen(typed)
    with clock.may_compile():
        given, preset = typed, dict[str, Any]()
        if kind is None or kind.name in BUILT_IN:
            given, preset = _with_problem_file(typed)
            kind = stored_kind(_built_in_kind(given), kind)
        _require_taken(given, kind)
        plain = code.settings(_over(preset, chosen))
        measures = {name: plain.pop(name, None) for name in _MEASURES if name in kind.takes}
        fitness = code.fitness(given.fitness) if FITNESS in kind.takes else None
        given = replace(given, **measures, fitness=fitness, loss=plain.get("loss"), seed=seed)
        source = kind.read(given)
    plain = kind.plain_settings(plain, source.data)
    kind_settings, settings = resolve(kind, given.recipe or DEFAULT_RECIPE, plain)
    texts = [kind.plain_guess(read_guess(guess), source.data) for guess in several(given.guess)]
    data = dict(source.data if isinstance(source.data, Mapping) else vars(source.data))
    data |= {key: v for key, v in {"guesses": texts, "code": code.fingerprints()}.items() if v}
    spec = Spec(kind, data, kind_settings, code.functions)
    with clock.may_compile():
        with clock.searching():
            problem = spec.build()
        packed = _pack_guesses(texts, problem)
    chosen |= {name: plain[name] for name in ("costs", *_TRENDS) if name in chosen}
    stop_at = limits.stop_loss(given.stop_at, problem.good_enough)
    arguments = _arguments(typed, chosen, measures)
    return Built(source, spec, problem, settings, stop_at, packed, arguments)


def _chosen(typed: Options) -> dict[str, Any]:
    """The settings in the user's options."""
    config = read_config(Path(typed.config)) if typed.config else {}
    named = {name: getattr(typed, name) for name in (*_SETTINGS, *_MEASURES)}
    named = {name: value for name, value in named.items() if not _is_left_out(value)}
    return _over(_over(config, dict(typed.set or {})), named)


def _with_problem_file(typed: Options) -> tuple[Options, dict[str, Any]]:
    """The options, with a problem file's for those that were left out, and its settings."""
    if not (is_python_file(typed.problem) and Path(typed.problem).is_file()):
        return typed, {}
    known = {field.name for field in fields(Options)} - _NOT_FROM_A_FILE
    file = ProblemFile(Path(typed.problem), known)
    filled = {name: v for name, v in file.options.items() if _is_left_out(getattr(typed, name))}
    return replace(typed, **filled, problem=file), dict(file.settings)


def _built_in_kind(given: Options) -> str:
    if given.fitness is not None or given.variables is not None:
        return FITNESS
    if isinstance(problem := given.problem, str | os.PathLike):
        is_exercise = problem in EXERCISES or Path(problem).suffix.lower() in (".toml", ".py")
    else:
        is_exercise = problem.is_exercise if isinstance(problem, ProblemFile) else callable(problem)
    return "assembly" if is_exercise else "formulas"


def _require_taken(given: Options, kind: Kind[Any]) -> None:
    for name in _ONLY_IF_TAKEN:
        is_empty = isinstance(value := getattr(given, name), tuple | list | dict) and not value
        if not (name in kind.takes or value is None or is_empty):
            raise InputError(f"--{name} does not go with {kind.noun}")


def _is_left_out(value: Any) -> bool:
    return value is None or (isinstance(value, tuple) and not value)


def _over(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    """Weights take the place of uncertainties, and the other way round."""
    replaced = _WEIGHING if upper.keys() & _WEIGHING else ()
    return {name: value for name, value in lower.items() if name not in replaced} | upper


def _arguments(typed: Options, chosen: dict[str, Any], measures: Collection[str]) -> list[str]:
    same = "target columns exclude formula test decimal encoding sheet fitness variables recipe"
    options = {name: getattr(typed, name) for name in same.split()}
    options |= {"missing": ",".join(Reading(missing=typed.missing).marks()) or None}
    options |= {"test": "TEST"} if hasattr(typed.test, "items") else {}
    options |= {} if typed.stop_at is None else {"stop_at": str(typed.stop_at)}
    options |= {name: chosen.get(name) for name in measures}
    repeated = [(name, v) for name in ("range", "guess") for v in several(getattr(typed, name))]
    settings = {name: value for name, value in chosen.items() if name not in measures}
    return command_arguments(typed.problem, [*options.items(), *repeated], settings)


def _pack_guesses(guesses: list[str], problem: Problem) -> bytes:
    programs = from_words([problem.parse(guess) for guess in guesses], problem.width)
    programs.info["id"] = -2 - np.arange(len(guesses))
    programs.info["variation"] = problem.variations.index("guess")
    return pack(programs)
