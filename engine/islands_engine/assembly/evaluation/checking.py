"""Tests a program on an exercise, and says what is wrong with it."""

from typing import NamedTuple

import numpy as np

from islands_engine.assembly.evaluation.cases import FREE
from islands_engine.assembly.evaluation.plan import Planner
from islands_engine.assembly.evaluation.scoring import evaluate
from islands_engine.assembly.exercise import Exercise
from islands_engine.assembly.machine.interpreter import EXPLANATIONS, execute
from islands_engine.assembly.settings import Settings


class Check(NamedTuple):
    cases: int
    wrong: int
    worst_cycles: int
    example: np.ndarray  # a case that it gets wrong, or else the first
    complaint: str | None  # None if the program is correct


def check(code: np.ndarray, exercise: Exercise) -> Check:
    tally = evaluate(code, Planner(exercise, Settings()).final).tally
    example = exercise.cases[tally.first_wrong if tally.wrong else 0]
    complaint = _complaint(code, example, exercise.cycles) if tally.wrong else None
    return Check(
        tally.runs, tally.wrong, tally.worst, example, exercise.objection(code) or complaint
    )


def _complaint(code: np.ndarray, case: np.ndarray, limit: int) -> str:
    end = execute(code, case["registers"], case["memory"], limit)
    if end.error:
        return EXPLANATIONS[end.error]
    wanted = case["wanted_registers"]
    for register in np.flatnonzero((wanted != FREE) & (wanted != end.registers)):
        return f"leaves R{register} = {end.registers[register]}, not {wanted[register]}"
    wanted = case["wanted_memory"]
    address = np.flatnonzero((wanted != end.memory) & (case["checked"] != 0))[0]
    return f"leaves byte {address} = {end.memory[address]}, not {wanted[address]}"
