"""A table from wherever the user has it."""

import os
from pathlib import Path
from typing import Any

from islands.inputs.table import STANDARD_INPUT, Reading, Table, from_mapping, read_table
from islands.inputs.text import existing
from islands_engine.errors import InputError


def open_table(source: Any, reading: Reading | None) -> tuple[str, Table]:
    """A short name for it, and the table."""
    if isinstance(source, str) and source == STANDARD_INPUT:
        return "table", read_table(source, reading)
    if isinstance(source, str | os.PathLike):
        return Path(source).stem, read_table(existing(Path(source)), reading)
    if isinstance(source, Table):
        return "table", source
    if hasattr(source, "items"):
        return "table", from_mapping(source, reading)
    raise InputError("a table is a path, a DataFrame or a dictionary of columns")
