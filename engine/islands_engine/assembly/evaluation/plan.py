"""The evaluation plan: which cases programs are run on in an era, and what credit they earn."""

from typing import NamedTuple

import numpy as np

from islands_engine.assembly.evaluation.cases import FREE, Cases, CreditRule, bytes_due, output_mask
from islands_engine.assembly.exercise import Exercise
from islands_engine.assembly.machine.instructions import WIDTH
from islands_engine.assembly.settings import Settings
from islands_engine.assembly.styles import Style
from islands_engine.jit.kernels import Floats, Ints

_COUNT = 256  # a register under this may be a count; a larger one is worked through bit by bit
_DEAREST = 0.4  # the most that an instruction costs, in right values
_CANDIDATES = 8  # for each place in the sample
_SPARE_STEPS = 3
_SLACK = 0.5  # how far behind the bar a program may fall, in square roots of the cases run


class EvaluationPlan(NamedTuple):
    cases: Cases
    due: Ints  # for each case, how many bytes have to change
    order: Ints  # the cases to run, the sample first
    cycle_cap: Ints  # for each of the sample, the cycles that a doubtful program gets
    pace: Floats  # and the credit that it must have by then, in multiples of the bar
    longest_cap: int
    credit_rule: CreditRule
    limit: int  # in cycles
    max_size: int
    quickest: bool  # fewer cycles count before fewer instructions
    niches: int
    price: float  # the share of its score that an instruction costs, until all is right


class Planner:
    def __init__(self, exercise: Exercise, settings: Settings) -> None:
        self.exercise, self.settings = exercise, settings
        cases, searched = exercise.cases, exercise.searched
        self.due = bytes_due(cases).sum(axis=1)
        counts = np.where(searched["registers"] < _COUNT, searched["registers"], WIDTH)
        given = np.count_nonzero(searched["memory"], axis=1)
        self.steps = np.maximum.reduce([self.due[: len(searched)], given, counts.max(axis=1)])
        # A loop may go through the longest array, or every bit, whatever the case.
        self.sweep = max(given.max(), WIDTH * bool(counts.any()))
        self.most_asked = int((self.due + (cases["wanted_registers"] != FREE).sum(axis=1)).max())
        self.answers = _number_answers(searched)
        self.outputs = output_mask(cases)
        # The fresh cases come first, so that a program which only memorised is soon found out.
        self.final = self.plan(Style(), np.random.default_rng(0))._replace(
            order=np.arange(len(cases))[::-1].copy()
        )

    def plan(self, style: Style, rng: np.random.Generator) -> EvaluationPlan:
        shuffled = rng.permutation(len(self.steps))
        sample = self._sample(self._varied(shuffled), style.easy, rng)
        turns = np.arange(1, len(sample) + 1)
        distance, bits = _typical_errors(self.exercise.cases[sample])
        cycle_cap = style.cycle_cap * (np.maximum(self.steps[sample], self.sweep) + _SPARE_STEPS)
        return EvaluationPlan(
            cases=self.exercise.cases,
            due=self.due,
            order=np.concatenate([sample, shuffled[~np.isin(shuffled, sample)]]),
            cycle_cap=cycle_cap,
            longest_cap=int(cycle_cap.max()),
            pace=turns - _SLACK * np.sqrt(turns),
            credit_rule=CreditRule(
                outputs=self.outputs,
                per_doubling=(1 - style.by_bits) / (distance + 1),
                per_bit=style.by_bits / (bits + 1),
                near=style.near,
            ),
            limit=self.exercise.cycles,
            max_size=self.settings.max_size,
            quickest=self.settings.prefer == "cycles",
            niches=style.niches,
            price=min(style.price, _DEAREST / max(self.most_asked, 1)),
        )

    def _varied(self, shuffled: np.ndarray) -> np.ndarray:
        """Thins out the cases whose answer is common, since a constant would do well on those."""
        by_answer = shuffled[np.argsort(self.answers[shuffled], kind="stable")]
        answers = self.answers[by_answer]
        repeats = np.empty_like(shuffled)
        repeats[by_answer] = np.arange(len(answers)) - np.searchsorted(answers, answers)
        enough = min(_CANDIDATES * self.settings.sample, len(shuffled))
        return shuffled[repeats[shuffled] <= np.sort(repeats)[enough - 1]]

    def _sample(self, shuffled: np.ndarray, easy: float, rng: np.random.Generator) -> np.ndarray:
        """Cases from small to large, roughly in that order, since small ones are quick to run."""
        ranked = shuffled[np.argsort(self.steps[shuffled], kind="stable")]
        turns = np.arange(count := min(self.settings.sample, len(ranked)))
        shares = ((turns + rng.random(count)) / count) ** easy
        sample = ranked[(shares * (len(ranked) - count + 1)).astype(int) + turns]
        return sample[np.argsort(turns + count * rng.random(count))]


def _number_answers(cases: np.ndarray) -> np.ndarray:
    """A number for each case, which is the same for those that ask for the same."""
    changed = np.where(bytes_due(cases), cases["wanted_memory"].astype(np.int16), FREE)
    answers = map(np.ndarray.tobytes, np.hstack([cases["wanted_registers"], changed]))
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(answer, len(numbers)) for answer in answers])


def _typical_errors(cases: np.ndarray) -> tuple[float, float]:
    """How far off, in doublings and in bits, one case's answer is for the next case."""
    wanted = cases["wanted_registers"]
    others = np.roll(wanted, 1, axis=0)
    differing = (wanted != FREE) & (others != FREE) & (wanted != others)
    if not differing.any():
        return WIDTH, WIDTH
    wanted, others = wanted[differing], others[differing]
    doublings, bits = np.log2(1 + abs(wanted - others)), np.bitwise_count(wanted ^ others)
    return float(doublings.mean()), float(bits.mean())
