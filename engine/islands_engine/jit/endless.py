"""Keeps a user's operator or loss from running for ever.

Nothing can interrupt compiled code from outside, so its loops count their turns and end themselves.
"""

import contextlib
import ctypes
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from islands_engine.jit.internals import turn_counting_compiler

MOST_TURNS = 1_000_000  # a millisecond or more for one number, when a search needs billions
FEW_TURNS = 1_000  # for a function that has once taken more, or each such call would take as long
_limits: dict[Callable[..., Any], np.ndarray] = {}  # compiled code reads and writes these


def is_endless(function: Callable[..., Any]) -> bool:
    """Whether a call of it has been cut short in this process."""
    return any(known is function and limit[0] < MOST_TURNS for known, limit in [*_limits.items()])


def bounded_njit(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """An `njit` for a function and its helpers, whose loops raise after too many turns."""
    limit = _limits.setdefault(function, np.empty(1, np.int64))
    limit[0], address = MOST_TURNS, limit.ctypes.data

    @numba.njit
    def count_turn(turns: int) -> int:
        allowed = _as_pointer(address)
        if turns >= allowed[0]:
            allowed[0] = FEW_TURNS
            raise OverflowError
        return turns + 1

    return numba.njit(error_model="numpy", pipeline_class=turn_counting_compiler(count_turn))


@intrinsic
def _as_pointer(typing_context: Any, address: Any = None) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return numba.types.CPointer(numba.int64)(numba.intp), emit


def within(seconds: float, work: Callable[[], Any]) -> Any:
    """What some brief work in Python returns, or None if it takes longer, imports apart."""
    done: list[Any] = []

    def attempt() -> None:
        with contextlib.suppress(SystemExit):
            done.append(work())

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    while thread.is_alive() and _is_importing(thread):
        thread.join(seconds)
    interrupt(thread)
    return done[0] if done else None


def _is_importing(thread: threading.Thread) -> bool:
    stack = traceback.walk_stack(sys._current_frames().get(thread.ident or 0))
    return any(frame.f_globals.get("__name__") == "importlib._bootstrap" for frame, _ in stack)


def interrupt(thread: threading.Thread) -> None:
    """Raises `SystemExit` in a thread, as soon as it runs Python."""
    if thread.ident and thread.is_alive():
        ident, error = ctypes.c_ulong(thread.ident), ctypes.py_object(SystemExit)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, error)
