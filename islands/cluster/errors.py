"""Ray wraps an error in the tracebacks of every process that it passed through."""


def root_cause(error: Exception) -> Exception:
    while isinstance(cause := getattr(error, "cause", None), Exception):
        error = cause
    return error


def gist(error: Exception) -> str:
    cause = root_cause(error)
    return " ".join(str(cause).split()) or type(cause).__name__
