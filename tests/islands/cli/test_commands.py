import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from islands.cli.main import main
from tests.support import COMMAND, noisy_table, running, wait_until, write_csv

CUBIC = "x**3/4 + 3*x**2/4 - 3*x/2 - 2"


def test_run_prints_the_cubic_and_a_command_that_repeats_it(command):
    done = command("run", "cubic")
    assert done.stdout.splitlines()[-1] == CUBIC
    assert "in this process" in done.stderr.splitlines()[0]
    repeat = shlex.split(done.stderr.splitlines()[-1].partition(": islands ")[2])
    assert command(*repeat).stdout == done.stdout
    assert sorted(path.name for path in Path("runs").iterdir()) == ["cubic-1", "cubic-2"]


def test_the_json_is_the_same_from_run_status_show_and_the_file(command):
    result = command("run", "cubic", "--seed", 1, "--workers", 1, "--json").json
    assert result.items() >= {
        "state": "finished", "stop": "solved", "directory": "runs/cubic-1", "seed": 1, "islands": 4,
        "placement": "process", "rows": 13, "variables": {"x": "x"}, "loss": "squared",
    }.items()  # fmt: skip
    assert result["best"].items() >= {"program": CUBIC, "loss": 0.0, "size": 21}.items()
    assert result.keys() >= {"epochs", "evaluations", "version", "cpu", "command"}
    assert 0 < result["search_seconds"] < result["seconds"]
    assert json.loads(Path("runs/cubic-1/result.json").read_text()) == result
    for view in ("status", "show"):
        assert command(view, "runs/cubic-1", "--json").json == result
    assert command("show", "runs/cubic-1", "--size", 21).stdout.splitlines()[0] == CUBIC


def test_show_gives_raw_trees_members_records_and_history(command):
    settings = "--recipe", "classic", "--set", "generations=12", "--seed", 1
    result = command("run", "cubic", *settings, "--out", "a", "--json").json

    def shown(name, *options):
        return command("show", "a", *options, "--json").json[name]

    history = shown("history", "--history")
    assert [row["generation"] for row in history] == list(range(1, 13))
    assert history[-1]["best_loss"] == pytest.approx(result["best"]["loss"])
    assert all(row["best_loss"] < row["mean_loss"] and row["mean_size"] > 1 for row in history)
    assert len({row["program"] for row in shown("members", "--pool", "population")}) == 1000
    raw, record = shown("front", "--raw")[-1], shown("records", "--records")[-1]
    assert raw["program"] == record["program"] and record["parents"]


def test_the_lists_of_problems_and_settings(command):
    assert CUBIC in command("problems").stdout
    assert "tournament = 7" in command("settings", "--recipe", "mutant").stdout


def test_commands_that_only_read_import_nothing_heavy():
    probe = "import sys, islands.cli.main; print({'numpy', 'numba', 'ray'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run cubik", "the nearest is 'cubic'"),
        ("rnu cubic", "the nearest is 'run'"),
        ("run cubic --epoch 3", "the nearest is '--epochs'"),
        ("run cubic --set tournamet=3", "the nearest is 'tournament'"),
        ("run cubic --set topology=rign", "the nearest is 'ring'"),
        ("run cubic --operators add,sine", "the nearest is 'sin'"),
        ("run cubic --recipe clasic", "the nearest is 'classic'"),
        ("run cubic --loss sqared", "the nearest is 'squared'"),
        ("run t.csv --target Y", "the nearest is 'y'"),
        ("run t.csv --columns a,bb", "the nearest is 'b'"),
        ("run tt.csv", "the nearest is 't.csv'"),
        ("run cubic --config bad.toml", "the nearest is 'population'"),
        ("run cubic --set tournament=0", "tournament cannot be 0"),
        ("run cubic --set tournament", "KEY=VALUE"),
        ("run cubic --set work_shares=0,0,0,0", "work_shares"),
        ("run cubic --max-size 9999", "max_size cannot be 999"),
        ("run cubic --time soon", "a duration"),
        ("run cubic --islands 6", "multiple of 4"),
        ("run cubic --workers 1 --address local", "--workers 1"),
        ("run cubic --address auto", "no Ray cluster is running"),
        ("run cubic --guess sin(x) --operators add", "uses sin"),
        ("run --formula x*y --range x=0:1:0.1", "unknown variable 'y'"),
        ("run --formula x --range x=0:1e9:1", "more than the limit"),
        ("run", "give either"),
        ("status nowhere", "not a run directory"),
        ("resume nowhere", "not a run directory"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(arguments, cause, monkeypatch, capsys):
    write_csv("t.csv", noisy_table(10))
    Path("bad.toml").write_text("populaton = 5")
    monkeypatch.setattr(sys, "argv", ["islands", *arguments.split()])
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit) as stopped:
        main()
    out, err = capsys.readouterr()
    assert (stopped.value.code, out, err.count("\n")) == (2, "", 1) and cause in err
    assert sorted(path.name for path in Path().iterdir()) == ["bad.toml", "t.csv"]


@pytest.mark.parametrize(
    ("number", "status", "state"),
    [
        (signal.SIGINT, 130, "finished"),
        (signal.SIGTERM, 143, "finished"),
        (signal.SIGKILL, -9, "died"),
    ],
)
def test_an_interrupted_run_resumes_to_the_same_front(command, number, status, state):
    options = [write_csv("t.csv", noisy_table()), "--seed", 1, "--set", "longest_epoch=1e6"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with running([COMMAND, "run", *options, "--out", "a"], **pipes) as process:
        wait_until(Path("a/result.json").exists)
        assert command("status", "a", "--json").json["state"] == "running"
        process.send_signal(number)
        out, err = process.communicate()
    stopped = command("status", "a", "--json").json
    assert (process.returncode, stopped["state"]) == (status, state)
    if state == "finished":
        assert stopped["stop"] == "requested" and stopped["best"]["program"] in out
        assert "islands resume a" in err
    resumed = command("resume", "a", "--epochs", 3, "--json").json
    whole = command("run", *options, "--epochs", resumed["epochs"], "--json").json
    assert resumed["front"] == whole["front"]


def test_progress_shows_the_generation_loss_formula_size_and_speed():
    arguments = [COMMAND, "run", write_csv("t.csv", noisy_table()), "--time", "50s"]
    with running(arguments, stderr=subprocess.PIPE, text=True) as process:
        line = next(line for line in process.stderr if "generation" in line)
    assert all(word in line for word in ("best loss", "mean size", "/s", "a"))
