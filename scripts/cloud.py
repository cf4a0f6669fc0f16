"""The cluster of cluster.yaml, through the `aws`, `ray` and `uv` commands."""

import contextlib
import json
import os
import platform
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from overnight_ray import endings

from islands.cluster.child import QUIET
from islands_engine.errors import InputError

ROOT = Path(__file__).resolve().parent.parent
TEMPLATE = ROOT / "cluster.yaml"
STACK = ROOT / "scripts/cloud_stack.yaml"
PATIENCE = 1200  # seconds that AWS may take over one change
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


def template() -> dict[str, Any]:
    """With this Python on the nodes, since no other can resume a run that has the user's code."""
    return yaml.safe_load(
        TEMPLATE.read_text(encoding="utf-8").replace("FILL_PYTHON", platform.python_version())
    )


class Cluster:
    """What exists is always asked of AWS, by the cluster's name and region."""

    def __init__(self, folder: Path, named_in: Path = TEMPLATE) -> None:
        """`folder` takes the files that Ray's commands need. It may be lost at any time."""
        self.folder = folder.resolve()
        self.file = self.folder / TEMPLATE.name
        named = yaml.safe_load(named_in.read_text(encoding="utf-8"))
        self.config = template() | {key: named[key] for key in ("cluster_name", "provider")}
        self.name, self.region = self.config["cluster_name"], self.config["provider"]["region"]
        self.types = self.config["available_node_types"]

    def __str__(self) -> str:
        return f"cluster {self.name!r} in {self.region}"

    def aws(self, *arguments: object) -> Any:
        options = ["--region", self.region, "--output", "json"]
        return json.loads(call("aws", *arguments, *options, stdout=subprocess.PIPE) or "null")

    def ray(self, action: str, *arguments: object) -> None:
        call("ray", action, self.file, *arguments)

    def deploy(self, **parameters: str) -> None:
        """Makes the firewall and the head's role, or changes some of their parameters."""
        call(
            *("aws", "cloudformation", "deploy", "--region", self.region),
            *("--stack-name", self.name, "--template-file", STACK),
            *("--capabilities", "CAPABILITY_IAM", "--no-fail-on-empty-changeset"),
            *("--parameter-overrides", *(f"{key}={value}" for key, value in parameters.items())),
        )

    def stack(self) -> dict[str, Any]:
        """Empty if there is none. Asking by name would fail then, as it does for any fault."""
        stacks = self.aws("cloudformation", "describe-stacks")["Stacks"]
        stack = next((each for each in stacks if each["StackName"] == self.name), {})
        has_template = stack and stack["StackStatus"] != "REVIEW_IN_PROGRESS"
        parameters = {each["ParameterKey"] for each in stack.get("Parameters", [])}
        if has_template and "SshFrom" not in parameters:
            raise InputError(
                f"the stack {self.name!r} in {self.region} was not made by this script;"
                f" choose another cluster_name in {TEMPLATE.name}"
            )
        return stack

    def write(self, deadline: float = 0) -> None:
        """Fills in the template. Only a launch needs the deadline."""
        if not (outputs := self.stack().get("Outputs")):
            raise InputError(f"the {self} has no firewall; its CloudFormation stack is missing")
        words = {each["OutputKey"].upper(): each["OutputValue"] for each in outputs}
        words["IMAGE"] = self.aws("ssm", "get-parameter", "--name", UBUNTU)["Parameter"]["Value"]
        words["DEADLINE"] = str(int(deadline))
        (install := self.folder / "install").mkdir(parents=True, exist_ok=True)
        text = yaml.safe_dump(self.config | {"file_mounts": {"~/install": str(install)}})
        for word, value in words.items():
            text = text.replace(f"FILL_{word}", value)
        self.file.write_text(text, encoding="utf-8")

    def machines(self, kind: str = "*") -> dict[str, str]:
        """The state of each, by its id. Ray's own commands overlook a machine that is stopped."""
        found = self.aws(
            *("ec2", "describe-instances", "--filters"),
            f"Name=tag:ray-cluster-name,Values={self.name}",
            f"Name=tag:ray-node-type,Values={kind}",
            "Name=instance-state-name,Values=pending,running,stopping,stopped,shutting-down",
        )
        instances = [each for group in found["Reservations"] for each in group["Instances"]]
        return {each["InstanceId"]: each["State"]["Name"] for each in instances}

    def wake(self) -> None:
        """Starts a head that has stopped, or is about to."""
        for _ in _polling("start the head"):
            if "stopping" not in (head := self.machines("head")).values():
                break
        self._ask("start", head, "stopped")
        self.aws("ec2", "wait", "instance-status-ok", "--instance-ids", *head)

    def park(self) -> None:
        """Leaves only the head's disk. The head goes first, or it would replace its workers."""
        with _uninterrupted():
            try:
                for _ in _polling("stop the head"):
                    if set((head := self.machines("head")).values()) <= {"stopped"}:
                        break
                    self._ask("stop", head, "running")  # AWS refuses while it is pending
            finally:
                self._terminate("worker")

    def remove(self) -> None:
        """Returns only once AWS lists no machine and no stack."""
        with _uninterrupted():
            try:
                self._terminate("head")
            finally:
                self._terminate("worker")
            self.aws("cloudformation", "delete-stack", "--stack-name", self.name)
        for _ in _polling("delete the stack"):
            stack = self.stack()
            # AWS may list a new machine late, and keeps the firewall for as long as one uses it.
            self._terminate("*")
            if not stack:
                break
            if stack["StackStatus"] == "DELETE_FAILED":
                reason = stack.get("StackStatusReason", "AWS gives no reason")
                raise InputError(f"the machines are deleted, but not the stack: {reason}")
        shutil.rmtree(self.folder, ignore_errors=True)

    def _terminate(self, kind: str) -> None:
        for _ in _polling("terminate the machines"):
            if not (machines := self.machines(kind)):
                break
            self._ask("terminate", machines, "pending", "running", "stopping", "stopped")

    def _ask(self, verb: str, machines: dict[str, str], *states: str) -> None:
        """Asks it of those machines that are in one of the states."""
        if chosen := [machine for machine, state in machines.items() if state in states]:
            self.aws("ec2", f"{verb}-instances", "--instance-ids", *chosen)


def _polling(task: str) -> Iterator[None]:
    """The waiters of `aws` follow a fixed list of machines, and give up on one that is pending."""
    began = time.monotonic()
    while (waited := time.monotonic() - began) < PATIENCE:
        time.sleep(min(waited / 4, 10))
        yield
    raise InputError(f"AWS did not {task} in {PATIENCE // 60} minutes; run `down` later")


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ending half of the machines would leave the rest to be billed. `aws` inherits this."""
    handlers = {ending: signal.signal(ending, signal.SIG_IGN) for ending in endings()}
    try:
        yield
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
