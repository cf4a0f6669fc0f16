"""The default search's way of looking at the data: a small screen, and a larger sample."""

import functools
import math
from typing import Any

import numpy as np

from engine.formulas.desk import desk
from engine.formulas.finish.snap import Snapped, snap
from engine.formulas.guide import guide
from engine.formulas.improve import Effort, improve
from engine.formulas.rate import rate
from engine.formulas.samples import PLAIN, Screen, draw_rows, make_screen
from engine.programs import Programs

SCREEN_ROWS = 64
SAMPLE_ROWS = 1024
FINAL_ROWS = 8192


class Fitting:
    def __init__(
        self, table: np.ndarray, rows: int, grammar: Any, baseline: float, rounding: float
    ) -> None:
        self.table, self.rows, self.grammar, self.baseline = table, rows, grammar, baseline
        self.floor = rounding / baseline
        self.sample = draw_rows(table, rows, SAMPLE_ROWS, 0, baseline)
        self.final = draw_rows(table, rows, FINAL_ROWS, 0, baseline)
        self.quick = self._effort(12, 0.01, SCREEN_ROWS)
        self.thorough = self._effort(20, 0.001, SAMPLE_ROWS)
        self.exhaustive = self._effort(200, 1e-10, FINAL_ROWS)
        self.screen = functools.lru_cache(maxsize=64)(self._draw_screen)

    def _effort(self, steps: int, gain: float, rows: int) -> Effort:
        """A constant must earn what Schwarz's criterion asks of it."""
        rows = min(rows, self.rows)
        return Effort(steps, gain, math.log(rows) / rows, self.floor / 10)

    def _draw_screen(self, era: int) -> Screen:
        sample = draw_rows(self.table, self.rows, SCREEN_ROWS, era, self.baseline)
        return make_screen(sample, int(self.grammar["allowed"]))

    def guide(self, parents: Programs, children: Programs, stream: np.ndarray, era: int) -> int:
        return guide(parents, children, self.grammar, self.screen(era), stream, desk())

    def score(self, programs: Programs, high: np.ndarray, era: int) -> int:
        screen = self.screen(era).tables[PLAIN]
        work = improve(
            programs, self.grammar, screen, self.quick, self.sample, self.thorough, high, desk()
        )
        rate(programs, self.grammar, 1.0, self.floor, True)
        programs.info["loss"] *= self.baseline
        return work

    def polish(self, programs: Programs) -> int:
        """Fits finalists until nothing more is to be gained."""
        unreachable = np.full(self.grammar["max_size"] + 1, np.inf)
        final = self.final, self.exhaustive
        return improve(programs, self.grammar, *final, *final, unreachable, desk())

    def snap(self, tree: np.ndarray, places: np.ndarray, fancy: bool) -> Snapped:
        return snap(tree, places, self.final, min(self.rows, FINAL_ROWS), self.exhaustive, fancy)
