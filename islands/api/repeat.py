"""The command that repeats a run."""

import itertools
import os
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from islands.archipelago.checkpoint import Plan
from islands.archipelago.state import RunState, Stage
from islands.inputs.code.functions import STAND_IN, spelt
from islands.inputs.columns.measures import HEADINGS
from islands.inputs.pairs import read_pairs
from islands.kinds.base import Kind
from islands.kinds.registry import Absent, stored_kind
from islands_engine.setting import as_text

AGAIN = "runs/again"


def command_arguments(
    problem: Any, options: Iterable[tuple[str, Any]], settings: Mapping[str, Any]
) -> list[str]:
    """A table that came from memory is written as `TABLE`, and a function as `EXERCISE.py`."""
    named = isinstance(problem, str | os.PathLike)
    pairs = [
        (name, _units_text(value) if name == "units" else spelt(name, value))
        for name, value in options
        if value is not None
    ]
    pairs += [("set", f"{name}={as_text(spelt(name, value))}") for name, value in settings.items()]
    stand_in = "EXERCISE.py" if callable(problem) else "TABLE"
    arguments = [] if problem is None else [os.fspath(problem) if named else stand_in]
    for name, value in pairs:
        arguments += [f"--{name.replace('_', '-')}", as_text(value)]
    return arguments


def kind_arguments(kind: Kind[Any], given: Any) -> list[str]:
    """A kind that came from memory, and is not installed, is written as its class in `CODE.py`."""
    if isinstance(given, str):
        return ["--kind", given]
    is_absent = isinstance(stored_kind(kind.name), Absent)
    return ["--kind", f"{STAND_IN}:{type(kind).__name__}" if is_absent else kind.name]


def _units_text(units: Any) -> list[str]:
    pairs = read_pairs("--units", units, HEADINGS).items()
    return [text if name is None else f"{name}={text}" for name, text in pairs if text is not None]


def repeat_command(plan: Plan, state: RunState) -> str:
    """A run that was changed on the way takes a `resume` for each change."""
    stages = [*state.stages, Stage(state.progress.epochs, plan.islands, [])]
    fixed = ["--seed", plan.seed, "--islands", stages[0].islands]
    first = ["run", *plan.arguments, *fixed, "--epochs", max(stages[0].epochs, 1)]
    commands = [first + ["--out", AGAIN] * bool(state.stages)]
    code = ["--code", STAND_IN] * bool(plan.data.get("code"))
    code += next(
        ([*pair] for pair in itertools.pairwise(plan.arguments) if pair[0] == "--kind"), []
    )
    for before, stage in itertools.pairwise(stages):
        commands.append(
            ["resume", AGAIN, *code, *before.change, "--epochs", stage.epochs - before.epochs]
        )
    return " && ".join(shlex.join(["islands", *map(str, words)]) for words in commands)
