import json
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

import islands
from islands.api.recovery import MOST_SETBACKS, Recovering
from islands.archipelago.search import LostError
from islands.archipelago.state import RunState
from tests.support import COMMAND, is_alive, noisy_table, running, wait_until, write_csv


def actors(process, kind):
    family = filter(is_alive, psutil.Process(process.pid).children(recursive=True))
    return [each for each in family if "".join(each.cmdline()).startswith(f"ray::{kind}")]


def test_a_run_that_loses_islands_and_its_coordinator_ends_with_the_same_front(command):
    table, epochs = write_csv("t.csv", noisy_table()), 190
    options = [
        "--seed",
        3,
        "--epochs",
        epochs,
        "--set",
        "silence=4",
        "--address",
        "local",
        "--out",
        "a",
    ]
    faults = [
        ("Island", signal.SIGKILL),
        ("Coordinator", signal.SIGKILL),
        ("Island", signal.SIGSTOP),
    ]

    def saved_epochs():
        result = Path("a/result.json")
        return json.loads(result.read_text())["epochs"] if result.exists() else 0

    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with running([COMMAND, "run", table, *options], **pipes) as process:
        wait_until(saved_epochs)
        earlier = []
        for kind, number in faults:
            # Islands are named for their method only once the search is under way.
            wait_until(lambda known=earlier: set(actors(process, "IslandActor.run")) - set(known))
            earlier = earlier + actors(process, "IslandActor")
            actors(process, kind)[-1].send_signal(number)
            assert any("Lost islands" in line for line in process.stderr)
        process.stderr.read()
        assert process.wait() == 0
    assert not any(map(is_alive, earlier))
    expected = islands.run(table, seed=3, epochs=epochs, islands=4)
    assert command("status", "a", "--json").json["front"] == expected.front


def test_a_fault_that_repeats_ends_the_run_with_its_cause():
    said = []

    def start(state):
        raise LostError("out of memory")

    with pytest.raises(RuntimeError, match="again and again: out of memory"):
        Recovering(start, RunState([], []), said.append)
    assert len(said) == MOST_SETBACKS - 1


def test_a_detached_run_outlives_its_command_until_it_is_stopped(command):
    table = write_csv("t.csv", noisy_table())
    try:
        assert command("run", table, "--time", "1m", "--detach").stdout == "runs/t-1\n"
        assert command("status", "runs/t-1", "--json").json["state"] == "running"
    finally:
        stopped = command("stop", "runs/t-1", "--json").json
    assert (stopped["stop"], stopped["placement"]) == ("requested", "ray")
    assert (
        command("resume", "runs/t-1", "--epochs", 1, "--json").json["epochs"]
        == stopped["epochs"] + 1
    )


def test_a_mistake_is_reported_before_detaching(command):
    assert "the nearest is 'cubic'" in command("run", "cubik", "--detach", status=2).stderr
    assert not list(Path("runs").iterdir())


def test_a_requeued_job_starts_its_run_or_carries_it_on():
    options = {"out": "a", "resume": True, "epochs": 4, "test": 0.2}
    first = islands.run(noisy_table(), **options)
    again = islands.run(noisy_table(), **options)
    assert (again.front, again.evaluations, again.seed) == (
        first.front,
        first.evaluations,
        first.seed,
    )
    with pytest.raises(islands.InputError, match="other data"):
        islands.run(noisy_table(seed=1), **options)
    with pytest.raises(islands.InputError, match="other settings"):
        islands.run(noisy_table(), operators="add", **options)
    renamed = {f"new {heading}": column for heading, column in noisy_table().items()}
    with pytest.raises(islands.InputError, match="other headings"):
        islands.run(renamed, **options)
