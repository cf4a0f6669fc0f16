"""Compiles the kernels on two cores, the first time that they are needed on a machine."""

import contextlib
import gc
import importlib
import os
import subprocess
import sys

from islands.cluster.surroundings import allowed_cores
from islands_engine.jit.cache import cache_directory
from islands_engine.jit.kernels import load_cached, load_kernels


def ready_kernels() -> None:
    """Another process starts from the other end of the list. Nothing depends on its success."""
    modules = load_cached()
    is_python = sys.executable and not getattr(sys, "frozen", False)
    with contextlib.ExitStack() as stack:
        if modules and is_python and allowed_cores() > 1:
            with contextlib.suppress(OSError):
                stack.callback(stack.enter_context(_assistant(modules)).kill)
        load_kernels()


def _assistant(modules: list[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *modules],
        env=os.environ | {"NUMBA_CACHE_DIR": cache_directory()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


if __name__ == "__main__":
    gc.disable()
    for module in sys.argv[1:]:
        importlib.import_module(module)
    load_kernels(backwards=True)
