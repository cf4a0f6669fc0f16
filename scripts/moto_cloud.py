"""An AWS account played by moto, whose machines are folders and processes on this one."""

import contextlib
import logging
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

import boto3
import psutil
from cloud import UBUNTU, Cluster
from moto.cloudformation.models import ChangeSet
from moto.core import DEFAULT_ACCOUNT_ID
from moto.server import ThreadedMotoServer
from moto.ssm.models import ssm_backends

from islands.cluster.child import QUIET
from islands_engine.jit.cache import cache_directory

# Ray calls `ssh OPTIONS USER@HOST COMMAND`, and rsync `ssh OPTIONS -l USER HOST COMMAND`.
_SSH = r"""
while [[ $1 == -* ]]; do [ "$1" = -tt ] || shift; shift; done
address=${1#*@}; shift
cd -P "$CLOUD/addresses/$address" 2>/dev/null || exit 255
export HOME=$PWD TMPDIR=$PWD RAY_TMPDIR=$PWD PATH=$CLOUD/node:$PATH
# Each machine has one core, and a loopback address of its own.
command=$(sed -E 's/(CPU[^0-9]{1,4})[0-9]+/\11/' <<<"$*")
own="--node-ip-address=$(<address) --object-store-memory=100000000"
exec setsid --wait bash -c "${command/bin\/ray start/bin/ray start $own}"
"""
# The nodes share this environment, so they have nothing to install.
_ON_A_NODE = {
    "curl": "",
    "uv": "",
    "tmux": 'shift 2; exec setsid --fork "$@" </dev/null >>~/tmux.log 2>&1',
    "sudo": '[ "$*" != "shutdown -h now" ] || touch ~/off',
}


class Account:
    def __init__(self, folder: Path) -> None:
        """Takes over this process's environment, so that nothing finds a real account."""
        self.folder, region = folder, Cluster(folder).region
        for name in ("addresses", "home"):
            (folder / name).mkdir()
        _write_commands(folder / "bin", {"ssh": _SSH})
        _write_commands(folder / "node", _ON_A_NODE)
        kernels = cache_directory()
        for name in [name for name in os.environ if name.startswith(("AWS_", "BOTO_", "RAY_"))]:
            del os.environ[name]
        os.environ.update(
            QUIET,
            AWS_ENDPOINT_URL="http://127.0.0.1:5000",
            AWS_EC2_METADATA_DISABLED="true",
            AWS_ACCESS_KEY_ID="dummy",
            AWS_SECRET_ACCESS_KEY="dummy",
            CLOUD=str(folder),
            HOME=str(folder / "home"),
            TMPDIR=str(folder / "home"),
            NUMBA_CACHE_DIR=kernels,
            PATH=f"{folder / 'bin'}:{os.environ['PATH']}",
            UV_OFFLINE="1",
        )
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        ThreadedMotoServer("127.0.0.1", 5000, verbose=False).start()
        self.ec2 = boto3.client("ec2", region)
        self.cloudformation = boto3.client("cloudformation", region)
        _publish_image(region, self.ec2.describe_images()["Images"][0]["ImageId"])
        _keep_outputs()
        self.homes: dict[str, Path] = {}
        threading.Thread(target=self._host, daemon=True).start()

    def machines(self, kind: str) -> dict[str, str]:
        """The state of each that is not terminated, by its id."""
        found = self._instances(Filters=[{"Name": "tag:ray-node-type", "Values": [kind]}])
        states = {each["InstanceId"]: each["State"]["Name"] for each in found}
        return {machine: state for machine, state in states.items() if state != "terminated"}

    def is_empty(self) -> bool:
        stacks = self.cloudformation.describe_stacks()["Stacks"]
        return not (self.machines("*") or stacks or self.ec2.describe_volumes()["Volumes"])

    def _instances(self, **options: Any) -> list[dict[str, Any]]:
        groups = self.ec2.describe_instances(**options)["Reservations"]
        return [each for group in groups for each in group["Instances"]]

    def _host(self) -> None:
        """A machine answers, and its processes live, only while moto says that it is running."""
        while True:
            for instance in self._instances():
                machine = instance["InstanceId"]
                home = self.homes.get(machine) or self._create(machine)
                if (home / "off").exists():
                    (home / "off").unlink()
                    self.ec2.stop_instances(InstanceIds=[machine])
                elif instance["State"]["Name"] == "running":
                    for key in ("PublicIpAddress", "PrivateIpAddress"):
                        with contextlib.suppress(FileExistsError):
                            (self.folder / "addresses" / instance[key]).symlink_to(home)
                else:
                    self._switch_off(home)
            time.sleep(1)

    def _create(self, machine: str) -> Path:
        number = len(self.homes) + 2
        (home := self.folder / str(number)).mkdir()
        (home / "address").write_text(f"127.0.0.{number}", encoding="utf-8")
        (home / "venv").symlink_to(sys.prefix)
        (home / ".bashrc").write_text(
            f"PATH='{self.folder / 'node'}:{os.environ['PATH']}'\n", encoding="utf-8"
        )
        self.homes[machine] = home
        return home

    def _switch_off(self, home: Path) -> None:
        for link in (self.folder / "addresses").iterdir():
            if link.readlink() == home:
                link.unlink()
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if Path(process.cwd()).is_relative_to(home):
                    process.kill()


def _write_commands(folder: Path, scripts: dict[str, str]) -> None:
    folder.mkdir()
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/bash\n{script}\n", encoding="utf-8")
        (folder / name).chmod(0o755)


def _publish_image(region: str, image: str) -> None:
    """moto lacks Canonical's parameter, and as on AWS nobody may put one under /aws."""
    parameters = ssm_backends[DEFAULT_ACCOUNT_ID][region]._parameters
    boto3.client("ssm", region).put_parameter(Name="image", Value=image, Type="String")
    parameters[UBUNTU] = parameters["image"]


def _keep_outputs() -> None:
    """moto forgets the outputs of a stack that is made by a change set, as `deploy` makes it."""
    apply = ChangeSet.apply

    def apply_with_outputs(change: ChangeSet) -> None:
        apply(change)
        change.stack.template_dict = change.template_dict
        change.stack.output_map = change.stack._create_output_map()

    ChangeSet.apply = apply_with_outputs
