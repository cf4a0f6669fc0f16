"""A finished formula's constants, each with its standard error and its units."""

import math
from typing import Any, NamedTuple

import numpy as np

from engine.formulas.desk import MAX_FREE
from engine.formulas.dimensions import Dimensions
from engine.formulas.expression import from_tree, walk
from engine.formulas.finish.evidence import Evidence
from engine.formulas.finish.snap import Snapped
from engine.formulas.nodes import CONSTANT
from engine.formulas.operators import FIXED, POW


class Estimate(NamedTuple):
    size: float  # as it is written, with no sign
    is_exponent: bool
    fitted: float  # with that sign taken off
    error: float


Estimates = list[Estimate]


def estimates_of(snapped: Snapped, evidence: Evidence, with_exponents: bool) -> Estimates:
    """Exponents were rounded during the search, so each is set free again to see its value."""
    values, known = snapped.tree.view(float), dict(snapped.estimates)
    nodes = list(walk(from_tree(snapped.tree)))
    for place, node in enumerate(nodes[:-1] if with_exponents else ()):
        if node.code == CONSTANT and nodes[place + 1].code == POW and place not in known:
            places = np.array([*list(snapped.estimates)[: MAX_FREE - 1], place])
            fit = evidence.fit(snapped.tree.copy(), places)
            known[place] = fit.values[-1], fit.stated[-1]
    exponents = {place for place, above in enumerate(nodes[1:]) if above.code == POW}
    return [
        Estimate(abs(values[at]), at in exponents, fitted * math.copysign(1, values[at]), error)
        for at, (fitted, error) in sorted(known.items())
    ]


def list_constants(
    tree: np.ndarray, estimates: Estimates, with_errors: bool, dimensions: Dimensions | None
) -> list[dict[str, Any]]:
    """In the order in which they are read. Tidying may have changed their order and signs.

    A number that is part of the shape, such as the 1 of `1/x`, is listed only if it has units.
    """
    units = dimensions.of_nodes(tree) if dimensions else [""] * len(tree)
    nodes, left, listed = list(walk(from_tree(tree))), list(estimates), []
    for node, above, unit in zip(nodes, [*nodes[1:], nodes[-1]], units, strict=True):
        if node.code != CONSTANT:
            continue
        entry: dict[str, Any] = {"value": node.value, "error": None}
        alike = [
            each
            for each in left
            if math.isclose(each.size, abs(node.value), rel_tol=1e-14)
            and each.is_exponent == (above.code == POW)
        ]
        if alike and above.code != FIXED and (unit or abs(node.value) != 1):
            size, _, fitted, error = left.pop(left.index(alike[0]))
            entry["error"] = error if with_errors and error < math.inf else None
            if fitted != size:
                entry["fitted"] = fitted * math.copysign(1, node.value)
        elif not unit and (above.code in (FIXED, POW) or abs(node.value) == 1):
            continue
        listed.append(entry | ({"unit": unit} if dimensions else {}))
    return listed
