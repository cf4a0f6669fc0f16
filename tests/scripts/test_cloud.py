"""cluster.yaml, and the script that launches it. No real `aws` or `ray` is on the script's path."""

import json
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.providers import _get_default_config
from ray.autoscaler._private.util import prepare_config, validate_config

from islands.outputs.directory import CHECKPOINT
from islands.outputs.result import RESULT, read_result
from islands_engine.jit.cache import cache_directory
from tests.support import COMMAND, noisy_table, write_csv

ROOT = Path(__file__).parent.parent.parent
SCRIPT = ROOT / "scripts/overnight_cloud.py"
START = ["start", "--ssh-from", "203.0.113.7", "--time", "200ms"]
PARKED = {"head": "stopped", "worker": "terminated"}


class Cloud:
    def __init__(self, folder):
        self.folder, self.run, tools = folder, folder / "head/run", folder / "bin"
        tools.mkdir(parents=True)
        (folder / "calls").touch()
        (folder / "machines.json").write_text("{}")
        (folder / "stacks.json").write_text("[]")
        standin = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("standin.py"))])
        for name in ("aws", "ray", "uv", "sudo"):
            (tools / name).write_text(f'#!/bin/sh\nexec {standin} {name} "$@"\n')
            (tools / name).chmod(0o755)
        for path in (COMMAND, *map(shutil.which, ("bash", "mkdir", "timeout"))):
            (tools / Path(path).name).symlink_to(path)
        self.env = {"PATH": str(tools), "CLOUD": str(folder), "NUMBA_CACHE_DIR": cache_directory()}

    def __call__(self, *arguments, status=0, answer="y", script=SCRIPT, **faults):
        done = subprocess.run(
            [sys.executable, script, *arguments],
            env=os.environ | self.env | {name.upper(): how for name, how in faults.items()},
            start_new_session=True,  # so that a signal to its group reaches nothing else
            input=answer,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    @property
    def machines(self):
        return json.loads((self.folder / "machines.json").read_text())

    @property
    def is_empty(self):
        stacks = json.loads((self.folder / "stacks.json").read_text())
        return not stacks and set(self.machines.values()) <= {"terminated"}

    def holds(self, **machines):
        """As if `start` had been run from some other directory."""
        stack = ["--stack-name", "islands", "--parameter-overrides", "SshFrom=203.0.113.7/32"]
        deploy = ["aws", "cloudformation", "deploy", "--region", "us-west-2", *stack]
        subprocess.run(deploy, env=self.env, check=True)
        (self.folder / "machines.json").write_text(json.dumps(machines))

    @property
    def calls(self):
        return (self.folder / "calls").read_text()


@pytest.fixture
def cloud(tmp_path):
    return Cloud(tmp_path / "cloud")


def test_the_file_is_valid_and_takes_none_of_rays_defaults():
    written = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    assert set(_get_default_config(written["provider"])) <= set(written)
    validate_config(config := prepare_config(written))
    assert config["auth_mode"] == "token" and config["provider"]["cache_stopped_nodes"] is False
    types = config["available_node_types"]
    head, worker = (types[name]["node_config"] for name in types)
    assert "InstanceMarketOptions" not in head and "IamInstanceProfile" in head
    assert head["InstanceInitiatedShutdownBehavior"] == "stop"
    assert worker["InstanceMarketOptions"]["MarketType"] == "spot"
    assert "IamInstanceProfile" not in worker and types["worker"]["min_workers"] == 0
    for node in (head, worker):
        assert node["SecurityGroupIds"] and node["ImageId"]
    assert "--include-dashboard=false" in config["head_start_ray_commands"][0]


def test_the_firewall_admits_only_ssh_from_the_user():
    resources = yaml.safe_load((ROOT / "scripts/cloud_stack.yaml").read_text())["Resources"]
    (rule,) = resources["Group"]["Properties"]["SecurityGroupIngress"]
    assert (rule["FromPort"], rule["ToPort"], rule["CidrIp"]) == (22, 22, {"Ref": "SshFrom"})
    assert json.dumps(resources).count("Cidr") == 1


def test_nothing_starts_without_a_yes_or_with_a_mistake(cloud):
    said = cloud(*START, "--machines", "7", answer="n", status=1)
    assert "1 x on-demand r7i.xlarge" in said and "7 x spot c7i.4xlarge" in said
    assert "the nearest is 'cubic'" in cloud(*START, "cubik", status=1)
    assert "your own address" in cloud("start", "--ssh-from", "0.0.0.0/0", status=2)
    assert all(" describe-" in line for line in cloud.calls.splitlines())


def test_a_night_in_the_cloud(cloud):
    cloud(*START, "--machines", "2", write_csv("my table.csv", noisy_table()), "--target", "y")
    assert cloud.machines == PARKED and "--workers 36" in cloud.calls
    launched = Path("runs/.cloud/cluster.yaml").read_text()
    validate_config(config := prepare_config(yaml.safe_load(launched)))
    assert "FILL_" not in launched and config["max_workers"] == 2
    assert f"python={platform.python_version()};" in config["head_setup_commands"][0]
    for node in config["available_node_types"].values():
        # Ray runs from the fifth minute to the thirtieth.
        stand_ins = """
            shutdown() { echo $2 ${minute:-0} >>shutdowns; }; crontab() { grep -q @reboot; }
            sleep() { (( minute++ )); }; pgrep() { (( 5 <= minute && minute <= 30 )); }
        """
        script = f"{stand_ins}{node['node_config']['UserData']}wait; cat shutdowns; rm shutdowns"
        deadline, _, *idle = subprocess.check_output(["bash", "-c", script], text=True).split()
        assert 55 <= int(deadline) <= 60 and idle == ["now", "50"]
    assert "exists" in cloud(*START, status=1)

    shutil.rmtree("runs")
    cloud("down", failing="ray rsync-down", status=1)
    assert cloud.machines == PARKED
    good = (cloud.run / CHECKPOINT).read_bytes()
    (cloud.run / CHECKPOINT).write_bytes(good[:-1])
    cloud.holds(head="stopping", worker="running")
    assert "damaged" in cloud("down", status=1)
    assert cloud.machines == PARKED
    (cloud.run / CHECKPOINT).write_bytes(good)

    result = (cloud.run / RESULT).read_text()
    (cloud.run / RESULT).write_text(result.replace('"finished"', '"running"'))
    cloud.holds(head="running")
    assert "still going" in cloud("down", status=1)
    assert cloud.machines == {"head": "running"} and "delete-stack" not in cloud.calls
    (cloud.run / RESULT).write_text(result)

    (cloud.folder / "last").mkdir()
    (cloud.run / CHECKPOINT).rename(cloud.folder / "last" / CHECKPOINT)
    assert "runs/cloud-4" in cloud("down")
    assert read_result(Path("runs/cloud-4")).front == json.loads(result)["front"]
    assert Path("runs/cloud-4", CHECKPOINT).read_bytes() == good and cloud.is_empty


def test_a_launch_that_fails_leaves_nothing(cloud):
    cloud(*START, failing="ray up", status=1)
    assert cloud.machines and cloud.is_empty


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP], ids=lambda ending: ending.name)
def test_nor_does_one_that_is_interrupted_twice_while_the_head_is_pending(cloud, ending):
    handler = signal.signal(ending, signal.SIG_DFL)  # the tests may be run under `nohup`
    try:
        cloud(*START, interrupt=ending.name, status=128 + ending)
    finally:
        signal.signal(ending, handler)
    assert cloud.machines and cloud.is_empty


