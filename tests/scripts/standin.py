"""Plays `aws`, `ray`, `uv` and `sudo`: an account in a JSON file, and a head in a folder."""

import json
import os
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

CLOUD = Path(os.environ["CLOUD"])
HEAD, MACHINES = CLOUD / "head", CLOUD / "machines.json"
STATES = {"start": "running", "stop": "stopped", "terminate": "terminated"}
words = sys.argv[1:]
machines = json.loads(MACHINES.read_text())  # each is named for its kind


def change(**states):
    MACHINES.write_text(json.dumps(machines | states))


def on_head(path):
    assert machines["head"] == "running"
    return path.replace("~", str(HEAD))


with (CLOUD / "calls").open("a") as calls:
    print(*words, file=calls)
if words[:2] == ["ray", "up"]:
    change(head="running", worker="running")
if " ".join(words[:2]) == os.environ.get("FAILING"):
    sys.exit(1)

match words:
    case ["aws", "ec2", "describe-instances", "--filters", _, kinds, states, *_]:
        found = [
            {"InstanceId": name, "State": {"Name": state}}
            for name, state in machines.items()
            if fnmatch(name, kinds.split("=")[-1]) and state in states.split("=")[-1].split(",")
        ]
        print(json.dumps({"Reservations": [{"Instances": found}]}))
    case ["aws", "ec2", verb, "--instance-ids", *names, "--region", _, "--output", "json"]:
        change(**dict.fromkeys(names, STATES[verb.removesuffix("-instances")]))
    case ["aws", "cloudformation", "describe-stacks", *_]:
        outputs = [{"OutputKey": key, "OutputValue": f"a-{key}"} for key in ("Group", "Profile")]
        print(json.dumps({"Stacks": [{"Outputs": outputs}]}))
    case ["aws", "ssm", "get-parameter", *_]:
        print(json.dumps({"Parameter": {"Value": "ami-1"}}))
    case ["ray", "rsync-up", _, source, target]:
        shutil.copytree(source, on_head(target), dirs_exist_ok=True)
    case ["ray", "rsync-down", _, source, target]:
        shutil.copytree(on_head(source), target, dirs_exist_ok=True)
    case ["ray", "exec", *_, command]:
        # This head has no Ray.
        command = command.replace("--address auto", "--workers 1")
        subprocess.run(["bash", "-c", command], env=os.environ | {"HOME": on_head("~")})
    case ["ray", "down", "--yes", "--workers-only", _]:
        change(worker="terminated")
    case ["sudo", "shutdown", "-h", when]:
        change(head="stopped" if when == "now" else "running")
    case ["aws", "cloudformation", "deploy" | "delete-stack", *_] | ["aws", "ec2", "wait", *_]:
        pass
    case ["ray", "up", *_] | ["uv", "build" | "export", *_]:
        pass
    case _:
        sys.exit(f"unexpected: {words}")
