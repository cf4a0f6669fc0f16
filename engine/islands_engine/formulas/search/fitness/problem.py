"""The Problem protocol for formulas that the user's function judges."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from islands_engine.chance import spawn
from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.cases import lay_out
from islands_engine.formulas.model.grammar import GRAFT, GUESS, LOOSEN, SUM
from islands_engine.formulas.model.model import Model
from islands_engine.formulas.objectives.fitness import Judge
from islands_engine.formulas.search.fitness.merit import (
    loss_to_score,
    merits,
    score_of,
    size_and_niche,
)
from islands_engine.formulas.search.fitness.trial import Trial, tunable
from islands_engine.formulas.selection.recommendation import recommend
from islands_engine.formulas.settings import Settings
from islands_engine.formulas.tree.nodes import MAX_SIZE
from islands_engine.formulas.variation.breeding import breed, generate
from islands_engine.formulas.variation.unguided import mutate_unguided
from islands_engine.problem import FITNESS, Answer, Code, level_of
from islands_engine.programs import (
    FAILED,
    NOBODY,
    Matings,
    Programs,
    blank,
    from_words,
    join,
    part,
    words,
)

_OPENING = 256  # candidates that must all lose before the run is given up
_MOST_DRAWN = 4096  # in search of some that obey the constraints
_POINTS = 64  # across each range
_ALWAYS_TUNED = (SUM, GRAFT, LOOSEN, GUESS)  # their new constants are mere starting values
_WORTH_TUNING = 4  # others are if their loss is within this factor of the record, or their parent's
_ROOM = (20, 28, 48, MAX_SIZE)  # the size limits of eras, by how many times 2 divides their number
_SIGNIFICANT = 3  # standard errors
_NEAR = 1.5  # tuning goes on while it may come within this factor of the record


class FitnessProblem:
    variations = Model.variations
    least_useful, is_metered = 0.0, True

    def __init__(self, data: dict[str, Any], model: Model, fitness: Callable[..., Any]) -> None:
        self.model, self.settings, self.judge = model, model.settings, Judge(fitness, model)
        self.width, self.max_size, self.summary = model.width, model.max_size, model.summary
        self.check, self.parse, self.text = model.check, model.parse, model.text
        self.good_enough, self.migrate = self.settings.solved_below, model.migrate
        model.learn(_across(data.get("ranges", {}), model))
        guesses = [model.parse(str(text)) for text in data.get("guesses", ())]
        # Large formulas can approximate anything and would crowd out a small law, so most eras
        # breed only small ones.
        start = max([model.grammar["blank_length"] - 1, *map(len, guesses)])
        self._grammars = [model.grammar.copy() for _ in _ROOM]
        for grammar, room in zip(self._grammars, _ROOM, strict=True):
            grammar["max_size"] = min(self.max_size, start + room)
        self.opening = self._opening(guesses)

        target = "f" if "f" not in model.names else "candidate"
        self.facts = {"target": target, "variables": model.variables, "loss": FITNESS} | model.facts
        if operators := {name: mark for name, mark in data["code"].items() if name != FITNESS}:
            self.facts["code"] = operators  # all that it takes to evaluate the answer

    def generate(self, children: Programs, stream: np.ndarray, era: int) -> int:
        generate(children, grammar := self._grammar_of(era), stream)
        mutate_unguided(children, grammar, stream)
        return 0

    def breed(
        self, parents: Programs, matings: Matings, children: Programs, stream: np.ndarray, era: int
    ) -> int:
        if self.judge.passed is None:  # as in a run that was resumed
            mother = matings["mother"][0]
            if mother != NOBODY and not parents.info["flags"][mother] & FAILED:
                self.judge.passed = words(parents, mother).copy()
        breed(parents, matings, children, grammar := self._grammar_of(era), stream)
        mutate_unguided(children, grammar, stream)
        return 0

    def _grammar_of(self, era: int) -> Any:
        return self._grammars[min(level_of(era), len(_ROOM) - 1)]

    def _opening(self, guesses: list[np.ndarray]) -> Programs:
        given, fresh = from_words(guesses, self.width), blank(_OPENING, self.width)
        given.info["variation"] = GUESS
        found, stream = [given], spawn(0)
        for _ in range(_MOST_DRAWN // _OPENING):
            self.generate(fresh, stream, 0)
            fresh.info["mother"] = fresh.info["father"] = fresh.info["parent_score"] = NOBODY
            trees = [tunable(words(fresh, i), self.model).tree for i in range(_OPENING)]
            found.append(part(fresh, np.array([not self.model.inspect(t)[0] for t in trees])))
            if sum(len(batch.info) for batch in found) > _OPENING / 2:
                break
        if not len((opening := join(found)).info):
            raise InputError("no random formula obeys the constraints; give one as --guess")
        return opening

    def failure(self) -> InputError:
        first = tunable(words(self.opening, 0), self.model).tree
        return InputError(
            f"your fitness failed on each of the first {len(self.opening.info)} candidates."
            f" For {self.text(first)} {self.judge.call(first)}"
        )

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        return self.score_within(programs, high, 0)

    def score_within(self, programs: Programs, high: np.ndarray, allowance: int) -> int:
        calls = 0
        for index, info in enumerate(programs.info):
            trial = Trial(words(programs, index), self.model, self.judge.loss, self.good_enough)
            if trial.loss < math.inf:
                with np.errstate(all="ignore"):
                    self._improve(trial, info, high, allowance)
            calls += trial.calls
            tree, (nodes, info["niche"]) = trial.tree, size_and_niche(trial.tree)
            programs.code[index, : len(tree)] = tree
            info["length"], info["loss"] = len(tree), trial.loss
            info["size"] = min(nodes, self.max_size)  # only a failed one can be larger
            info["score"] = score_of(trial.loss, nodes, self.good_enough)
            info["flags"] = info["flags"] & ~FAILED | FAILED * (trial.loss == math.inf)
        return calls

    def _improve(self, trial: Trial, info: Any, high: np.ndarray, allowance: int) -> None:
        def record() -> float:
            nodes = size_and_niche(trial.tree)[0]
            return loss_to_score(high[nodes], nodes)

        bar, forced = record(), info["variation"] in _ALWAYS_TUNED
        parent = loss_to_score(info["parent_score"], 0) if info["parent_score"] > 0 else 0
        if self.settings.fit and (forced or trial.loss < _WORTH_TUNING * max(bar, parent)):
            # A record stands as it is; its children will have the coefficients.
            trial.tune(allowance, _NEAR * bar, loosely=forced or trial.loss >= bar)
        if trial.loss < record():
            trial.neaten(allowance if self.settings.fit else 0)

    def confirm(self, programs: Programs) -> int:
        """The function has had its say, but a resumed run may have other constraints."""
        for index in range(len(programs.info)):
            if self.model.inspect(words(programs, index))[0]:
                programs.info["loss"][index] = math.inf
        return 0

    def judge_again(self, finalists: Programs) -> None:
        for index, info in enumerate(finalists.info):
            if info["loss"] < math.inf:
                info["loss"] = self.judge.checked(words(finalists, index), info["loss"])
                if self.judge.is_noisy:
                    info["score"] = score_of(info["loss"], info["size"], self.good_enough)

    def settle(self, hall: Programs) -> Programs:
        """A formula stays only if it beats the smaller ones by more than chance would."""
        hall = part(hall, np.argsort(hall.info["size"], kind="stable"))
        estimates = self.judge.estimates([words(hall, i) for i in range(len(hall.info))])
        least, its_error = math.inf, 0.0
        for info, (mean, error) in zip(hall.info, estimates or (), strict=False):
            if mean + _SIGNIFICANT * math.hypot(error, its_error) < least:
                info["loss"], least, its_error = mean, mean, error
            else:
                info["loss"] = math.inf
        return hall

    def confirm_work(self, programs: Programs) -> int:
        return 0

    def answer(self, hall: Programs) -> Answer:
        """Calls nothing, so it is ready at once. Each loss is that of the very formula shown."""
        front: list[dict[str, Any]] = []
        for index in np.argsort(hall.info["size"], kind="stable"):
            loss = float(hall.info["loss"][index])
            if loss < (front[-1]["loss"] if front else math.inf):
                row = self.model.describe(words(hall, index))
                front.append({"program": row["program"], "loss": loss} | row)
        return Answer(front, front[recommend(merits(front, self.good_enough))] if front else None)


def _across(ranges: dict[str, list[float]], model: Model) -> np.ndarray:
    """Points across the variables' ranges. One that has no range may be of either sign."""
    if model.ways and (missing := [name for name in model.names if name not in ranges]):
        raise InputError(f"rising and falling need a range, as --range {missing[0]}=LOW:HIGH")
    low, high = np.transpose([ranges.get(name, [-1, 1]) for name in model.names])
    points = np.linspace(low, high, _POINTS, axis=1)
    return lay_out(points, points[0])


def build(data: dict[str, Any], settings: Settings, code: Code) -> FitnessProblem | Model:
    model = Model(data, settings, code)
    return FitnessProblem(data, model, code[FITNESS]) if FITNESS in code else model
