"""One way of seeing a table, with all that works on it."""

import math
from collections.abc import Sequence

import numpy as np

from islands_engine.formulas.model.parameters import fix_round_numbers
from islands_engine.formulas.objectives.table import TableObjective
from islands_engine.formulas.search.eras import GuidedSearch
from islands_engine.formulas.selection.finishing import Finisher
from islands_engine.formulas.selection.scoring import Scoring, rate
from islands_engine.programs import Programs, from_words


class Variant:
    def __init__(
        self, objective: TableObjective, largest_guess: int = 0, sampled: np.ndarray | None = None
    ) -> None:
        self.objective, self.model, self.finisher = objective, objective.model, Finisher(objective)
        self.search = GuidedSearch(objective, largest_guess, sampled)

    def polish(self, programs: Programs) -> int:
        return self.search.polish(programs) if self.model.settings.fit else 0

    def refit(self, finished: np.ndarray, others: Sequence[np.ndarray] = ()) -> Programs:
        """Copies, fitted to these rows. The round numbers of the finished formula stay fixed."""
        fix_round_numbers(tree := finished.copy())
        self.polish(programs := from_words([tree, *others], self.model.width))
        return programs

    def judge(
        self, programs: Programs, surcharge: float = 0, high: np.ndarray | None = None
    ) -> int:
        """Scores formulas as they are on all rows, and returns the work.

        A `surcharge` in nats lowers the scores, and leaves the losses.
        """
        objective, scales = self.objective, self.objective.scales
        work, rows = objective.measure(programs), objective.evidence(objective.rows)
        baseline = scales.baseline * math.exp(-2 * surcharge / rows)
        rate(
            programs,
            self.model.grammar,
            Scoring(baseline, scales.rounding, rows * self.model.settings.fit),
        )
        return work + self.model.enforce(programs, high)
