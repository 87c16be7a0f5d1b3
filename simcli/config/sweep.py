"""The sweep, which expands one config into combinations of values for dotted keys."""

import itertools
import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel

from simcli.config.document import Document
from simcli.config.settings import STUDY_KEYS
from simcli.validation_messages import KeyPath, format_key_path

MAX_CELLS = 10_000


class Assignment(NamedTuple):
    key_path: tuple[str, ...]
    value: Any
    origin: KeyPath  # the path of `value` in the document, under `sweep`


class Level(NamedTuple):
    """One value of a swept key, or one named case."""

    label: Any
    assignments: list[Assignment]


class Combination(NamedTuple):
    """One level of each axis."""

    labels: dict[str, Any]  # by column
    assignments: list[Assignment]  # outer keys first
    is_first: bool


@dataclass
class Sweep:
    axes: dict[str, list[Level]]  # by column

    def iter_combinations(self) -> Iterator[Combination]:
        """Yield the Cartesian product of the axes, with the last axis changing fastest."""
        for index, levels in enumerate(itertools.product(*self.axes.values())):
            labels = dict(zip(self.axes, (level.label for level in levels), strict=True))
            assignments = [item for level in levels for item in level.assignments]
            assignments.sort(key=lambda item: len(item.key_path))
            yield Combination(labels, assignments, is_first=index == 0)

    def list_assignments(self) -> list[Assignment]:
        levels = itertools.chain(*self.axes.values())
        return [item for level in levels for item in level.assignments]

    def get_values_by_label(self) -> dict[str, dict[Any, Any]]:
        """Return the value for each label of each swept key. Named cases have none."""
        return {
            column: {level.label: level.assignments[0].value for level in levels}
            for column, levels in self.axes.items()
            if column != "case"
        }

    def shadows_key(self, key_path: KeyPath) -> bool:
        """Whether every combination replaces the value at `key_path`."""
        return any(
            all(any(has_prefix(key_path, a.key_path) for a in lv.assignments) for lv in levels)
            for levels in self.axes.values()
        )


def has_prefix(key_path: KeyPath, prefix: KeyPath) -> bool:
    return key_path[: len(prefix)] == prefix


def read_sweep(document: Document, summary_keys: Container[str]) -> Sweep:
    """Validate the `sweep` key. A swept key in `summary_keys` gets the column `sweep.<key>`."""
    sweep = document.data.get("sweep") or {}
    if not isinstance(sweep, dict):
        message = f"expected a mapping from dotted keys to lists of values, got {sweep!r:.60}"
        raise document.create_error(("sweep",), message)
    axes = {
        f"sweep.{key}" if key in summary_keys else key: (
            _read_cases(document, values) if key == "case" else _read_values(document, key, values)
        )
        for key, values in sweep.items()
    }
    combination_count = math.prod(len(levels) for levels in axes.values())
    if combination_count > MAX_CELLS:
        message = f"{combination_count:,} combinations are over the limit of {MAX_CELLS:,} cells"
        raise document.create_error(("sweep",), message)
    for case in axes.get("case", []):
        for key_path, _, origin in case.assignments:
            if format_key_path(key_path) in sweep:
                raise document.create_error(origin, "a case cannot set a key that is also swept")
    return Sweep(axes)


def _read_cases(document: Document, cases: Any) -> list[Level]:
    if not isinstance(cases, dict) or not cases:
        message = f"expected a mapping from names to overrides, got {cases!r:.60}"
        raise document.create_error(("sweep", "case"), message)
    levels = []
    for name, overrides in cases.items():
        origin = ("sweep", "case", name)
        if not isinstance(overrides, dict | None) or not name:
            message = "expected a name with overrides, such as long: {replicates: 1000}"
            raise document.create_error(origin, f"{message}, got {name!r}: {overrides!r:.60}")
        items = (overrides or {}).items()
        levels.append(Level(name, [_read_item(document, k, v, (*origin, k)) for k, v in items]))
    return levels


def _read_values(document: Document, key: str, values: Any) -> list[Level]:
    origin = ("sweep", key)
    if values in (None, []) or isinstance(values, dict):
        message = "expected a dotted key with a list of values, such as key.subkey: [1, 2]"
        raise document.create_error(origin, f"{message}, got {values!r:.60}")
    values = values if isinstance(values, list) else [values]
    # A NaN label would be read as an empty one, which marks a key with no effect.
    is_numeric = all(isinstance(value, int | float) and value == value for value in values)
    levels: dict[Any, Level] = {}
    for index, value in enumerate(values):
        label = value if is_numeric else format_value(value)
        if label in levels:
            raise document.create_error(origin, f"duplicate value {label}", (*origin, index))
        levels[label] = Level(label, [_read_item(document, key, value, (*origin, index))])
    return list(levels.values())


def _read_item(document: Document, key: str, value: Any, origin: KeyPath) -> Assignment:
    key_path = tuple(key.split("."))
    if key_path[0] in STUDY_KEYS:
        message = f"`{key_path[0]}` applies to the whole study, and cannot be swept"
        raise document.create_error(origin, message)
    return Assignment(key_path, value, origin)


def shorten_key(key: str, keys: Sequence[str]) -> str:
    """Return the last component of the dotted `key`, or all of it if that is shared in `keys`."""
    suffix = key.rpartition(".")[2]
    return suffix if sum(other.rpartition(".")[2] == suffix for other in keys) <= 1 else key


def format_value(value: Any) -> str:
    """Format a config value on one line, such as `trees(leaves=4)`."""
    if isinstance(value, list):
        return f"[{', '.join(map(format_value, value))}]"
    if not isinstance(value, dict):
        return "default" if value is None else str(value)
    arguments = ", ".join(f"{k}={format_value(v)}" for k, v in value.items() if k != "kind")
    if "kind" not in value:
        return arguments or "default"
    return f"{value['kind']}({arguments})" if arguments else str(value["kind"])


def assign_setting(
    data: dict[str, Any], key_path: tuple[str, ...], value: Any, model: type[BaseModel]
) -> dict[str, Any]:
    """Return a copy of `data` with `value` at `key_path`, or without that key if `value` is None.

    A key inside an omitted field of `model` is set on that field's default kind.
    """
    field = model.model_fields.get(key_path[0])
    if field and len(key_path) > 1 and data.get(key_path[0]) is None:
        default = field.get_default(call_default_factory=True)
        data = {**data, key_path[0]: getattr(default, "kind", default)}
    return dict(_assign_value(data, key_path, value))


def _assign_value(data: Any, key_path: tuple[str, ...], value: Any) -> Any:
    if not key_path:
        return value
    key = key_path[0]
    if isinstance(data, list) and key.isdecimal() and int(key) < len(data):
        index = int(key)
        return [*data[:index], _assign_value(data[index], key_path[1:], value), *data[index + 1 :]]
    if not isinstance(data, dict):
        data = {"kind": data} if isinstance(data, str) else {}
    if value is None and (len(key_path) == 1 or key not in data):
        return {k: v for k, v in data.items() if k != key}
    return {**data, key: _assign_value(data.get(key), key_path[1:], value)}
