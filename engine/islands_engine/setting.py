"""How a setting is declared: `name: Annotated[int, about("its meaning", 1, 9)] = default`."""

from typing import Annotated, Any

import msgspec

Odds = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


def about(meaning: str, least: float | None = None, most: float | None = None) -> msgspec.Meta:
    return msgspec.Meta(description=meaning, ge=least, le=most)


def as_text(value: Any) -> str:
    """A value as `--set` takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(as_text, value))
    if isinstance(value, float) and float(f"{value:g}") == value:
        return f"{value:g}".replace("e+0", "e").replace("e+", "e")
    return str(value).lower() if isinstance(value, bool) else str(value)
