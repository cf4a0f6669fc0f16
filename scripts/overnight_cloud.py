"""An overnight search on AWS: `start` in the evening, `down` in the morning.

It needs the `aws` command with your credentials, `ssh`, `rsync`, and boto3 beside Ray:
    uv run --with boto3 scripts/overnight_cloud.py start --ssh-from YOUR_ADDRESS
"""

import contextlib
import ipaddress
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
from cloud import TEMPLATE, Cluster, build, call
from overnight_ray import CUBIC, ISLANDS, exit_on_signals, search_argument

from islands.inputs.limits import seconds
from islands.outputs.directory import fresh_directory, load
from islands.outputs.result import RESULT
from islands_engine.errors import InputError

RUNS = Path("runs")
FOLDER = RUNS / ".cloud"
GRACE = 3600  # seconds past the search's limit, for setting up and for ending
WIDEST = 16  # the shortest prefix of a network that may log in
ON_PATH = "export PATH=~/venv/bin:$PATH"
# However the search ends. `ray exec --stop` would leave the workers running: in Ray 2.61 it ends
# them with `ray teardown`, which is no longer a command.
AFTERWARDS = (
    "timeout 600 ray down --yes --workers-only ~/ray_bootstrap_config.yaml >>~/run/log.txt 2>&1;"
    " sudo shutdown -h now"
)


