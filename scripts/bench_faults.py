"""What each kind of kill costs a run on a private Ray, and what its checkpoints cost."""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

from harness import COMMAND, report, timed
from mayhem import KINDS, family, noisy_cubic, saved, wait_for

import islands
from islands.api.supervision.supervisor import Supervisor

MOST_REDONE, MOST_SHARE = 30, 0.02
AT_WORK = "ray::IslandActor.run_epoch"


def launch(*arguments: str) -> subprocess.Popen:
    command = [COMMAND, *arguments, "--address", "local"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def restart_epoch(run: subprocess.Popen) -> int:
    for line in run.stderr or ():
        if found := re.search(r"(?:from epoch|Resuming .* after) ([\d,]+)", line):
            return int(found[1].replace(",", ""))
    raise SystemExit("the run ended")


def kills(table: str, out: Path) -> bool:
    """The work done twice is at most the time from the state it goes back to until the kill."""
    run = launch("run", table, "--time", "1h", "--stop-at", "never", "--out", str(out))
    chance, saved_at, rows, good = random.Random(1), {}, [], True

    def look() -> dict[str, Any]:
        if (result := saved(out))["epochs"]:
            saved_at.setdefault(result["epochs"], (out / "result.json").stat().st_mtime)
        return result

    try:
        wait_for(lambda: look()["epochs"])
        for kind in [*KINDS, "command"]:
            until = time.time() + chance.uniform(0, 5)
            wait_for(lambda until=until: look() and time.time() > until)
            earlier, before, killed_at = set(family(run.pid)), look(), time.time()
            if kind == "command":
                run.kill()
                run.wait()
                run = launch("resume", str(out))
            else:
                chance.choice(family(run.pid, KINDS[kind])).kill()
            epoch = restart_epoch(run)
            look()
            wait_for(lambda old=earlier, pid=run.pid: set(family(pid, AT_WORK)) - old)
            stall, redone = time.time() - killed_at, max(killed_at - saved_at[epoch], 0)
            wait_for(lambda epoch=epoch: look()["epochs"] > epoch)
            kept = epoch >= before["epochs"]
            good &= kept and redone <= MOST_REDONE
            rows.append([kind, f"{redone:.1f}", f"{stall:.1f}", "yes" if kept else "NO"])
    finally:
        run.terminate()
        run.wait()
    report(["killed", f"seconds redone; target {MOST_REDONE}", "stall", "all reported kept"], rows)
    last = saved(out)
    calm = islands.run(
        table, stop_at="never", **{k: last[k] for k in ("seed", "islands", "epochs")}
    )
    print(f"The same front as a run with no fault: {calm.front == last['front']}\n")
    return good and calm.front == last["front"]


def saving(table: str, scratch: Path, seconds: float) -> bool:
    """Counts the snapshot, finishing the front, and writing the checkpoint and the result."""
    publish, rows, good = Supervisor._publish, [], True
    for name, options in {"threads": {}, "Ray": {"address": "local"}}.items():
        costs: list[float] = []

        def counted(*arguments: Any, costs: list[float] = costs) -> Any:
            cost, result = timed(publish, *arguments)
            costs.append(cost)
            return result

        with mock.patch.object(Supervisor, "_publish", counted):
            result = islands.run(
                table, time=seconds, stop_at="never", out=scratch / name, seed=1, **options
            )
        # The last one makes the answer and stops the islands, with or without a directory.
        share = sum(costs[:-1]) / result.seconds
        good &= share < MOST_SHARE
        rows.append([name, len(costs) - 1, f"{share:.1%}"])
    report(["islands on", "checkpoints", f"share of the time; target {MOST_SHARE:.0%}"], rows)
    return good


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["kills", "saving"])
    parser.add_argument("--seconds", type=float, default=60, help="of each run that only saves")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        table = noisy_cubic(scratch := Path(name))
        met = [
            given.only == "saving" or kills(table, scratch / "killed"),
            given.only == "kills" or saving(table, scratch, given.seconds),
        ]
    sys.exit(None if all(met) else "a target was missed")
