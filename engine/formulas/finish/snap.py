"""Snaps constants to fractions, roots, multiples of pi and short decimals, where the data agree."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from engine.formulas.desk import desk
from engine.formulas.improve import Effort, refit


class Exact(NamedTuple):
    """The number ±(numerator / denominator · pi**pi_power) ** (1 / root)."""

    value: float
    cost: float  # minus the logarithm of how likely such a constant is
    numerator: float
    denominator: int = 1
    pi_power: int = 0
    root: int = 1


# (power of pi, root, cost)
_FAMILIES = (
    (0, 1, 0),
    (1, 1, 3),
    (-1, 1, 3),
    (2, 1, 5),
    (-2, 1, 5),
    (0, 2, 5),
    (1, 2, 7),
    (-1, 2, 6),
)
_MOST_PARTS = 10_000  # the largest numerator times denominator
_COST_PER_LOG = 1.8  # of a fraction's numerator and denominator
_DECIMAL_COST = 3.0
_FREE_COST = 1.0
_LOOSEST = 0.3  # relative error beyond which a constant says no more
_MOST_SIGMAS = 4.0


def _fractions(value: float, most: float) -> Iterator[tuple[int, int]]:
    """The nearest whole number, then the convergents p/q that have p·q up to `most`."""
    if 0.5 < value <= most:
        yield round(value), 1
    (p, q), (p_before, q_before) = (1, 0), (0, 1)
    while True:
        whole = int(value)
        p, p_before, q, q_before = whole * p + p_before, p, whole * q + q_before, q
        if p * q > most:
            return
        if p:
            yield p, q
        value = 1 / max(value - whole, 1e-9)


def free_cost(value: float, error: float) -> float:
    """What it costs to write a constant to the precision with which it is known."""
    return _FREE_COST + math.log(max(abs(value) / error, 1 / _LOOSEST))


def _best(value: float, error: float, families: int) -> tuple[float, Exact | None]:
    """The likeliest exact form, and by how much it beats a constant that is just a number."""
    size, sign = abs(value), math.copysign(1, value)
    least, best = free_cost(value, error), None

    def consider(near: float, cost: float, *form: Any) -> None:
        nonlocal least, best
        sigmas = abs(near - size) / error
        if sigmas < _MOST_SIGMAS and cost + sigmas**2 / 2 < least:
            least, best = cost + sigmas**2 / 2, Exact(sign * near, cost, *form)

    for pi_power, root, cost in _FAMILIES[:families] if 1e-9 < size < 1e9 else ():
        unit, most = math.pi**pi_power, min(math.exp((least - cost) / _COST_PER_LOG), _MOST_PARTS)
        for p, q in _fractions(size**root / unit, most) if most > 1 else ():
            own = cost + _COST_PER_LOG * math.log(p * q)
            consider((p / q * unit) ** (1 / root), own, p, q, pi_power, root)
    for digits in range(1, 12):
        if (own := _DECIMAL_COST + digits * math.log(10)) < least:
            consider(near := float(f"{size:.{digits - 1}e}"), own, near)
    return free_cost(value, error) - least, best


class Snapped(NamedTuple):
    tree: np.ndarray
    exact: dict[float, Exact]  # by absolute value
    free: np.ndarray  # places of the constants that are left
    cost: float  # of writing all the constants


def snap(
    tree: np.ndarray, places: np.ndarray, table: np.ndarray, rows: int, effort: Effort, fancy: bool
) -> Snapped:
    """Fixes the most convincing constant, refits the rest, and goes on while the fit holds.

    Only if `fancy` are roots and pi considered.
    """
    variances, exact, cost, refused = np.empty(len(places)), {}, 0.0, set()
    error = refit(tree, places, table, effort, variances, desk())
    while True:
        noise = max(error / max(rows - len(places), 1), effort.floor)
        values = tree.view(float)[places].tolist()
        errors = [
            max(math.sqrt(noise * variance), 1e-15 * abs(value), 1e-300)
            for value, variance in zip(values, variances.tolist(), strict=False)
        ]
        offers = [
            (*_best(values[column], errors[column], len(_FAMILIES) if fancy else 1), column)
            for column in range(len(places))
            if places[column] not in refused
        ]
        accepted = False
        for _, form, column in sorted(offers, key=lambda offer: -offer[0]):
            if form is None:
                break
            trial, rest = tree.copy(), np.delete(places, column)
            trial.view(float)[places[column]] = form.value
            narrowed = np.empty(len(rest))
            reached = refit(trial, rest, table, effort, narrowed, desk())
            if accepted := reached <= error + _MOST_SIGMAS**2 * noise:
                tree, places, variances, error = trial, rest, narrowed, reached
                exact[abs(form.value)], cost = form, cost + form.cost
                break
            refused.add(places[column])
        if not accepted:
            return Snapped(tree, exact, places, cost + sum(map(free_cost, values, errors)))
