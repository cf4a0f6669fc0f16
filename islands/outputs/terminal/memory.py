"""The memory that machine code leaves, as lines of text."""

from collections.abc import Mapping, Sequence
from typing import Any

_PER_LINE = 16


def memory_lines(memory: Sequence[int], picture: int = 0) -> list[str]:
    """A picture of this width, or else the lines of a hexadecimal dump that are not all zero."""
    width = picture or _PER_LINE
    count = -(-len(memory) // width) * width
    padded = bytes(memory).ljust(count, b"\0")
    rows = {start: padded[start : start + width] for start in range(0, count, width)}
    if picture:
        return [" ".join(_characters(row, "#")) for row in rows.values()]
    return [f"{at:>3}: {r.hex(' ')}  {_characters(r, '.')}" for at, r in rows.items() if any(r)]


def left_by(row: Mapping[str, Any]) -> list[str]:
    """What a program in a result leaves; nothing, for one that has no memory."""
    return memory_lines(row.get("memory", ()), row.get("picture", 0))


def _characters(row: bytes, unprintable: str) -> str:
    return "".join(chr(b) if 32 <= b < 127 else unprintable if b else "." for b in row)
