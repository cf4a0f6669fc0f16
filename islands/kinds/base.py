"""A kind of program: it reads a problem, builds it, and renders and exports its programs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Generic, NamedTuple

import msgspec

from islands.inputs.options import Data, Options, Source
from islands_engine.errors import InputError
from islands_engine.problem import Code, Problem
from islands_engine.setting import about

if TYPE_CHECKING:
    from islands.archipelago.checkpoint import Checkpoint

Entries = Mapping[str, Any]  # a result, or a row of its front
_RECIPES = {
    "pools": {},
    "classic": {"scheme": "population", "elite": 0.1},
    "random": {"scheme": "random"},
}


@dataclass(frozen=True)
class SizeLimit:
    max_size: Annotated[int, about("the largest program to consider", 1, 100_000)] = 64


class Kind(ABC, Generic[Data]):
    """A subclass supplies `name`, `read` and `build`.

    `status` imports a kind and calls the methods that render, so those should need no slow import.
    """

    name: str  # stored with a run, and the name of its entry point
    data_type: Any = dict  # of `Source.data`; a dataclass, a TypedDict or a dictionary
    settings_type: Any = SizeLimit  # a dataclass or a Struct, with a default for each field
    recipes: Any = _RECIPES  # for each, the settings that differ from their defaults
    takes: Collection[str] = ()  # those options about a table or a fitness that `read` uses
    formats: Sequence[str] = ("text",)  # for `export`; the first is the default
    multiline = False  # whether its programs are too long for a line of a table

    @property
    def noun(self) -> str:
        """What messages call its programs."""
        return self.name

    @abstractmethod
    def read(self, options: Options) -> Source[Data]:
        """Reads `options.problem`, once, into plain values and arrays that a run can store."""

    @abstractmethod
    def build(self, data: Data, settings: Any, code: Code) -> Problem:
        """Called in every process of a run. `code` is empty when a run is only looked at."""

    def plain_settings(self, chosen: Mapping[str, Any], data: Data) -> dict[str, Any]:
        """Settings as users may write them, in the form that `settings_type` takes."""
        return dict(chosen)

    def plain_guess(self, guess: str, data: Data) -> str:
        """A guess as users may write it, in the form that `Problem.parse` takes."""
        return guess

    def columns(self, row: Entries) -> list[str]:
        """The numbers in a row that a table of the front shows after the size."""
        return ["loss"]

    def front_notes(self, result: Entries) -> list[str]:
        """Lines to go under that table."""
        return []

    def claim(self, row: Entries) -> str:
        """How good a program is, in a few words."""
        return f"size {row['size']}, loss {row['loss']:.4g}"

    def row_lines(self, row: Entries) -> list[str]:
        """A program in full."""
        return [row["program"]]

    def picture(self, row: Entries) -> list[str]:
        """Lines that show what a program does."""
        return []

    def export(self, result: Entries, row: Entries, format: str) -> str:
        """A program in one of `formats`."""
        return row["program"]

    def report(
        self, result: Entries, row: Entries, stored: "Stored", records: Sequence[Entries]
    ) -> tuple[str, dict[str, Any]]:
        """Jinja blocks that replace those of the report's page, and the values that they use."""
        return "", {}


class Spec(NamedTuple):
    """A problem as it is stored and sent to other machines.

    `code` holds the user's functions by name. It is sent but never stored, so it is empty when a
    run is only looked at; `data["code"]` has their names and fingerprints.
    """

    kind: Kind[Any]
    data: dict[str, Any]  # the fields of the kind's `data_type`
    settings: dict[str, Any]  # and of its `settings_type`
    code: Code = {}  # noqa: RUF012

    def typed_data(self) -> Any:
        return _typed("data", self.data, self.kind.data_type)

    def build(self) -> Problem:
        settings = _typed("settings", self.settings, self.kind.settings_type)
        return self.kind.build(self.typed_data(), settings, self.code)

    def __reduce__(self) -> tuple[Any, ...]:
        """A kind from the user's own file travels by value, as their functions do."""
        from islands.inputs.portable import Portable

        return _received, (Portable(kind=self.kind), *self[1:])


class Stored(NamedTuple):
    """A run that was read from its directory and found sound."""

    checkpoint: "Checkpoint"
    spec: Spec
    problem: Problem
    damage: str | None  # a line that says why the latest checkpoint was passed over


def _received(sent: Mapping[str, Any], *others: Any) -> Spec:
    return Spec(sent["kind"], *others)


def _typed(what: str, values: dict[str, Any], wanted: Any) -> Any:
    """They may come from a file."""
    try:
        return msgspec.convert(values, wanted)
    except msgspec.ValidationError as error:
        raise InputError(f"the stored {what} are not valid: {error}") from None
