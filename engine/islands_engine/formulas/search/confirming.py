"""Judges finalists on all rows."""

import math

import numpy as np

from islands_engine.formulas.objectives.table import TableObjective
from islands_engine.formulas.search.variants import Variants
from islands_engine.formulas.selection.evidence import is_approximation
from islands_engine.programs import PARTIAL, UNPROVEN, Programs, part, words


def confirm(programs: Programs, variants: Variants) -> int:
    programs.info["flags"] &= ~(PARTIAL | UNPROVEN)
    evolved, whole = part(programs, np.arange(len(programs.info))), variants.whole
    work, losses = whole.polish(programs) + whole.judge(programs), programs.info["loss"]
    for index in np.flatnonzero((losses == math.inf) | (losses <= whole.objective.scales.exact)):
        one, given = part(programs, slice(index, index + 1)), part(evolved, [int(index)])
        work += _look_closer(one, given, variants)
    return work


def _look_closer(one: Programs, given: Programs, variants: Variants) -> int:
    """At a finalist that seems exact, or that is not finite. `given` is how it evolved."""
    variant, settings = variants.whole, variants.whole.model.settings
    undefined, surcharge, work = tuple[int, ...](), 0.0, 0
    if one.info["loss"][0] == math.inf:
        if not (settings.fit and (undefined := variants.domain.undefined(words(given, 0)))):
            return 0
        variant, surcharge = (
            variants.without(undefined),
            variants.domain.cost(words(given, 0), undefined),
        )
        work += variant.polish(trial := part(given, [0])) + variant.judge(trial, surcharge)
        if variants.domain.undefined(words(trial, 0)) != undefined:
            return work
        _replace(one, trial)
    if one.info["loss"][0] <= variant.objective.scales.exact and not settings.solved_below:
        proven = _is_proven(one, variant.objective)
        if not proven and (relative := variants.relative(variant)):
            work += relative.polish(trial := part(given, [0])) + variant.judge(trial, surcharge)
            if proven := _is_proven(trial, variant.objective):
                _replace(one, trial)
        if not proven or (undefined and variants.domain.is_removable(words(one, 0), undefined)):
            one.info["flags"] |= UNPROVEN
    one.info["flags"] |= PARTIAL * bool(undefined)
    return work


def _is_proven(one: Programs, objective: TableObjective) -> bool:
    if not objective.solves(tree := words(one, 0), one.info["loss"][0]):
        return False
    return not (objective.model.settings.fit and is_approximation(tree, objective))


def _replace(one: Programs, other: Programs) -> None:
    one.code[:], one.info[:] = other.code, other.info
