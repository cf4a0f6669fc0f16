import json
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import islands
from islands.outputs.terminal.progress import Printer
from tests.support import (
    COMMAND,
    is_alive,
    noisy_table,
    ray_home,
    running,
    saved,
    wait_until,
    write_csv,
)

SETTINGS = {"restart_after": 2e6}
OPTIONS = ["--seed", 3, "--islands", 4, "--set", "restart_after=2e6", "--json"]


@pytest.fixture
def table():
    return write_csv("t.csv", noisy_table())


@pytest.fixture
def expected(table):
    result = islands.run(table, seed=3, islands=4, epochs=12, workers=1, set=SETTINGS)
    return result.front, result.evaluations, "ray"


def outcome(result):
    return result["front"], result["evaluations"], result["placement"]


def test_after_ray_start_the_command_runs_on_that_cluster(command, table, expected):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start = [Path(COMMAND).with_name("ray"), "start", "--head", "--block", f"--port={port}"]
    with ray_home() as env, running(start, env=env, stdout=subprocess.DEVNULL):
        wait_until(Path(env["RAY_TMPDIR"], "ray", "ray_current_cluster").exists)
        run = command("run", table, "--target", "y", "--epochs", 12, *OPTIONS, env=env)
        assert run.json["placement"] == "ray" and outcome(run.json) == expected
        env["RAY_ADDRESS"] = "ray://127.0.0.1:10001"  # as on a node of KubeRay
        assert command("run", "cubic", "--json", env=env).json["placement"] == "ray"
        assert (
            command("run", "cubic", "--workers", 1, "--json", env=env).json["placement"]
            == "process"
        )


def test_two_nodes_and_a_resume_give_the_same_front(command, table, expected, two_nodes):
    command("run", table, "--epochs", 5, "--workers", 1, "--out", "a", *OPTIONS)
    assert outcome(command("resume", "a", "--epochs", 7, "--json", env=two_nodes).json) == expected


_CALLER = """
import json, sys, ray, islands
from islands.outputs.terminal.progress import Observer
ray.init(log_to_driver=False)
def alive():
    return [a for a in ray._private.state.actors().values() if a["State"] == "ALIVE"]
class Watcher(Observer):
    watching, actors = True, []
    def show(self, status):
        self.actors = max(self.actors, alive(), key=len)
watcher = Watcher()
settings = {"restart_after": 2e6, "evaluate": "tasks"}
result = islands.run("t.csv", seed=3, islands=4, epochs=12, set=settings, progress=watcher)
result["actors"] = [(a["ActorClassName"], a["Address"]["NodeID"]) for a in watcher.actors]
result["groups"] = [g["state"] for g in ray.util.placement_group_table().values()]
result["still_on"] = ray.is_initialized()
json.dump(result, open("out.json", "w"))
"""


def test_on_the_callers_ray_with_all_scoring_as_tasks(expected, two_nodes):
    subprocess.run([sys.executable, "-c", _CALLER], env=two_nodes, check=True, timeout=300)
    result = json.loads(Path("out.json").read_text())
    assert outcome(result) == expected
    assert sorted(name for name, _ in result["actors"]) == [
        "CoordinatorActor",
        *["IslandActor"] * 4,
    ]
    assert len({node for name, node in result["actors"] if name == "IslandActor"}) == 2
    assert result["still_on"] and set(result["groups"]) == {"REMOVED"}


def test_a_private_ray_gives_the_same_front_beside_a_users_own_engine_py(command, table, expected):
    Path("engine.py").write_text("raise SystemExit('hidden')")
    done = command("run", table, "--epochs", 12, "--address", "local", *OPTIONS)
    assert outcome(done.json) == expected and "private Ray" in done.stderr


def test_a_long_limit_starts_no_ray(table):
    assert islands.run(table, time="8h", epochs=20, workers=2).placement == "process"


def test_a_run_that_must_outlive_a_crash_has_a_plain_child_where_ray_will_not_start(
    table, monkeypatch, capsys
):
    class Killer(Printer):
        killed = False

        def show(self, status):
            if not self.killed:
                (child,) = set(psutil.Process().children()) - before
                child.kill()
                self.killed = True

    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", "not JSON")
    before, options = set(psutil.Process().children()), {"seed": 3, "islands": 4, "epochs": 60}
    result = islands.run(table, workers=2, isolate=True, progress=Killer(), **options)
    assert outcome(result) == outcome(islands.run(table, workers=1, **options))
    said = capsys.readouterr().err
    assert "without Ray: cannot use Ray" in said and "in a child process" in said
    assert "Lost islands" in said


@pytest.mark.parametrize("url", ["ray://127.0.0.1:10001", "http://127.0.0.1:8265"])
def test_a_url_in_the_environment_leaves_a_machine_that_is_no_node_on_threads(url, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", url)
    model = islands.SymbolicRegressor(n_jobs=2).fit([[1], [2], [3], [4]], [2, 4, 6, 8])
    assert (model.formula_, model.result_.placement) == ("2*x0", "process")
    with pytest.raises(islands.InputError, match="ray job submit"):
        islands.run("cubic", address=url)


def terminate(process):
    process.terminate()
    assert process.wait() == 143


def kill(process):
    process.kill()


def interrupt_twice_while_ray_is_stalled(process):
    psutil.Process(process.pid).children()[0].suspend()
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGINT)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(2.5)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130 and saved("a")["stop"] == "requested"


@pytest.mark.parametrize("end", [terminate, kill, interrupt_twice_while_ray_is_stalled])
def test_a_private_ray_stays_on_loopback_and_leaves_no_process(table, end):
    options = ["--time=2m", "--workers=2", "--recipe=classic", "--address=local", "--out=a"]
    with running([COMMAND, "run", table, *options], stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: saved("a")["epochs"])
        family = psutil.Process(process.pid).children(recursive=True)
        sockets = [c for each in family if is_alive(each) for c in each.net_connections("inet")]
        end(process)
    wait_until(lambda: not any(map(is_alive, family)), 30)
    assert saved("a")["placement"] == "ray" and len(family) > 6
    hosts = {side.ip for each in sockets for side in (each.laddr, each.raddr) if side}
    assert hosts and hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
