"""The Problem protocol for machine code."""

import functools
from typing import Any

import msgspec
import numpy as np

from islands_engine.assembly.evaluation.plan import EvaluationPlan, Planner
from islands_engine.assembly.evaluation.scoring import SAMPLE_SHARE, evaluate, screen
from islands_engine.assembly.exercise import Exercise, as_exercise, instruction_names
from islands_engine.assembly.machine.instructions import BRANCH, STRIDE, decode, is_instruction
from islands_engine.assembly.machine.interpreter import execute
from islands_engine.assembly.machine.listing import listing, parse
from islands_engine.assembly.settings import Settings
from islands_engine.assembly.styles import style_of
from islands_engine.assembly.variation.breeding import SPARE_WORDS, VARIATIONS, breed
from islands_engine.assembly.variation.sampler import InstructionSampler, SamplerFactory
from islands_engine.errors import InputError
from islands_engine.problem import Answer
from islands_engine.programs import Matings, Programs, unmated, words

# In units of work.
_PER_CHILD, _PER_INSTRUCTION, _PER_RUN, _PER_CYCLE = 50, 10, 40, 2
_TYPICAL_CYCLES = 100
_ENOUGH_WRONG = 64  # cases, from which a finalist's loss can be estimated
_ERAS_KEPT = 128  # each troop in this process is in its own


