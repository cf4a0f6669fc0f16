"""Reads a table, as people save one, into named columns of numbers."""

from islands.inputs.table.arrays import from_mapping
from islands.inputs.table.columns import Column, Reading, Table
from islands.inputs.table.files import STANDARD_INPUT, read_table

__all__ = ["STANDARD_INPUT", "Column", "Reading", "Table", "from_mapping", "read_table"]
