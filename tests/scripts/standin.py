"""Plays `aws`, `ray`, `uv` and `sudo`: an account in a JSON file, and a head in a folder.

Unlike moto's, its machines and its stack take time to change: each is listed once on the way.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

CLOUD = Path(os.environ["CLOUD"])
HEAD, MACHINES, STACKS = CLOUD / "head", CLOUD / "machines.json", CLOUD / "stacks.json"
BEGUN = {"start": "pending", "stop": "stopping", "terminate": "shutting-down"}
NEXT = {"pending": "running", "stopping": "stopped", "shutting-down": "terminated"}
words = sys.argv[1:]
machines = json.loads(MACHINES.read_text())  # each is named for its kind
stacks = json.loads(STACKS.read_text())


def change(**states):
    machines.update(states)
    MACHINES.write_text(json.dumps(machines))


def value_of(option):
    return words[words.index(option) + 1]


def on_head(path):
    assert machines["head"] == "running"
    return path.replace("~", str(HEAD))


with (CLOUD / "calls").open("a") as calls:
    print(*words, file=calls)
if words[0] == "aws" and value_of("--region") != "us-west-2":
    sys.exit(print('{"Stacks": [], "Reservations": []}'))
if words[:2] == ["ray", "up"] and (ending := os.environ.get("INTERRUPT")):
    change(head="pending")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # to end with no traceback
    os.killpg(0, signal.Signals[ending])
if words[:2] == ["ray", "up"]:
    change(head="running", worker="running")
if "terminate-instances" in words and (ending := os.environ.get("INTERRUPT")):
    os.killpg(0, signal.Signals[ending])
if (failing := os.environ.get("FAILING")) and " ".join(words).startswith(failing):
    sys.exit(1)

match words:
    case ["aws", "ec2", "describe-instances", "--filters", _, kinds, states, *_]:
        found = [
            {"InstanceId": name, "State": {"Name": state}}
            for name, state in machines.items()
            if fnmatch(name.rstrip("+"), kinds.split("=")[-1])
            and state in states.split("=")[-1].split(",")
        ]
        print(json.dumps({"Reservations": [{"Instances": found}]}))
        change(**{name: NEXT.get(state, state) for name, state in machines.items()})
    case ["aws", "ec2", verb, "--instance-ids", *names, "--region", _, "--output", "json"]:
        verb = verb.removesuffix("-instances")
        for name in names:
            if (verb, machines[name]) in [("stop", "pending"), ("start", "stopping")]:
                sys.exit("IncorrectInstanceState")
            if name != "head" and machines.get("head") == "running":
                change(**{f"{name}+": "pending"})  # a live head replaces its workers
            change(**{name: BEGUN[verb]})
    case ["aws", "ec2", "wait", "instance-status-ok", *_]:
        assert machines["head"] in ("pending", "running")
        change(head="running")
    case ["aws", "cloudformation", "deploy", *_]:
        outputs = [{"OutputKey": key, "OutputValue": f"a-{key}"} for key in ("Group", "Profile")]
        given = [{"ParameterKey": word.split("=")[0]} for word in words if "=" in word]
        stack = {"StackName": value_of("--stack-name"), "Parameters": given, "Outputs": outputs}
        STACKS.write_text(json.dumps([stack | {"StackStatus": "CREATE_COMPLETE"}]))
    case ["aws", "cloudformation", "delete-stack", *_]:
        STACKS.write_text(json.dumps([s | {"StackStatus": "DELETE_IN_PROGRESS"} for s in stacks]))
        if os.environ.get("LATE"):
            change(**{"worker++": "pending"})
    case ["aws", "cloudformation", "describe-stacks", *_]:
        print(json.dumps({"Stacks": stacks}))
        if stacks and stacks[0]["StackStatus"] == "DELETE_IN_PROGRESS":
            failed = {"StackStatus": "DELETE_FAILED", "StackStatusReason": os.environ.get("STUCK")}
            STACKS.write_text(json.dumps([stacks[0] | failed] if "STUCK" in os.environ else []))
    case ["aws", "ssm", "get-parameter", *_]:
        print(json.dumps({"Parameter": {"Value": "ami-1"}}))
    case ["ray", "rsync-up", _, source, target]:
        shutil.copytree(source, on_head(target), dirs_exist_ok=True)
    case ["ray", "rsync-down", _, source, target]:
        shutil.copytree(on_head(source), target, dirs_exist_ok=True)
        if (CLOUD / "last").exists():  # what the search saved while the copy was being made
            shutil.copytree(CLOUD / "last", on_head(source), dirs_exist_ok=True)
    case ["ray", "exec", *_, command]:
        # This head has no Ray.
        command = command.replace("--address auto", "--workers 1")
        subprocess.run(["bash", "-c", command], env=os.environ | {"HOME": on_head("~")})
    case ["ray", "down", "--yes", "--workers-only", _]:
        change(worker="terminated")
    case ["sudo", "shutdown", "-h", when]:
        change(head="stopped" if when == "now" else "running")
    case ["ray", "up", *_] | ["uv", "build" | "export", *_]:
        pass
    case _:
        sys.exit(f"unexpected: {words}")
