"""The whole `islands run cubic` command: the first time, with nothing compiled, and later."""

import os
import subprocess
import sys
import tempfile
from statistics import median

from harness import COMMAND, report, timed

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:

        def seconds(*command: str) -> float:
            options = {"cwd": scratch, "env": os.environ | {"NUMBA_CACHE_DIR": scratch}}
            return timed(subprocess.run, command, check=True, capture_output=True, **options)[0]

        def usually(*command: str) -> str:
            return f"{median(seconds(*command) for _ in range(7)):.2f}"

        rows = [
            ["the first islands run cubic", f"{seconds(COMMAND, 'run', 'cubic'):.1f}", 45],
            ["islands run cubic", usually(COMMAND, "run", "cubic"), 1.5],
            ["islands --help", usually(COMMAND, "--help"), 0.3],
            ["islands status", usually(COMMAND, "status", "runs/cubic-1"), 0.3],
            ["importing Operon", usually(sys.executable, "-c", "import pyoperon.sklearn"), ""],
        ]
    report(["command", "seconds", "target"], rows)
