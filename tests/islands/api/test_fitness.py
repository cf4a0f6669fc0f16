"""Runs that the user's own function judges."""

import ast
import json
import math
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import islands
from islands.outputs.terminal.progress import Observer
from islands_engine.errors import InputError
from tests.support import evaluate, write_csv

EXAMPLES = Path(__file__).parents[3] / "examples"
X = np.linspace(0.5, 3, 20)
PROBLEM = """
import numpy as np

open("ran", "w").close()
variables = ["x"]
X = np.linspace(0.5, 3, 20)

def bump(x):
    return x if x > 1 else 1.0

operators = ["add", "mul", "sin", bump]

def fitness(f):
    return np.mean((f(X) - np.sin(X * X)) ** 2) + 0 * f(1.0)
"""


def law(f):
    return np.mean((f(X) - (2.5 * X**2 - 1.25)) ** 2)


def search(fitness=law, **options):
    return islands.run(fitness=fitness, **{"variables": "x", "seed": 1, "workers": 1} | options)


def outcome(result):
    return result["front"], result["evaluations"], result["epochs"]


def test_it_finds_a_law_and_each_loss_is_that_of_the_text():
    result = search(epochs=120, set={"solved_below": 1e-20, "patience_per_size": 200})
    assert (result.stop, result.best.program) == ("solved", "2.5*x**2 - 1.25")
    for row in result.front:
        again = law(lambda x, row=row: evaluate(row.program, {"x": x}))
        assert again == pytest.approx(row.loss, rel=1e-6, abs=1e-20)


def test_the_function_sees_only_records_twice_and_no_formula_that_breaks_a_constraint(capsys):
    def fitness(f):
        print(f, f(0.5) - f(3.0) > 1e-9 * abs(f(3.0)), sep=";")
        return law(f)

    limits = {"rising": "x", "never_inside": "function:function", "max_size": 12}
    result = search(fitness, epochs=40, range="x=0.5:3", set=limits)
    seen, falls = zip(
        *(row.split(";") for row in capsys.readouterr().err.splitlines()), strict=True
    )
    assert 200 < len(set(seen)) <= result.evaluations and len(seen) < 1.2 * len(set(seen))
    calls = [node for text in seen for node in ast.walk(ast.parse(text)) if type(node) is ast.Call]
    assert calls and "True" not in falls
    assert not any(type(node) is ast.Call for call in calls for node in ast.walk(call.args[0]))


def test_an_outer_form_holds():
    result = search(epochs=70, set={"form": "f(x)*x - a", "solved_below": 1e-20})
    assert result.best.parts == {"f": "2.5*x", "a": "1.25"}


def test_a_guess_is_a_start_even_if_nothing_else_passes():
    def strict(f):
        return law(f) if "tanh(exp(tanh" in str(f) else None

    assert "tanh(exp(tanh" in search(strict, guess="tanh(exp(tanh(x)))", epochs=3).best.program


