"""The batch file, and with it the script that runs `ray start`."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil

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


def test_other_nodes_join_the_head_and_a_failure_is_not_requeued():
    """Every command is a stand-in that notes its arguments."""
    ends = {"python": "until [ -s srun.seen ]; do sleep 0.05; done; exit 2", "srun": "", "ray": ""}
    for name, end in (ends | {"getent": "echo 127.0.0.1 STREAM a", "scontrol": ""}).items():
        Path(name).write_text(f'#!/bin/sh\necho "$@" >{name}.seen\n{end}\n')
        Path(name).chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        env = os.environ | {
            "PATH": f"{Path.cwd()}:{os.environ['PATH']}",
            "ISLANDS_BIN": str(Path.cwd()),
            "SLURM_JOB_ID": "7",
            "ISLANDS_PORT": str(port),
            "SLURM_JOB_NUM_NODES": "3",
            "SLURM_CPUS_PER_TASK": "8",
            "SLURMD_NODENAME": "a",
        }
        assert subprocess.run([*JOB, "my table.csv"], env=env, timeout=60).returncode == 2
    head, others = Path("python.seen").read_text(), Path("srun.seen").read_text()
    assert head.endswith(f"--listen 127.0.0.1 --port {port} --workers 24 my table.csv\n")
    assert "--nodes=2 --ntasks=2 --exclude=a" in others
    assert f"--address=127.0.0.1:{port}" in others and not Path("scontrol.seen").exists()
