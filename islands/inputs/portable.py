"""Sends the user's functions to processes that do not have their files."""

import contextlib
import functools
import io
import marshal
import pickle
import sys
from dataclasses import is_dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

import msgspec

from islands.inputs.code.local_modules import Importer, LocalModule, is_users, local_modules_of
from islands_engine.errors import InputError

_CACHE = "__msgspec_cache__"  # on a dataclass that it has converted to; it cannot be pickled


class Portable(dict[str, Any]):
    """Functions by name. They are pickled by value, with the helpers and data that they use."""

    packed: tuple[Any, ...] | None = None  # the arguments of `_unpack`

    def __reduce__(self) -> tuple[Any, ...]:
        self.packed = self.packed or _pack(dict(self))
        return _unpack, self.packed


def _pack(code: dict[str, Any]) -> tuple[Any, ...]:
    try:
        packed, functions = _by_value(code)
    except Exception as error:
        raise InputError(
            f"{', '.join(code)} cannot be sent to other processes ({error});"
            " make that object inside the function, or use --workers 1"
        ) from None
    local_modules, loaded = local_modules_of(functions), {}
    for name, local_module in local_modules.items():
        # One that is imported already may have been changed since. Failing that, its text will do.
        if not local_module.folders and _file_of(sys.modules.get(name)) == local_module.file:
            with contextlib.suppress(Exception):
                loaded[name] = _by_value(sys.modules[name])[0]
    texts = {name: tuple(local_module) for name, local_module in local_modules.items()}
    return packed, texts, loaded


def _file_of(module: ModuleType | None) -> str | None:
    return getattr(module, "__file__", None)


def _by_value(thing: Any) -> tuple[bytes, list[FunctionType]]:
    """Its pickle, and the user's functions in it."""
    import cloudpickle

    functions = []

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, CodeType):  # or it would lose the file's name, for tracebacks
                return marshal.loads, (marshal.dumps(value),)
            if isinstance(value, FunctionType) and is_users(value.__globals__.get("__name__")):
                functions.append(value)
            if isinstance(value, msgspec.Meta):  # in the settings of a kind of program
                return functools.partial(msgspec.Meta, **dict(value.__rich_repr__())), ()
            if isinstance(value, type) and _CACHE in vars(value) and is_dataclass(value):
                delattr(value, _CACHE)
            return super().reducer_override(value)

    already = cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if type(module) is type(sys) and module.__name__ == name:
                if name not in already and is_users(name):
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
        Pickler(packed := io.BytesIO()).dump(thing)
    return packed.getvalue(), functions


def _unpack(
    packed: bytes,
    texts: dict[str, Any] | None = None,
    loaded: dict[str, bytes] | None = None,
) -> Portable:
    if texts:
        sys.meta_path.insert(
            0, Importer({name: LocalModule(*text) for name, text in texts.items()})
        )
    for name, module in (loaded or {}).items():
        sys.modules.setdefault(name, pickle.loads(module))
    functions = Portable(pickle.loads(packed))
    functions.packed = packed, texts, loaded
    return functions
