"""`run` and `resume`: they wire the inputs, the search and the run directory together."""

from islands.api.calls import run
from islands.api.resuming import resume

__all__ = ["resume", "run"]
