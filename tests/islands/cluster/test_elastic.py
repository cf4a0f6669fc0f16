"""Runs on a shared cluster that changes under them. The last test loses its head."""

import contextlib
import random
import signal
import subprocess
import time

import psutil
import pytest

import islands
from tests.ray_cluster import ray_cluster
from tests.support import (
    COMMAND,
    is_alive,
    noisy_table,
    ray_workers,
    running,
    saved,
    wait_until,
    write_csv,
)

SETTINGS = {"longest_epoch": 1e6}
CLEAN = {"islands": [], "actors": 0, "groups": []}


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster(head_cores=0) as cluster:
        yield cluster


@contextlib.contextmanager
def endless_run(cluster, out, *options):
    table = write_csv("t.csv", noisy_table())
    arguments = ["--seed", 3, "--islands", 4, "--time", "10m", "--out", out, *options]
    arguments += [f"--set={name}={value}" for name, value in SETTINGS.items()]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with running([COMMAND, "run", table, *arguments], env=cluster.env, **pipes) as process:
        yield process


def hear(process, words):
    said = []
    assert any(said.append(line) or words in line for line in process.stderr), "".join(said)


def assert_undisturbed(out):
    """Resumes it here, and compares it with a run that met no fault."""
    result = islands.resume(out, epochs=2, workers=1)
    expected = islands.run("t.csv", seed=3, islands=4, epochs=result.epochs, set=SETTINGS)
    assert (result.front, result.evaluations) == (expected.front, expected.evaluations)


def test_a_run_follows_its_nodes_and_outlives_each_kind_of_process(cluster):
    chance, known = random.Random(5), set()

    def settle():
        """Waits for new islands to be at work, and then for a seeded moment."""
        wait_until(lambda: ray_workers(cluster.process, "IslandActor.run") - known)
        time.sleep(chance.uniform(0.1, 0.5))
        known.update(ray_workers(cluster.process, "IslandActor"))

    with endless_run(cluster, "a", "--workers", 3, "--set", "silence=3") as process:
        hear(process, "Running on 1 core, until the cluster has 2 more")
        wait_until(lambda: saved("a")["epochs"])
        assert cluster.usage()["groups"] == ["PENDING"] * 3
        stays, goes = cluster.add(1), cluster.add(1)
        hear(process, "Running on 2 cores")
        wait_until(lambda: cluster.usage()["islands"] == sorted([stays, goes] * 2))
        settle()
        cluster.remove(goes)
        hear(process, "Lost islands")
        wait_until(lambda: cluster.usage()["islands"] == [stays] * 4)

        for title, number in [("Coordinator", signal.SIGKILL), ("IslandActor", signal.SIGSTOP)]:
            settle()
            wait_until(lambda title=title: ray_workers(cluster.process, title)).pop().send_signal(
                number
            )
            hear(process, "Lost islands")
        settle()
        assert cluster.usage()["groups"][0] == "CREATED" and len(cluster.usage()["groups"]) == 3
        known.update(psutil.Process(process.pid).children())
        process.kill()
    wait_until(lambda: cluster.usage() == CLEAN and not any(map(is_alive, known)), 60)
    assert_undisturbed("a")
    cluster.remove(stays)


def test_two_runs_share_a_core_until_a_stranger_joins(cluster, tmp_path):
    node = cluster.add(1)
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "numba.py").write_text("__version__ = '0.1'")
    with endless_run(cluster, "a") as first, endless_run(cluster, "b") as second:
        wait_until(lambda: saved("a")["epochs"] and saved("b")["epochs"])
        wait_until(lambda: cluster.usage()["islands"] == [node] * 8)
        first.terminate()
        assert first.wait() == 128 + signal.SIGTERM
        wait_until(lambda: cluster.usage()["groups"] == ["CREATED"])
        stranger = cluster.add(1, {"PYTHONPATH": str(tmp_path / "other")})
        hear(second, "with Numba 0.1")
        assert second.wait() == 2
    wait_until(lambda: cluster.usage() == CLEAN, 60)
    cluster.remove(stranger)
    assert_undisturbed("a")
    assert_undisturbed("b")


def test_a_run_outlives_a_task_and_ends_with_its_cause_when_the_head_is_lost(cluster):
    with endless_run(cluster, "a", "--set", "evaluate=tasks") as process:
        wait_until(lambda: saved("a")["epochs"])
        wait_until(lambda: ray_workers(cluster.process, "evaluate")).pop().kill()
        reached = saved("a")["epochs"]
        wait_until(lambda: saved("a")["epochs"] > reached)  # these may have ended before the kill
        later = saved("a")["epochs"]
        wait_until(lambda: saved("a")["epochs"] > later)
        cluster.kill_head()
        assert process.wait(60) == 1
        assert "is lost; `islands resume` carries on" in process.stderr.readlines()[-1]
    assert saved("a")["state"] == "failed"
    assert_undisturbed("a")
