"""Opens a table of any format. Its first bytes tell which, since standard input has no name."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from islands.inputs.table.arrays import read_npy, read_parquet
from islands.inputs.table.columns import Reading, Table
from islands.inputs.table.delimited import read_delimited
from islands.inputs.table.workbook import read_workbook
from islands_engine.errors import InputError

STANDARD_INPUT = "-"
_READERS = {
    b"PK\x03\x04": read_workbook,
    b"\xd0\xcf\x11\xe0": read_workbook,
    b"\x93NUMPY": read_npy,
    b"PAR1": read_parquet,
}


def read_table(path: str | Path, reading: Reading | None = None) -> Table:
    reading = reading or Reading()
    if reading.decimal not in (None, "point", "comma"):
        raise InputError(f"--decimal takes point or comma, not {reading.decimal!r}")
    name = "standard input" if str(path) == STANDARD_INPUT else str(path)
    try:
        with _seekable(path) as file:
            start = file.read(max(map(len, _READERS)))
            file.seek(0)
            known = (read for mark, read in _READERS.items() if start.startswith(mark))
            return next(known, read_delimited)(file, reading)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None
    except UnicodeError as error:
        raise InputError(f"{name} is not in that encoding: {error}") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


@contextmanager
def _seekable(path: str | Path) -> Iterator[IO[bytes]]:
    with nullcontext(sys.stdin.buffer) if str(path) == STANDARD_INPUT else open(path, "rb") as file:
        if str(path) != STANDARD_INPUT and file.seekable():
            yield file
            return
        with tempfile.NamedTemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy
