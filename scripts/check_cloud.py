"""A night on AWS, with the real `aws`, `ray up`, autoscaler and rsync, against moto.

    uv run --with 'moto[server]' --with awscli scripts/check_cloud.py

It makes a network namespace that has nothing but loopback, and runs nowhere else. It needs Linux,
`unshare`, `ip` and `rsync`. No account is used.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from cloud import build
from isolation import isolate
from moto_cloud import Account
from overnight_ray import ISLANDS

SCRIPT = (sys.executable, str(Path(__file__).resolve().with_name("overnight_cloud.py")))
START = ("start", "--yes", "--ssh-from", "203.0.113.7", "--machines", "1", "--time", "1h")
SEARCH = ("cubic", "--stop-at", "never", "--workers", "2", "--operators", "add,mul,own.py:bump")


def fill_cache() -> None:
    """With what builds the wheel, since uv will be offline."""
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder))


def holds(claim: str, condition: Callable[[], object], seconds: float = 0) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"FAILED: {claim}. The logs are in {Path.cwd()}")
        time.sleep(1)
    print(f"ok: {claim}", flush=True)


def begin(*command: str) -> subprocess.Popen:
    with open("log.txt", "a", encoding="utf-8") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        return subprocess.Popen(command, start_new_session=True, **streams)


def exits(status: int, claim: str, *command: str) -> None:
    holds(claim, lambda: begin(*command).wait() == status)


def interrupted_launch(account: Account) -> None:
    launch = begin(*SCRIPT, *START)
    holds("a head is launched", lambda: account.machines("head"), 120)
    os.killpg(launch.pid, signal.SIGINT)
    holds("Ctrl-C then leaves nothing", lambda: launch.wait() == 130 and account.is_empty())


def night(account: Account) -> None:
    Path("own.py").write_text("def bump(x):\n    return 1 / (1 + x * x)\n", encoding="utf-8")
    exits(0, "a search with the user's operator starts", *SCRIPT, *START, *SEARCH)
    (head,) = account.machines("head")
    result = account.homes[head] / "run/result.json"

    def joins() -> int:
        log = result.with_name("log.txt")
        return log.read_text(encoding="utf-8").count("Running on 2 cores") if log.exists() else 0

    holds("the autoscaler adds a worker, which the search uses", joins, 600)
    account.ec2.terminate_instances(InstanceIds=list(account.machines("worker")))
    holds("it replaces a worker that is taken away", lambda: joins() > 1, 600)
    exits(1, "`down` refuses while the search goes on", *SCRIPT, "down")
    holds("though it fetches", Path("runs/cloud-1/result.json").exists)

    shutil.rmtree("runs")
    exits(0, "without runs/, `stop` ends the search", *SCRIPT, "stop")
    holds(
        "the head then ends its workers and stops",
        lambda: account.machines("*") == {head: "stopped"},
        600,
    )
    shutil.rmtree("runs")
    exits(0, "without runs/, `down` succeeds", *SCRIPT, "down", "--ssh-from", "203.0.113.8")
    holds("no machine, disk or stack is left", account.is_empty)
    fetched = Path("runs/cloud-1/result.json").read_text(encoding="utf-8")
    holds("the last result came home", lambda: fetched == result.read_text(encoding="utf-8"))
    holds("it was found on Ray", lambda: json.loads(fetched)["placement"] == "ray")
    resume = ["resume", "runs/cloud-1", "--code", "own.py", "--workers", "1", "--time", "1s"]
    exits(0, "the run resumes here", *ISLANDS, *resume)


def discarded_while_busy(account: Account) -> None:
    exits(0, "another search starts", *SCRIPT, *START, *SEARCH)
    holds("it gets a worker", lambda: account.machines("worker"), 600)
    subprocess.run([*SCRIPT, "down", "--discard"], input=b"y\n", check=True, capture_output=True)
    holds("`down --discard` leaves nothing of a live cluster", account.is_empty)


if __name__ == "__main__":
    isolate(first=fill_cache)
    os.environ["UV_CACHE_DIR"] = subprocess.check_output(["uv", "cache", "dir"], text=True).strip()
    os.chdir(folder := tempfile.mkdtemp(prefix="is", dir="/tmp"))  # short, for Ray's sockets
    account = Account(Path(folder))
    for check in (interrupted_launch, night, discarded_while_busy):
        check(account)
    shutil.rmtree(folder, ignore_errors=True)
