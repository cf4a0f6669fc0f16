"""The one error that users' mistakes raise."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message is a line or two that names the cause."""


def unknown(what: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a misspelt name, which offers the nearest valid one."""
    by_folded = {choice.casefold(): choice for choice in valid}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0)
    hint = f"; the nearest is {by_folded[nearest[0]]!r}" if nearest else ""
    return InputError(f"unknown {what} {name[:80]!r}{hint}")
