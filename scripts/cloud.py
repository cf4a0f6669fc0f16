"""The cluster of cluster.yaml, through the `aws`, `ray` and `uv` commands."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import yaml

from islands.cluster.child import QUIET

ROOT = Path(__file__).resolve().parent.parent
TEMPLATE = ROOT / "cluster.yaml"
UBUNTU = "/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id"


def call(*arguments: object, **options: Any) -> str:
    command = [str(argument) for argument in arguments]
    return subprocess.run(command, check=True, text=True, env=os.environ | QUIET, **options).stdout


def build(folder: Path) -> None:
    """What a node installs: the wheel, and the packages of the lock file."""
    shutil.rmtree(folder, ignore_errors=True)
    call("uv", "build", "--quiet", "--wheel", "--out-dir", folder, cwd=ROOT)
    locked = ["--frozen", "--no-dev", "--all-extras", "--no-emit-project", "--no-header"]
    call("uv", "export", "--quiet", *locked, "-o", folder / "requirements.txt", cwd=ROOT)


class Cluster:
    def __init__(self, folder: Path) -> None:
        """`folder` keeps what was launched, for the commands that come in the morning."""
        self.folder = folder.resolve()
        self.file = self.folder / "cluster.yaml"

    def read(self, file: Path) -> None:
        self.config = yaml.safe_load(file.read_text())
        self.name, self.region = self.config["cluster_name"], self.config["provider"]["region"]
        self.types = self.config["available_node_types"]

    def aws(self, *arguments: object) -> Any:
        options = ["--region", self.region, "--output", "json"]
        return json.loads(call("aws", *arguments, *options, stdout=subprocess.PIPE) or "null")

    def ray(self, action: str, *arguments: object) -> None:
        call("ray", action, self.file, *arguments)

    def admit(self, network: str) -> None:
        """Makes the firewall and the head's role, or lets another network through."""
        worker = self.types["worker"]["node_config"]["InstanceType"]
        call(
            *("aws", "cloudformation", "deploy", "--region", self.region),
            *("--stack-name", self.name, "--template-file", ROOT / "scripts/cloud_stack.yaml"),
            *("--capabilities", "CAPABILITY_IAM", "--no-fail-on-empty-changeset"),
            *("--parameter-overrides", f"SshFrom={network}", f"WorkerType={worker}"),
        )

    def write(self, deadline: float) -> None:
        """Fills in the template."""
        (stack,) = self.aws("cloudformation", "describe-stacks", "--stack-name", self.name)[
            "Stacks"
        ]
        words = {each["OutputKey"].upper(): each["OutputValue"] for each in stack["Outputs"]}
        words["IMAGE"] = self.aws("ssm", "get-parameter", "--name", UBUNTU)["Parameter"]["Value"]
        words["DEADLINE"] = str(int(deadline))
        mounts = {"file_mounts": {"~/install": str(self.folder / "install")}}
        text = yaml.safe_dump(self.config | mounts)
        for word, value in words.items():
            text = text.replace(f"FILL_{word}", value)
        self.file.write_text(text)

    def machines(self, kind: str = "*") -> dict[str, str]:
        """The state of each, by its id. Ray's own commands overlook a machine that is stopped."""
        found = self.aws(
            *("ec2", "describe-instances", "--filters"),
            f"Name=tag:ray-cluster-name,Values={self.name}",
            f"Name=tag:ray-node-type,Values={kind}",
            "Name=instance-state-name,Values=pending,running,stopping,stopped",
        )
        instances = [each for group in found["Reservations"] for each in group["Instances"]]
        return {each["InstanceId"]: each["State"]["Name"] for each in instances}

    def change(self, verb: str, machines: dict[str, str], until: str | None = None) -> None:
        if machines:
            self.aws("ec2", f"{verb}-instances", "--instance-ids", *machines)
            if until:
                self.aws("ec2", "wait", f"instance-{until}", "--instance-ids", *machines)

    def park(self) -> None:
        """Leaves only the head's disk. The head goes first, or it would replace its workers."""
        try:
            self.change("stop", self.machines("head"), until="stopped")
        finally:
            self.change("terminate", self.machines("worker"))

    def remove(self) -> None:
        self.change("terminate", self.machines(), until="terminated")
        self.aws("cloudformation", "delete-stack", "--stack-name", self.name)
        shutil.rmtree(self.folder)
