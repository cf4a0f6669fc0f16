"""The default search: guided breeding on a small screen of rows, judged on a larger sample."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.tape import desk
from islands_engine.formulas.objectives.table import Dataset
from islands_engine.formulas.search.refining import Effort, improve, polish
from islands_engine.formulas.selection.scoring import Scoring, rate
from islands_engine.formulas.tree.nodes import MAX_NODES
from islands_engine.formulas.variation.guided.guide import guide
from islands_engine.problem import level_of
from islands_engine.programs import Matings, Programs

SAMPLE_ROWS = 1024
FINAL_ROWS = 8192

# By how many times 2 divides an era's number: the rows on its screen, and the size past which a
# formula is held back. Most eras are short and look for a small law, since large formulas can
# approximate anything and would crowd it out. A few long ones refine the best so far.
_ERAS = ((48, 38), (64, 44), (256, 60), (256, 80), (256, MAX_NODES))
_TIGHTER = 6  # every other short era allows so many nodes fewer
_ROOM_AROUND_GUESS = 8


class View(NamedTuple):
    """How a troop sees the data during one era."""

    screen: np.ndarray
    quick: Effort
    scoring: Scoring


class DefaultSearch:
    def __init__(
        self, data: Dataset, grammar: Any, largest_guess: int, sampled: np.ndarray | None = None
    ) -> None:
        """`sampled` are the rows that scores come from."""
        self.data, self.grammar, self.largest_guess = data, grammar, largest_guess
        self.floor = data.rounding / data.baseline
        self.sample = data.draw(SAMPLE_ROWS, 0) if sampled is None else data.sample(sampled)
        self.final = data.draw(FINAL_ROWS, 0)
        self.thorough = self.effort(20, 1e-3, SAMPLE_ROWS)
        self.polishing = self.effort(30, 1e-5, FINAL_ROWS)
        self.view = functools.lru_cache(maxsize=64)(self._draw_view)

    def effort(self, steps: int, gain: float, rows: int) -> Effort:
        """A constant must earn what Schwarz's criterion asks of it."""
        rows = min(rows, self.data.rows)
        return Effort(steps, gain, math.log(rows) / self.data.evidence(rows), self.floor / 10)

    def desk(self) -> Any:
        return desk(self.data.sample_setup)

    def _draw_view(self, era: int) -> View:
        rows, roomy = _ERAS[min(level_of(era), len(_ERAS) - 1)]
        roomy = max(roomy - _TIGHTER * (era % 4 == 0), self.largest_guess + _ROOM_AROUND_GUESS)
        evidence = self.data.evidence(min(self.data.rows, SAMPLE_ROWS))
        scoring = Scoring(self.data.baseline, self.data.rounding, evidence, roomy)
        return View(self.data.draw(rows, era), self.effort(12, 0.01, rows), scoring)

    def guide(
        self, parents: Programs, matings: Matings, children: Programs, stream: np.ndarray, era: int
    ) -> int:
        screen = self.view(era).screen
        return guide(parents, matings, children, self.grammar, screen, stream, self.desk())

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        screen, quick, scoring = self.view(era)
        stages = screen, quick, self.sample, self.thorough
        work = improve(programs, self.grammar, *stages, scoring, high, self.desk())
        rate(programs, self.grammar, scoring)
        return work

    def polish(self, programs: Programs) -> int:
        """Fits finalists on many rows."""
        return polish(programs, self.grammar, self.final, self.polishing, self.desk())
