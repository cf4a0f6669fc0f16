"""A row of the front in another language."""

from islands.kinds.base import Entries
from islands.kinds.registry import GivenKind, stored_kind
from islands_engine.errors import InputError, unknown


def export(result: Entries, row: Entries, format: str | None, kind: GivenKind | None = None) -> str:
    kind = stored_kind(result["kind"], kind)
    if format is not None and format not in kind.formats:
        known = f"For {kind.noun} there is {', '.join(kind.formats)}"
        raise InputError(f"{unknown('format', format, kind.formats)}. {known}")
    return kind.export(result, row, format or kind.formats[0])
