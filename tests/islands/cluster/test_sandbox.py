"""A fitness that hangs, crashes, breaks, is noisy or wanders off."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import islands
from islands.outputs.terminal.progress import Observer
from tests.support import COMMAND, evaluate, is_alive, running, saved, wait_until, write_csv

X = np.linspace(0.5, 3, 20)
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
PROBLEM = """
import ctypes, os, re
import numpy as np

X, HERE, calls = np.linspace(0.5, 3, 20), os.getcwd(), 0

def wobble(f):
    global calls
    calls += 1
    {}
    return np.mean((f(X) - np.sin(X * X)) ** 2) + 1
"""
# It keeps the interpreter lock, so no thread beside it could do anything.
HANG = 'if calls > 200: open(HERE + "/hung", "w"); re.match("(a+)+b", "a" * 99)'
CRASH = 'if "tanh" in str(f): ctypes.string_at(0)'


def problem(mischief):
    Path("p.py").write_text(PROBLEM.format(mischief))
    return {"fitness": "p.py:wobble", "variables": "x", "seed": 1, "islands": 4}


def arguments(mischief, *more):
    options = [f"--{name}={value}" for name, value in problem(mischief).items()]
    return [COMMAND, "run", *options, "--out=a", "--json", *more]


def law(f):
    return np.mean((f(X) - (2.5 * X**2 - 1.25)) ** 2)


def search(fitness, **options):
    return islands.run(fitness=fitness, variables="x", seed=1, workers=1, **options)


@pytest.mark.parametrize(
    ("how", "status", "placement"),
    [("stop", 1, "ray"), (signal.SIGTERM, 143, "process"), (signal.SIGINT, 130, "process")],
)
def test_a_hung_fitness_is_ended_and_named(how, status, placement, command):
    where = "--workers=1" if placement == "process" else "--workers=2"
    with running(arguments(HANG, where, "--time=10m"), **PIPES) as process:
        wait_until(lambda: Path("hung").exists() and saved("a")["epochs"])
        family = psutil.Process(process.pid).children(recursive=True)
        command("stop", "a") if how == "stop" else process.send_signal(how)
        printed, said = process.communicate(timeout=60)
    result = json.loads(printed)
    assert (process.returncode, result["placement"]) == (status, placement) and result["best"]
    assert "your fitness wobble did not return for" in result["error"] and result["error"] in said
    assert not any(map(is_alive, family))


def test_a_hung_fitness_does_not_outlive_a_run_that_is_killed():
    with running(arguments(HANG, "--workers=1"), **PIPES) as process:
        wait_until(Path("hung").exists)
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert family and wait_until(lambda: not any(map(is_alive, family)), 30)


def test_the_time_limit_ends_a_first_call_that_hangs_even_in_this_process():
    lock, stdout = threading.Lock(), sys.stdout

    def unpicklable(f):
        while not lock.locked():
            time.sleep(0.01)

    result = search(unpicklable, time=0.1)
    assert (result.stop, result.best, sys.stdout) == ("time", None, stdout)
    assert "your fitness unpicklable did not return" in result.error
    wait_until(lambda: "fitness" not in [thread.name for thread in threading.enumerate()])


def test_an_interrupted_call_names_the_fitness_and_keeps_its_result():
    class Impatient(Observer):
        watching, looks = True, 0

        def show(self, status):
            self.looks += Path("hung").exists()
            if self.looks == 30:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        islands.run(**problem(HANG), workers=1, progress=Impatient())
    assert "wobble did not return" in caught.value.__notes__[0] and caught.value.result.best


def test_a_crash_costs_its_formula_as_an_exception_would_on_any_placement(monkeypatch):
    expected = islands.run(**problem('assert "tanh" not in str(f)'), epochs=12, workers=1)
    results = [islands.run(**problem(CRASH), epochs=12, workers=workers) for workers in (1, 2)]
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", "not JSON")  # so that none can start
    results.append(islands.run(**problem(CRASH), epochs=12, workers=2))
    assert [result.placement for result in results] == ["process", "ray", "process"]
    for result in results:
        assert (result.front, result.evaluations) == (expected.front, expected.evaluations)
        assert "wobble crashed the interpreter (Segmentation fault" in result.warnings[0]
        assert "tanh" in result.warnings[0]


def test_a_process_that_cannot_be_forked_is_started_again(monkeypatch):
    Path("sitecustomize.py").write_text(
        "import threading, time\n"
        "threading.Thread(target=time.sleep, args=[999], daemon=True).start()"
    )
    monkeypatch.setenv("PYTHONPATH", os.getcwd())
    once = 'if not os.path.exists("once"): os.mkdir("once"); os._exit(7)'
    result = islands.run(**problem(once), epochs=3, workers=1)
    assert result.best and "(exit status 7)" in result.warnings[0]


def test_a_fitness_that_always_crashes_ends_the_run():
    with pytest.raises(islands.InputError, match="has never returned; it crashed"):
        search(lambda f: os._exit(1), epochs=3)


def test_failures_that_take_over_end_the_run_with_their_traceback():
    options = problem("if calls >= 500: raise OSError('licence expired')")
    with pytest.raises(islands.InputError, match=r"(?s)in wobble.*licence expired") as caught:
        islands.run(**options, epochs=200, workers=1)
    assert caught.value.result.best
    with pytest.raises(islands.InputError):
        islands.run(**options, epochs=200, workers=1, out="a")
    assert (saved("a")["state"], saved("a")["front"]) == ("failed", caught.value.result.front)


def test_a_resumed_run_notices_a_fitness_that_has_broken_meanwhile():
    islands.run(**problem("assert not os.path.exists('gone')"), epochs=10, workers=1, out="a")
    Path("gone").touch()
    with pytest.raises(islands.InputError, match="AssertionError"):
        islands.resume("a", code="p.py", epochs=30, workers=1)


def test_a_noisy_fitness_is_not_taken_at_its_luckiest():
    rng = np.random.default_rng(0)
    options = {"guess": "2.5*x**2 - 1.25", "epochs": 40}
    result = search(lambda f: law(f) + rng.uniform(0, 1), **options)
    assert "is noisy" in result.warnings[0] and result.best.size <= 7
    for row in result.front:
        true = law(lambda x, row=row: evaluate(row.program, {"x": x})) + 0.5
        assert row.loss == pytest.approx(true, abs=0.1)


@pytest.mark.parametrize("top", ["", "import threading; LOCK = threading.Lock()"])
def test_a_fitness_may_change_directory_and_import_its_neighbour(top, command):
    Path("lab/deeper").mkdir(parents=True)
    Path("lab/beside.py").write_text("def miss(f):\n    return abs(f(1.0) - 2) + 1\n")
    Path("lab/p.py").write_text(
        f"import os\nos.chdir('lab')\nvariables, LOCK = ['x'], 1\n{top}\n"
        "def fitness(f):\n    os.chdir(DEEPER)\n    import beside\n"
        "    return LOCK and beside.miss(f)\n"
        "DEEPER = os.path.abspath('deeper')\n"
    )
    result = command("run", "lab/p.py", "--workers=1", "--epochs=5", "--json").json
    assert Path(result["directory"]).samefile("runs/p-1") and saved("runs/p-1")["epochs"] == 5
    command("resume", "runs/p-1", "--code=lab/p.py", "--workers=1", "--epochs=1")
    assert saved("runs/p-1")["epochs"] == 6 and not list(Path("lab").rglob("runs"))


def test_an_endless_operator_is_named_on_ray(command):
    Path("own.py").write_text("def down(x):\n    while x != 0:\n        x -= 1\n    return x\n")
    table = write_csv("t.csv", {"x": X, "y": np.sin(X)})
    options = ["--operators=add,mul,own.py:down", "--address=local", "--islands=4", "--epochs=2"]
    done = command("run", table, *options, "--json")
    assert done.json["best"] and "your function down was still looping" in done.stderr
