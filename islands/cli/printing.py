"""Standard output: text for people, or one JSON object."""

import codecs
import io
import json
import sys
import unicodedata
from typing import Any

import click

from islands.outputs.terminal.summary import printable

_SIGNS = {"±": "+/-", "²": "^2", "³": "^3", "·": "*", "×": "*", "−": "-", "≈": "~", "λ": "lambda"}

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object and nothing else."
)


def emit(as_json: bool, document: dict[str, Any], lines: list[str]) -> None:
    click.echo(json.dumps(document, indent=2) if as_json else printable("\n".join(lines)))


def tolerate_any_encoding() -> None:
    """From now on, what standard output or standard error cannot encode is spelt out in ASCII."""
    codecs.register_error("islands.spell", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="islands.spell")


def _spell(error: Any) -> tuple[str, int]:
    character = error.object[error.start]
    match unicodedata.name(character, "").split():
        case ["GREEK", case, "LETTER", name]:
            spelt = name.lower() if case == "SMALL" else name.title()
        case _:
            spelt = ascii(character)[1:-1]
    return _SIGNS.get(character, spelt), error.start + 1
