"""What a run tells its user while it lasts."""

import contextlib
import os
import sys
from typing import TYPE_CHECKING, TextIO

from islands.outputs.terminal.status import Status, log_line, screen_lines
from islands.outputs.terminal.summary import printable

if TYPE_CHECKING:
    from rich.live import Live

# A log gets a line after a second, then at doubling intervals up to this many seconds.
_LONGEST_SILENCE = 60
_TALLEST = 28  # lines


class Observer:
    """Is told how a run goes, and may ask it to stop. This one stays silent."""

    began: float | None = None  # by `time.perf_counter`, if the run began before its call
    watching = False  # whether `show` is worth preparing for
    searching = False
    stop_requested = False

    def say(self, line: str) -> None:
        pass

    def show(self, status: Status) -> None:
        pass

    def close(self) -> None:
        pass


class Printer(Observer):
    """Writes a live view on a terminal and occasional lines in a log, by default to stderr."""

    watching = True

    def __init__(self, stream: TextIO | None = None) -> None:
        self.stream = stream or sys.stderr
        self.live: Live | None = None
        self.next_line = 1.0

    def say(self, line: str) -> None:
        with contextlib.suppress(OSError):  # a log on a full disk is no reason to end a search
            print(self._safe(line), file=self.stream, flush=True)

    def show(self, status: Status) -> None:
        if self.stream.isatty() and os.environ.get("TERM") != "dumb":
            self._redraw(status)
        elif status.seconds >= self.next_line:
            self.next_line = status.seconds + min(status.seconds, _LONGEST_SILENCE)
            self.say(log_line(status))

    def close(self) -> None:
        if self.live:
            self.live.stop()
            self.live = None

    def _safe(self, text: str) -> str:
        encoding = self.stream.encoding or "utf-8"
        return printable(text).encode(encoding, "replace").decode(encoding)

    def _redraw(self, status: Status) -> None:
        from rich.console import Console, Group
        from rich.live import Live
        from rich.text import Text

        if not self.live:
            self.live = Live(console=Console(file=self.stream), auto_refresh=False, transient=True)
            self.live.start()
        lines = screen_lines(status, min(self.live.console.height, _TALLEST))
        view = Text(self._safe("\n".join(lines)), no_wrap=True, overflow="ellipsis")
        view.highlight_regex(r"(?m)^(pool|\s+size)  .*?(resets|program|loss(?!  +resets))", "dim")
        view.highlight_regex(r"(?m)^\*.*?(?=   \d+ :|$)", "bold")
        view.highlight_regex(r"[▁-█]+", "cyan")
        self.live.update(Group(view), refresh=True)
