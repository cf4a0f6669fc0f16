"""Judges finalists on all rows."""

import math

import numpy as np

from islands_engine.formulas.optimize.covariance import is_approximation
from islands_engine.formulas.search.variants import Variants
from islands_engine.formulas.selection.finishing import Finisher
from islands_engine.formulas.selection.scoring import Scoring, rate
from islands_engine.programs import PARTIAL, UNPROVEN, Programs, part, words


def measure_and_rate(programs: Programs, finisher: Finisher, surcharge: float = 0) -> int:
    """Returns the work. A `surcharge` in nats lowers the scores, and leaves the losses."""
    data = finisher.data
    work, rows = data.measure(programs), data.evidence(data.rows) if finisher.default else 0
    baseline = data.baseline * math.exp(-2 * surcharge / rows) if surcharge else data.baseline
    rate(programs, data.space.grammar, Scoring(baseline, data.rounding, rows))
    return work


def confirm(programs: Programs, variants: Variants) -> int:
    programs.info["flags"] &= ~(PARTIAL | UNPROVEN)
    evolved, whole = part(programs, np.arange(len(programs.info))), variants.whole
    work, losses = _polish(programs, whole, whole), programs.info["loss"]
    for index in np.flatnonzero((losses == math.inf) | (losses <= whole.data.exact)).tolist():
        one, given = part(programs, slice(index, index + 1)), part(evolved, [index])
        work += _look_closer(one, given, variants)
    return work


def _polish(
    programs: Programs, fitted_on: Finisher, judged_on: Finisher, surcharge: float = 0
) -> int:
    work = fitted_on.default.polish(programs) if fitted_on.default else 0
    work += measure_and_rate(programs, judged_on, surcharge)
    return work + judged_on.space.enforce(programs)


def _look_closer(one: Programs, given: Programs, variants: Variants) -> int:
    """At a finalist that seems exact, or that is not finite. `given` is how it evolved."""
    finisher, undefined, surcharge, work = variants.whole, tuple[int, ...](), 0.0, 0
    if one.info["loss"][0] == math.inf:
        if not (finisher.default and (undefined := variants.domain.undefined(words(given, 0)))):
            return 0
        finisher, surcharge = variants.without(undefined), variants.domain.cost(undefined)
        work += _polish(trial := part(given, [0]), finisher, finisher, surcharge)
        if variants.domain.undefined(words(trial, 0)) != undefined:
            return work
        _replace(one, trial)
    if one.info["loss"][0] <= finisher.data.exact and not finisher.space.settings.solved_below:
        proven = _is_proven(one, finisher)
        if not proven and (relative := variants.relative(finisher)):
            work += _polish(trial := part(given, [0]), relative, finisher, surcharge)
            if proven := _is_proven(trial, finisher):
                _replace(one, trial)
        if not proven or (undefined and variants.domain.is_removable(words(one, 0), undefined)):
            one.info["flags"] |= UNPROVEN
    one.info["flags"] |= PARTIAL * bool(undefined)
    return work


def _is_proven(one: Programs, finisher: Finisher) -> bool:
    tree, search = words(one, 0), finisher.default
    if not finisher.data.solves(tree, one.info["loss"][0]):
        return False
    return not (search and is_approximation(tree, search))


def _replace(one: Programs, other: Programs) -> None:
    one.code[:], one.info[:] = other.code, other.info
