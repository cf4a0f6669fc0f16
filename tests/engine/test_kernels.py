import json
import os
import subprocess
import sys

import numpy as np
import pytest

from islands_engine.errors import InputError
from islands_engine.programs import from_words, pack, unpack, words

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
import islands.archipelago.lineage as lineage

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


def test_programs_survive_packing_and_bad_lengths_are_refused():
    rows = [np.arange(length) - 3 for length in (5, 1, 9)]
    packed = pack(from_words(rows, 9))
    again = unpack(packed, 9)
    assert [words(again, index).tolist() for index in range(3)] == [row.tolist() for row in rows]
    for damaged, width in ((packed[:-8], 9), (packed[:40], 9), (packed, 8), (b"\xff" * 200, 9)):
        with pytest.raises(InputError):
            unpack(damaged, width)


def test_a_users_own_engine_py_is_theirs_and_hides_nothing(tmp_path):
    (tmp_path / "engine.py").write_text("POWER = 3")
    script = "import engine, islands; print(islands.run('cubic').stop, engine.POWER)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "solved 3\n"
