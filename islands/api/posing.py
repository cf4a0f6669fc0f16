"""From the options of `run` to a problem that is ready to be searched."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from islands.api.clock import Clock
from islands.api.repeat import command_arguments
from islands.archipelago.settings import SearchSettings
from islands.inputs import limits
from islands.inputs.code import OwnFunctions
from islands.inputs.constraints import TRENDS, plain_constraints, plain_formula
from islands.inputs.fitness import read_fitness
from islands.inputs.measures import Measures
from islands.inputs.problem_files import ProblemFile
from islands.inputs.problems import Source, read_problem
from islands.inputs.python_files import is_python_file
from islands.inputs.settings import DEFAULT_RECIPE, read_config, resolve
from islands.inputs.table import Reading
from islands.inputs.text import read_guess
from islands_engine.errors import InputError
from islands_engine.problem import Problem, Spec
from islands_engine.programs import from_words, pack

_SETTINGS = ("operators", "max_size", "loss", "form", *TRENDS, "max_constants")  # with an option
_WEIGHING = ("weights", "sigma")
_MEASURES = (*_WEIGHING, "units")  # options that may stand among settings
# These say how to run and not what the problem is, so a problem file has no say in them.
_RUNNING = (
    "time",
    "epochs",
    "seed",
    "islands",
    "workers",
    "address",
    "isolate",
    "out",
    "resume",
    "progress",
)
_NOT_FROM_A_FILE = {"problem", "config", "set", *_RUNNING, *_SETTINGS, *_MEASURES}


class Posed(NamedTuple):
    source: Source
    spec: Spec
    problem: Problem
    settings: SearchSettings
    stop_at: float
    guesses: bytes
    arguments: list[str]  # of the command that poses it again


def pose(typed: SimpleNamespace, seed: int, clock: Clock) -> Posed:
    """`typed` holds every argument of `run`."""
    code, chosen = OwnFunctions(), _chosen(typed)
    with clock.may_compile():
        given, preset = _with_problem_file(typed)
        plain = code.settings(_over(preset, chosen))
        named = {name: plain.pop(name, None) for name in _MEASURES}
        measures = Measures(**named, yes_no=plain.get("loss") == "logistic")
        source = _read(given, measures, code, plain.get("loss"), seed)
    variables = source.data.get("variables", {})
    plain = plain_constraints(plain, variables)
    kind_settings, settings = resolve(source.kind, given.recipe or DEFAULT_RECIPE, plain)
    if "table" in source.data:
        from islands.inputs.weights import weigh

        weigh(source.data, kind_settings["loss"])
    texts = [plain_formula(read_guess(guess), variables) for guess in _several(given.guess)]
    data = source.data | ({"guesses": texts} if texts else {}) | code.record(source.data)
    spec = Spec(source.kind, data, kind_settings, code.functions)
    with clock.may_compile():
        with clock.searching():
            problem = spec.build()
        packed = _pack_guesses(texts, problem)
    chosen |= {name: plain[name] for name in ("costs", *TRENDS) if name in chosen}
    stop_at = limits.stop_loss(given.stop_at, problem.good_enough)
    return Posed(source, spec, problem, settings, stop_at, packed, _arguments(typed, chosen))


def _chosen(typed: SimpleNamespace) -> dict[str, Any]:
    """The settings in the user's options."""
    config = read_config(Path(typed.config)) if typed.config else {}
    named = {name: getattr(typed, name) for name in (*_SETTINGS, *_MEASURES)}
    named = {name: value for name, value in named.items() if not _is_left_out(value)}
    return _over(_over(config, dict(typed.set or {})), named)


def _with_problem_file(typed: SimpleNamespace) -> tuple[SimpleNamespace, dict[str, Any]]:
    """The options, with a problem file's for those that were left out, and its settings."""
    if not (is_python_file(typed.problem) and Path(typed.problem).is_file()):
        return typed, {}
    file = ProblemFile(Path(typed.problem), vars(typed).keys() - _NOT_FROM_A_FILE)
    filled = {name: v for name, v in file.options.items() if _is_left_out(getattr(typed, name))}
    return SimpleNamespace(**vars(typed) | filled | {"problem": file}), dict(file.settings)


def _is_left_out(value: Any) -> bool:
    return value is None or (isinstance(value, tuple) and not value)


def _over(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    """Weights take the place of uncertainties, and the other way round."""
    replaced = _WEIGHING if upper.keys() & _WEIGHING else ()
    return {name: value for name, value in lower.items() if name not in replaced} | upper


def _read(
    given: SimpleNamespace, measures: Measures, code: OwnFunctions, loss: Any, seed: int
) -> Source:
    reading = Reading(given.decimal, given.encoding, given.sheet, given.missing)
    ranges = _several(given.range)
    columns = given.target, given.columns, given.exclude
    if given.fitness is not None or given.variables is not None:
        if measures.are_given:
            raise InputError("a fitness has no table, so it takes no weights, sigma or units")
        tabular = (*columns, given.formula, given.test, loss)
        name = code.fitness(given.fitness)
        return read_fitness(given.problem, name, given.variables, ranges, tabular)
    source = read_problem(given.problem, *columns, given.formula, ranges, reading, measures)
    if given.test is None:
        return source
    from islands.inputs.holdout import hold_out

    return hold_out(source, given.test, seed, reading)


def _arguments(typed: SimpleNamespace, chosen: dict[str, Any]) -> list[str]:
    same = "target columns exclude formula test decimal encoding sheet fitness variables recipe"
    options = {name: getattr(typed, name) for name in same.split()}
    options |= {"missing": ",".join(Reading(missing=typed.missing).marks()) or None}
    options |= {"test": "TEST"} if hasattr(typed.test, "items") else {}
    options |= {} if typed.stop_at is None else {"stop_at": str(typed.stop_at)}
    options |= {name: chosen.get(name) for name in _MEASURES}
    repeated = [(name, v) for name in ("range", "guess") for v in _several(getattr(typed, name))]
    settings = {name: value for name, value in chosen.items() if name not in _MEASURES}
    return command_arguments(typed.problem, [*options.items(), *repeated], settings)


def _several(given: Any) -> list[str]:
    return [given] if isinstance(given, str) else list(() if given is None else given)


def _pack_guesses(guesses: list[str], problem: Problem) -> bytes:
    programs = from_words([problem.parse(guess) for guess in guesses], problem.width)
    programs.info["id"] = -2 - np.arange(len(guesses))
    programs.info["variation"] = problem.variations.index("guess")
    return pack(programs)
