"""The commands that read a run directory: `status`, `watch` and `show`; and `stop`."""

import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from islands.cli.options import directory_argument, kind_option
from islands.cli.printing import emit, json_option
from islands.kinds.registry import stored_kind
from islands.outputs.lock import is_live
from islands.outputs.result import STOP, Result, choose_row, read_result, rows_of_size
from islands.outputs.terminal.progress import Printer
from islands.outputs.terminal.summary import carry_on_line, front_lines, headline, table
from islands.outputs.terminal.watch import follow
from islands_engine.errors import InputError


@click.command()
@directory_argument
@json_option
def status(directory: Path, as_json: bool) -> None:
    """One look at a run, live or finished."""
    result = read_result(directory)
    advice = [carry_on_line(result)] * (result.state == "died")
    emit(as_json, result, [*_summary(result), *advice])


@click.command()
@directory_argument
@json_option
def stop(directory: Path, as_json: bool) -> None:
    """Save a checkpoint and end a live run. `islands resume` carries it on."""
    while is_live(directory):
        (directory / STOP).touch()
        time.sleep(0.1)
    result = read_result(directory)
    (directory / STOP).unlink(missing_ok=True)
    emit(as_json, result, _summary(result))


@click.command()
@directory_argument
def watch(directory: Path) -> None:
    """The live view of a run started elsewhere. Ctrl-C ends only the view."""
    with closing(Printer(sys.stdout)) as printer:
        result = follow(directory, printer)
    emit(False, result, _summary(result))


@click.command()
@directory_argument
@click.option("--size", type=int, help="Only that row of the front, in full.")
@click.option("--raw", is_flag=True, help="The best programs as they evolved, unsimplified.")
@click.option("--pool", metavar="NAME", help="superstar, promising, academy, random or population.")
@click.option("--records", is_flag=True, help="Each program that was once the best.")
@click.option("--history", is_flag=True, help="Best and mean loss and mean size by generation.")
@kind_option
@json_option
def show(
    directory: Path,
    size: int | None,
    raw: bool,
    pool: str | None,
    records: bool,
    history: bool,
    kind: str | None,
    as_json: bool,
) -> None:
    """The front, a pool's members, or how the best came about."""
    if sum([raw, pool is not None, records, history]) > 1:
        raise InputError("choose one of --raw, --pool, --records and --history")
    if not (raw or pool is not None or records or history):
        result = read_result(directory)
        its_kind = stored_kind(result.kind, kind)
        if size is None:
            emit(as_json, result, front_lines(result, its_kind))
        else:
            emit(
                as_json,
                result | {"best": (row := choose_row(result, size))},
                its_kind.row_lines(row),
            )
        return

    from islands.outputs import members
    from islands.outputs.directory import load

    stored = load(directory, kind)
    if stored.damage:
        click.echo(stored.damage, err=True)
    if pool is not None:
        name, rows = "members", members.pool_members(stored, pool)
    elif records:
        name, rows = "records", members.record_holders(stored)
    elif history:
        name, rows = "history", members.history(stored)
    else:
        name, rows = "front", members.raw_front(stored)
    if size is not None:
        rows = rows_of_size(rows, size)
    cells = [[_cell(value) for value in row.values()] for row in rows]
    emit(as_json, {name: rows}, table(list(rows[0]), cells) if rows else [f"No {name} yet."])


def _summary(result: Result) -> list[str]:
    return [headline(result), *front_lines(result, stored_kind(result.kind))]


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value)) or "-"
    return f"{value:.6g}" if isinstance(value, float) else "-" if value is None else str(value)
