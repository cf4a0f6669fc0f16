"""`run` and `resume`: they wire the inputs, the search and the run directory together."""

from islands.api.resuming import resume
from islands.api.running import run

__all__ = ["resume", "run"]
