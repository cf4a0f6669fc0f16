"""Runs a Python file that the user named, and blames its errors on their line."""

import contextlib
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from islands.inputs.code.local_modules import FOLDER
from islands.inputs.text import read_text
from islands_engine.errors import InputError


def is_python_file(given: Any) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given).suffix.lower() == ".py"


def run_file(path: Path) -> dict[str, Any]:
    """What the file defines. Like a script, it may import the modules beside it."""
    read_text(path)  # so that a file which cannot be read is refused like any other
    before, folder = list(sys.path), str(path.resolve().parent)
    sys.path.insert(0, folder)
    try:
        with users_code(os.fspath(path)):
            return runpy.run_path(os.fspath(path), {FOLDER: folder})
    finally:
        # Its functions may import later. What it added goes last, so as to hide nothing of ours.
        sys.path[:] = before + [entry for entry in sys.path if entry not in before]


@contextlib.contextmanager
def users_code(file: str, draw: Callable[..., Any] | None = None) -> Iterator[None]:
    """Blames an error on the user's line, and keeps what they print off standard output."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError) and error.filename == file:
            lines, cause = [error.lineno], error.msg
        drawing = not isinstance(error, InputError) or getattr(error, "place", ())[:1] == ("draw",)
        if not lines and drawing and (code := getattr(draw, "__code__", None)):
            lines = [code.co_firstlineno]
        raise InputError(f"{file}{f', line {lines[-1]}' if lines else ''}: {cause}") from None
