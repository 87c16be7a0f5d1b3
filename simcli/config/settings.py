"""The keys that all study types share, and the interface that the reader needs of each."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Protocol, Self

from pydantic import Discriminator, Field, Tag, model_validator

from simcli.errors import InputError, SettingError
from simcli.schema import Integer, SettingsModel

# The keys that apply to the whole study, and are therefore not fields of `Settings`.
STUDY_KEYS = ("kind", "name", "sweep", "files")
MAX_REPLICATES = 10**6

ReplicateCount = Annotated[Integer, Field(ge=1, le=MAX_REPLICATES)]


class Precision(SettingsModel):
    """A precision target: from `min` to `max` replicates, until `Cell.is_precise` holds."""

    min: Annotated[Integer, Field(ge=2, le=MAX_REPLICATES)] = 50
    max: ReplicateCount = 10_000
    relative_se: Annotated[float, Field(gt=0, lt=1)]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min must be <= max, got min = {self.min} and max = {self.max}")
        return self


Replicates = Annotated[
    Annotated[ReplicateCount, Tag("count")] | Annotated[Precision, Tag("target")],
    Discriminator(lambda value: "target" if isinstance(value, Mapping | Precision) else "count"),
]


class Settings(SettingsModel):
    """One combination of a config's values, without the `STUDY_KEYS`."""

    #: Keys that also name a column of summary.csv. When swept, their column is `sweep.<key>`.
    summary_keys: ClassVar[tuple[str, ...]] = ("replicates",)
    #: Keys whose values go to another library, for which the float 1.0 differs from the integer 1.
    passthrough_keys: ClassVar[tuple[str, ...]] = ()

    seed: Annotated[Integer, Field(ge=0, lt=2**63)] = 0
    replicates: Replicates = 100

    @classmethod
    def add_implied_keys(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Return the whole config `data`, with any settings that its other keys imply."""
        return data


class StudyTypeProtocol(Protocol):
    """What the reader needs of a study type. `runner.StudyType` documents the members."""

    @property
    def settings_model(self) -> type[Settings]: ...

    @property
    def series_column(self) -> tuple[str, str]: ...

    def plan_cells(self, settings: Any) -> Sequence[Any]: ...

    def check_entries(self, entries: Sequence[Any]) -> None: ...


@contextlib.contextmanager
def attribute_errors_to(key: str) -> Iterator[None]:
    """Re-raise an `InputError` from the block as a `SettingError` for the dotted config `key`."""
    try:
        yield
    except SettingError:
        raise
    except InputError as error:
        raise SettingError(key, str(error)) from error
