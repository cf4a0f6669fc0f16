"""Evolve formulas and machine code from examples."""

import importlib

TYPE_CHECKING = False  # `typing` is slow to import, and the command cannot yet catch Ctrl-C
if TYPE_CHECKING:
    from typing import Any

    from islands.api import resume, run
    from islands.api.estimator import SymbolicRegressor
    from islands.api.fitting import fit
    from islands.outputs.result import Result
    from islands_engine.errors import InputError

__version__ = "0.1.0"
__all__ = ["InputError", "Result", "SymbolicRegressor", "fit", "resume", "run"]

# Imported on first use, so that commands which only read a run start quickly.
_HOMES = {
    "InputError": "islands_engine.errors",
    "run": "islands.api",
    "resume": "islands.api",
    "fit": "islands.api.fitting",
    "Result": "islands.outputs.result",
    "SymbolicRegressor": "islands.api.estimator",
}


def __getattr__(name: str) -> "Any":
    if name not in _HOMES:
        raise AttributeError(f"module 'islands' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
