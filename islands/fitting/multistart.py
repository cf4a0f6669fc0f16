"""Finds the best fit from many starts, on a sample of the rows, and finishes it on all."""

import math

import numpy as np

from islands.fitting.formula import NamedFormula, Point
from islands.fitting.starts import Starts
from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT, lay_out
from islands_engine.formulas.evaluation.values import values_on
from islands_engine.formulas.objectives.residuals import Objective, frozen
from islands_engine.formulas.objectives.table import ROUNDING
from islands_engine.formulas.optimize.least_squares import CAUTIOUS, Effort
from islands_engine.formulas.tree.expression import walk

_SAMPLE_ROWS = 1024
_DRAWS, _DESCENTS = 120, 4  # in a round: the best of the starts are followed downhill
_LEAST_ROUNDS, _ROUNDS_PER_CONSTANT = 4, 3
_LINEAR, _ROUGH, _FINE = Effort(0, 0.0), Effort(60, 1e-9), Effort(1000, 1e-18)
_STRIDES = (CAUTIOUS.stride, 0.7, math.inf)
_TIE = 1e-7  # errors that differ by less than this share are the same
_ALIKE = 9.0  # variances of one row, over all the rows together
_FINALISTS = 3


def best_fit(
    formula: NamedFormula, table: np.ndarray, rows: int, given: np.ndarray, seed: int
) -> Point:
    """`given` holds the user's starting values, and NaN for those to be drawn."""
    rng = np.random.default_rng(seed)
    missing = np.flatnonzero(np.isnan(given) & ~formula.is_linear).tolist()
    with np.errstate(all="ignore"):
        objective = Objective(frozen(table))
        if missing:
            starts = _explore(formula, *_sample(table, rows, rng), given, missing, rng)
        else:
            starts = [_approach(formula, np.nan_to_num(given), objective)]
        for start in starts:
            if (point := formula.fit(start, objective, _FINE)).error < math.inf:
                return point
    tried = (
        "any starting values tried" if np.isnan(given).all() or missing else "the starting values"
    )
    row = np.isfinite(values_on(formula.marked(np.nan_to_num(given, nan=1)), table)).argmin()
    where = ", ".join(
        f"{name} = {x:.15g}" for name, x in zip(formula.inputs, table[:, row], strict=False)
    )
    raise InputError(
        f"the formula is not finite on every row for {tried}; look at the row where {where}"
        + ", or give starting values" * bool(missing)
    )


def _approach(formula: NamedFormula, start: np.ndarray, objective: Objective) -> np.ndarray:
    """From a poor start, long steps may leap into another valley, and short ones may stall."""
    if formula.is_linear.all():
        return start
    reached = [formula.fit(start, objective, CAUTIOUS._replace(stride=s)) for s in _STRIDES]
    reached = [formula.fit(point.constants, objective, _ROUGH) for point in reached]
    least = min(point.error for point in reached)
    return next(point for point in reached if point.error <= least * (1 + _TIE)).constants


def _sample(table: np.ndarray, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """It has each column's extremes, where a formula is likeliest to leave its domain."""
    if rows <= _SAMPLE_ROWS:
        return table, rows
    cases = table[:WEIGHT, :rows]
    drawn = rng.choice(rows, _SAMPLE_ROWS, replace=False)
    sample = table[:, np.unique([*drawn, *cases.argmin(axis=1), *cases.argmax(axis=1)])]
    return lay_out(sample[:TARGET], sample[TARGET], sample[WEIGHT]), sample.shape[1]


def _explore(
    formula: NamedFormula,
    table: np.ndarray,
    rows: int,
    given: np.ndarray,
    missing: list[int],
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """The best fits, best first. Every other round keeps part of the best so far."""
    starts, found = Starts(formula, table, rows, rng), list[Point]()
    objective = Objective(frozen(table))
    rounding = ROUNDING**2 * np.sum((table[TARGET] * table[WEIGHT]) ** 2)
    for turn in range(_LEAST_ROUNDS + _ROUNDS_PER_CONSTANT * len(missing)):
        points = []
        for _ in range(_DRAWS):
            kept = given.copy()
            if found and turn % 2 and len(missing) > 1:
                kept = found[0].constants.copy()
                kept[rng.permutation(missing)[: rng.integers(1, len(missing) + 1)]] = np.nan
            points.append(formula.fit(starts.draw(kept), objective, _LINEAR))
        points = sorted((p for p in points if p.error < math.inf), key=lambda p: p.error)
        # The best starts may all lie on one plateau, so some lesser ones get a chance too.
        chosen = points[:_DESCENTS] + points[_DESCENTS :: _DRAWS // _DESCENTS]
        found += [formula.fit(point.constants, objective, _ROUGH) for point in chosen]
        found.sort(key=lambda point: point.error)
    if not found:
        return []
    limits = [point.error * (1 + _TIE) + rounding for point in found]
    tied = [
        _plainest(formula, point.constants, missing, objective, limit)
        for point, limit in zip(found, limits, strict=True)
        if point.error <= limits[0] or _is_alias(point, found[0], formula, table, rows)
    ]
    # Of equal fits the one with the smallest constants, such as the lowest of aliased frequencies.
    tied.sort(key=lambda values: (np.sum(values < 0), np.log1p(abs(values[missing])).sum()))
    return tied[:1] + [point.constants for point in found[:_FINALISTS]]


def _is_alias(
    point: Point, best: Point, formula: NamedFormula, table: np.ndarray, rows: int
) -> bool:
    """Times that were rounded for writing make aliased waves differ, but by less than the noise."""
    if not any(node.children and node.operator.is_periodic for node in walk(formula.expression)):
        return False
    ours, theirs = (values_on(formula.marked(each.constants), table) for each in (point, best))
    return bool(np.sum(((ours - theirs) * table[WEIGHT]) ** 2) < _ALIKE * best.error / rows)


def _plainest(
    formula: NamedFormula,
    constants: np.ndarray,
    missing: list[int],
    objective: Objective,
    limit: float,
) -> np.ndarray:
    """A width is made positive and a phase is brought within a turn, if the fit stays as good."""
    for each in missing:
        value = constants[each]
        for plainer in (math.remainder(value, 2 * math.pi), abs(value)):
            if plainer != value:
                trial = constants.copy()
                trial[each] = plainer
                if (point := formula.fit(trial, objective, _LINEAR)).error <= limit:
                    constants = point.constants
                    break
    return constants
