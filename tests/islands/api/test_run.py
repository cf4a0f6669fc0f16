import re
import signal
from pathlib import Path

import numpy as np
import pytest

import islands
from islands.outputs.result import read_result
from islands.outputs.terminal.progress import Observer
from tests.support import evaluate, noisy_table

CUBIC = "x**3/4 + 3*x**2/4 - 3*x/2 - 2"


@pytest.mark.parametrize(
    ("problem", "law"),
    [("cubic", CUBIC), ("quadratic", "x**2 - x - 2"), ("hello-polynomial", "x**2 + x + 1")],
)
def test_the_built_in_problems_are_solved_exactly(problem, law):
    for seed in range(10):
        result = islands.run(problem, seed=seed, epochs=50)
        assert (result.best.program, result.stop) == (law, "solved")


def test_a_library_call_is_silent_and_leaves_nothing(capfd):
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    result = islands.run(formula="2*x**3 - x", range="x=-3:3:0.5")
    assert (result.best.program, result.rows, result.directory) == ("2*x**3 - x", 13, None)
    assert capfd.readouterr() == ("", "") and not list(Path().iterdir())
    assert handlers == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]


@pytest.mark.parametrize("recipe", ["pools", "classic", "mutant", "random"])
def test_every_printed_formula_gives_its_reported_loss_and_size(recipe):
    table = noisy_table()
    table["a"][:3] = table["b"][:3]  # so that `classic` needs its protection
    result = islands.run(table, recipe=recipe, seed=1, epochs=25, stop_at="never")
    for row in result.front:
        errors = abs(evaluate(row.program, table) - table["y"])
        expected = errors.sum() if result.loss == "total-absolute" else np.mean(errors**2)
        assert row.loss == pytest.approx(expected, rel=1e-6)
        assert row.size == count_nodes(row.program)
    sizes, losses = zip(*[(row.size, -row.loss) for row in result.front], strict=True)
    assert len(sizes) > 2 and result.best in result.front
    assert (list(sizes), list(losses)) == (sorted(set(sizes)), sorted(set(losses)))


def test_an_interrupted_call_with_no_directory_keeps_its_result():
    class Impatient(Observer):
        watching = True

        def show(self, status):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        islands.run(noisy_table(), seed=1, progress=Impatient())
    result = caught.value.result
    assert result.stop == "requested" and result.best.program in caught.value.__notes__[0]
    assert result.front == islands.run(noisy_table(), seed=1, epochs=result.epochs).front


def count_nodes(program):
    """A sign belongs to its number."""
    number = r"(?:(?<![\w)])(?<![\w)] )-)?\d[\d.]*(?:e[-+]?\d+)?"
    return len(re.findall(rf"[a-z]\w*|{number}|\*\*|[-+*/]", program))


@pytest.mark.parametrize(
    ("recipe", "problem", "threshold"),
    [("classic", "quadratic", 0.01), ("mutant", "hello-polynomial", 0.1)],
)
def test_the_textbook_recipes_solve_their_problems(recipe, problem, threshold):
    results = [islands.run(problem, recipe=recipe, seed=seed, epochs=35) for seed in range(5)]
    assert sum(each.stop == "solved" and each.best.loss <= threshold for each in results) >= 3
    assert {each.islands for each in results} == {1}


@pytest.mark.parametrize("recipe", ["pools", "classic"])
@pytest.mark.parametrize(
    ("operators", "max_size"), [("add,mul", 30), ("sub,div,sin", 9), ("exp", 3)]
)
def test_operators_and_size_bind_every_reported_formula(recipe, operators, max_size):
    options = {"recipe": recipe, "operators": operators, "max_size": max_size}
    result = islands.run(noisy_table(), seed=1, epochs=12, **options)
    signs = {"add": " + ", "sub": " - ", "mul": "*", "div": "/"}
    allowed = {signs.get(name, name) for name in operators.split(",")}
    for row in result.front:
        assert set(re.findall(r"\*\*| [-+] |[*/]|\w+(?=\()", row.program)) <= allowed
        assert row.size <= max_size


def test_each_reason_to_stop():
    table = noisy_table()
    assert islands.run(table, time="200ms").stop == "time"
    assert islands.run(table, stop_at=0.1, epochs=50).stop == "solved"
    result = islands.run("cubic", stop_at="never", epochs=3)
    assert (result.stop, result.epochs) == ("epochs", 3)
    result = islands.run(table, recipe="mutant", set={"generations": 7, "population": 50})
    assert (result.stop, result.evaluations) == ("epochs", 7 * 50)


def test_however_short_the_time_there_is_an_answer():
    assert islands.run(noisy_table(), time=1e-6).best.loss < 1


def test_a_first_population_ends_even_when_too_few_trees_exist():
    result = islands.run("cubic", recipe="classic", max_size=1, epochs=3, seed=1)
    assert result.best.size == 1


def test_a_guess_is_a_start():
    x = np.linspace(0, 5, 100)
    table = {"x": x, "y": 2 * np.sin(7.3 * x + np.sqrt(x)) * np.exp(-x / 2)}
    result = islands.run(table, guess="sin(7.2*x + sqrt(x))*exp(-0.4*x)", epochs=8, seed=1)
    assert result.stop == "solved"


@pytest.mark.parametrize("recipe", ["pools", "classic", "random"])
def test_threads_and_a_stop_and_resume_change_nothing(recipe):
    options = {"recipe": recipe, "seed": 5, "islands": 8, "set": {"restart_after": 2e6}}
    alone = islands.run(noisy_table(), epochs=16, workers=1, **options)
    islands.run(noisy_table(), epochs=3, workers=2, out="run", **options)
    islands.resume("run", epochs=6, workers=1)
    for other in (
        islands.run(noisy_table(), epochs=16, workers=4, **options),
        islands.resume("run", epochs=7),
    ):
        assert (other.front, other.evaluations, other.epochs) == (
            alone.front,
            alone.evaluations,
            16,
        )
    assert islands.run(noisy_table(), epochs=16, **options | {"seed": 6}).front != alone.front


def test_a_run_cut_short_by_time_repeats_by_its_epochs():
    timed = islands.run(noisy_table(), time=0.2, seed=2)
    assert islands.run(noisy_table(), epochs=timed.epochs, seed=2).front == timed.front


def test_resuming_a_finished_run_changes_nothing_but_more_budget_adds_up():
    first = islands.run(noisy_table(), epochs=4, out="run")
    assert islands.resume("run").evaluations == first.evaluations
    later = islands.resume("run", time=0.7)
    assert later.stop == "time" and later.evaluations > first.evaluations
    assert later.seconds > later.search_seconds > first.search_seconds


def test_a_resume_that_fails_at_once_keeps_the_front_in_the_result():
    class Failing(Observer):
        def __setattr__(self, name, value):
            raise RuntimeError("at once")

    before = islands.run("cubic", epochs=2, stop_at="never", seed=1, workers=1, out="a")
    with pytest.raises(RuntimeError, match="at once"):
        islands.resume("a", epochs=2, workers=1, progress=Failing())
    after = read_result(Path("a"))
    assert (after.state, after.front) == ("failed", before.front)
