import subprocess
import sys

import numpy as np
import pytest

from islands_engine.errors import InputError
from islands_engine.programs import from_words, pack, unpack, words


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
