"""Outliers: rows that are far off the law of the others, as a mistyped number is.

Least squares bends a formula towards one, or gives it a spike or a pole of its own.
"""

import math

import numpy as np

from islands_engine.chance import spawn
from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT
from islands_engine.formulas.evaluation.values import values_on
from islands_engine.formulas.objectives.table import TableObjective
from islands_engine.formulas.search.eras import SAMPLE_ROWS
from islands_engine.formulas.search.variant import Variant
from islands_engine.formulas.selection.finishing import Finished, Outliers
from islands_engine.formulas.selection.recommendation import recommend
from islands_engine.formulas.variation.breeding import generate
from islands_engine.programs import NOBODY, Programs, blank, unmated, words

_FAR = 5.0  # typical errors
_OUTLIER_COST = 3.0  # nats, for saying that there is an outlier
_MOST_OUTLIERS, _ROWS_FOR_EACH = 3, 10
_SUSPECTS, _FRESH, _FINALISTS = 2, 256, 4
# A suspect makes this share of some formula's error. A solved run is not to be held up for less.
_SUSPECT_SHARE, _EXACT_SUSPECT_SHARE = 0.25, 0.85


def without_outliers(best: Finished, trees: list[np.ndarray], variant: Variant) -> Finished:
    """A formula fitted to all but a few rows, if naming those describes the data more briefly.

    Its loss is still on all rows. `trees` are the formulas that the search has to offer.
    """
    whole, objective, targets = variant.objective, variant.objective, list[float]()
    if not whole.noise.is_gaussian or whole.rows > SAMPLE_ROWS:
        return best
    while len(targets) < min(_MOST_OUTLIERS, whole.rows // _ROWS_FOR_EACH):
        for row in _suspects(best, trees, objective):
            fewer = Variant(objective.without((row,)))
            rivals = _finalists(fewer.refit(best.tree, trees), fewer)
            rivals += _finalists(_fresh(fewer), fewer) if best.loss > whole.scales.exact else []
            finite = [formula for formula in rivals if whole.loss_of(formula.tree) < math.inf]
            plain = finite and finite[recommend([formula.merit for formula in finite])]
            if plain and _is_briefer(plain, best, objective):
                targets.append(float(objective.table[TARGET, row]))
                best, objective = plain, fewer.objective
                break
        else:
            break
    if not targets:
        return best
    return best._replace(loss=whole.loss_of(best.tree), outliers=Outliers(targets, best.loss))


def _suspects(best: Finished, trees: list[np.ndarray], objective: TableObjective) -> list[int]:
    """The rows that stand out most from it, or from a smaller formula that has bent less."""
    table, switches = objective.final.table, objective.model.switches
    trees = [tree for tree in trees if len(tree) < len(best.tree)]
    least = _EXACT_SUSPECT_SHARE
    if best.loss > objective.scales.exact:
        trees, least = [best.tree, *trees], _SUSPECT_SHARE
    shares = np.zeros(objective.rows)
    with np.errstate(all="ignore"):
        for tree in trees:
            errors = (values_on(tree, table, switches) - table[TARGET]) * table[WEIGHT]
            shares = np.fmax(shares, errors[: objective.rows] ** 2 / np.sum(errors**2))
    furthest = np.argsort(-shares, kind="stable")[:_SUSPECTS].tolist()
    return [row for row in furthest if shares[row] > least]


def _fresh(variant: Variant) -> Programs:
    """The search itself saw the outlier, so the law may never have reached the hall."""
    programs, stream = blank(_FRESH, variant.model.width), spawn(0, 0)
    programs.info["mother"] = NOBODY
    generate(programs, variant.model.grammar, stream)
    variant.search.guide(programs, unmated(_FRESH), programs, stream, era=1)
    variant.search.score(programs, np.ones(variant.model.max_size + 1), era=1)
    return programs


def _finalists(programs: Programs, variant: Variant) -> list[Finished]:
    variant.judge(programs)
    losses = programs.info["loss"]
    distinct = np.unique(-programs.info["score"].round(6), return_index=True)[1]
    return [
        variant.finisher.finish(words(programs, index), float(losses[index]), True, guessed=False)
        for index in distinct[:_FINALISTS].tolist()
        if losses[index] < math.inf
    ]


def _is_briefer(plain: Finished, best: Finished, objective: TableObjective) -> bool:
    """`plain` was fitted without one row, and must say which, and how far off it is."""
    rows, exact = objective.rows, objective.scales.exact
    square = rows * objective.loss_of(plain.tree) - (rows - 1) * plain.loss
    if not square > _FAR**2 * max(plain.loss, exact, objective.noise.is_chi_squared):
        return False
    if best.loss <= exact:
        return plain.solves and plain.size < best.size
    if plain.size >= best.size and square < rows * plain.loss:
        return False  # it neither bought a term nor outweighs the other rows
    outlier = _OUTLIER_COST + math.log(rows) + math.log(square) / 2
    return plain.description + outlier < best.description
