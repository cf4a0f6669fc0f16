"""Dates and durations as numbers, on a scale such as `days since 2024-03-01` or `hours`.

A scale is text, as in the CF conventions, so it can be shown and stored as it is.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from islands_engine.errors import InputError

_NANOSECONDS = {
    "years": 365.25 * 86400e9,
    "days": 86400e9,
    "hours": 3600e9,
    "minutes": 60e9,
    "seconds": 1e9,
    "milliseconds": 1e6,
    "microseconds": 1e3,
    "nanoseconds": 1.0,
}
_FEWEST_UNITS = 3  # in the span of a column
_SINCE, _UTC = " since ", " UTC"
_DATES, _ZONED, _DURATIONS = "dates with no time zone", "dates with a time zone", "durations"


class Times(NamedTuple):
    values: np.ndarray  # of datetime64, in UTC if they had a zone, or of timedelta64
    kind: str


def may_be_times(dtype: Any) -> bool:
    return getattr(dtype, "kind", "O") in "mMO"


def as_times(cells: Any) -> Times | None:
    """None unless the column holds dates or durations, of NumPy, pandas, Arrow or Python."""
    if not may_be_times(getattr(cells, "dtype", None)):
        return None
    index = pd.Index(cells)
    if index.inferred_type in ("categorical", "mixed"):
        index = pd.Index(list(index))
    if isinstance(index, pd.PeriodIndex) or index.inferred_type == "period":
        index = pd.PeriodIndex(index).to_timestamp()
    held = pd.api.types.infer_dtype(present := index.dropna())
    if held in ("timedelta", "timedelta64"):
        return Times(pd.TimedeltaIndex(index).to_numpy(), _DURATIONS)
    if held not in ("date", "datetime", "datetime64"):
        return None
    samples = present if index.dtype == object else present[:1]
    zoned = {getattr(each, "tzinfo", None) is not None for each in samples}
    if len(zoned) > 1:
        raise InputError("some dates of a column have a time zone, and others have none")
    values = pd.DatetimeIndex(pd.to_datetime(index, utc=True)).tz_localize(None).to_numpy()
    return Times(values, _ZONED if any(zoned) else _DATES)


def scale_for(times: Times) -> str:
    """Dates count from the earliest, in the largest unit that their span holds a few of."""
    known, since = times.values[~np.isnat(times.values)], ""
    if times.kind != _DURATIONS:
        origin = known.min() if len(known) else np.datetime64(0, "s")
        since = _SINCE + np.datetime_as_string(origin, "auto") + _UTC * (times.kind == _ZONED)
    span = np.abs(_elapsed(known, _origin(since))).max(initial=0)
    units = (unit for unit, size in _NANOSECONDS.items() if span >= _FEWEST_UNITS * size)
    return next(units, "nanoseconds" if span else "days") + since


def unit_of(scale: str) -> str:
    return scale.partition(_SINCE)[0]


def to_numbers(times: Times | None, scale: str | None, heading: str) -> np.ndarray:
    """NaN where a time is missing. None, for either, stands for numbers, which are refused."""
    given, wanted = times.kind if times else "no dates or durations", _kind_of(scale)
    if times is None or scale is None or given != wanted:
        raise InputError(f"{heading!r} holds {given}, and the formula takes {wanted}")
    return _elapsed(times.values, _origin(scale)) / _NANOSECONDS[unit_of(scale)]


def from_numbers(numbers: np.ndarray, scale: str) -> Any:
    """NaT for a number that no time can hold. Dates with a zone need a pandas index."""
    size, origin = _NANOSECONDS[unit_of(scale)], _origin(scale)
    # Nanoseconds reach only three centuries, so they are kept for spans that need them.
    tick, ticks = ("ns", size) if size < _NANOSECONDS["seconds"] else ("us", size / 1000)
    counts = np.where(np.abs(numbers) < 2**62 / ticks, numbers, np.nan) * ticks
    times = origin.astype(f"{origin.dtype.kind}8[{tick}]") + np.rint(counts).astype(f"m8[{tick}]")
    return pd.DatetimeIndex(times, tz="UTC") if _kind_of(scale) == _ZONED else times


def _kind_of(scale: str | None) -> str:
    if scale is None:
        return "numbers"
    return _ZONED if scale.endswith(_UTC) else _DATES if _SINCE in scale else _DURATIONS


def _origin(scale: str) -> Any:
    text = scale.partition(_SINCE)[2].removesuffix(_UTC)
    return np.datetime64(text) if text else np.timedelta64(0, "s")


def _elapsed(values: np.ndarray, origin: Any) -> np.ndarray:
    """In nanoseconds. Whole seconds are taken apart, so that no resolution overflows or rounds."""
    whole, start = (each.astype(f"{each.dtype.kind}8[s]") for each in (values, origin))
    fraction = (values - whole) - (origin - start)
    return (whole - start) / np.timedelta64(1, "s") * 1e9 + fraction / np.timedelta64(1, "ns")
