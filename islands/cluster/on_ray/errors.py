"""Ray wraps an error in the tracebacks of every process that it passed through."""

from islands_engine.errors import InputError


def root_cause(error: Exception) -> Exception:
    while isinstance(cause := getattr(error, "cause", None), Exception):
        error = cause
    return error


def gist(error: Exception) -> str:
    cause = root_cause(error)
    if isinstance(cause, InputError):  # ours, and it may hold the user's traceback
        return str(cause)
    return " ".join(str(cause).split()) or type(cause).__name__
