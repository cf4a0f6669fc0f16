"""Finds a kind of program by its name.

A name may come from a run directory, so it only ever chooses among kinds that are built in,
installed or passed by the caller. It is never taken for a module or a path.
"""

import pkgutil
from typing import Any, NoReturn

from islands.kinds.base import Kind
from islands_engine.errors import InputError, unknown

ENTRY_POINTS = "islands.kinds"
BUILT_IN = {
    "formulas": "islands.builtin_kinds.formulas:Formulas",
    "fitness": "islands.builtin_kinds.formulas:Fitness",
    "assembly": "islands.builtin_kinds.machine_code:MachineCode",
}
GivenKind = str | Kind[Any] | type[Kind[Any]]


class Absent(Kind[Any]):
    """Stands in for a kind that is not installed. It can show a result, and build nothing."""

    def __init__(self, name: str) -> None:
        self.name = name

    def read(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            f"the kind of program {self.name[:80]!r} is not installed; install its package,"
            " or give --kind FILE.py:NAME"
        )

    build = read


def find_kind(given: GivenKind) -> Kind[Any]:
    """The kind that a caller means by a name, a class or an object, or as `FILE.py:NAME`."""
    if not isinstance(given, str):
        return _checked(given)
    if ":" in given:
        from islands.inputs.code.functions import defined_in_file

        return _checked(defined_in_file(given))
    if isinstance(kind := stored_kind(given), Absent):
        raise unknown("kind of program", given, [*BUILT_IN, *_installed().names])
    return kind


def stored_kind(name: str, given: GivenKind | None = None) -> Kind[Any]:
    """The kind that a run names."""
    if given is not None:
        if (kind := find_kind(given)).name != name:
            raise InputError(f"the kind of program here is {name[:80]!r}, not {kind.name!r}")
        return kind
    if name in BUILT_IN:
        return pkgutil.resolve_name(BUILT_IN[name])()
    if name not in (installed := _installed()).names:
        return Absent(name)
    try:
        loaded = installed[name].load()
    except Exception as error:
        raise InputError(f"the kind of program {name!r} cannot be loaded: {error!r}") from error
    if (kind := _checked(loaded)).name != name:
        raise InputError(f"the entry point {name!r} leads to a kind named {kind.name!r}")
    return kind


def _installed() -> Any:
    import importlib.metadata  # which is slow

    return importlib.metadata.entry_points(group=ENTRY_POINTS)


def _checked(given: Any) -> Kind[Any]:
    try:
        kind = given() if isinstance(given, type) and issubclass(given, Kind) else given
    except TypeError as error:  # such as a method that is missing
        raise InputError(str(error)) from error
    if not (isinstance(kind, Kind) and isinstance(getattr(kind, "name", None), str)):
        raise InputError(f"a kind of program is an islands.Kind with a `name`, not {given!r}")
    if kind.name in BUILT_IN and type(kind) is not type(stored_kind(kind.name)):
        raise InputError(f"{kind.name!r} is the name of a built-in kind; give yours another")
    return kind
