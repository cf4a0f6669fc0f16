"""Sends the user's functions to processes that do not have their files."""

import contextlib
import io
import marshal
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

from islands_engine.errors import InputError

_OURS = ("islands_engine", "islands")
_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def is_users(module: str | None) -> bool:
    """Whether a module is the user's own, and not one that is installed on every machine."""
    if module == "__main__" or module not in sys.modules:
        return True
    file = str(vars(sys.modules[module]).get("__file__"))
    if module.partition(".")[0] in _OURS or not file.endswith(".py"):
        return False
    return not file.startswith(_LIBRARIES) and "site-packages" not in Path(file).parts


class Portable(dict[str, Callable[..., Any]]):
    """Functions by name. They are pickled by value, with the helpers and data that they use."""

    packed: bytes | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        self.packed = self.packed or _pack(dict(self))
        return _unpack, (self.packed,)


def _pack(functions: dict[str, Any]) -> bytes:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, CodeType):  # or it would lose the file's name, for tracebacks
                return marshal.loads, (marshal.dumps(value),)
            return super().reducer_override(value)

    already = cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if type(module) is type(sys) and module.__name__ == name:
                if name not in already and is_users(name):
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            Pickler(packed := io.BytesIO()).dump(functions)
            return packed.getvalue()
        except Exception as error:
            raise InputError(
                f"{', '.join(functions)} cannot be sent to other processes ({error});"
                " make that object inside the function, or use --workers 1"
            ) from None


def _unpack(packed: bytes) -> Portable:
    functions = Portable(pickle.loads(packed))
    functions.packed = packed
    return functions
