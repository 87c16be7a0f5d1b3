"""The pydantic base class and field types that all settings models share."""

import functools
import math
import operator
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from simcli.errors import InputError
from simcli.validation_messages import describe_validation_error, format_key_path
lazy from simcli.formula import evaluate_number


class SettingsModel(BaseModel):
    """An immutable settings model that rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    def resolve_counts(self, variables: Mapping[str, Any]) -> Self:
        """Return a revalidated copy in which each `CountFormula` is evaluated at `variables`."""
        counts = {
            name: evaluate_count(value, variables)
            for name, value in self
            if isinstance(value, CountFormula)
        }
        return (
            validate_settings(type(self), {**dict(self), **counts}) if counts else self.model_copy()
        )


def validate_settings[ModelT: SettingsModel](model: type[ModelT], data: Any) -> ModelT:
    """Validate `data` from the Python API, or raise an `InputError` for one invalid key."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        key_path, message = describe_validation_error(error, model, data)
        raise InputError(
            f"{format_key_path(key_path)}: {message}" if key_path else message
        ) from None


class CountFormula(str):
    """A count given as a formula in `n`, `d` and the distribution's parameters."""


def evaluate_count(value: int | str, variables: Mapping[str, Any]) -> int:
    """Return `value` if it is an integer, or else evaluate it at `variables` and round up."""
    if isinstance(value, int):
        return value
    return math.ceil(round(evaluate_number(value, variables), 9))


def _parse_number(value: Any) -> Any:
    """Convert strings such as `1e5`, `1.0e5` and `100_000` to numbers, and reject Booleans."""
    if isinstance(value, bool):
        raise ValueError(f"expected an integer, got {value}")
    if isinstance(value, str):
        try:
            return float(value)
        except ValueError:
            return value
    return value


def _parse_count(value: Any) -> Any:
    value = _parse_number(value)
    return math.ceil(value) if isinstance(value, float) and math.isfinite(value) else value


def _mark_formula(value: int | str) -> int | str:
    return CountFormula(value) if isinstance(value, str) else value


def _normalize_kind(value: Any) -> Any:
    """Expand a string to `{kind: string}`, and convert the kind to lower case."""
    if isinstance(value, str):
        value = {"kind": value}
    if isinstance(value, Mapping) and isinstance(value.get("kind"), str):
        return {**value, "kind": value["kind"].strip().lower()}
    return value


def coerce_to_list(value: Any) -> Any:
    """Wrap a scalar or a mapping in a list, and convert None to an empty list."""
    return [value] if isinstance(value, str | int | float | Mapping) else value or []


Integer = Annotated[int, BeforeValidator(_parse_number)]
Count = Annotated[int | str, BeforeValidator(_parse_count), AfterValidator(_mark_formula)]
# Together these annotate a union of models that is discriminated by a literal `kind` field.
KIND_DISCRIMINATOR = Field(discriminator="kind")
KIND_SHORTHAND = BeforeValidator(_normalize_kind)


def create_kind_union(models: Iterable[type[SettingsModel]]) -> Any:
    """Return the annotation for a choice among `models`, each of which has a literal `kind`."""
    return Annotated[functools.reduce(operator.or_, models), KIND_DISCRIMINATOR, KIND_SHORTHAND]


def list_imported_classes[Base](registry: ModuleType, base: type[Base]) -> list[type[Base]]:
    """Return the subclasses of `base` in a `registry` module, where an import line adds one."""
    classes = [value for value in vars(registry).values() if isinstance(value, type)]
    return [cls for cls in classes if issubclass(cls, base)]
