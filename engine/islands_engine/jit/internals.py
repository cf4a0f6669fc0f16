"""All use of Numba's private parts, which is why its version is pinned.

It leaves out the work of Numba's that kernels and helpers have no use for. A helper is only ever
linked into kernels, so it needs no machine code of its own. A kernel is never linked into anything,
so its cache needs nothing but machine code.
"""

import copy
import io
import pickle
import uuid
from types import SimpleNamespace
from typing import Any

import llvmlite.binding
import llvmlite.ir
import numba
from numba import types
from numba.core import ir, ir_utils, untyped_passes
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult, DefaultPassBuilder
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.environment import Environment
from numba.core.extending import _Intrinsic
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.serialize import NumbaPickler
from numba.core.typing import signature
from numba.core.typing.templates import builtin_registry
from numba.np.arrayobj import populate_array

__all__ = ["populate_array", "signature"]  # for those who write intrinsics and types

_OPTIONS = {"nopython": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
_named_tuples: dict[Any, set[Any]] = {}


class _Unbuilt(JITCodeLibrary):
    """Keeps a function and its callees as LLVM's text, for kernels to link in."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """There is no machine code to tell where its Python objects are, and it uses none."""
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _Sealed(JITCodeLibrary):
    def _get_module_for_linking(self) -> Any:
        """Only the names of its functions, which is how Numba knows that they exist."""
        names = [each.name for each in self._final_module.functions if not each.is_declaration]
        return llvmlite.binding.parse_assembly("".join(f'@"{n}" = global i8 0\n' for n in names))


class _UniquelyNamed(Compiler):
    def define_pipelines(self) -> Any:
        """Numba numbers its symbols from 1 in each process, so two functions of one name that were
        cached by different processes could be taken for each other."""
        self.state.func_id.unique_id = uuid.uuid4().int
        return super().define_pipelines()


class _HelperCompiler(_UniquelyNamed):
    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        super().__init__(typing, target, _Unbuilt(target.codegen(), "helper"), *others)


class _KernelCompiler(_UniquelyNamed):
    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        library = _Sealed(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)


class _Pickler(NumbaPickler):
    def reducer_override(self, value: Any) -> Any:
        """An environment names its function's module, which is not used and may not import."""
        if not isinstance(value, Environment):
            return super().reducer_override(value)
        rebuild, (_, *others) = value.__reduce__()
        return rebuild, ("builtins", *others)


class Dispatcher(CPUDispatcher):
    """Compiles one signature, and never another. A subclass says which, and when."""

    arguments: tuple[Any, ...]

    def ready(self) -> None:
        raise NotImplementedError

    @property
    def is_ready(self) -> bool:
        return bool(self.overloads)

    def build(self) -> None:
        with global_compiler_lock:
            if not self.overloads:
                self.compile(self.arguments)
                self.disable_compile()


class HelperDispatcher(Dispatcher):
    def __init__(self, function: Any, inline: bool) -> None:
        options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": inline}
        super().__init__(function, targetoptions=options, pipeline_class=_HelperCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        self.ready()
        return super().get_call_template(args, kws)

    def forget(self) -> None:
        with global_compiler_lock:
            self._reset_overloads()
            self._can_compile = True


class KernelDispatcher(Dispatcher):
    def __init__(self, function: Any) -> None:
        options = {**_OPTIONS, "nogil": True}
        super().__init__(function, targetoptions=options, pipeline_class=_KernelCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        raise TypeError(f"{self.py_func.__name__} is a kernel, which only Python can call")

    def _compile_for_args(self, *args: Any, **kws: Any) -> Any:
        self.ready()
        return self

    @property
    def _result(self) -> Any:
        self.ready()
        return next(iter(self.overloads.values()))

    @property
    def entry_point(self) -> Any:
        """Calls it from Python without a look at its arguments' types."""
        return self._result.entry_point

    @property
    def address(self) -> int:
        """For `call_address`."""
        return self._result.library.get_pointer_to_function(self._result.fndesc.llvm_func_name)

    def dumps(self) -> bytes | None:
        """Its machine code, unless that holds addresses in this process.

        The arguments' types are left out, since a class of a script's would come back as another.
        """
        with global_compiler_lock:
            result = self._result
            if result.library.has_dynamic_globals:
                return None
            described = copy.copy(result.fndesc)
            described.argtypes, described.global_dict = (), None
            bare = result._replace(
                fndesc=described, signature=result.signature.return_type(), type_annotation=""
            )
            _Pickler(dumped := io.BytesIO()).dump(bare._reduce())
            return dumped.getvalue()

    def loads(self, dumped: bytes) -> None:
        """Numba's own way would first import all that it needs to compile, and SciPy with it."""
        with global_compiler_lock:
            if not self.overloads:
                result = CompileResult._rebuild(self.targetctx, *pickle.loads(dumped))
                typed = result.signature.replace(args=self.arguments)
                self.add_overload(result._replace(signature=typed))
                self.disable_compile()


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


def turn_counting_compiler(count_turn: Any) -> type:
    """A pipeline for `njit` that has every loop call a compiled function at each turn."""

    class Counting(Compiler):
        def define_pipelines(self) -> list[Any]:
            self.state.count_turn = count_turn
            passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
            passes.add_pass_after(_CountTurns, untyped_passes.InlineClosureLikes)
            passes.finalize()
            return [passes]

    return Counting


def named_tuple(kind: type, fields: tuple[Any, ...]) -> Any:
    """Its type. A call from Python knows a named tuple only by its name and its fields, so one that
    a notebook defines again must pass for its earlier selves."""
    typed = types.BaseTuple.from_types(fields, kind)
    namesakes = _named_tuples.setdefault((typed.name, typed.fields), set())
    for other in namesakes - {typed}:
        cpu_target.typing_context.tm.set_safe_convert(other, typed)
        cpu_target.typing_context.tm.set_safe_convert(typed, other)
    namesakes.add(typed)
    return typed


def call_address(context: Any, builder: Any, address: Any, typed: Any, args: list[Any]) -> Any:
    """Emits a call of the kernel at an address, whose signature is `typed`."""
    kinds = typed.return_type, typed.args
    callee = builder.inttoptr(address, context.call_conv.get_function_type(*kinds).as_pointer())
    return context.call_conv.call_function(builder, callee, *kinds, args)[1]


def target() -> list[Any]:
    """The processor that code is compiled for, and those settings of Numba's that change it."""
    settings = [repr(getattr(numba.config, name)) for name in _SETTINGS]
    return [*cpu_target.target_context.codegen().magic_tuple(), *settings]


def definition(value: Any) -> list[Any] | None:
    """What one of Numba's own objects was made from. None for any other."""
    if isinstance(value, CPUDispatcher):
        made = [value.py_func, value.targetoptions, value.locals]
        return [*made, value.arguments if isinstance(value, Dispatcher) else None]
    if isinstance(value, _Intrinsic):
        return [value._defn, value._prefer_literal]
    if isinstance(value, types.BaseNamedTuple):
        return [value.instance_class.__name__, value.fields, value.types]
    if isinstance(value, types.Type | llvmlite.ir.Type):
        return [str(value)]
    return None


def overloads() -> dict[int, list[Any]]:
    """What `numba.extending.overload` compiles in place of each function, by its id."""
    found: dict[int, list[Any]] = {}
    for function, kind in builtin_registry.globals:
        for template in getattr(kind, "templates", ()):
            found.setdefault(id(function), []).append(getattr(template, "_overload_func", None))
    return found
