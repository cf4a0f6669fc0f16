"""What several test files share."""

import contextlib
import json
import math
import os
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from islands.cluster.child import private_environment
from islands_engine.jit.cache import cache_directory

COMMAND = str(Path(sys.executable).with_name("islands"))
BEYOND_NUMPY = {
    "pdiv": lambda a, b: np.where(b == 0, 1.0, np.divide(a, b)),
    "erf": np.vectorize(math.erf, [float]),
    "step": lambda a: np.heaviside(a, 0),
    "logistic": lambda a: 1 / (1 + np.exp(-a)),
}


def evaluate(program, columns):
    """A printed formula's values, as Python and NumPy work them out."""
    with np.errstate(all="ignore"):
        values = eval(program, vars(np) | BEYOND_NUMPY | dict(columns))
    return np.broadcast_to(values, np.shape(next(iter(columns.values()))))


def noisy_table(rows=200, seed=0):
    """No search solves it, so a run uses its whole budget."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(1, 3, (2, rows))
    return {"a": a, "b": b, "y": a * np.sin(b) + a / b + rng.normal(0, 0.05, rows)}


def write_csv(path, table):
    columns = np.transpose(list(table.values()))
    np.savetxt(path, columns, delimiter=",", header=",".join(table), comments="")
    return str(path)


def saved(out):
    path = Path(out, "result.json")
    return json.loads(path.read_text()) if path.exists() else {"epochs": 0}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def ray_workers(process, title):
    """Those among its descendants whose name, an actor's or a task's, starts so."""
    found = set()
    for each in psutil.Process(process.pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if "".join(each.cmdline()).startswith(f"ray::{title}"):
                found.add(each)
    return found


@contextlib.contextmanager
def running(arguments, **options):
    """A process that is killed afterwards, with all its descendants."""
    with subprocess.Popen(list(map(str, arguments)), **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                parent = psutil.Process(process.pid)
                for each in [*parent.children(recursive=True), parent]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        each.kill()


@contextlib.contextmanager
def ray_home():
    """An environment for a Ray of our own. The path is short because sockets live there."""
    with tempfile.TemporaryDirectory(prefix="t", dir="/tmp", ignore_cleanup_errors=True) as home:
        env = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
        yield env | private_environment(Path(home)) | token | {"NUMBA_CACHE_DIR": cache_directory()}
