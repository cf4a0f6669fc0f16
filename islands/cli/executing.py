"""The command that runs a listing: `exec`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from islands.cli.printing import emit, json_option
from islands.inputs.limits import whole
from islands.outputs.terminal.memory import memory_lines
from islands.outputs.terminal.summary import count
from islands_engine.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from islands_engine.assembly.evaluation.checking import Check

WRONG = 1  # the exit status of a check that fails
CHECK_SEED = 1  # a search draws its cases with 0


@click.command("exec")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--register", multiple=True, metavar="R0=5", help="A register to set first.")
@click.option("--memory", multiple=True, metavar="0=1,2,3", help="Bytes to put at an address.")
@click.option("--cycles", type=int, help="The limit in cycles; by default 5,000.")
@click.option("--check", metavar="EXERCISE", help="Test it on a built-in exercise or your own.")
@click.option("--seed", type=int, default=CHECK_SEED, help="Chooses the cases that --check draws.")
@click.option("--trace", is_flag=True, help="Show each cycle; with --check, of a wrong case.")
@json_option
def execute(
    file: Path,
    register: tuple[str, ...],
    memory: tuple[str, ...],
    cycles: int | None,
    check: str | None,
    seed: int,
    trace: bool,
    as_json: bool,
) -> int:
    """Run a listing of machine code."""
    from islands.inputs.exercises.files import read_exercise
    from islands.inputs.exercises.listings import read_inputs, read_listing
    from islands_engine.assembly.evaluation import checking
    from islands_engine.assembly.exercise import as_exercise
    from islands_engine.assembly.machine import interpreter

    code, inputs = read_listing(file), read_inputs(register, memory)
    limit = whole("--cycles", cycles, 1, interpreter.MAX_CYCLES) or interpreter.DEFAULT_CYCLES
    if check is None:
        emit(as_json, *_run(code, inputs, limit, trace))
        return 0
    if register or memory or cycles:
        raise InputError("--check takes the inputs and the limit in cycles from the exercise")
    exercise = as_exercise(read_exercise(check, seed)[1])
    found = checking.check(code, exercise)
    inputs = found.example["registers"], found.example["memory"]
    document, lines = _run(code, inputs, exercise.cycles, trace, exercise.picture)
    document["check"] = {
        "correct": not found.complaint,
        "cases": found.cases,
        "wrong": found.wrong,
        "cycles": found.worst_cycles,
        "complaint": found.complaint,
        "given": {"registers": inputs[0].tolist(), "memory": inputs[1].tolist()},
    }
    emit(as_json, document, [*_verdict(found), *(lines if trace or found.wrong else [])])
    return WRONG if found.complaint else 0


def _run(
    code: "np.ndarray", inputs: tuple[Any, Any], limit: int, trace: bool, picture: int = 0
) -> tuple[dict[str, Any], list[str]]:
    from islands_engine.assembly.machine import interpreter
    from islands_engine.assembly.machine.tracing import steps

    end = interpreter.execute(code, *inputs, limit)
    document = {
        "registers": end.registers.tolist(),
        "memory": end.memory.tolist(),
        "cycles": end.cycles,
        "error": end.error,
    }
    lines = []
    if trace:
        document["trace"] = [step._asdict() for step in steps(code, *inputs, limit)]
        lines = [_step_line(**step) for step in document["trace"]]
    ending = f"Error: it {interpreter.EXPLANATIONS[end.error]}," if end.error else "Halted"
    used = list(end.memory.tobytes().rstrip(b"\0"))
    lines += [f"{ending} after {count(end.cycles, 'cycle')}."]
    return document, [*lines, _registers_line(end.registers), *memory_lines(used, picture)]


def _step_line(cycle: int, address: int, instruction: str, changes: dict[str, int]) -> str:
    changed = " ".join(f"{name}={value}" for name, value in changes.items())
    return f"{cycle:>5}  {address:>4} : {instruction:<16} {changed}".rstrip()


def _registers_line(registers: Any) -> str:
    return " ".join(f"R{index}={value}" for index, value in enumerate(registers))


def _verdict(found: "Check") -> list[str]:
    cases = count(found.cases, "case")
    if not found.complaint:
        return [f"Correct on {cases}, in at most {found.worst_cycles:,} cycles."]
    if not found.wrong:
        return [f"Not correct: it {found.complaint}."]
    return [
        f"Wrong on {found.wrong:,} of {cases}. Given",
        _registers_line(found.example["registers"]),
        *memory_lines(found.example["memory"].tolist()),
        f"it {found.complaint}.",
    ]
