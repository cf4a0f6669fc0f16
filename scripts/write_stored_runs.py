"""Writes the small runs under tests/stored/, which every later release must be able to resume.

Once a format has been released its runs stay as they are; a new format gets a new folder.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

import islands
from islands.archipelago.checkpoint import FORMAT
from islands.outputs.directory import ARRAYS, CHECKPOINT

STORED = Path(__file__).resolve().parent.parent / "tests" / "stored"
# Small pools and short epochs, in two troops so that every kind of mail is sent.
SMALL = {"pool_size": 6, "feed": 3, "batch": 16, "first_epoch": 1e5, "longest_epoch": 1e5}
X = np.linspace(0.5, 4, 24)
TABLE = {"x": X, "y": X * np.sin(X) + np.random.default_rng(0).normal(0, 0.1, len(X))}
RUNS = {
    "formulas": {"problem": TABLE, "test": 0.25, "guess": "2*x", "islands": 8, "set": SMALL},
    "assembly": {"problem": "count-3", "islands": 8, "set": SMALL | {"litter": 4}},
    "population": {
        "problem": "cubic",
        "recipe": "classic",
        "islands": 2,
        "set": {"population": 20, "first_epoch": 1e4, "longest_epoch": 1e4},
    },
}

if __name__ == "__main__":
    for name, options in RUNS.items():
        (folder := STORED / f"format-{FORMAT}" / name).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as run:
            islands.run(**options, max_size=20, seed=1, epochs=3, stop_at="never", out=run)
            for file in (CHECKPOINT, ARRAYS):
                shutil.copyfile(Path(run, file), folder / file)
        print(folder, sum(file.stat().st_size for file in folder.iterdir()), "bytes")
