"""The options that say when a run ends, and other numbers that users type."""

import math
import operator
import re
from typing import Any

from islands_engine.errors import InputError

DEFAULT_SECONDS = 60.0
NEVER = -1.0
_UNITS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_PART = r"\s*+(\d++(?:\.\d*+)?|\.\d++)\s*+(ms|min|[smhd]|$)"


def seconds(duration: float | str | None) -> float | None:
    """Reads `500ms`, `10s`, `1h30m` or a number of seconds."""
    if duration is None:
        return None
    if isinstance(duration, str) and re.fullmatch(f"(?:{_PART})+", duration):
        total = sum(float(count) * _UNITS[unit] for count, unit in re.findall(_PART, duration))
    else:
        total = _number(duration)
    if not 0 < total < math.inf:
        raise InputError(
            f"--time takes a duration such as 500ms, 10s, 5m or 8h, not {str(duration)[:40]!r}"
        )
    return total


def stop_loss(stop_at: float | str | None, default: float) -> float:
    if stop_at is None:
        return default
    if stop_at == "never":
        return NEVER
    if not 0 <= (loss := _number(stop_at)) < math.inf:
        raise InputError(f"--stop-at takes a loss of 0 or more, or 'never', not {stop_at!r}")
    return loss


def whole(option: str, value: Any, least: int, most: int = 2**62) -> int | None:
    if value is None:
        return None
    if not hasattr(value, "__index__") or not least <= value <= most:
        limit = f"from {least} to {most:,}" if most < 2**62 else f"from {least} up, under 2**62"
        raise InputError(f"{option} takes a whole number {limit}, not {value!r}")
    return operator.index(value)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
