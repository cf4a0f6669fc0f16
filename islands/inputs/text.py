"""Small text files that users write: listings, guesses and exercises."""

import os
from pathlib import Path

from islands_engine.errors import InputError, unknown

MAX_CHARACTERS = 2_000_000


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path} is longer than the limit of {MAX_CHARACTERS:,} characters")
    return text


def read_guess(guess: str) -> str:
    """A guess is a program, or the name of a file that holds one."""
    return read_text(Path(guess)) if os.path.isfile(guess) or guess.endswith(".asm") else guess


def existing(path: Path) -> Path:
    if path.exists():
        return path
    files = [str(file) for file in path.parent.glob(f"*{path.suffix}") if file.is_file()]
    raise unknown("file", str(path), files)
