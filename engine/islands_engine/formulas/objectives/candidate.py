"""A formula as the user's fitness sees it: a function, in Python and in Numba code alike."""

import functools
import struct
from typing import Any, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox

from islands_engine.formulas.evaluation.cases import lay_out
from islands_engine.formulas.evaluation.scalar import as_block, emit_call, value_at_packed
from islands_engine.formulas.evaluation.values import values_on
from islands_engine.formulas.model.model import Model
from islands_engine.formulas.tree.expression import from_tree, to_tree, unmarked
from islands_engine.jit.internals import signature


class Candidate:
    """Takes a number or an array for each variable. Outside its domain it gives NaN."""

    def __init__(self, tree: np.ndarray, model: Model) -> None:
        self._tree, self._model, self._names = tree, model, model.names
        written_out = to_tree(unmarked(from_tree(tree))) if model.settings.form else tree
        self._block = as_block(written_out, model.switches.apply)
        self._address = self._block.__array_interface__["data"][0]
        self._pack, self._value, self._numba_type_ = _for_arity(len(model.names))

    def __call__(self, *arguments: Any) -> Any:
        try:
            if isinstance(arguments[0], float):
                return self._value(self._address, self._pack(*arguments))
        except (struct.error, IndexError):
            pass
        return self._on_arrays(arguments)

    def __repr__(self) -> str:
        return self._model.text(self._tree)

    def _on_arrays(self, arguments: tuple[Any, ...]) -> Any:
        if len(arguments) != len(self._names):
            raise TypeError(
                f"a candidate takes one argument for each of {', '.join(self._names)},"
                f" but was given {len(arguments)}"
            )
        arrays = np.broadcast_arrays(*[np.asarray(each, float) for each in arguments])
        if not (shape := arrays[0].shape):
            return self(*map(float, arrays))
        if not arrays[0].size:
            return np.empty(shape)
        columns = [array.ravel() for array in arrays]
        values = values_on(self._tree, lay_out(columns, columns[0]), self._model.switches)
        return values[: len(columns[0])].reshape(shape)


@functools.cache
def _for_arity(arity: int) -> tuple[Any, Any, Any]:
    """A kernel's entry point spares the look at its arguments' types."""
    entry_point = cast(Any, value_at_packed).entry_point
    return struct.Struct(f"{arity}d").pack, entry_point, _CandidateType(arity)


class _CandidateType(types.Callable):
    """To Numba every candidate has this one type, so the user's code is compiled only once."""

    def __init__(self, arity: int) -> None:
        self.arity = arity
        super().__init__(f"candidate of {arity} numbers")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        if len(args) != self.arity or kws:
            return None
        if not all(isinstance(each, types.Float | types.Integer | types.Boolean) for each in args):
            return None
        return signature(types.float64, *[types.float64] * self.arity, recvr=self)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return _CandidateType


@register_model(_CandidateType)
class _Address(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, cgutils.intp_t)


@unbox(_CandidateType)
def _unbox(kind: Any, candidate: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(candidate, "_address")
    value = c.pyapi.long_as_longlong(address)
    c.pyapi.decref(address)
    return NativeValue(value)


@lower_builtin(_CandidateType, _CandidateType, types.VarArg(types.float64))
def _call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    block, *numbers = args
    point = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, numbers))
    return emit_call(context, builder, block, builder.ptrtoint(point, block.type))
