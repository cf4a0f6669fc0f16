"""An overnight search on a `ray start` of its own, which it ends afterwards.

SEARCH is what you would give to `islands run`; by default the cubic. Run it again to carry on.
"""

import contextlib
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click
import psutil

from islands.cluster.child import private_environment
from islands.cluster.surroundings import allowed_cores
from islands_engine.jit.cache import cache_directory

CUBIC = ("cubic", "--stop-at", "never")
ISLANDS = (sys.executable, "-P", "-m", "islands")
RAY = str(Path(sys.executable).with_name("ray"))


def _attached(
    context: click.Context, _: click.Parameter, words: tuple[str, ...]
) -> tuple[str, ...]:
    if "--detach" in words:
        raise click.UsageError("leave out --detach: the cluster ends when the command returns")
    return words


search_argument = click.argument("search", nargs=-1, type=click.UNPROCESSED, callback=_attached)


def endings() -> list[signal.Signals]:
    """The signals that end a script, less one that is ignored, as SIGHUP is under `nohup`."""
    hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hangup]


def exit_on_signals() -> None:
    """By an exception, so that what was started is cleared away."""
    for ending in endings():
        signal.signal(ending, lambda number, _: sys.exit(128 + number))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def end_family(parent: psutil.Process) -> None:
    """By process id: `ray stop` would end every Ray on the machine."""
    with contextlib.suppress(psutil.NoSuchProcess):
        parent.suspend()  # so that it starts no more
        family = [*parent.children(recursive=True), parent]
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


@contextlib.contextmanager
def head(listen: str | None, port: int) -> Iterator[dict[str, str]]:
    """Starts Ray, and gives the environment in which a command finds it."""
    # The path is short because sockets live there.
    with tempfile.TemporaryDirectory(prefix="is", dir="/tmp", ignore_cleanup_errors=True) as home:
        env = os.environ | private_environment(Path(home)) | {"NUMBA_CACHE_DIR": cache_directory()}
        env |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        env.pop("RAY_ADDRESS", None)
        command = [RAY, "start", "--head", "--block", f"--port={port}", "--include-dashboard=false"]
        command += [f"--num-cpus={allowed_cores()}", "--min-worker-port=0", "--max-worker-port=0"]
        if listen:
            token = subprocess.check_output([RAY, "get-auth-token", "--generate"], text=True)
            env |= {"RAY_AUTH_TOKEN": token.strip(), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
            command.append(f"--node-ip-address={listen}")
        note, log = Path(home, "ray/ray_current_cluster"), Path(home, "start.log")
        with log.open("w", encoding="utf-8") as output:
            ray = psutil.Popen(
                command, env=env, cwd=home, stdout=output, stderr=output, start_new_session=True
            )
        try:
            while not (note.exists() and (address := note.read_text(encoding="utf-8").strip())):
                if ray.poll() is not None:
                    sys.exit(f"Ray did not start:\n{log.read_text(encoding='utf-8')[-2000:]}")
                time.sleep(0.1)
            click.echo(f"Ray is process {ray.pid}, at {address}", err=True)
            if listen:
                click.echo(f"Others join with: ray start --address={address}", err=True)
            yield env | {"RAY_ADDRESS": address}
        finally:
            end_family(ray)
            ray.wait()


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.option("--time", "duration", default="8h", show_default=True)
@click.option("--out", default="runs/overnight", show_default=True)
@click.option("--listen", metavar="ADDRESS", help="This machine's address, to let others join.")
@click.option("--port", type=int, help="By default 6379 with --listen, otherwise any that is free.")
@search_argument
def main(
    duration: str, out: str, listen: str | None, port: int | None, search: tuple[str, ...]
) -> None:
    exit_on_signals()
    with head(listen, port or (6379 if listen else free_port())) as env:
        options = ["--time", duration, "--out", out, "--resume"]
        run = subprocess.Popen([*ISLANDS, "run", *(search or CUBIC), *options], env=env)
        for ending in endings():
            signal.signal(ending, lambda *_: run.terminate())  # it saves, while Ray still lives
        status = run.wait()
    sys.exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main()
