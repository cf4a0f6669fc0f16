"""Settings from a recipe, a file and the user, in rising order of precedence."""

import functools
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import msgspec.inspect

from islands.archipelago.settings import SearchSettings
from islands.inputs.code.functions import anchored
from islands.kinds.base import Kind
from islands_engine.errors import InputError, unknown
from islands_engine.setting import as_text

DEFAULT_RECIPE = "pools"


class Setting(NamedTuple):
    name: str
    default: Any
    meaning: str
    type: Any  # as msgspec describes it


def describe(kind: Kind[Any], recipe: str = DEFAULT_RECIPE) -> dict[str, Setting]:
    """Every setting for a kind of program, with its default under a recipe."""
    if recipe not in kind.recipes:
        raise unknown("recipe", recipe, kind.recipes)
    described = {}
    for field in (*_fields(kind.settings_type), *_fields(SearchSettings)):
        inner = getattr(field.type, "type", field.type)  # past the metadata, if there is any
        meaning = (getattr(field.type, "extra_json_schema", None) or {}).get("description", "")
        default = kind.recipes[recipe].get(field.name, field.default)
        described[field.name] = Setting(field.name, default, meaning + _choices(inner), inner)
    return described


@functools.cache
def _fields(struct: Any) -> tuple[Any, ...]:
    return msgspec.inspect.type_info(struct).fields  # type: ignore[attr-defined]


def _choices(allowed: Any) -> str:
    return f" (one of {', '.join(allowed.values)})" if hasattr(allowed, "values") else ""


def resolve(
    kind: Kind[Any], recipe: str, chosen: Mapping[str, Any]
) -> tuple[dict[str, Any], SearchSettings]:
    """The settings of the kind and of the search, all checked."""
    settings = describe(kind, recipe)
    values = {name: setting.default for name, setting in settings.items()}
    for key, value in chosen.items():
        name = key.replace("-", "_")
        if name not in settings:
            raise unknown("setting", key, settings)
        values[name] = _shape(settings[name], value)
    converted = _convert(kind.settings_type, values)
    plain = {field.name: getattr(converted, field.name) for field in _fields(kind.settings_type)}
    return plain, _convert(SearchSettings, values)


def read_config(path: str | Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read the settings file {path}: {error}") from None
    return anchored(settings, Path(path).parent)


def _shape(setting: Setting, value: Any) -> Any:
    """Splits a list that came as text, and catches a misspelt choice."""
    lists = msgspec.inspect.TupleType | msgspec.inspect.VarTupleType
    if isinstance(setting.type, lists) and isinstance(value, str):
        return re.findall(r"[^\s,\[\]\"']+", value)
    if isinstance(setting.type, msgspec.inspect.LiteralType) and value not in setting.type.values:
        raise unknown(setting.name, str(value), map(str, setting.type.values))
    return value.item() if hasattr(value, "item") else value


def _convert(struct: Any, values: dict[str, Any]) -> Any:
    given = {field.name: values[field.name] for field in _fields(struct)}
    try:
        return msgspec.convert(given, struct, strict=False)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$.")
        if not where:
            raise InputError(cause) from None
        name = re.split(r"\W", where)[0]
        expected = cause.replace("Expected", "expected").replace("`", "").partition(", got")[0]
        raise InputError(f"{name} cannot be {as_text(given[name])}: {expected}") from None
