"""Three `ray start` nodes with 20 ms between them and two partitions: the front of one node.

Each node has a network namespace with no route out. Needs root on Linux, and Debian's iproute2,
vde-switch and vde-wirefilter, which delay packets without the kernel's netem. `ray start` looks for
its outward address by asking for a route to a public one, finds none here, and warns of that.
"""

import os
import secrets
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness import COMMAND, report
from mayhem import noisy_cubic, saved, wait_for

import islands
from islands.cluster.child import private_environment
from islands_engine.jit.cache import cache_directory

NODES, DELAY = 3, 20  # milliseconds, one way
BRIEF = 8  # seconds, which Ray sits out
SILENCE = 20
SETTINGS = {"longest_epoch": 2e7, "silence": SILENCE}
PREFIX = f"islands{os.getpid()}"
HUB = f"{PREFIX}hub"


def ip(space: str, words: str) -> None:
    subprocess.run(["ip", "-n", space, *words.split()], check=True)


def host(node: int) -> str:
    return f"10.77.0.{node + 1}"


def new_space(stack: ExitStack, name: str) -> None:
    subprocess.run(["ip", "netns", "add", name], check=True)
    stack.callback(subprocess.run, ["ip", "netns", "delete", name])
    ip(name, "link set lo up")


def shell(stack: ExitStack, space: str, script: str, **options: Any) -> subprocess.Popen:
    """It sees no process but its own, and all of those end with it."""
    alone = ["unshare", "--pid", "--kill-child", "--mount-proc", "--uts"]
    command = ["ip", "netns", "exec", space, *alone, "sh", "-ec", script]
    process = stack.enter_context(subprocess.Popen(command, text=True, **options))
    stack.callback(process.kill)
    return process


def wire(stack: ExitStack, node: int, scratch: Path) -> None:
    """Node, its own bridge, a delay between two taps, and the bridge that all share."""
    new_space(stack, space := f"{PREFIX}n{node}")
    ip(HUB, f"link add link{node} type veth peer name eth0 netns {space}")
    ip(space, f"address add {host(node)}/24 dev eth0")
    ip(space, "link set eth0 up")
    ip(HUB, f"link add own{node} up type bridge")
    ip(HUB, f"link set link{node} master own{node} up")
    for tap, bridge in (f"near{node}", f"own{node}"), (f"far{node}", "shared"):
        ip(HUB, f"tuntap add {tap} mode tap")
        ip(HUB, f"link set {tap} master {bridge} up")
    switch = scratch / f"switch{node}"
    script = f"""vde_switch --daemon --hub --tap near{node} --sock {switch}
        sleep infinity | wirefilter -v {switch}:tap://far{node} -d {DELAY // 2}"""
    shell(stack, HUB, script, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def start_node(stack: ExitStack, node: int, env: dict[str, str], then: str) -> subprocess.Popen:
    """It runs `then` once it is given a line."""
    role = "--head --include-dashboard=false" if node == 0 else f"--address={host(0)}:6379"
    script = f"""hostname {host(node)}
        {Path(COMMAND).with_name("ray")} start {role} --node-ip-address={host(node)} \\
            --num-cpus=1 --object-store-memory={2**28} >/dev/null
        echo started; read line; {then}"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = shell(stack, f"{PREFIX}n{node}", script, env=env, **pipes)
    if not process.stdout.readline():
        raise SystemExit(f"node {node} did not start")
    return process


def round_trip() -> float:
    """Milliseconds for a connection from another node to the head."""
    connect = f"socket.create_connection(('{host(0)}', 6379))"
    code = f"import socket, timeit; print(min(timeit.repeat(lambda: {connect}, number=1)))"
    command = ["ip", "netns", "exec", f"{PREFIX}n1", sys.executable, "-c", code]
    return 1e3 * float(subprocess.check_output(command))


def disturbed_run(stack: ExitStack, table: str, scratch: Path) -> list[list[Any]]:
    out, log = scratch / "run", scratch / "log.txt"
    env = os.environ | private_environment(scratch) | {"NUMBA_CACHE_DIR": cache_directory()}
    env |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
    del env["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"]  # it would keep each node to itself
    new_space(stack, HUB)
    ip(HUB, "link add shared up type bridge")
    for node in range(NODES):
        wire(stack, node, scratch)
    run = [COMMAND, "run", table, "--address", f"{host(0)}:6379", "--out", str(out), "--seed", "1"]
    run += ["--islands", "4", "--time", "15m", "--stop-at", "never"]
    run += [f"--set={name}={value}" for name, value in SETTINGS.items()]
    head = start_node(stack, 0, env, f"{shlex.join(run)} >{log} 2>&1")
    for node in range(1, NODES):
        start_node(stack, node, env, "true")
    rows: list[list[Any]] = [["round trip, ms", f"{round_trip():.0f}"]]
    print(file=head.stdin, flush=True)

    def get_further() -> None:
        reached = saved(out)["epochs"]
        wait_for(lambda: saved(out)["epochs"] > reached or head.poll() is not None)
        if head.poll() is not None:
            raise SystemExit(log.read_text(encoding="utf-8"))

    def losses() -> int:
        return log.read_text(encoding="utf-8").count("Lost islands")

    get_further()
    rows.append(["began as", log.read_text(encoding="utf-8").splitlines()[0]])
    ip(HUB, "link set far1 nomaster")
    time.sleep(BRIEF)
    ip(HUB, "link set far1 master shared")
    get_further()
    rows.append([f"recoveries after a partition of {BRIEF} s", before := losses()])
    ip(HUB, "link set far2 nomaster")
    cut = time.monotonic()
    wait_for(lambda: losses() > before)
    rows.append(["seconds to notice a lasting partition", f"{time.monotonic() - cut:.0f}"])
    get_further()
    ip(HUB, "link set far2 master shared")
    get_further()
    get_further()
    subprocess.run([COMMAND, "stop", out], check=True, capture_output=True)
    if head.wait():
        raise SystemExit(log.read_text(encoding="utf-8"))
    return rows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="n", dir="/tmp") as name:
        table = noisy_cubic(scratch := Path(name))
        options = {"seed": 1, "islands": 4, "stop_at": "never", "set": SETTINGS}
        islands.run(table, epochs=1, workers=1, **options)  # compiles
        with ExitStack() as stack:
            rows = disturbed_run(stack, table, scratch)
        result = saved(scratch / "run")
        alone = islands.run(table, epochs=result["epochs"], workers=1, **options)
    same = (result["front"], result["evaluations"]) == (alone.front, alone.evaluations)
    rows += [["epochs", alone.epochs], ["the same front as on one node", "yes" if same else "NO"]]
    report(["", ""], rows)
    sys.exit(not same)
