"""A resumed run with another width or other settings."""

import shlex

import pytest

import islands
from islands.outputs.directory import load
from tests.support import noisy_table, write_csv


@pytest.fixture
def before():
    return islands.run(write_csv("t.csv", noisy_table()), seed=1, islands=8, epochs=8, out="a")


@pytest.mark.parametrize(
    "change",
    [
        {"islands": 4},
        {"islands": 16},
        {"set": {"pool_size": 8, "lag": 3}},
        {"set": {"scheme": "population", "population": 50}, "islands": 3},
        {"set": {"crossover_odds": 9}},
        {"set": {"max_size": 200}},
    ],
    ids=str,
)
def test_a_change_keeps_the_front_and_the_run_goes_on(before, change, tmp_path):
    kept = islands.resume("a", epochs=0, **change)
    assert (kept.front, kept.islands) == (before.front, change.get("islands", 8))
    later = islands.resume("a", epochs=3)
    assert later.epochs == 11 and later.front[-1].loss <= before.front[-1].loss
    plan = load(tmp_path / "a").checkpoint.plan
    for name, value in change.get("set", {}).items():
        assert (plan.kind_settings.get(name) or getattr(plan.settings, name)) == value


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"set": {"loss": "absolute", "fit": False}}, "measured in another way"),
        ({"set": {"operators": "add,mul"}}, "not among the operators"),
        ({"set": {"max_size": 4}}, "over the limit of 4"),
        ({"set": {"max_sise": 4}}, "max_size"),
        ({"islands": 6}, "multiple of 4"),
    ],
    ids=str,
)
def test_a_change_that_would_lose_the_front_is_refused(before, change, cause, tmp_path):
    files = {path: path.read_bytes() for path in (tmp_path / "a").glob("[cr]*")}
    with pytest.raises(islands.InputError, match=cause):
        islands.resume("a", epochs=1, **change)
    assert files == {path: path.read_bytes() for path in files}


def test_an_operator_that_the_front_does_not_use_can_go(before):
    text = " ".join(row.program for row in before.front)
    gone = [name for name in ("tanh", "arcsin", "arctan", "log", "exp") if name not in text]
    kept = "add sub mul div square sqrt pow exp log sin cos tanh arcsin arctan abs".split()
    later = islands.resume("a", epochs=10, set={"operators": [n for n in kept if n not in gone]})
    assert gone and not any(name in row.program for row in later.front for name in gone)
    assert later.front[-1].loss <= before.front[-1].loss


def test_machine_code_takes_another_size_limit():
    first = islands.run("count-8", seed=1, epochs=30, stop_at="never", out="a")
    later = islands.resume("a", epochs=0, set={"max_size": 64})
    assert later.front == first.front and islands.resume("a", epochs=2).epochs == 32
    with pytest.raises(islands.InputError, match="cannot keep the run's front"):
        islands.resume("a", set={"max_size": 1})


def test_the_printed_commands_repeat_a_run_that_was_changed(before, command):
    islands.resume("a", epochs=3, islands=4, stop_at="never")
    result = islands.resume("a", epochs=3, set={"point_odds": 7})
    for line in result.command.split(" && "):
        again = command(*shlex.split(line)[1:], "--json").json
    assert (again["front"], again["evaluations"]) == (result.front, result.evaluations)
