from pathlib import Path

import numpy as np
import pytest

import islands
from islands.inputs.limits import seconds
from islands.kinds.registry import find_kind
from islands.kinds.settings import resolve
from islands_engine.errors import InputError
from tests.support import write_csv

A, B, C = np.random.default_rng(0).uniform(1, 2, (3, 30))


@pytest.mark.parametrize(
    ("text", "expected"),
    [("500ms", 0.5), ("10s", 10), ("5m", 300), ("1h30m", 5400), ("2.5", 2.5), (3, 3)],
)
def test_durations(text, expected):
    assert seconds(text) == expected


@pytest.mark.parametrize(
    "text", ["0s", "-1", "nan", "inf", "5 weeks", "", "1" * 5000 + "x"], ids=lambda t: t[:9]
)
def test_bad_durations(text):
    with pytest.raises(InputError):
        seconds(text)


def test_settings_are_read_from_text():
    chosen = {"max-size": "9", "fit": "false", "constants": "1, 2.5", "work_shares": "[1,2,3,4]"}
    own, search = resolve(find_kind("formulas"), "classic", chosen)
    assert (own["max_size"], own["fit"], own["constants"]) == (9, False, (1, 2.5))
    assert (search.work_shares, search.elite) == ((1, 2, 3, 4), 0.19)


def test_an_option_beats_set_which_beats_the_file():
    Path("s.toml").write_text('max_size = 1\noperators = ["add"]\n')
    options = {"config": "s.toml", "epochs": 3, "seed": 1}
    table = {"a": A, "b": B, "c": C, "y": A + B + C}
    assert islands.run(table, **options).front[-1].size == 1
    assert islands.run(table, set={"max_size": 3}, **options).front[-1].size == 3
    assert (
        islands.run(table, set={"max_size": 3}, max_size=5, **options).best.program == "a + b + c"
    )


@pytest.mark.parametrize(
    ("options", "target", "inputs"),
    [
        ({}, "y", "abc"),
        ({"target": "b"}, "b", "acy"),
        ({"columns": "c,a"}, "y", "ca"),
        ({"columns": ["y"]}, "c", "y"),
        ({"exclude": "y,a"}, "c", "b"),
    ],
)
def test_choosing_columns(options, target, inputs):
    result = islands.run(
        write_csv("t.csv", {"a": A, "b": B, "c": C, "y": A * B}), epochs=1, **options
    )
    assert (result.target, "".join(result.variables)) == (target, inputs)


def test_a_range_includes_its_end_and_several_make_a_grid():
    result = islands.run(formula="u*v", range=["u=0:0.3:0.1", "v=1:2:0.25"], seed=1)
    assert (result.rows, result.best.program) == (20, "u*v")
