"""What `run` and `resume` share: their options, signals and last words."""

import math
import signal
import sys
import time
from pathlib import Path
from typing import Any

import click

import islands
from islands.cli.detaching import DETACH, DETACHED, detach
from islands.cli.options import grouped
from islands.cli.printing import emit, json_option
from islands.kinds.registry import stored_kind
from islands.outputs.result import read_result
from islands.outputs.terminal.progress import Printer
from islands.outputs.terminal.summary import carry_on_line, front_lines, headline
from islands_engine.errors import InputError

_RUNS = Path("runs")
_SIGNALLED = 128  # plus the signal's number is the exit status
_SAME_KEYPRESS = 2.0  # seconds; `uv run` and the like pass on a signal that we got as well


class _Terminal(Printer):
    """Turns Ctrl-C or SIGTERM into a request to stop, and a later Ctrl-C into an order."""

    status, asked_at = 0, math.inf

    def __init__(self) -> None:
        super().__init__()
        self.began = time.perf_counter()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)

    def _on_signal(self, number: int, _: Any) -> None:
        if number == signal.SIGINT and time.monotonic() - self.asked_at > _SAME_KEYPRESS:
            raise KeyboardInterrupt  # the last checkpoint stands
        self.asked_at = min(self.asked_at, time.monotonic())
        self.status = self.status or _SIGNALLED + number
        self.stop_requested = True
        if not self.searching:
            sys.exit(self.status)


search_options = grouped(
    click.option("--time", metavar="DURATION", help="Limit such as 500ms, 10s, 5m or 8h."),
    click.option("--epochs", type=int, help="Limit in work, which repeats exactly."),
    click.option("--stop-at", metavar="LOSS", help="The loss that is good enough, or never."),
    click.option("--workers", type=int, help="Cores to use; 1 stays in this process."),
    click.option("--address", help="Run on Ray: auto, local (a private one) or HOST:PORT."),
    click.option(DETACH, is_flag=True, help="Keep going after the terminal closes."),
    click.option(DETACHED, is_flag=True, hidden=True),
    json_option,
)


def settings_from(pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"--set takes KEY=VALUE, not {pair!r}")
    return {key.strip(): value.strip() for key, _, value in (p.partition("=") for p in pairs)}


def search(call: str, as_json: bool, **options: Any) -> int:
    if options.pop("detach"):
        return _detach(as_json, options)
    terminal = _Terminal()
    from islands.cluster.surroundings import address_for_command
    from islands.outputs.directory import Under

    options["isolate"] = options.pop("detached")
    options["address"] = address_for_command(options["workers"], options["address"])
    if call == "run" and options["out"] is None:
        options["out"] = Under(_RUNS)
    given = {name: value for name, value in options.items() if value is not None}
    result = getattr(islands, call)(**given, progress=terminal)
    terminal.say(f"{headline(result)} Saved in {result.directory}")
    emit(as_json, result, front_lines(result, stored_kind(result.kind, options["kind"])))
    if result.stop == "requested":
        terminal.say(carry_on_line(result))
    terminal.say(f"To repeat: {result.command}")
    return terminal.status or int("error" in result)


def _detach(as_json: bool, options: dict[str, Any]) -> int:
    from islands.outputs.directory import fresh_directory

    named = options.get("directory") or options.get("out")
    stem = Path(options.get("problem") or "formula").stem
    directory = Path(named) if named else fresh_directory(_RUNS, stem)
    if not (status := detach(directory, [] if named else ["--out", str(directory)])):
        emit(as_json, read_result(directory), [str(directory)])
    return status
