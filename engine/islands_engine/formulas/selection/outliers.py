"""Outliers: rows that are far off the law of the others, as a mistyped number is.

Least squares bends a formula towards one, or gives it a spike or a pole of its own.
"""

import math

import numpy as np

from islands_engine.chance import spawn
from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT
from islands_engine.formulas.evaluation.values import values_on
from islands_engine.formulas.objectives.table import Dataset
from islands_engine.formulas.search.eras import SAMPLE_ROWS, DefaultSearch
from islands_engine.formulas.selection.finishing import Finished, Finisher, Outliers
from islands_engine.formulas.selection.scoring import Scoring, rate
from islands_engine.formulas.variation.breeding import generate
from islands_engine.programs import NOBODY, Programs, blank, from_words, unmated, words

_FAR = 5.0  # typical errors
_OUTLIER_COST = 3.0  # nats, for saying that there is an outlier
_MOST_OUTLIERS, _ROWS_FOR_EACH = 3, 10
_SUSPECTS, _FRESH, _FINALISTS = 2, 256, 4
# A suspect makes this share of some formula's error. A solved run is not to be held up for less.
_SUSPECT_SHARE, _EXACT_SUSPECT_SHARE = 0.25, 0.85


def without_outliers(best: Finished, trees: list[np.ndarray], finisher: Finisher) -> Finished:
    """A formula fitted to all but a few rows, if naming those describes the data more briefly.

    Its loss is still on all rows. `trees` are the formulas that the search has to offer.
    """
    whole, targets = finisher.data, list[float]()
    if not whole.is_squared or whole.rows > SAMPLE_ROWS:
        return best
    while len(targets) < min(_MOST_OUTLIERS, whole.rows // _ROWS_FOR_EACH):
        for row in _suspects(best, trees, finisher):
            fewer = _leaving_out(row, finisher)
            rivals = _finalists(_refitted([best.tree, *trees], fewer), fewer)
            rivals += _finalists(_fresh(fewer), fewer) if best.loss > whole.exact else []
            finite = [formula for formula in rivals if whole.loss_of(formula.tree) < math.inf]
            plain = min(finite, key=lambda each: (each.description, each.size), default=None)
            if plain and _is_briefer(plain, best, finisher.data):
                targets.append(float(finisher.data.table[TARGET, row]))
                best, finisher = plain, fewer
                break
        else:
            break
    if not targets:
        return best
    return best._replace(loss=whole.loss_of(best.tree), outliers=Outliers(targets, best.loss))


def _suspects(best: Finished, trees: list[np.ndarray], finisher: Finisher) -> list[int]:
    """The rows that stand out most from it, or from a smaller formula that has bent less."""
    assert finisher.default
    data, table = finisher.data, finisher.default.final
    trees = [tree for tree in trees if len(tree) < len(best.tree)]
    least = _EXACT_SUSPECT_SHARE
    if best.loss > data.exact:
        trees, least = [best.tree, *trees], _SUSPECT_SHARE
    shares = np.zeros(data.rows)
    with np.errstate(all="ignore"):
        for tree in trees:
            errors = (values_on(tree, table, data.setup) - table[TARGET]) * table[WEIGHT]
            shares = np.fmax(shares, errors[: data.rows] ** 2 / np.sum(errors**2))
    furthest = np.argsort(-shares, kind="stable")[:_SUSPECTS].tolist()
    return [row for row in furthest if shares[row] > least]


def _leaving_out(row: int, finisher: Finisher) -> Finisher:
    data, space = finisher.data, finisher.space
    fewer = data.of_rows(np.delete(np.arange(data.rows), row))
    return Finisher(fewer, space, DefaultSearch(fewer, space.grammar, 0), finisher.good_enough)


def _refitted(trees: list[np.ndarray], finisher: Finisher) -> Programs:
    assert finisher.default
    finisher.default.polish(programs := from_words(trees, finisher.space.width))
    return programs


def _fresh(finisher: Finisher) -> Programs:
    """The search itself saw the outlier, so the law may never have reached the hall."""
    assert finisher.default
    programs, stream = blank(_FRESH, finisher.space.width), spawn(0, 0)
    programs.info["mother"] = NOBODY
    generate(programs, finisher.space.grammar, stream)
    finisher.default.guide(programs, unmated(len(programs.info)), programs, stream, era=1)
    finisher.default.score(programs, np.ones(finisher.space.max_size + 1), era=1)
    return programs


def _finalists(programs: Programs, finisher: Finisher) -> list[Finished]:
    data, space = finisher.data, finisher.space
    data.measure(programs)
    rate(programs, space.grammar, Scoring(data.baseline, data.rounding, data.rows))
    space.enforce(programs)
    losses = programs.info["loss"]
    distinct = np.unique(-programs.info["score"].round(6), return_index=True)[1]
    return [
        finisher.finish(words(programs, index), float(losses[index]), True, guessed=False)
        for index in distinct[:_FINALISTS].tolist()
        if losses[index] < math.inf
    ]


def _is_briefer(plain: Finished, best: Finished, data: Dataset) -> bool:
    """`plain` was fitted without one row of `data`, and must say which, and how far off it is."""
    square = data.rows * data.loss_of(plain.tree) - (data.rows - 1) * plain.loss
    if not square > _FAR**2 * max(plain.loss, data.exact, data.is_chi_squared):
        return False
    if best.loss <= data.exact:
        return plain.solves and plain.size < best.size
    if plain.size >= best.size and square < data.rows * plain.loss:
        return False  # it neither bought a term nor outweighs the other rows
    outlier = _OUTLIER_COST + math.log(data.rows) + math.log(square) / 2
    return plain.description + outlier < best.description
