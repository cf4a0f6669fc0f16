"""Runs the commands of cluster.yaml on this machine, with FOLDER as the nodes' home.

    python scripts/check_cluster.py install FOLDER
    unshare -rn sh -c 'ip link set lo up; python scripts/check_cluster.py start FOLDER'

`install` needs uv and a package index. `start` runs a head and a worker, and searches on them.
The autoscaler gets the real configuration with a provider that starts nothing.
"""

import json
import os
import secrets
import shlex
import subprocess
import sys
import time
from pathlib import Path

import psutil
import yaml
from cloud import TEMPLATE, build
from isolation import require_no_network
from overnight_ray import end_family
from ray.autoscaler._private.util import prepare_config

from islands.cluster.child import private_environment

HEAD, WORKER = "127.0.0.2", "127.0.0.3"
# The head can import Ray's provider, and each node fits the request that boto3 ships a model of.
_VALIDATE = """
import json, botocore.session, botocore.validate, ray.autoscaler._private.aws.node_provider
ec2 = botocore.session.Session().get_service_model("ec2")
for node in json.load(open("nodes.json")).values():
    request = node["node_config"] | {"MinCount": 1, "MaxCount": 1}
    botocore.validate.validate_parameters(request, ec2.operation_model("RunInstances").input_shape)
"""
_PROVIDER = """
from pathlib import Path
from ray.autoscaler.node_provider import NodeProvider

class Provider(NodeProvider):
    def non_terminated_nodes(self, tag_filters):
        return ["head"] if tag_filters.items() <= self.node_tags("head").items() else []
    def node_tags(self, node_id):
        return {"ray-node-type": "head", "ray-user-node-type": "head",
                "ray-node-status": "up-to-date"}
    def is_running(self, node_id):
        return True
    def create_node(self, node_config, tags, count):
        with Path("~/asked").expanduser().open("a") as file:
            print(node_config["InstanceType"], file=file)
"""


def shell(command: str, home: Path, **variables: str) -> psutil.Popen:
    """Nothing of this checkout is in sight."""
    hidden = ("PYTHON", "RAY_", "NUMBA_", "XDG_", "VIRTUAL_ENV")
    env = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    return psutil.Popen(
        ["bash", "-c", command], env=env | {"HOME": str(home)} | variables, cwd=home
    )


def run(command: str, home: Path, **variables: str) -> None:
    if shell(command, home, **variables).wait():
        sys.exit(f"failed: {command}")


def install(config: dict, home: Path) -> None:
    build(home / "install")
    uv = {"UV_CACHE_DIR": subprocess.check_output(["uv", "cache", "dir"], text=True).strip()}
    for command in config["head_setup_commands"]:
        run(command, home, **uv)
    (home / "nodes.json").write_text(json.dumps(config["available_node_types"]))
    run(f"~/venv/bin/python -c {shlex.quote(_VALIDATE)}", home)
    run("~/venv/bin/islands run cubic --workers 1 2>log && ! grep Compiling log", home)


def start(config: dict, home: Path) -> None:
    require_no_network()
    env = private_environment(home) | {"RAY_AUTH_MODE": config["auth_mode"]}
    env |= {"RAY_AUTH_TOKEN": secrets.token_hex(16)}
    env |= {"RAY_HEAD_IP": HEAD, "RAY_enable_autoscaler_v2": "1"}  # as the launcher sets them
    (home / "standin").mkdir(exist_ok=True)
    (home / "standin/standin.py").write_text(_PROVIDER)
    (home / "asked").unlink(missing_ok=True)
    provider = {"provider": {"type": "external", "module": "standin.Provider"}, "file_mounts": {}}
    (home / "ray_bootstrap_config.yaml").write_text(json.dumps(config | provider))
    own = {"RAY_CLOUD_INSTANCE_ID": "head", "RAY_NODE_TYPE_NAME": "head"}
    joining = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}  # or `ray start --address` refuses
    nodes = []
    try:
        for kind, address, extra in [("head", HEAD, own), ("worker", WORKER, joining)]:
            (command,) = config[f"{kind}_start_ray_commands"]
            command += f" --node-ip-address={address} --num-cpus=1 --block >{kind}.log"
            (log := home / f"{kind}.log").write_text("")
            nodes.append(shell(command, home, PYTHONPATH=str(home / "standin"), **env | extra))
            while "block forever" not in log.read_text():
                if nodes[-1].poll() is not None:
                    sys.exit(f"the {kind} did not start:\n{log.read_text()}")
                time.sleep(0.2)
        search = "~/venv/bin/islands run cubic --address auto"
        run(f"{search} --json >solved.json 2>log; cat log; grep -q 'on 2 cores' log", home, **env)
        run(f"{search} --stop-at never --time 20s --workers 4 >/dev/null", home, **env)
    finally:
        for node in nodes:
            end_family(node)
    result = json.loads((home / "solved.json").read_text())
    asked = set((home / "asked").read_text().split()) if (home / "asked").exists() else set()
    print(f"{result['stop']} on {result['placement']}; a wider run asked for {asked}")
    worker = config["available_node_types"]["worker"]["node_config"]["InstanceType"]
    if (result["stop"], result["placement"], asked) != ("solved", "ray", {worker}):
        sys.exit("that is not what the cluster should do")


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("install", "start"):
        sys.exit(__doc__)
    (folder := Path(sys.argv[2]).resolve()).mkdir(exist_ok=True)
    action = install if sys.argv[1] == "install" else start
    action(prepare_config(yaml.safe_load(TEMPLATE.read_text())), folder)