def _network(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    try:
        network = ipaddress.IPv4Network(text.strip())
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if network.prefixlen < WIDEST:
        raise click.BadParameter(f"{network} is too much of the world; give your own address")
    return str(network)


moved_option = click.option("--ssh-from", callback=_network, help="Your address, if it changed.")


@click.group(help=__doc__)
def commands() -> None:
    exit_on_signals()


@commands.command(context_settings={"ignore_unknown_options": True})
@click.option("--ssh-from", required=True, callback=_network, help="Your public IPv4 address.")
@click.option("--time", "duration", default="8h", show_default=True)
@click.option("--machines", type=click.IntRange(0), help="The most spot workers.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@search_argument
def start(
    ssh_from: str, duration: str, machines: int | None, yes: bool, search: tuple[str, ...]
) -> None:
    """Launch a search. SEARCH is what you would give to `islands run`; by default the cubic."""
    cluster = Cluster(FOLDER)
    if machines is not None:
        cluster.config["max_workers"] = machines
    limit = seconds(duration) + GRACE
    _require_no_machines()
    arguments = _rehearse(search or CUBIC, cluster.folder / "data")
    cores = _state_the_most(cluster, limit)
    if not yes:
        click.confirm("Start?", abort=True)

    build(cluster.folder / "install")
    run = ["islands", "run", "--workers", str(cores), *arguments, "--time", duration]
    run += ["--address", "auto", "--out", "../run"]
    _require_no_machines()  # again, since `ray up` would replace a head that was started meanwhile
    try:
        worker = cluster.types["worker"]["node_config"]["InstanceType"]
        cluster.deploy(SshFrom=ssh_from, WorkerType=worker)
        cluster.write(deadline=time.time() + limit)
        cluster.ray("up", "--yes", "--no-config-cache", "--disable-usage-stats")
        cluster.ray("rsync-up", f"{cluster.folder / 'data'}/", "~/data/")
        logged = f"mkdir -p ~/run && cd ~/data && {shlex.join(run)} >~/run/log.txt 2>&1"
        cluster.ray("exec", "--tmux", f"{ON_PATH}; {logged}; {AFTERWARDS}")
    except BaseException:
        with contextlib.suppress(OSError):  # the terminal may be gone
            click.echo("The search did not start. Wait while the cluster is deleted.", err=True)
        _remove(cluster)
        raise
    click.echo("The search has started, and needs this machine no more. `down` brings it back.")


@commands.command()
@moved_option
def fetch(ssh_from: str | None) -> None:
    """Copy the run as it stands to a new folder under runs/."""
    _fetch(_launched(ssh_from))


@commands.command()
@moved_option
def stop(ssh_from: str | None) -> None:
    """End the search early. The machines then stop as they would have."""
    cluster = _launched(ssh_from)
    if "running" not in cluster.machines("head").values():
        raise InputError("the head is not running, so the search has ended; `down` fetches it")
    cluster.write()
    cluster.ray("exec", f"{ON_PATH}; islands stop ~/run")


@commands.command()
@moved_option
@click.option("--discard", is_flag=True, help="Do not fetch: the run is lost.")
def down(ssh_from: str | None, discard: bool) -> None:
    """Fetch the run and check it; only then delete the machines and their disks."""
    cluster = _launched(ssh_from)
    if not _heads(cluster):
        click.echo("The cluster has no head, so there is no run to fetch.")
    elif discard:
        click.confirm(f"Delete the {cluster}, with any run on it?", abort=True)
    elif _fetch(cluster):
        raise InputError("the search is still going; `stop` ends it. Nothing was deleted")
    _remove(cluster)


def _remove(cluster: Cluster) -> None:
    try:
        cluster.remove()
    except BaseException:
        click.echo(f"Some of the {cluster} may be left, and billed: run `down`.", err=True)
        raise
    click.echo("The machines, their disks, the firewall and the role are deleted.")


def _rehearse(search: tuple[str, ...], folder: Path) -> list[str]:
    """Gathers the files that it names and runs an epoch here, where a mistake costs nothing."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    places = itertools.count()

    def carry(found: re.Match[str]) -> str:
        if not os.path.isfile(path := found[0]):
            return path
        (place := folder / str(next(places))).mkdir()
        return str(Path(shutil.copy(path, place)).relative_to(folder))

    # A file may be named within a word, as in --config=FILE or --operators add,FILE.py:NAME.
    arguments = [re.sub(".+" if os.path.isfile(w) else "[^=,:]+", carry, w) for w in search]
    with tempfile.TemporaryDirectory() as out:
        trial = ["--epochs", 1, "--workers", 1, "--out", out]
        call(*ISLANDS, "run", *arguments, *trial, cwd=folder, stdout=subprocess.DEVNULL)
    return arguments


def _state_the_most(cluster: Cluster, limit: float) -> int:
    """Returns the number of cores."""
    click.echo(f"In {cluster.region}, for at most {limit / 3600:.3g} hours, this starts at most:")
    total = 0
    for name, number in {"head": 1, "worker": cluster.config["max_workers"]}.items():
        node, cores = cluster.types[name]["node_config"], cluster.types[name]["resources"]["CPU"]
        market = "spot" if "InstanceMarketOptions" in node else "on-demand"
        disk = sum(each["Ebs"]["VolumeSize"] for each in node["BlockDeviceMappings"])
        click.echo(f"  {number} x {market} {node['InstanceType']} ({cores} vCPUs, {disk} GB disk)")
        total += number * cores
    click.echo("The head's disk is billed until you run `down`.")
    return total


def _candidates() -> list[Cluster]:
    """The one last launched from here comes first, as the template may have been edited since."""
    files = [FOLDER / TEMPLATE.name, TEMPLATE]
    return [Cluster(FOLDER, file) for file in files if file.exists()]


def _require_no_machines() -> None:
    for cluster in _candidates():
        if cluster.machines():
            raise InputError(f"the {cluster} exists; `down` fetches its run and ends it")
    cluster.stack()  # which refuses one that is not ours


def _launched(ssh_from: str | None) -> Cluster:
    for cluster in _candidates():
        if cluster.stack() or cluster.machines():
            if ssh_from and _heads(cluster):
                cluster.deploy(SshFrom=ssh_from)
            return cluster
    raise InputError(f"this AWS account has no {cluster}")


def _heads(cluster: Cluster) -> set[str]:
    """The states of the heads that still have a disk."""
    return set(cluster.machines("head").values()) - {"shutting-down"}


def _is_unfinished(folder: Path) -> bool:
    result = folder / RESULT
    return (
        not result.exists() or json.loads(result.read_text(encoding="utf-8"))["state"] == "running"
    )


def _fetch(cluster: Cluster) -> bool:
    """Raises unless a sound copy arrives. Returns whether the search is still going."""
    if not (states := _heads(cluster)):
        raise InputError("the cluster has no head to fetch from; `down` clears it away")
    asleep = "running" not in states
    cluster.write()
    folder = fresh_directory(RUNS, "cloud")
    copy = ("rsync-down", "~/run/", f"{folder}/")
    try:
        if asleep:
            cluster.wake()
            cluster.ray("exec", "sudo shutdown -h +60")  # in case this machine goes away
        cluster.ray(*copy)
        going = not asleep and _is_unfinished(folder)
        if not (asleep or going):
            cluster.ray(*copy)  # it may have ended after its checkpoint was copied
    finally:
        if asleep:
            cluster.park()
    try:
        if damage := load(folder).damage:
            raise InputError(damage)
    except InputError as error:
        raise InputError(
            f"{error}. Nothing was deleted; see {folder}/log.txt. `down --discard` gives the run up"
        ) from None
    if (folder / RESULT).exists():
        call(*ISLANDS, "show" if going else "status", folder)
    click.echo(f"The run is in {folder}")
    return going


if __name__ == "__main__":
    try:
        commands()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except subprocess.CalledProcessError as error:
        sys.exit(f"Error: `{shlex.join(error.cmd)}` failed")
