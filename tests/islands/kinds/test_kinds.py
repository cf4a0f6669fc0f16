"""Kinds of program from outside: the package in examples/circuits, and one in a user's file."""

import csv
import inspect
import json
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import islands
from islands.archipelago.checkpoint import decode, encode
from tests.support import COMMAND, ray_workers, running, saved, wait_until

CIRCUITS = Path(__file__).parents[3] / "examples" / "circuits"
WORDS = """
import dataclasses, islands

@dataclasses.dataclass
class Goal:
    word: str

@dataclasses.dataclass
class Settings:
    max_size: int = 12
    sigma: int = 3

class Spelling(islands.SimpleProblem):
    def draw(self, random):
        return [random.randrange(97, 123) for _ in self.data.word]
    def vary(self, mother, father, random):
        mother[random.randrange(len(mother))] += random.randint(-9, 9) // self.settings.sigma
        return mother
    def loss(self, program):
        return sum(abs(a - ord(b)) for a, b in zip(program, self.data.word))

class Words(islands.Kind):
    name, data_type, settings_type, build = "words", Goal, Settings, Spelling
    def read(self, options):
        return islands.Source("word", Goal(options.problem))
"""


@pytest.fixture
def words():
    Path("words.py").write_text(WORDS)
    return runpy.run_path("words.py")["Words"]


def is_right(exported, table, inputs):
    exec(exported, defined := {})
    rows = [[*map(int, row)] for row in list(csv.reader(table.read_text().splitlines()))[1:]]
    found = [defined["circuit"](*row[:inputs]) for row in rows]
    return [[*f] if isinstance(f, tuple) else [f] for f in found] == [r[inputs:] for r in rows]


def test_an_installed_kind_solves_a_multiplier_and_gets_every_view(command):
    options = ["--kind", "circuits", "--target", "p3,p2,p1,p0", "--seed", 1, "--islands", 4]
    table = CIRCUITS / "multiplier.csv"
    result = command("run", table, *options, "--epochs", 300, "--out", "a", "--json").json
    assert (result["kind"], result["stop"]) == ("circuits", "solved")
    assert is_right(command("export", "a", "--format", "python").stdout, table, 4)
    for view in ("status", "show", "export"):
        assert result["best"]["program"] in command(view, "a").stdout
    assert command("show", "a", "--pool", "superstar", "--json").json["members"]
    command("report", "a")
    assert "p0 = " in (page := Path("a/report.html").read_text("utf-8")) and "<svg" in page
    assert "evolved circuits" in command("predict", "a", table, status=2).stderr


