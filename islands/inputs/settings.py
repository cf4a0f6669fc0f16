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
from islands.inputs.code import anchored
from islands_engine.errors import InputError, unknown
from islands_engine.problem import kind_module
from islands_engine.setting import as_text

DEFAULT_RECIPE = "pools"


class Setting(NamedTuple):
    name: str
    default: Any
    meaning: str
    type: Any  # as msgspec describes it


@functools.cache
def describe(kind: str, recipe: str = DEFAULT_RECIPE) -> dict[str, Setting]:
    """Every setting for a kind of program, with its default under a recipe."""
    module = kind_module(kind, "settings")
    if recipe not in module.RECIPES:
        raise unknown("recipe", recipe, module.RECIPES)
    preset = module.RECIPES[recipe]
    fields = [
        field
        for struct in (module.Settings, SearchSettings)
        for field in msgspec.inspect.type_info(struct).fields  # type: ignore[attr-defined]
    ]
    return {
        field.name: Setting(
            field.name,
            preset.get(field.name, field.default),
            field.type.extra_json_schema["description"] + _choices(field.type.type),
            field.type.type,
        )
        for field in fields
    }


def _choices(kind: Any) -> str:
    return f" (one of {', '.join(kind.values)})" if hasattr(kind, "values") else ""


def resolve(
    kind: str, recipe: str, chosen: Mapping[str, Any]
) -> tuple[dict[str, Any], SearchSettings]:
    """The settings of the kind and of the search, all checked."""
    settings = describe(kind, recipe)
    values = {name: setting.default for name, setting in settings.items()}
    for key, value in chosen.items():
        name = key.replace("-", "_")
        if name not in settings:
            raise unknown("setting", key, settings)
        values[name] = _shape(settings[name], value)
    own = _convert(kind_module(kind, "settings").Settings, values)
    return msgspec.structs.asdict(own), _convert(SearchSettings, values)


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
    own = {name: values[name] for name in struct.__struct_fields__}
    try:
        return msgspec.convert(own, struct, strict=False)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$.")
        if not where:
            raise InputError(cause) from None
        name = re.split(r"\W", where)[0]
        expected = cause.replace("Expected", "expected").replace("`", "").partition(", got")[0]
        raise InputError(f"{name} cannot be {as_text(own[name])}: {expected}") from None