def test_a_head_that_was_being_started_is_stopped_again(cloud):
    cloud.holds(head="stopped", worker="running")
    cloud("fetch", failing="aws ec2 wait", status=1)
    assert cloud.machines == PARKED


def test_down_outlasts_a_head_that_replaces_workers_and_one_that_is_listed_late(cloud):
    cloud.holds(head="running", worker="running")
    assert "are deleted" in cloud("down", "--discard", late="yes")
    assert cloud.is_empty and set(cloud.machines) == {"head", "worker", "worker++"}


def test_down_says_what_is_left_and_can_be_run_again(cloud):
    cloud.holds(head="stopped")
    said = cloud("down", "--discard", stuck="the group is in use", status=1)
    assert "the group is in use" in said and "role are deleted" not in said
    cloud("down")
    assert cloud.is_empty


def test_a_cluster_is_found_in_its_region_after_the_template_has_changed(cloud):
    cloud.holds(worker="running")
    shutil.copytree(ROOT / "scripts", "clone/scripts")
    template = (ROOT / "cluster.yaml").read_text()
    Path("clone/cluster.yaml").write_text(template.replace("us-west-2", "eu-west-1"))
    script = Path("clone/scripts", SCRIPT.name)
    assert "no cluster 'islands' in eu-west-1" in cloud("down", script=script, status=1)
    Path("runs/.cloud").mkdir(parents=True)
    Path("runs/.cloud/cluster.yaml").write_text(template)
    cloud("down", script=script)
    assert cloud.is_empty


def test_another_stack_of_the_same_name_is_left_alone(cloud):
    theirs = [{"StackName": "islands", "StackStatus": "CREATE_COMPLETE"}]
    (cloud.folder / "stacks.json").write_text(json.dumps(theirs))
    for command in (START, ["down"]):
        assert "not made by this script" in cloud(*command, status=1)
    assert all(" describe-" in line for line in cloud.calls.splitlines())


def test_the_head_stops_when_the_search_fails_and_so_does_ending_the_workers(cloud):
    (cloud.run / RESULT).mkdir(parents=True)
    cloud(*START, failing="ray down")
    assert "islands: " in (cloud.run / "log.txt").read_text()
    assert cloud.machines["head"] == "stopped"
