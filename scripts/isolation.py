"""For checks that start Ray in ways that must not reach a network."""

import socket
import sys

import psutil


def require_no_network() -> None:
    for name, addresses in psutil.net_if_addrs().items():
        if name != "lo" and any(a.family in (socket.AF_INET, socket.AF_INET6) for a in addresses):
            sys.exit(f"{name} leads to a network; this script's first lines say how to run it")
