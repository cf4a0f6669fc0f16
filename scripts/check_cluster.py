"""Runs the set-up commands of cluster.yaml on this machine, with FOLDER as the head's home.

    python scripts/check_cluster.py install FOLDER

It needs uv and a package index. `check_cloud.py` runs the rest of the file.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from cloud import build, template
from ray.autoscaler._private.util import prepare_config

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
# The head can import Ray's provider, and each node fits the request that boto3 ships a model of.
_VALIDATE = """
import json, botocore.session, botocore.validate, ray.autoscaler._private.aws.node_provider
ec2 = botocore.session.Session().get_service_model("ec2")
for node in json.load(open("nodes.json")).values():
    request = node["node_config"] | {"MinCount": 1, "MaxCount": 1}
    botocore.validate.validate_parameters(request, ec2.operation_model("RunInstances").input_shape)
"""


def run(command: str, home: Path, **variables: str) -> None:
    """Nothing of this checkout is in sight."""
    hidden = ("PYTHON", "RAY_", "NUMBA_", "XDG_", "VIRTUAL_ENV")
    env = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    if subprocess.call(
        ["bash", "-c", command], env=env | {"HOME": str(home)} | variables, cwd=home
    ):
        sys.exit(f"failed: {command}")


def install(config: dict, home: Path) -> None:
    build(home / "install")
    uv = {"UV_CACHE_DIR": subprocess.check_output(["uv", "cache", "dir"], text=True).strip()}
    for command in config["head_setup_commands"]:
        run(command, home, **uv)
    run(f"~/venv/bin/python -V | grep -F ' {PYTHON}.'", home)
    (home / "nodes.json").write_text(json.dumps(config["available_node_types"]), encoding="utf-8")
    run(f"~/venv/bin/python -c {shlex.quote(_VALIDATE)}", home)
    run("~/venv/bin/islands run cubic --workers 1 2>log && ! grep Compiling log", home)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] != "install":
        sys.exit(__doc__)
    (folder := Path(sys.argv[2]).resolve()).mkdir(exist_ok=True)
    install(prepare_config(template()), folder)
