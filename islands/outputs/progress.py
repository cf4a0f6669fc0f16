"""What a run tells its user while it lasts."""

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from islands.outputs.memory import left_by
from islands.outputs.summary import one_line, printable

if TYPE_CHECKING:
    from rich.live import Live

# A log gets a line after a second, then at doubling intervals up to this many seconds.
_LONGEST_SILENCE = 60


class Glance(NamedTuple):
    seconds: float
    generation: int
    best: dict[str, Any] | None
    mean_size: float
    speed: float  # evaluations a second


class Observer:
    """Is told how a run goes, and may ask it to stop. This one stays silent."""

    # The command keeps every run in a directory, and joins a cluster that it finds running.
    command = False
    began: float | None = None  # by `time.perf_counter`, if the run began before its call
    watching = False  # whether `show` is worth preparing for
    searching = False
    stop_requested = False

    def say(self, line: str) -> None:
        pass

    def show(self, glance: Glance) -> None:
        pass

    def close(self) -> None:
        pass


class Printer(Observer):
    """Writes to standard error: a live view on a terminal, occasional lines in a log."""

    watching = True

    def __init__(self) -> None:
        self.live: Live | None = None
        self.next_line = 1.0

    def say(self, line: str) -> None:
        print(printable(line), file=sys.stderr, flush=True)

    def show(self, glance: Glance) -> None:
        loss = f"{glance.best['loss']:.4g}" if glance.best else "-"
        figures = (
            f"{glance.seconds:.0f} s  generation {glance.generation:,}  best loss {loss}"
            f"  mean size {glance.mean_size:.1f}  {glance.speed:,.0f}/s"
        )
        program = one_line(glance.best["program"]) if glance.best else ""
        if sys.stderr.isatty():
            self._redraw(printable("\n".join([figures, *left_by(glance.best or {}), program])))
        elif glance.seconds >= self.next_line:
            self.next_line = glance.seconds + min(glance.seconds, _LONGEST_SILENCE)
            self.say(f"{figures}  {program}")

    def close(self) -> None:
        if self.live:
            self.live.stop()
            self.live = None

    def _redraw(self, view: str) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        if not self.live:
            self.live = Live(console=Console(stderr=True), auto_refresh=False, transient=True)
            self.live.start()
        self.live.update(Text(view), refresh=True)
