"""Whether a formula's errors grow with its values, as those of counts and of most meters do.

If they do, a few large rows make most of the squared error. A term that follows their noise then
lowers it by far more than chance would if all rows were alike.
"""

from typing import NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.cases import TARGET
from islands_engine.formulas.evaluation.values import values_on
from islands_engine.formulas.objectives.table import FINAL_ROWS, TableObjective

# A row's variance may go as `floor**power + value**power`, with values in units of their RMS.
_POWERS = np.array([1, 2])[:, None, None]
_FLOORS = np.array([1, 0.3, 0.1, 0.03, 0.003])[:, None] ** _POWERS
_CLAIM_COST = 6.0  # nats, for saying that errors grow, and how


class Scatter(NamedTuple):
    saving: float  # in nats, of writing the errors down
    unevenness: float  # the factor by which rows prove less than as many equal ones would


_EVEN = Scatter(0.0, 1.0)


def scatter_of(tree: np.ndarray, loss: float, objective: TableObjective) -> Scatter:
    """The user's weights, uncertainties or loss have the last word on how rows differ.

    A formula that explains little might follow the spread of the target and not its value.
    """
    scales = objective.scales
    if not (objective.is_plain and scales.exact < loss < scales.baseline / 2):
        return _EVEN
    rows, table = min(objective.rows, FINAL_ROWS), objective.final.table
    values = values_on(tree, table, objective.model.switches)[:rows]
    with np.errstate(all="ignore"):
        squares = (values - table[TARGET, :rows]) ** 2
        sizes = abs(values) / np.sqrt(np.mean(values**2))
        variances = (_FLOORS + sizes**_POWERS).reshape(-1, rows)
        shares = (squares / variances).sum(axis=1) / squares.sum()
        savings = -(rows * np.log(shares) + np.log(variances).sum(axis=1)) / 2 - _CLAIM_COST
    if not 0 < savings.max() < np.inf:
        return _EVEN
    likeliest = variances[savings.argmax()]
    return Scatter(float(savings.max()), float(1 + likeliest.var() / likeliest.mean() ** 2))
