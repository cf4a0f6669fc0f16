"""For checks that start Ray in ways that must not reach a network."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable

import psutil


def require_no_network() -> None:
    for name, addresses in psutil.net_if_addrs().items():
        if name != "lo" and any(a.family in (socket.AF_INET, socket.AF_INET6) for a in addresses):
            sys.exit(f"{name} leads to a network; this script's first lines say how to run it")


def isolate(first: Callable[[], None]) -> None:
    """Calls `first`, then starts this script again with only loopback. Nothing outlives it."""
    if os.getpid() != 1:
        first()
        spaces = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
        os.execvp("unshare", ["unshare", *spaces, sys.executable, *sys.argv])
    require_no_network()
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
