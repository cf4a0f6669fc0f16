"""Where the `islands` command starts. It imports next to nothing until Ctrl-C is provided for."""

import os
import sys

_INTERRUPTED = 130


def main() -> None:
    sys.unraisablehook = _on_unraisable
    try:
        import islands.cli.main

        islands.cli.main.main()
    except (KeyboardInterrupt, Exception) as error:
        if (status := _asked_for(error)) is None:
            raise
        sys.exit(status)


def _asked_for(error: BaseException | None) -> int | None:
    """The status, if a signal began this error. An import that is cut short may raise any other."""
    if isinstance(error, KeyboardInterrupt):
        return _INTERRUPTED
    if isinstance(error, SystemExit) and isinstance(error.code, int) and error.code >= _INTERRUPTED:
        return error.code
    return _asked_for(error.__context__) if error else None


def _on_unraisable(lost: "sys.UnraisableHookArgs") -> None:
    """Python would print a signal's exception that lands in a finaliser, and carry on."""
    if (status := _asked_for(lost.exc_value)) is not None:
        os._exit(status)
    sys.__unraisablehook__(lost)


if __name__ == "__main__":
    main()
