"""The cost of coordinating many islands, with stand-ins for the islands and all else real.

A run on a private Ray makes one call for each island and epoch, routes mail of real size, and
writes its checkpoints. Processor time is counted from one checkpoint to a later one.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import msgspec
import psutil
from harness import report
from mayhem import KINDS, family, noisy_cubic

import islands
from islands.archipelago.coordinator import Coordinator
from islands.archipelago.settings import SearchSettings
from islands.cluster.proxy import Connection
from islands.outputs.terminal.progress import Observer
from islands.outputs.terminal.status import Status

STEADY = {"first_epoch": 1e12}  # every epoch is as long as they get
RECORDED, UNTIL, MOST_CORES = 16, 10**9, 0.5
# The stand-ins come in once the child has set up Ray's environment.
CHILD = """
from islands.cluster import child
start = child.Driver.start
def with_stand_ins(*arguments):
    import stand_ins
    stand_ins.install()
    start(*arguments)
child.Driver.start = with_stand_ins
child.serve()
"""


def record(table: str, path: Path) -> None:
    epochs, close = [], Coordinator.close_epoch

    def keep(coordinator: Coordinator, reports: list[Any], seconds: float) -> None:
        epochs.append(reports)
        close(coordinator, reports, seconds)

    with mock.patch.object(Coordinator, "close_epoch", keep):
        islands.run(table, islands=4, epochs=RECORDED, seed=1, stop_at="never", set=STEADY)
    path.write_bytes(msgspec.msgpack.encode(epochs))
    size = path.stat().st_size / RECORDED / 4
    members = sum(len(each.state.members) for troop in epochs for each in troop) / RECORDED / 4
    print(f"A report is {(size - members) / 1e3:.0f} KB, and a state {members / 1e3:.0f} KB")


class Meter(Observer):
    """Takes a reading after each checkpoint but the first, and stops the run when it has enough."""

    watching = True

    def __init__(self, out: Path, seconds: float) -> None:
        self.file, self.seconds = out / "checkpoint.msgpack", seconds
        self.stamps: set[int] = set()
        self.readings: list[list[float]] = []

    def say(self, line: str) -> None:
        if "Lost" in line:
            raise SystemExit(line)

    def show(self, status: Status) -> None:
        if (stamp := self.file.stat().st_mtime_ns) in self.stamps:
            return
        self.stamps.add(stamp)
        if len(self.stamps) > 1:
            child = [each for each in psutil.Process().children() if each.children()]
            ours = [psutil.Process(), *child], family(os.getpid(), KINDS["coordinator"])
            ray = family(os.getpid(), KINDS["node"]) + family(os.getpid(), KINDS["head"])
            used = [sum(sum(each.cpu_times()[:2]) for each in group) for group in (*ours, ray)]
            self.readings.append([time.monotonic(), -(status.epochs_left or 0), *used])
            self.stop_requested = self.readings[-1][0] - self.readings[0][0] >= self.seconds


def measure(table: str, out: Path, count: int, seconds: float) -> tuple[float, list[str]]:
    meter, options = Meter(out, seconds), {"stop_at": "never", "address": "local", "set": STEADY}
    with mock.patch.object(Connection, "program", CHILD):
        islands.run(table, islands=count, epochs=UNTIL, out=out, progress=meter, **options)
    first, last = meter.readings[0], meter.readings[-1]
    wall, epochs, saving, routing, ray = (b - a for a, b in zip(first, last, strict=True))
    length = SearchSettings().for_width(count).longest_epoch / 1e9
    # Per second of the islands' work, so that falling behind does not look cheap.
    worked = min(epochs * length, wall)
    cores = (saving + routing + ray) / worked
    return cores, [
        f"{count:,}",
        f"{length:.2f}",
        f"{meter.file.stat().st_size / 1e6:.0f}",
        f"{1e3 * routing / epochs / count:.2f}",
        *(f"{used / worked:.2f}" for used in (routing, saving, ray)),
        f"{cores:.2f}",
        f"{worked / wall:.0%}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--islands", type=int, nargs="+", default=[16, 256, 1024])
    parser.add_argument("--seconds", type=float, default=40, help="measured for each width")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        table = noisy_cubic(scratch := Path(name))
        record(table, scratch / "reports")
        paths = filter(None, [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")])
        os.environ["PYTHONPATH"] = os.pathsep.join(paths)
        os.environ["STAND_INS_RECORDING"] = str(scratch / "reports")
        results = [measure(table, scratch / str(n), n, given.seconds) for n in given.islands]
    headings = ["islands", "epoch, s", "checkpoint, MB", "coordinator, ms an island and epoch"]
    headings += ["in cores", "saving", "Ray's head", f"in all; target {MOST_CORES}", "islands busy"]
    report(headings, [row for _, row in results])
    sys.exit(None if results[-1][0] < MOST_CORES else "the target was missed")
