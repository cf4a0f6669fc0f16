"""`run` and `resume`: they wire the inputs, the search and the run directory together."""

from islands.api.calls import resume, run

__all__ = ["resume", "run"]
