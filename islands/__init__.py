"""Evolve formulas and machine code from examples."""

import importlib

TYPE_CHECKING = False  # `typing` is slow to import, and the command cannot yet catch Ctrl-C
if TYPE_CHECKING:
    from typing import Any

    from islands.api import resume, run
    from islands.api.estimator import SymbolicRegressor
    from islands.api.fitting import fit
    from islands.inputs.options import Options, Source
    from islands.kinds.base import Kind
    from islands.kinds.simple import SimpleProblem
    from islands.outputs.result import Result
    from islands_engine.errors import InputError
    from islands_engine.setting import about

__version__ = "0.2.0.dev0"
__all__ = [
    "InputError",
    "Kind",
    "Options",
    "Result",
    "SimpleProblem",
    "Source",
    "SymbolicRegressor",
    "about",
    "fit",
    "resume",
    "run",
]

# Imported on first use, so that commands which only read a run start quickly.
_HOMES = {
    "InputError": "islands_engine.errors",
    "run": "islands.api",
    "resume": "islands.api",
    "fit": "islands.api.fitting",
    "Result": "islands.outputs.result",
    "SymbolicRegressor": "islands.api.estimator",
    "Kind": "islands.kinds.base",
    "Options": "islands.inputs.options",
    "Source": "islands.inputs.options",
    "SimpleProblem": "islands.kinds.simple",
    "about": "islands_engine.setting",
}


def __getattr__(name: str) -> "Any":
    if name not in _HOMES:
        raise AttributeError(f"module 'islands' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
