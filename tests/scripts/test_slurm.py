"""The batch file, and with it the script that runs `ray start`."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from islands.outputs.result import RESULT, read_result
from tests.support import is_alive, running, wait_until

ROOT = Path(__file__).parent.parent.parent
JOB = ["bash", ROOT / "scripts/overnight.sbatch"]
RUN = Path("runs/slurm-7")


def test_a_job_near_its_time_limit_saves_ends_its_ray_and_requeues_itself():
    Path("scontrol").write_text('#!/bin/sh\necho "$@" >>requests\n')
    Path("scontrol").chmod(0o755)
    env = os.environ | {
        "PATH": f"{Path.cwd()}:{os.environ['PATH']}",
        "ISLANDS_BIN": str(Path(sys.executable).parent),
        "SLURM_SUBMIT_DIR": str(ROOT),
        "SLURM_JOB_ID": "7",
        "SLURM_JOB_NUM_NODES": "1",
    }
    with running(JOB, env=env, stdout=subprocess.DEVNULL) as first:
        wait_until(lambda: (RUN / RESULT).exists() or first.poll() is not None)
        family = psutil.Process(first.pid).children(recursive=True)
        assert "raylet" in [process.name() for process in filter(is_alive, family)]
        first.send_signal(signal.SIGUSR1)
        assert first.wait() == 0
    wait_until(lambda: not any(map(is_alive, family)), seconds=10)
    assert Path("requests").read_text() == "requeue 7\n"
    result = read_result(RUN)
    assert (result.stop, result.placement) == ("requested", "ray")


def several_nodes(scontrol, getent="exit 2", **variables):
    """Every command is a stand-in that notes its arguments, and there is only loopback."""
    network = "ip link set lo up && ip address add 192.0.2.1 dev lo"
    isolated = ["unshare", "-rn", "--pid", "--kill-child", "sh", "-c", f'{network} && "$@"', "sh"]
    if subprocess.run(["env", *isolated, "true"]).returncode:
        pytest.skip("it needs `unshare` and `ip`, and leave to make a network namespace")
    listen = "import socket, time; s = socket.create_server(('', 20007)); time.sleep(60)"
    head = f'"{sys.executable}" -c "{listen}" & until [ -s srun.seen ]; do sleep 0.05; done; exit 2'
    ends = {"python": head, "srun": "", "ray": "", "getent": getent, "scontrol": scontrol}
    for name, end in ends.items():
        Path(name).write_text(f'#!/bin/sh\necho "$@" >>{name}.seen\n{end}\n')
        Path(name).chmod(0o755)
    env = os.environ | {
        "PATH": f"{Path.cwd()}:{os.environ['PATH']}",
        "ISLANDS_BIN": str(Path.cwd()),
        "SLURM_JOB_ID": "7",
        "SLURM_JOB_NUM_NODES": "3",
        "SLURM_CPUS_PER_TASK": "8",
        "SLURMD_NODENAME": "a",
    }
    job = [*isolated, *JOB, "my table.csv"]
    return subprocess.run(job, env=env | variables, capture_output=True, text=True, timeout=60)


def node(address):
    return f"printf 'NodeName=a Arch=x86_64\\n   NodeAddr={address} NodeHostName=b\\n'"


@pytest.mark.parametrize(
    "cluster",
    [
        {"scontrol": node("192.0.2.1")},
        {
            "scontrol": node("a-ib"),
            "getent": "[ $2 = a-ib ] && printf '127.0.1.1 STREAM a-ib\\n192.0.2.1 STREAM\\n'",
        },
        {"scontrol": node("127.0.0.1"), "ISLANDS_ADDRESS": "192.0.2.1"},
    ],
    ids=["an address", "a host name", "given"],
)
def test_other_nodes_join_the_head_and_a_failure_is_not_requeued(cluster):
    assert several_nodes(**cluster).returncode == 2
    head, others = Path("python.seen").read_text(), Path("srun.seen").read_text()
    assert head.endswith("--listen 192.0.2.1 --port 20007 --workers 24 my table.csv\n")
    assert "--nodes=2 --ntasks=2 --exclude=a" in others and "--address=192.0.2.1:20007" in others
    assert not any("requeue" in seen.read_text() for seen in Path().glob("scontrol.seen"))


@pytest.mark.parametrize(
    ("scontrol", "getent", "cause"),
    [
        ("exit 1", "", "no NodeAddr for a"),
        (node("a-ib"), "exit 2", "a-ib has no IPv4 address"),
        (node("a"), "echo 127.0.1.1 STREAM a", "a is a loopback address"),
        (node("127.0.0.1"), "", "127.0.0.1 is a loopback address"),
    ],
    ids=["no record", "unknown name", "loopback name", "loopback"],
)
def test_a_head_that_others_could_not_reach_is_refused(scontrol, getent, cause):
    done = several_nodes(scontrol, getent)
    assert done.returncode == 1 and cause in done.stderr and not Path("python.seen").exists()
