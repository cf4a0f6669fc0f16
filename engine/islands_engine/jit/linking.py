"""Leaves out the work of Numba's that kernels and helpers have no use for.

A helper is only ever linked into kernels, so it needs no machine code of its own. A kernel is never
linked into anything, so its cache needs nothing but machine code.
"""

from types import SimpleNamespace
from typing import Any

import llvmlite.binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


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


class HelperCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        super().__init__(typing, target, _Unbuilt(target.codegen(), "helper"), *others)


class _Sealed(JITCodeLibrary):
    def _get_module_for_linking(self) -> Any:
        """Only the names of its functions, which is how Numba knows that they exist."""
        names = [each.name for each in self._final_module.functions if not each.is_declaration]
        return llvmlite.binding.parse_assembly("".join(f'@"{n}" = global i8 0\n' for n in names))


class KernelCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        library = _Sealed(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)
