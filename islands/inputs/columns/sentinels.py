"""Finds sentinels: numbers such as -200 or 9999 that stand for a missing reading.

A suspect is a repeated round value far outside the rest of its column. It is a sentinel if its
rows break the trend of the others, as a small forest of regression trees learns it.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from islands.inputs.table import Column, Table

Sentinels = dict[str, list[float]]  # by heading

_ROUND = re.compile(r"\d\d?|(\d)\1+")  # its significant digits
_INTEGER_LIMITS = {-(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1, -(2**31), 2**31 - 1, 2**32 - 1}
# What is far, in ranges of the other values. A design may well go -80, 4, 25, 37.
_GAP, _CODE_GAP, _DESIGN_GAP = 1, 1 / 4, 5
_FEWEST_OTHERS = 5  # rows, to show a trend
_MOST_ROWS = 1000  # that the trend is learnt from, or tried on
_MOST_LEVELS = 20  # of a designed series
_MOST_GROWTH = 20  # from the last reading to the limit at which a sensor saturates
_TREES, _MOST_FEATURES = 40, 20


class Suspect(NamedTuple):
    place: int
    value: float
    edge: float  # the nearest of the other values
    is_code: bool  # whether nobody would choose it as a level: it is all nines, or has a lone sign


def sentinels_in(table: Table, used: Sequence[Column]) -> Sentinels:
    """`used` are the table's inputs and then its target."""
    if table.numbers_stand:
        return {}
    columns, found, codes = [column.numbers() for column in used], Sentinels(), set[float]()
    # Taking one away may lay bare another, as -9999 does -999.
    while suspects := [s for place, v in enumerate(columns) for s in _suspects(place, v)]:
        for suspect in suspects:
            if suspect.value not in codes and _breaks_trend(suspect, suspects, columns):
                codes.add(suspect.value)
        # A table that uses a code in one column uses it in all, also in those with no clear trend.
        if not (guilty := [suspect for suspect in suspects if suspect.value in codes]):
            break
        for place, value, *_ in guilty:
            columns[place] = np.where(columns[place] == value, np.nan, columns[place])
            found.setdefault(used[place].heading, []).append(value)
    return found


def without_sentinels(
    columns: Sequence[Column], sentinels: Mapping[str, Sequence[str | float]]
) -> tuple[list[Column], list[str]]:
    """The columns with NaN for them, and a line about each that was met. Words are the reader's."""
    cleared, notes = [], []
    for column in columns:
        for value in (v for v in sentinels.get(column.heading, ()) if not isinstance(v, str)):
            if column.values is not None and (rows := column.values == value).any():
                column = column._replace(values=np.where(rows, np.nan, column.values))
                notes.append(
                    f"{value:.12g} in {column.heading} counts as missing, in {rows.sum():,} of"
                    f" {len(rows):,} rows; --missing none takes it as a number"
                )
        cleared.append(column)
    return cleared, notes


def _suspects(place: int, values: np.ndarray) -> Iterator[Suspect]:
    """Most columns cost only their least and greatest value."""
    low, high = _ends(values)
    if not (ends := [v for v in (low, high) if _is_round(v) and np.sum(values == v) > 1]):
        return
    # One code must not hide another at the other end by stretching the range.
    hidden = [value for value in ends if _is_nines(value)]
    for value in ends:
        rest = np.isfinite(values)
        for each in {value, *hidden}:
            rest &= values != each
        least, most = _ends(others := values[rest])
        if len(others) < _FEWEST_OTHERS or least == most:
            continue
        edge = least if value < least else most
        gap, is_design = abs(value - edge) / (most - least), _are_levels(others)
        has_lone_sign = abs(value) > 9 and (value < 0 <= least or most <= 0 < value)
        is_code = _is_nines(value) or (has_lone_sign and (gap > _DESIGN_GAP or not is_design))
        is_far = gap > (_CODE_GAP if is_code and abs(value) > 99 else _GAP)
        if is_far and (is_code or not is_design):
            yield Suspect(place, value, edge, is_code)


def _ends(values: np.ndarray) -> tuple[float, float]:
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if len(values) and (low == -np.inf or high == np.inf):
        return _ends(values[np.isfinite(values)])
    return float(low), float(high)


def _digits(value: float) -> str:
    return f"{abs(value):.11e}".partition("e")[0].replace(".", "").rstrip("0")


def _is_nines(value: float) -> bool:
    """Or the limit of an integer type, which loggers write likewise."""
    return bool(abs(value) > 9 and re.fullmatch("99+", _digits(value))) or value in _INTEGER_LIMITS