@pytest.mark.parametrize("bad", [ZeroDivisionError, SystemExit, math.nan, None, "0", [0, 0], 1j])
def test_a_candidate_that_gets_no_number_loses(bad):
    def fitness(f):
        if "x" in str(f):
            return law(f) + 100
        if isinstance(bad, type):
            raise bad
        return bad

    assert all("x" in row.program for row in search(fitness, epochs=8).front)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fitness": lambda f: None}, "it returned None"),
        ({"fitness": lambda f: f(1, 2)}, "takes one argument for each of x, but was given 2"),
        ({"fitness": lambda f: -1}, "a loss is 0 or more"),
        ({"variables": None}, "needs `variables`"),
        ({"variables": "x,x"}, "is taken"),
        ({"fitness": None}, "--variables goes with --fitness"),
        ({"loss": "absolute"}, "has no table"),
        ({"set": {"rising": "x"}}, "--range x=LOW:HIGH"),
        ({"range": "x=3:1"}, "must rise"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        search(epochs=2, **options)


def test_a_function_that_cannot_be_pickled_is_called_here_and_one_call_at_a_time():
    observer, calls, alone = Observer(), [], threading.Lock()

    def slow(f):
        calls.append(alone.acquire(blocking=False))
        observer.stop_requested = len(calls) >= 300
        time.sleep(0.25 * observer.stop_requested)
        alone.release()
        return law(f)

    assert search(slow, epochs=1, workers=2, time=5).best and len(calls) == 2
    assert search(slow, time=10, workers=2, progress=observer).stop == "requested"
    assert len(calls) <= 310
    assert all(calls)  # each was alone


def test_a_brief_run_starts_no_ray():
    assert search(time=0.1, workers=2).placement == "process"


def test_ray_tasks_and_a_resume_give_the_same_answer(command, two_nodes):
    Path("p.py").write_text(PROBLEM)
    expected = outcome(islands.run("p.py", seed=2, epochs=40, workers=1, islands=4))
    tasks = {"evaluate": "tasks"}
    islands.run("p.py", seed=2, epochs=25, workers=1, islands=4, out="a", set=tasks)
    Path("p.py").rename("moved.py")
    more = command("resume", "a", "--code", "moved.py", "--epochs", 15, "--json", env=two_nodes)
    assert more.json["placement"] == "ray" and outcome(more.json) == expected


def test_a_private_ray_shows_the_traceback_once(command):
    Path("p.py").write_text("variables = ['x']\n\ndef fitness(f):\n    return f(1.0) + typo\n")
    said = command("run", "p.py", "--workers", 2, "--recipe=random", status=2).stderr
    assert "on a private Ray" in said and said.count("NameError") == 1
    assert '\n  File "p.py", line 4, in fitness\n' in said and "judge" not in said


def test_viewers_run_no_code_and_resuming_needs_it(command):
    Path("p.py").write_text(PROBLEM)
    options = {"seed": 1, "workers": 1, "out": "a", "resume": True, "epochs": 30}
    result = islands.run("p.py", **options)
    assert result.command == "islands run p.py --seed 1 --islands 4 --epochs 30"
    Path("ran").unlink()
    assert result.best.program in command("status", "a").stdout
    assert "bump(" in command("show", "a", "--pool", "promising").stdout
    assert command("export", "a", "--format", "latex").stdout
    assert "The formula as a tree" in Path(command("report", "a").stdout.strip()).read_text()
    with pytest.raises(InputError, match="--code FILE"):
        islands.resume("a", epochs=1)
    assert not Path("ran").exists()

    printed = command("predict", "a", write_csv("t.csv", {"x": X}), "--code", "p.py").stdout
    values = np.loadtxt(printed.splitlines(), delimiter=",", skiprows=1)[:, 1]
    assert np.mean((values - np.sin(X * X)) ** 2) == pytest.approx(result.best.loss)

    assert outcome(islands.run("p.py", **options)) == outcome(result)
    Path("p.py").write_text(PROBLEM.replace("0.5, 3", "0.5, 4"))
    with pytest.raises(InputError, match=r"'fitness'.* has changed"):
        islands.resume("a", code="p.py")
    with pytest.raises(InputError, match="other code"):
        islands.run("p.py", **options)
    assert json.loads(Path("a/result.json").read_text())["epochs"] == 30


def test_an_object_resumes_its_run():
    search(epochs=10, out="a")
    assert outcome(islands.resume("a", code=law, epochs=10, workers=1)) == outcome(
        search(epochs=20)
    )


@pytest.mark.parametrize(
    ("name", "solution"),
    [("pole", "x + 2*v + 35*a + 8*w"), ("oscillator", "0.8*v - 0.6*x**2*v - 1.3*x - 0.4*x**3")],
)
def test_the_examples_know_a_solution_from_a_near_miss(name, solution):
    def stop(guess):
        settings = {"patience_per_size": 0, "operators": "add,sub,mul,square,cube"}
        return islands.run(EXAMPLES / f"{name}.py", guess=guess, epochs=1, workers=1, set=settings)

    assert stop(solution).stop == "solved"
    assert stop(solution.partition(" ")[2].lstrip("+ ")).stop == "epochs"
