"""A finished formula's constants, each with its standard error and its units."""

import math
from typing import Any, NamedTuple

import numpy as np

from islands_engine.formulas.model.dimensions import Dimensions
from islands_engine.formulas.selection.evidence import Evidence
from islands_engine.formulas.selection.snapping import Snapped
from islands_engine.formulas.tree.expression import Expression, from_tree
from islands_engine.formulas.tree.nodes import CONSTANT, MAX_PARAMETERS
from islands_engine.formulas.tree.operators import ADD, FIXED, PART, POW, SUB

# What a number is to its formula. The search rounds the first two kinds to 1 or to halves.
_EXPONENT, _INTERCEPT, _OTHER, _GIVEN = range(4)


class Estimate(NamedTuple):
    size: float  # as it is written, with no sign
    role: int
    fitted: float  # with that sign taken off
    error: float


Estimates = list[Estimate]


def _roles(tree: np.ndarray) -> dict[int, tuple[int, float]]:
    """The role and the value of each constant, by its place."""
    roles: list[tuple[int, float] | None] = []

    def visit(node: Expression, role: int) -> None:
        for place, child in enumerate(node.children):
            if node.code in (ADD, SUB):
                visit(child, _INTERCEPT if role == _INTERCEPT else _OTHER)
            elif node.code == PART or node is link:
                visit(child, role)
            else:
                is_exponent = node.code == POW and place == 1
                visit(child, _GIVEN if node.code == FIXED else _EXPONENT if is_exponent else _OTHER)
        roles.append((role, node.value) if node.code == CONSTANT else None)

    root = from_tree(tree)
    link = (
        root
        if root.children and root.children[0].code == PART and len(root.children) == 1
        else None
    )
    visit(root, _INTERCEPT)
    return {place: role for place, role in enumerate(roles) if role is not None}


def estimates_of(snapped: Snapped, evidence: Evidence, with_rounded: bool) -> Estimates:
    """What the search had rounded is set free again, one at a time, to see its fitted value."""
    known, roles = dict(snapped.estimates), _roles(snapped.tree)
    for place, (role, _) in roles.items() if with_rounded else ():
        if role in (_EXPONENT, _INTERCEPT) and place not in known:
            places = np.array([*list(snapped.estimates)[: MAX_PARAMETERS - 1], place])
            (trial := snapped.tree.copy()).view(float)[place] = roles[place][1]
            fit = evidence.fit(trial, places)
            known[place] = fit.values[-1], fit.stated[-1]
    return [
        Estimate(abs(roles[at][1]), roles[at][0], fitted * math.copysign(1, roles[at][1]), error)
        for at, (fitted, error) in sorted(known.items())
    ]


def list_constants(
    tree: np.ndarray, estimates: Estimates, with_errors: bool, dimensions: Dimensions | None
) -> list[dict[str, Any]]:
    """In the order in which they are read. Tidying may have changed their order and signs.

    A number that is part of the shape, such as the 1 of `1/x`, is listed only if it has units.
    """
    units = dimensions.of_nodes(tree) if dimensions else [""] * len(tree)
    left, listed = list(estimates), []
    for place, (role, value) in _roles(tree).items():
        unit = units[place]
        entry: dict[str, Any] = {"value": value, "error": None}
        is_shape = role == _GIVEN or (role == _OTHER and abs(value) == 1)
        alike = [
            e for e in left if e.role == role and math.isclose(e.size, abs(value), rel_tol=1e-14)
        ]
        if not unit and (is_shape or (not alike and (role == _EXPONENT or abs(value) == 1))):
            continue
        if alike:
            size, _, fitted, error = left.pop(left.index(alike[0]))
            entry["error"] = error if with_errors and error < math.inf else None
            entry |= {"fitted": fitted * math.copysign(1, value)} if fitted != size else {}
        listed.append(entry | ({"unit": unit} if dimensions else {}))
    return listed
