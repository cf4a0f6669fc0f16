"""How the user's functions are named, recognised again and sent to other processes."""

import pickle
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import islands
from islands.api.repeat import command_arguments
from islands.inputs.code.functions import CustomFunctions
from islands.inputs.code.recall import recall
from islands.kinds.settings import read_config
from islands_engine.errors import InputError

PHYSICS = """
import dataclasses, math, numba, numpy as np

WIDTH, TABLE, TAGS = 2.0, np.arange(3.0), {"a", "b", "c"}

@dataclasses.dataclass
class Scale:
    by: float = 1.0
    def of(self, x):
        return self.by * x

SCALE = Scale()

@numba.njit
def half(x):
    return x / 2

def gauss(x):
    return SCALE.of(math.exp(-half.py_func(x * x) / WIDTH)) + TABLE[0] * len(TAGS)

def unused():
    return 1
"""


def gathered(**settings):
    code = CustomFunctions()
    return code.settings(settings), code.functions, code.fingerprints()


@pytest.fixture
def physics(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := Path("physics.py")).write_text(PHYSICS)
    return path


def test_settings_keep_only_plain_names(physics):
    plain, functions, _ = gathered(operators="add, physics.py:gauss", loss=lambda a, b: a - b)
    assert plain == {"operators": ["add", "gauss"], "loss": "loss"}
    assert functions["gauss"](0.0) == 1 and functions["loss"](3, 1) == 2


def test_a_settings_file_names_files_from_its_own_folder(physics):
    Path("lab").mkdir()
    physics.rename("lab/physics.py")
    Path("lab/a.toml").write_text('operators = ["add", "physics.py:gauss"]')
    chosen = read_config("lab/a.toml")
    assert list(gathered(**chosen)[1]) == ["gauss"]
    repeated = command_arguments("t.csv", [], chosen | {"loss": gathered})
    assert repeated[2::2] == ["operators=add,lab/physics.py:gauss", "loss=CODE.py:gathered"]


def _named(name):
    def function(x):
        return x

    function.__name__ = name
    return function


@pytest.mark.parametrize(
    ("operators", "message"),
    [
        ("physics.py:gaus", "the nearest is 'gauss'"),
        ("physics.py", "physics.py:NAME"),
        ("absent.py:f", "cannot read absent.py"),
        ([lambda x: x], "needs a name"),
        ([_named("f"), _named("f")], "two different functions"),
        ([_named("sin")], "is taken"),
        ([_named("add")], "is taken"),
        ([_named("x")], "name of a variable"),
    ],
)
def test_bad_names_are_refused(physics, operators, message):
    with pytest.raises(InputError, match=message):
        islands.run("quadratic", operators=operators, epochs=1)


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("def gauss(x):", '# A bell.\n\ndef gauss(x):\n    """Its height."""\n    # here', False),
        ("return 1", "return 2", False),
        ("x * x", "x * x * x", True),
        ("x / 2", "x / 3", True),
        ("= 2.0", "= 2.5", True),
        ("arange(3.0)", "arange(4.0)", True),
        ("self.by * x", "self.by + x", True),
        ("Scale()", "Scale(2.0)", True),
        ("math.exp", "math.cos", True),
    ],
)
def test_only_a_change_in_what_it_does_counts(physics, old, new, counts):
    fingerprints = gathered(operators="physics.py:gauss")[2]
    physics.write_text(PHYSICS.replace(old, new))
    if counts:
        with pytest.raises(InputError, match="has changed"):
            recall(fingerprints, "physics.py")
    else:
        assert recall(fingerprints, ["physics.py"])["gauss"](0.0) == 1


def test_missing_code_is_asked_for(physics):
    with pytest.raises(InputError, match="needs your function 'gauss'"):
        recall(gathered(operators="physics.py:gauss")[2], ())


def test_another_process_recognises_functions_and_runs_them_without_their_files(physics):
    Path("beside.py").write_text("def three():\n    return 3\n")
    Path("more.py").write_text("import beside\ndef triple(x):\n    return beside.three() * x\n")
    _, functions, fingerprints = gathered(operators="physics.py:gauss,more.py:triple")
    script = f"""
import os, pickle, sys
from islands.inputs.code.recall import recall
recall({fingerprints}, ["physics.py", "more.py"])
del sys.modules["beside"]
for name in ("physics.py", "more.py", "beside.py"):
    os.remove(name)
code = pickle.loads(pickle.dumps(pickle.load(sys.stdin.buffer)))
print(code["gauss"](0.0), code["triple"](2))
"""
    command = [sys.executable, "-P", "-c", script]
    done = subprocess.run(command, input=pickle.dumps(functions), capture_output=True)
    assert done.stdout == b"1.0 6\n", done.stderr


INSIDE = {
    "lab/inside.py": "def triple(x):\n    from kit import sums\n    return sums.three() * x\n",
    "lab/kit/__init__.py": "",
    "lab/kit/sums.py": "from . import base\ndef three():\n    return base.ONE + 2\n",
    "lab/kit/base.py": "import threading\nONE, LOCK = 1, threading.Lock()\n",
}


@pytest.fixture
def inside():
    Path("lab/kit").mkdir(parents=True)
    for name, text in INSIDE.items():
        Path(name).write_text(text)
    return gathered(operators="lab/inside.py:triple")


def test_a_module_that_is_imported_inside_counts_but_not_in_a_run_of_the_release(inside):
    base, released = Path("lab/kit/base.py"), {"triple": inside[2]["triple"].partition("+")[0]}
    base.write_text('"""Said."""\n# So.\n' + base.read_text())
    assert recall(inside[2], "lab/inside.py")
    base.write_text(base.read_text().replace("= 1", "= 2"))
    with pytest.raises(InputError, match="has changed"):
        recall(inside[2], "lab/inside.py")
    assert recall(released, "lab/inside.py")


def test_a_module_that_is_imported_inside_reaches_a_machine_without_its_file(inside):
    sent = pickle.dumps(inside[1])
    shutil.rmtree("lab")
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)['triple'](2))"
    done = subprocess.run([sys.executable, "-P", "-c", script], input=sent, capture_output=True)
    assert done.stdout.strip() == b"6", done.stderr


def test_what_cannot_be_sent_is_named():
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"lock.*--workers 1"):
        pickle.dumps(gathered(loss=lambda a, b: lock)[1])


def test_a_problem_file_carries_a_table_its_options_and_settings(physics):
    Path("lab").mkdir()
    Path("lab/t.csv").write_text("y,x\n" + "".join(f"{3 * x},{x}\n" for x in range(9)))
    Path("lab/law.py").write_text(
        'table = "t.csv"\noperators = ["add", "mul"]\nsettings = {"target": "y", "max_size": 2}'
    )
    result = islands.run("lab/law.py", max_size=9, epochs=5, seed=1, workers=1)
    assert result.best.program == "3*x"
    assert result.command.startswith("islands run lab/law.py --set max_size=9 --seed")
