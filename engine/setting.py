"""How a setting is declared: `name: Annotated[int, about("its meaning", 1, 9)] = default`."""

import msgspec


def about(meaning: str, least: float | None = None, most: float | None = None) -> msgspec.Meta:
    return msgspec.Meta(description=meaning, ge=least, le=most)
