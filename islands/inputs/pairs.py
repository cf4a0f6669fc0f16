"""Options that give a value to each of several names."""

from collections.abc import Mapping, Sequence
from typing import Any

from islands_engine.errors import InputError

Pairs = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None


def read_pairs(option: str, given: Pairs, word: str | None = None) -> dict[Any, Any]:
    """Reads `a=1,b=2`, a dictionary, or a list of those. A name may have commas in it.

    If `word` stands alone among them, it is the value under the key None.
    """
    if given is None:
        return {}
    if isinstance(given, list | tuple):
        return {k: v for each in given for k, v in read_pairs(option, each, word).items()}
    if hasattr(given, "items"):
        return {str(name): value for name, value in given.items()}
    pairs: dict[str | None, str] = {}
    pending: list[str] = []
    for piece in str(given).split(","):
        if "=" in piece:
            name, _, value = ",".join([*pending, piece]).rpartition("=")
            pairs[name.strip()], pending = value.strip(), []
        elif piece.strip() == word:
            pairs[None] = piece.strip()
        elif piece.strip():
            pending.append(piece)
    if pending:
        choice = f" or the word {word}" if word else ""
        raise InputError(f"{option} takes NAME=VALUE{choice}, not {','.join(pending)[:40]!r}")
    return pairs
