"""The cache is only ever a speed-up, for kernels of ours and of anyone else's."""

import json
import os
import runpy
import subprocess
import sys

import cloudpickle
import numba
import numpy as np
import pytest

_COUNT_COMPILES = """
from numba.core import event
import islands
with event.install_recorder("numba:compile") as recorder:
    for recipe in ("pools", "classic", "random"):
        islands.run("cubic", recipe=recipe, epochs=5, islands=4, stop_at="never", guess="x")
print(len(recorder.buffer))
"""


def test_a_second_process_compiles_nothing():
    assert subprocess.check_output([sys.executable, "-c", _COUNT_COMPILES], text=True) == "0\n"


_LOAD_THREE = """
import sys
from islands_engine.jit.kernels import load_kernels
import islands.archipelago.island.lineage as lineage

print(flush=True), sys.stdin.readline()
load_kernels(backwards=sys.argv[1] == "back")
kernels = lineage.select, lineage.drop_repeats, lineage.inherit
print([sum(kernel.stats.cache_misses.values()) for kernel in kernels])
"""


def test_processes_that_start_together_compile_each_kernel_once(tmp_path):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    both = [
        subprocess.Popen([sys.executable, "-c", _LOAD_THREE, way], env=env, **options)
        for way in ("forth", "back")
    ]
    for process in both:
        process.stdout.readline()
    for process in both:
        print(file=process.stdin, flush=True)
    compiled = [json.loads(process.communicate()[0]) for process in both]
    assert np.sum(compiled, axis=0).tolist() == [1, 1, 1]


_IMPORTS = "from islands_engine.jit.kernels import Floats, helper, kernel\n"
_DOUBLE = _IMPORTS + "@kernel\ndef f(x: int) -> int: return 2 * x\n"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    numba.core.config.reload_config()
    yield tmp_path / "cache" / "kernels"
    monkeypatch.undo()
    numba.core.config.reload_config()


def cell(source, names=None):
    """Runs source as a notebook does, with no file."""
    exec(source, names := {"__name__": "__main__"} if names is None else names)
    return names


def outcome(names, argument=3):
    """What `f` returns, and whether it had to be compiled."""
    return names["f"](argument), bool(names["f"].stats.cache_misses)


def python(source, **env):
    return subprocess.check_output([sys.executable, "-c", source], env=os.environ | env, text=True)


def test_a_damaged_file_is_compiled_again_and_replaced(cache):
    assert outcome(cell(_DOUBLE)) == (6, True)
    [file] = cache.glob("?" * 32)
    assert outcome(cell(_DOUBLE.replace("2 *", "5 *"))) == (15, True)
    [other] = set(cache.glob("?" * 32)) - {file}
    flipped = bytearray(whole := file.read_bytes())
    flipped[len(whole) // 2] ^= 1
    for damaged in (b"", whole[:-100], flipped, other.read_bytes()):
        file.write_bytes(damaged)
        assert [outcome(cell(_DOUBLE)) for _ in range(2)] == [(6, True), (6, False)]


def test_kernels_run_where_no_folder_can_be_made(cache, tmp_path):
    cache.parent.touch()
    assert [outcome(cell(_DOUBLE)) for _ in range(2)] == [(6, True)] * 2
    assert list(tmp_path.iterdir()) == [cache.parent]


def test_a_full_disk_leaves_no_half_written_file(cache):
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
    assert python(_DOUBLE + full + "print(f(3))", PYTHONDONTWRITEBYTECODE="1") == "6\n"
    assert not [file for file in cache.iterdir() if file.suffix != ".lock"]


def test_each_kind_of_processor_has_its_own_code(cache):
    script = _DOUBLE + "print(f(3), len(f.stats.cache_misses))"
    assert outcome(cell(_DOUBLE)) == (6, True)
    assert python(script, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == "6 1\n"
    assert python(script) == "6 0\n"


def test_comments_and_paths_do_not_count_but_a_helper_in_another_file_does(
    cache, tmp_path, monkeypatch
):
    def run(folder, factor, comment=""):
        (package := tmp_path / folder / "mine").mkdir(parents=True)
        helper = f"N = {factor}\n@helper\ndef g(x: int) -> int: return N * x"
        (package / "parts.py").write_text(comment + _IMPORTS + helper)
        kernel = "import mine.parts\n@kernel\ndef f(x: int) -> int: return mine.parts.g(x)"
        (script := package.with_name("script.py")).write_text(comment + _IMPORTS + kernel)
        monkeypatch.syspath_prepend(package.parent)
        names = runpy.run_path(str(script))
        del sys.modules["mine"], sys.modules["mine.parts"]
        return outcome(names)

    assert run("a", 2) == (6, True)
    assert run("b", 2, "# moved\n") == (6, False)
    assert run("c", 4) == (12, True)


_USES = {
    "an array": "T = np.array([N])\n@kernel\ndef f(x: int) -> int: return T[0] * x",
    "a closure": "def make(n):\n def f(x: int): return n * x\n return kernel(f)\nf = make(N)",
    "njit": "g = numba.njit(lambda x: N * x)\n@kernel\ndef f(x: int) -> int: return g(x)",
    "an overload": (
        "def g(x): pass\nnumba.extending.overload(g)(lambda x: lambda x: N * x)\n"
        "@kernel\ndef f(x: int) -> int: return g(x)"
    ),
}


@pytest.mark.parametrize("use", _USES)
def test_a_change_to_anything_that_a_kernel_uses_is_noticed(cache, use):
    source = _IMPORTS + "import numba.extending, numpy as np\n" + _USES[use]
    outcomes = [outcome(cell(f"N = {factor}\n{source}")) for factor in (2, 4, 2)]
    assert outcomes == [(6, True), (12, True), (6, False)]


def test_a_kernel_that_is_defined_again_sees_its_helpers_present_values(cache):
    names = cell(_IMPORTS + "@helper\ndef g(x: int) -> int: return N * x")
    for factor in (2, 4):
        cell(f"N = {factor}\n@kernel\ndef f(x: int) -> int: return g(x)", names)
        assert names["f"](3) == 3 * factor


def test_namesakes_that_different_processes_cached_are_told_apart(cache):
    sources = [_DOUBLE + "print(f(3))\n", _DOUBLE.replace("2 *", "5 *") + "print(f(3))\n"]
    assert "".join(map(python, sources)) == python("".join(sources)) == "6\n15\n"


_WITH_A_CLASS = """
from typing import NamedTuple
class Line(NamedTuple):
    slope: float
    xs: Floats
@helper
def first(line: Line) -> float: return line.xs[0]
@kernel
def f(line: Line) -> float: return line.slope * first(line)
"""


def test_a_scripts_kernel_takes_its_own_class_and_can_be_sent_to_another_process(cache, tmp_path):
    for compiled in (True, False):
        names = cell(_IMPORTS + _WITH_A_CLASS)
        line = names["Line"](2.0, np.array([3.0]))
        assert outcome(names, line) == (6, compiled)
    (tmp_path / "sent").write_bytes(cloudpickle.dumps((names["f"], line)))
    assert python("import pickle; f, x = pickle.load(open('sent', 'rb')); print(f(x))") == "6.0\n"


def test_a_kernel_that_holds_an_address_runs_and_is_not_cached(cache):
    source = _IMPORTS + "import numba\ng = numba.cfunc('i8(i8)')(lambda x: 2 * x).ctypes\n"
    assert outcome(cell(source + "@kernel\ndef f(x: int) -> int: return g(x)")) == (6, True)
    assert not list(cache.glob("?" * 32))