def _is_round(value: float) -> bool:
    if not value or not math.isfinite(value):
        return False
    return _is_nines(value) or (value.is_integer() and bool(_ROUND.fullmatch(_digits(value))))


def _are_levels(values: np.ndarray) -> bool:
    """Whether they are a designed series: a few values, with replicates."""
    counts = np.unique(_sample(values), return_counts=True)[1]
    return bool(len(counts) <= _MOST_LEVELS and np.median(counts) > 1)


def _sample(values: np.ndarray) -> np.ndarray:
    if len(values) <= _MOST_ROWS:
        return values
    return values[np.random.default_rng(0).choice(len(values), _MOST_ROWS, replace=False)]


def _breaks_trend(suspect: Suspect, suspects: list[Suspect], columns: list[np.ndarray]) -> bool:
    holds, target = columns[suspect.place] == suspect.value, len(columns) - 1
    twins = (s for s in suspects if s.value == suspect.value and s.place != suspect.place)
    if suspect.is_code and any((columns[s.place][holds] == s.value).all() for s in twins):
        return True  # several instruments failed at once, which may look like a trend
    known = np.isfinite(columns[target]) & np.isfinite(columns[suspect.place])
    for each in suspects:
        if each.place == target and each != suspect and each.is_code:
            known &= columns[target] != each.value
    rest, rows = (_sample(np.flatnonzero(known & side)) for side in (~holds, holds))
    if len(rest) < _FEWEST_OTHERS or not len(rows):
        return False
    others, own = (np.column_stack([values[at] for values in columns]) for at in (rest, rows))
    others[np.isinf(others)], own[np.isinf(own)] = np.nan, np.nan
    trend = _Trend(others)
    if suspect.place == target:
        return not _is_limit(suspect, trend, own)
    return _falls_back(suspect, trend, own)


class _Trend:
    """The target's rank from the inputs' ranks. Beyond the rows that it saw, it stays level."""

    def __init__(self, rows: np.ndarray) -> None:
        from sklearn.ensemble import ExtraTreesRegressor

        self.rows, self._sorted = rows, np.sort(rows, axis=0)
        ranks, features = self.ranks(rows), min(rows.shape[1] - 1, _MOST_FEATURES)
        self._forest: Any = ExtraTreesRegressor(
            _TREES, max_features=features, bootstrap=True, oob_score=True, random_state=0
        ).fit(ranks[:, :-1], ranks[:, -1])
        self.fitted = self._forest.oob_prediction_
        self.noise = float(np.std(ranks[:, -1] - self.fitted))

    def ranks(self, rows: np.ndarray) -> np.ndarray:
        ranks = np.column_stack(list(map(np.searchsorted, self._sorted.T, rows.T)))
        return np.where(np.isnan(rows), np.nan, ranks)

    def at(self, rows: np.ndarray) -> np.ndarray:
        return self._forest.predict(self.ranks(rows)[:, :-1])


def _is_limit(suspect: Suspect, trend: _Trend, own: np.ndarray) -> bool:
    """Whether the target has the value where the trend heads for it, as when a sensor saturates."""
    side = math.copysign(1, suspect.value - suspect.edge)
    at_end = np.median(side * trend.at(own)) >= np.quantile(side * trend.fitted, 0.8)
    low, high = (f.reduce(trend.rows[:, :-1]) for f in (np.fmin, np.fmax))
    beyond = np.fmax(own[:, :-1] - high, low - own[:, :-1]).min(axis=0)
    if not suspect.is_code:
        return bool(at_end or np.any(beyond > 0))
    is_near = 0 < suspect.edge / suspect.value and suspect.value / suspect.edge <= _MOST_GROWTH
    return bool(at_end and (is_near or np.any(beyond > high - low)))


def _falls_back(suspect: Suspect, trend: _Trend, own: np.ndarray) -> bool:
    """Whether the target is as for an ordinary value of the input, not for one past its edge."""
    ordinary, expected = own.copy(), []
    for level in np.quantile(trend.rows[:, suspect.place], [0.1, 0.3, 0.5, 0.7, 0.9]):
        ordinary[:, suspect.place] = level
        expected.append(trend.at(ordinary))
    actual, at_edge, usual = trend.ranks(own)[:, -1], trend.at(own), np.mean(expected, axis=0)
    if not suspect.is_code and np.std(actual - usual) <= 2 * trend.noise:
        return False  # replicates agree, so the law may simply turn back
    setback = np.mean((actual - at_edge) * np.sign(usual - at_edge))
    # The forest's own error does not average out over the rows.
    return bool(setback > trend.noise * (0.1 + 1.5 / math.sqrt(len(own))))
