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
from numba.core import ir, ir_utils, untyped_passes
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.extending import intrinsic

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

    class Compiler(CompilerBase):
        def define_pipelines(self) -> list[Any]:
            self.state.count_turn = count_turn
            passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
            passes.add_pass_after(_CountTurns, untyped_passes.InlineClosureLikes)
            passes.finalize()
            return [passes]

    return numba.njit(error_model="numpy", pipeline_class=Compiler)


@intrinsic
def _as_pointer(typing_context: Any, address: Any = None) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return numba.types.CPointer(numba.int64)(numba.intp), emit


@register_pass(mutates_CFG=False, analysis_only=False)
class _CountTurns(FunctionPass):
    """Puts `turns = 0` at the start, and `turns = count_turn(turns)` at the head of each loop."""

    _name = "count_turns"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        first = blocks[min(blocks)]
        turns = first.scope.redefine("$turns", first.loc)
        first.insert_before_terminator(ir.Assign(ir.Const(0, first.loc), turns, first.loc))
        for head in compute_cfg_from_blocks(blocks).loops():
            block, place = blocks[head], blocks[head].loc
            counter = block.scope.redefine("$count_turn", place)
            block.body[:0] = [
                ir.Assign(ir.Global("count_turn", state.count_turn, place), counter, place),
                ir.Assign(ir.Expr.call(counter, [turns], (), place), turns, place),
            ]
        state.func_ir._definitions = ir_utils.build_definitions(blocks)
        return True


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
