"""The commands that list what is built in: `problems` and `settings`."""

import click

from islands.cli.printing import emit, json_option
from islands.inputs import builtin
from islands.kinds.registry import BUILT_IN, find_kind
from islands.outputs.terminal.summary import table


@click.command()
@json_option
def problems(as_json: bool) -> None:
    """The built-in problems."""
    known = builtin.catalogue()
    emit(as_json, known, table(["problem", "what it asks for"], [[*row] for row in known.items()]))


@click.command()
@click.option("--recipe", metavar="NAME", default="pools", help="Whose defaults to show.")
@click.option(
    "--kind", metavar="NAME", default="formulas", help=f"{', '.join(BUILT_IN)}, or your own."
)
@json_option
def settings(recipe: str, kind: str, as_json: bool) -> None:
    """Every setting, with its default and meaning."""
    from islands.kinds.settings import describe
    from islands_engine.setting import as_text

    listed = describe(find_kind(kind), recipe).values()
    document = {s.name: {"default": s.default, "meaning": s.meaning} for s in listed}
    lines = [f"{s.name} = {as_text(s.default) or '[]'}\n    {s.meaning}" for s in listed]
    emit(as_json, document, lines)
