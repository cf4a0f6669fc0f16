"""Tables whose columns already have types: DataFrames, dictionaries, `.npy` and Parquet."""

from typing import IO, Any

import numpy as np

from islands.inputs.table.cells import decimal_marks
from islands.inputs.table.columns import Column, Gatherer, Missing, Reading, Table, default_heading
from islands_engine.errors import InputError


def from_mapping(table: Any, reading: Reading | None = None) -> Table:
    """The columns of a dictionary or a DataFrame. Columns of floats are not copied."""
    reading, notes = reading or Reading(), list[str]()
    columns = [_column(str(name), cells, reading, notes) for name, cells in table.items()]
    if len({len(cells) for _, cells in table.items()}) > 1:
        raise InputError("the columns differ in length")
    given = [[np.asarray(cells) for _, cells in table.items()]] if reading.every_row else []
    written = [column.heading for column in columns], given
    missing = Missing(reading)
    return Table(columns, notes, missing.numbers_stand, written, missing.marks)


def _column(heading: str, cells: Any, reading: Reading, notes: list[str]) -> Column:
    values = np.asarray(cells)
    if values.ndim != 1:
        raise InputError(f"column {heading!r} must be one value per row")
    if values.dtype.kind in "biuf":
        numbers = Missing(reading).masked(values.astype(float, copy=False))
        masked = np.ma.is_masked(cells)
        return Column(heading, np.where(cells.mask, np.nan, numbers) if masked else numbers)
    texts = [str(float(cell) if isinstance(cell, bool) else cell) for cell in values]
    gatherer = Gatherer(reading, heading, *decimal_marks([texts], reading.decimal))
    gatherer.add(texts, range(1, len(texts) + 1), "row")
    return gatherer.finish(notes)


def read_npy(file: IO[bytes], reading: Reading) -> Table:
    try:
        array = np.load(file, allow_pickle=False)
    except (ValueError, EOFError, MemoryError, SyntaxError) as error:
        raise InputError(f"it is not an array of numbers that NumPy can read: {error}") from None
    if array.dtype.names:
        return from_mapping({name: array[name] for name in array.dtype.names}, reading)
    if array.ndim not in (1, 2):
        raise InputError(f"a table has rows and columns, and this array has shape {array.shape}")
    columns = np.atleast_2d(array.T)
    return from_mapping({default_heading(i): each for i, each in enumerate(columns)}, reading)


def read_parquet(file: IO[bytes], reading: Reading) -> Table:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("reading Parquet needs pyarrow, which the `parquet` extra adds") from None
    try:
        frame = pyarrow.parquet.ParquetFile(file).read().to_pandas()
    except pyarrow.ArrowException as error:
        raise InputError(f"it is not a sound Parquet file: {error}") from None
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return from_mapping(frame.reset_index(named) if named else frame, reading)
