"""Runs a search on the private Ray under strace, and fails if it uses any address but loopback.

Ray's variables are removed first, so the product gets no help. So that a failure harms nothing,
it runs only where there is no network:
    unshare -rn sh -c 'ip link set lo up; python scripts/check_loopback.py'
"""

import ipaddress
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import report
from isolation import require_no_network

from islands_engine.jit.cache import cache_directory

_CALL = re.compile(r"^\d+ +(?:<\.\.\. )?(\w+)")
_ADDRESS = re.compile(r'sa_family=AF_INET6?,[^}]*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')
# Long enough for Ray's agents and its first report of usage to have had their turn.
SEARCH = ["run", "cubic", "--address", "local", "--stop-at", "never", "--time", "20s", "--json"]


def addresses(trace: str) -> Counter[tuple[str, str]]:
    lines = [(_CALL.match(line), _ADDRESS.findall(line)) for line in trace.splitlines()]
    return Counter((call[1], address) for call, found in lines if call for address in found)


def is_loopback(text: str) -> bool:
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


if __name__ == "__main__":
    require_no_network()
    with tempfile.TemporaryDirectory() as home:
        env = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        env |= {"HOME": home, "NUMBA_CACHE_DIR": cache_directory()}
        strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto", "-o", "trace"]
        command = [*strace, sys.executable, "-P", "-m", "islands", *SEARCH, *sys.argv[1:]]
        result = json.loads(subprocess.check_output(command, env=env, cwd=home))
        used = addresses(Path(home, "trace").read_text(errors="replace", encoding="utf-8"))
    report(["call", "address", "times"], [[*key, times] for key, times in sorted(used.items())])
    if result["placement"] != "ray" or not {"bind", "connect"} <= {call for call, _ in used}:
        sys.exit("the trace shows no Ray")
    if outside := sorted({address for _, address in used if not is_loopback(address)}):
        sys.exit(f"not loopback: {', '.join(outside)}")