def test_a_multiplexer_is_solved_on_ray_through_a_kill_and_a_resume(command):
    table, options = CIRCUITS / "multiplexer.csv", {"seed": 4, "islands": 4, "epochs": 300}
    typed = [word for name, value in options.items() for word in (f"--{name}", value)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # With no patience it ends at the first solution, which is well after the first checkpoint.
    typed += ["--kind", "circuits", "--set", "patience=0", "--address", "local", "--out", "a"]
    with running([COMMAND, "run", table, *typed], **quiet) as process:
        wait_until(lambda: saved("a")["epochs"] or process.poll() is not None)
        assert ray_workers(process, "IslandActor")
    assert command("status", "a", "--json").json["state"] == "died"
    resumed = command("resume", "a", "--address", "local", "--json").json
    assert (resumed["stop"], resumed["placement"]) == ("solved", "ray")
    assert is_right(command("export", "a", "--format", "python").stdout, table, 6)
    whole = islands.run(table, kind="circuits", set={"patience": 0}, workers=1, **options)
    assert (resumed["front"], resumed["evaluations"]) == (whole.front, whole.evaluations)


def test_a_kind_that_is_an_object_travels_to_another_process_and_resumes(words, command):
    options = {"kind": words(), "seed": 1, "islands": 4, "set": {"sigma": 2}}
    whole = islands.run("hello", **options, epochs=60, workers=1)
    assert whole.best.program == "104 101 108 108 111" and "--kind CODE.py:Words" in whole.command
    islands.run("hello", **options, epochs=2, address="local", out="a")
    assert "Recommended" in command("status", "a").stdout and command("export", "a").stdout
    assert "--kind FILE.py:NAME" in command("resume", "a", status=2).stderr
    resumed = command("resume", "a", "--kind", "words.py:Words", "--epochs", 58, "--json").json
    assert resumed["front"] == whole.front
    command("report", "a", "--kind", "words.py:Words")


def test_the_command_repeats_a_changed_run_of_a_kind_in_a_file(words, command):
    islands.run("hello", kind="words.py:Words", epochs=2, out="a", workers=1)
    changed = islands.resume("a", kind=words, epochs=2, islands=8, workers=1)
    for line in changed.command.split(" && "):
        again = command(*shlex.split(line)[1:], "--json").json
    assert again["front"] == changed.front


@pytest.mark.parametrize("name", ["words", "words:Words", "words.py:Words"])
def test_a_run_directory_cannot_name_a_module_to_import(name, words, command, monkeypatch):
    islands.run("hello", kind=words, epochs=1, out="a", workers=1)
    Path("words.py").write_text("open('imported', 'w')\n" + WORDS)
    monkeypatch.setenv("PYTHONPATH", ".")
    Path("a/result.json").write_text(json.dumps(saved("a") | {"kind": name}))
    checkpoint = decode((file := Path("a/checkpoint.msgpack")).read_bytes())
    checkpoint.plan = msgspec.structs.replace(checkpoint.plan, kind=name)
    file.write_bytes(encode(checkpoint))
    command("status", "a")
    assert "is not installed" in command("show", "a", "--raw", status=2).stderr
    assert not Path("imported").exists()


def test_mistakes_with_a_kind_are_named(words):
    unfinished = type("Unfinished", (islands.Kind,), {"name": "unfinished"})
    for options, cause in [
        ({"kind": "circuit"}, "the nearest is 'circuits'"),
        ({"kind": dict}, "is an islands.Kind"),
        ({"kind": unfinished}, "abstract method"),
        ({"kind": type("Copy", (words,), {"name": "formulas"})}, "name of a built-in kind"),
        ({"kind": "formulas"}, "is 'assembly', not 'formulas'"),
        ({"kind": words, "sigma": "s"}, "--sigma does not go with words"),
        ({"kind": words, "max_size": 2}, "1 to 2 words"),
        ({"kind": words, "guess": "hi"}, "cannot be read from text"),
        ({"target": "y"}, "--target does not go with machine code"),
    ]:
        with pytest.raises(islands.InputError, match=cause):
            islands.run("hello", epochs=1, workers=1, **options)


@pytest.mark.parametrize(
    ("problem", "kind"), [("cubic", None), ("one", None), (CIRCUITS / "multiplier.csv", "circuits")]
)
def test_status_imports_neither_numpy_nor_numba(problem, kind):
    islands.run(problem, kind=kind, epochs=1, workers=1, out="a")
    arguments = [sys.executable, "-X", "importtime", "-m", "islands", "status", "a"]
    imported = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    assert "click" in imported and "numpy" not in imported and "numba" not in imported


def test_options_and_results_are_as_their_types_say():
    assert {"problem", "target", "kind", "progress"} < inspect.signature(
        islands.run
    ).parameters.keys()
    with pytest.raises(TypeError, match="epoch"):
        islands.run("cubic", epoch=1)
    result = islands.run("cubic", epochs=1, workers=1)
    declared = islands.Result.__annotations__ | {"best": dict, "front": list, "progress": dict}
    for name, wanted in declared.items():
        msgspec.convert(getattr(result, name), wanted)
    assert json.loads(json.dumps(result))["best"]["size"] == result.best.size
