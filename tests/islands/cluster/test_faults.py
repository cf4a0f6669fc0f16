import random
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import islands
from islands.api.supervision.recovery import MOST_SETBACKS, Recovering
from islands.api.supervision.silence import Silence
from islands.archipelago.search import LostError
from islands.archipelago.state import RunState
from tests.support import (
    COMMAND,
    is_alive,
    noisy_table,
    ray_workers,
    running,
    wait_until,
    write_csv,
)


def test_a_private_ray_outlives_its_islands_and_its_driving_child(command):
    table, chance, family = write_csv("t.csv", noisy_table()), random.Random(1), set()
    options = ["--seed", 3, "--islands", 4, "--epochs", 110, "--address", "local", "--out", "a"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with running([COMMAND, "run", table, *options], **pipes) as process:
        driver, scratch = psutil.Process(process.pid), []
        for victims in (lambda: ray_workers(process, "IslandActor"), driver.children):
            # Islands are named for their method only once the search is under way.
            wait_until(lambda: ray_workers(process, "IslandActor.run"))
            time.sleep(chance.uniform(0, 0.1))
            family.update(driver.children(recursive=True))
            scratch.append(Path(driver.children()[0].cwd()))
            chance.choice(list(wait_until(victims))).kill()
            assert any("Lost islands" in line for line in process.stderr)
        process.stderr.read()
        assert process.wait() == 0
    assert not any(map(is_alive, family)) and not any(map(Path.exists, scratch))
    expected = islands.run(table, seed=3, epochs=110, islands=4)
    assert command("status", "a", "--json").json["front"] == expected.front


def test_a_fault_that_repeats_ends_the_run_with_its_cause():
    said = []

    def start(state):
        raise LostError("out of memory")

    search = Recovering(start, RunState([], []), 1, said.append)
    with pytest.raises(RuntimeError, match="again and again: out of memory"):
        for _ in range(MOST_SETBACKS):
            search.advance(0)
    assert len(said) == MOST_SETBACKS - 1


def test_a_long_epoch_is_soon_given_the_time_that_it_needs():
    silence, losses = Silence(120), 0
    for epoch, seconds in enumerate([1, 1500, 1, 2000, 1]):
        while True:
            try:
                silence.begin()
                for _ in range(seconds):
                    silence.note(1, 0, epoch)
                silence.note(0, 1, epoch + 1)
                break
            except LostError:
                losses += 1
    assert losses == 2 < MOST_SETBACKS


def test_a_true_silence_does_not_raise_the_limit_for_good():
    silence = Silence(120)
    for epoch in 1, 2, 3:
        silence.begin()
        silence.note(1, 4, epoch)
        with pytest.raises(LostError, match="no answer for 121 s"):
            silence.note(121, 4, epoch)


def test_a_detached_run_outlives_its_command_until_it_is_stopped(command):
    table = write_csv("t.csv", noisy_table())
    try:
        assert command("run", table, "--recipe=classic", "--detach").stdout == "runs/t-1\n"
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