class MachineCodeProblem:
    variations: tuple[str, ...] = VARIATIONS
    good_enough, is_metered = 0.0, False

    def __init__(self, data: dict[str, Any], settings: Settings) -> None:
        if not any(settings.variation_odds):
            raise InputError("variation_odds cannot all be 0")
        self.exercise = exercise = _narrowed(as_exercise(data), settings.operators)
        self.max_size, self.width = settings.max_size, settings.max_size + SPARE_WORDS
        self.samplers, self.planner = (
            SamplerFactory(exercise, settings),
            Planner(exercise, settings),
        )
        self._era = functools.lru_cache(_ERAS_KEPT)(self._new_era)
        searched = exercise.searched
        # Cleaning up costs about as much as one run, so with one case it waits for a good result.
        self.tidy = len(searched) > 1
        self.sampled = len(searched) > settings.sample

        values = max(self.planner.most_asked, 1) * min(settings.sample, len(searched))
        self.least_useful = SAMPLE_SHARE / values / 2  # one right value, less what its size costs
        self.facts = {"cases": len(searched), "fresh_cases": exercise.fresh, "loss": "shortfall"}
        self.summary = (
            f"Instructions: {', '.join(exercise.instructions)}; {exercise.registers} registers;"
            f" size up to {self.max_size}"
        )
        self._rows: dict[bytes, dict[str, Any]] = {}

    def _new_era(self, era: int) -> tuple[InstructionSampler, EvaluationPlan]:
        rng = np.random.default_rng(era)
        style = style_of(era, self.sampled, rng)
        return self.samplers.sampler(style, rng), self.planner.plan(style, rng)

    def generate(self, children: Programs, stream: np.ndarray, era: int) -> int:
        sampler, matings = self._era(era)[0], unmated(len(children.info))
        return _breeding_work(children, breed(children, matings, children, sampler, True, stream))

    def breed(
        self, parents: Programs, matings: Matings, children: Programs, stream: np.ndarray, era: int
    ) -> int:
        written = breed(parents, matings, children, self._era(era)[0], self.tidy, stream)
        return _breeding_work(children, written)

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        return _work(*screen(programs, high, self._era(era)[1]))

    def confirm(self, programs: Programs) -> int:
        work = 0
        for index, info in enumerate(programs.info):
            loss, score, tally = evaluate(words(programs, index), self.planner.final, _ENOUGH_WRONG)
            info["size"], info["loss"], info["score"] = info["length"], loss, score
            work += _work(tally.cycles, tally.runs)
        return work

    def confirm_work(self, programs: Programs) -> int:
        """A wrong program is soon found out. Any other may use all its cycles on every case."""
        right = int(np.count_nonzero(programs.info["loss"] == 0))
        wrong = (len(programs.info) - right) * _ENOUGH_WRONG * _work(_TYPICAL_CYCLES, 1)
        return wrong + right * len(self.exercise.cases) * _work(self.exercise.cycles, 1)

    def check(self, programs: Programs) -> None:
        lengths = programs.info["length"]
        code = programs.code[np.arange(self.width) < lengths[:, None]]
        distinct = np.unique(code)
        if not (
            np.all((lengths > 0) & (lengths <= self.max_size))
            and all(map(is_instruction, distinct.tolist()))
            and _branches_land(code, lengths.repeat(lengths))
        ):
            raise InputError("a stored program is not valid machine code")
        if objection := self.exercise.objection(distinct):
            raise InputError(f"a stored program {objection}")

    def migrate(self, programs: Programs, format: int) -> None:
        pass

    def parse(self, text: str) -> np.ndarray:
        try:
            code = parse(text)
        except InputError as error:
            raise InputError(f"in the guess, {error}") from None
        if not 0 < len(code) <= self.max_size:
            raise InputError(f"a guess has 1 to {self.max_size} instructions, not {len(code)}")
        if not _branches_land(code, len(code)):
            raise InputError("the guess has a branch to neither an instruction nor its end")
        if objection := self.exercise.objection(code):
            raise InputError(f"the guess {objection}")
        return code

    def text(self, words: np.ndarray) -> str:
        return listing(words)

    def answer(self, hall: Programs) -> Answer:
        earlier, self._rows = self._rows, {}
        front: list[dict[str, Any]] = []
        for index in range(len(hall.info)):
            key = (code := words(hall, index)).tobytes()
            self._rows[key] = row = earlier.get(key) or self._row(code)
            # A larger correct program is in the hall only if it is quicker and that counts first.
            if not front or row["loss"] < front[-1]["loss"] or row["loss"] == 0:
                front.append(row)
        return Answer(front, front[-1] if front else None)

    def _row(self, code: np.ndarray) -> dict[str, Any]:
        """`memory` is what it leaves in the first case, as far as there is anything to see."""
        loss, _, tally = evaluate(code, self.planner.final)
        case = self.exercise.cases[0]
        memory = execute(code, case["registers"], case["memory"], self.exercise.cycles).memory
        extent = np.flatnonzero(memory | case["memory"] | case["wanted_memory"]).max(initial=-1) + 1
        row = {"program": listing(code), "loss": loss, "size": len(code), "cycles": tally.worst}
        row |= {"claim": self._claim(tally.wrong), "memory": memory[:extent].tolist()}
        return row | ({"picture": self.exercise.picture} if self.exercise.picture else {})

    def _claim(self, wrong: int) -> str:
        total, fresh = len(self.exercise.cases), self.exercise.fresh
        if wrong:
            return f"wrong on {wrong:,} of {total:,} case{'s' * (total > 1)}"
        found = "quickest found" if self.planner.final.quickest else "shortest found"
        if fresh:
            return f"{found}; right on {total - fresh:,} cases searched and {fresh:,} fresh ones"
        return f"{found}; fits the {total:,} given case{'s' * (total > 1)}"


def _breeding_work(children: Programs, instructions: int) -> int:
    return _PER_CHILD * len(children.info) + _PER_INSTRUCTION * instructions


def _work(cycles: int, runs: int) -> int:
    return _PER_CYCLE * cycles + _PER_RUN * runs


def _narrowed(exercise: Exercise, operators: tuple[str, ...]) -> Exercise:
    names = instruction_names(operators or exercise.instructions)
    for name in names:
        if name not in exercise.instructions:
            raise InputError(f"the exercise does not allow {name}")
    return msgspec.structs.replace(exercise, instructions=names)


def _branches_land(code: Any, lengths: np.ndarray | int) -> bool:
    """`lengths` has that of each word's program."""
    operation, _, _, number = decode(code)
    astray = (number % STRIDE != 0) | (number > STRIDE * lengths)
    return not np.any((operation & BRANCH != 0) & astray)
