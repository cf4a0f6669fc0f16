"""The default search: guided breeding on a small screen of rows, judged on a larger sample."""

import functools
import math
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.objectives.residuals import Objective
from islands_engine.formulas.objectives.table import FINAL_ROWS, TableObjective
from islands_engine.formulas.optimize.least_squares import Effort
from islands_engine.formulas.optimize.qr import thread_solver
from islands_engine.formulas.optimize.trimming import Price
from islands_engine.formulas.search.refining import Stage, improve, polish
from islands_engine.formulas.selection.scoring import Scoring, rate
from islands_engine.formulas.tree.nodes import MAX_NODES
from islands_engine.formulas.variation.guided.guide import guide
from islands_engine.formulas.variation.guided.matching_pursuit import workspace_for
from islands_engine.problem import level_of
from islands_engine.programs import Matings, Programs

SAMPLE_ROWS = 1024

# By how many times 2 divides an era's number: the rows on its screen, and the size past which a
# formula is held back. Most eras are short and look for a small law, since large formulas can
# approximate anything and would crowd it out. A few long ones refine the best so far.
_ERAS = ((48, 38), (64, 44), (256, 60), (256, 80), (256, MAX_NODES))
_QUICK, _THOROUGH, _POLISHING = Effort(12, 0.01), Effort(20, 1e-3), Effort(30, 1e-5)
_TIGHTER = 6  # every other short era allows so many nodes fewer
_ROOM_AROUND_GUESS = 8


class View(NamedTuple):
    """How a troop sees the data during one era."""

    screen: Stage
    scoring: Scoring


class GuidedSearch:
    def __init__(
        self, objective: TableObjective, largest_guess: int = 0, sampled: np.ndarray | None = None
    ) -> None:
        """`sampled` are the rows that scores come from."""
        self.objective, self.model, self.grammar = (
            objective,
            objective.model,
            objective.model.grammar,
        )
        self.largest_guess = largest_guess
        self.sampled = objective.choose_rows(SAMPLE_ROWS, 0) if sampled is None else sampled
        self.view = functools.lru_cache(maxsize=64)(self._draw_view)

    def _stage(self, sample: Objective, effort: Effort, rows: int) -> Stage:
        """A constant must earn what Schwarz's criterion asks of it."""
        rows = min(rows, self.objective.rows)
        price = Price(math.log(rows) / self.objective.evidence(rows), self.objective.floor)
        return Stage(sample, effort, price)

    @functools.cached_property
    def _sample(self) -> Stage:
        return self._stage(self.objective.sample(self.sampled), _THOROUGH, SAMPLE_ROWS)

    def _draw_view(self, era: int) -> View:
        rows, roomy = _ERAS[min(level_of(era), len(_ERAS) - 1)]
        roomy = max(roomy - _TIGHTER * (era % 4 == 0), self.largest_guess + _ROOM_AROUND_GUESS)
        objective, scales = self.objective, self.objective.scales
        evidence = objective.evidence(min(objective.rows, SAMPLE_ROWS))
        screen = self._stage(objective.draw(rows, era), _QUICK, rows)
        return View(screen, Scoring(scales.baseline, scales.rounding, evidence, roomy))

    def guide(
        self, parents: Programs, matings: Matings, children: Programs, stream: np.ndarray, era: int
    ) -> int:
        screen, workspace = self.view(era).screen.objective, workspace_for(self.model.tape())
        return guide(parents, matings, children, self.grammar, screen, stream, workspace)

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        screen, scoring = self.view(era)
        workspaces = self.model.tape(), thread_solver()
        work = improve(programs, self.grammar, screen, self._sample, scoring, high, *workspaces)
        rate(programs, self.grammar, scoring)
        return work

    def polish(self, programs: Programs) -> int:
        """Fits finalists on many rows."""
        stage = self._stage(self.objective.final, _POLISHING, FINAL_ROWS)
        return polish(programs, self.grammar, stage, self.model.tape(), thread_solver())
