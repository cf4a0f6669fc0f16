"""The user's own modules that a function imports inside its body, found without running them."""

import ast
import contextlib
import dis
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

FOLDER = "__folder__"  # among the names of a file that was run: where it is, in full
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_OURS = ("islands_engine", "islands")
_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


class LocalModule(NamedTuple):
    source: bytes
    file: str | None  # a package may be a mere folder
    folders: list[str] | None  # of a package

    def code(self) -> CodeType:
        return compile(self.source, self.file or "", "exec", dont_inherit=True)

    def gist(self) -> str:
        """Its text without comments, docstrings and layout."""
        for node in ast.walk(tree := ast.parse(self.source)):
            if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
                del node.body[0]
        return ast.dump(tree)


def is_users(module: str | None) -> bool:
    """Whether a module is the user's own, and not one that is installed on every machine."""
    if module == "__main__" or module not in sys.modules:
        return True
    file = str(vars(sys.modules[module]).get("__file__"))
    return file.endswith(".py") and not _is_installed(module, file)


def _is_installed(module: str, path: str) -> bool:
    in_library = path.startswith(_LIBRARIES) or "site-packages" in Path(path).parts
    return in_library or module.partition(".")[0] in _OURS


def local_modules_of(functions: Iterable[FunctionType]) -> dict[str, LocalModule]:
    """By name, with those that they import in turn."""
    found: dict[str, LocalModule] = {}

    def follow(code: CodeType, package: str | None, path: list[str]) -> None:
        for name in _imports(code, package):
            parent, _, last = name.rpartition(".")
            if name in found or (parent and parent not in found):
                continue
            if local_module := _find(name, last, found[parent].folders if parent else path):
                found[name] = local_module
                follow(local_module.code(), name if local_module.folders else parent, path)

    for function in functions:
        names = function.__globals__
        path = [names[FOLDER], *sys.path] if FOLDER in names else sys.path
        follow(function.__code__, names.get("__package__"), path)
    return found


def _find(name: str, last: str, path: list[str] | None) -> LocalModule | None:
    if not path or name in sys.stdlib_module_names or name == "__main__":
        return None
    if not (spec := PathFinder.find_spec(last, path)):
        return None
    folders = list(spec.submodule_search_locations or ()) or None
    if any(_is_installed(name, place) for place in folders or [str(spec.origin)]):
        return None
    if not spec.origin:
        # Any folder looks like a package, even beside one that is installed in another way.
        with contextlib.suppress(ImportError, ValueError):
            if name == last and getattr(importlib.util.find_spec(name), "origin", None):
                return None
        return LocalModule(b"", None, folders)
    with contextlib.suppress(OSError, SyntaxError, ValueError):  # its import will say why
        if spec.origin.endswith(".py"):
            local_module = LocalModule(Path(spec.origin).read_bytes(), spec.origin, folders)
            local_module.code()  # raises unless it compiles
            return local_module
    return None


def _imports(code: CodeType, package: str | None) -> Iterator[str]:
    """The modules that its `import` statements may load, each after its package."""
    steps = [step for step in instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with contextlib.suppress(ImportError):
                name = importlib.util.resolve_name("." * level.argval + step.argval, package)
                parts = name.split(".")
                yield from (".".join(parts[: end + 1]) for end in range(len(parts)))
                yield from (f"{name}.{member}" for member in members.argval or ())


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of the functions and classes inside it too."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions(constant)


class Importer(MetaPathFinder, Loader):
    """Imports local modules from their text as it was sent, where their files may not be."""

    def __init__(self, local_modules: dict[str, LocalModule]) -> None:
        self.local_modules = local_modules

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not (local_module := self.local_modules.get(name)):
            return None
        spec = ModuleSpec(name, self, origin=local_module.file)
        spec.has_location = bool(local_module.file)
        spec.submodule_search_locations = local_module.folders
        return spec

    def exec_module(self, module: ModuleType) -> None:
        exec(self.local_modules[module.__name__].code(), vars(module))
