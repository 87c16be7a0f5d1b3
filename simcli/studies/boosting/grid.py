"""`{tune: [...]}` in a config, and its expansion to one candidate for each combination."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from simcli.config.sweep import format_value
from simcli.errors import SettingError

MAX_CANDIDATES = 1000


class GridPoint(NamedTuple):
    value: Any  # with each `tune` replaced by one of its values
    choices: Mapping[str, str]  # the text of those values, by dotted key


@dataclass(frozen=True)
class SettingsGrid:
    """A config value that contains `tune`, as it was written, and as validated `points`."""

    source: Any
    points: list[GridPoint]


def contains_tune(value: Any) -> bool:
    """Return whether the config `value` has a `{tune: [...]}` at any depth."""
    if isinstance(value, Mapping):
        is_tune = "kind" not in value and isinstance(value.get("tune"), list)
        return is_tune or contains_tune(list(value.values()))
    return isinstance(value, list) and any(map(contains_tune, value))


def expand_grid(value: Any, key: str) -> list[GridPoint]:
    """Return the combinations in the config `value`, which is at the dotted `key`.

    Keys are sorted and the last changes fastest, as in scikit-learn's `ParameterGrid`.
    """
    if isinstance(value, list):
        axes = [expand_grid(item, f"{key}.{index}") for index, item in enumerate(value)]
        return combine_axes(axes, key)
    if not isinstance(value, Mapping):
        return [GridPoint(value, {})]
    # With a `kind`, or among `estimators`, `tune` is the name of a parameter or a member.
    is_member = key.endswith(".estimators") and not isinstance(value.get("tune"), list)
    if "tune" in value and "kind" not in value and not is_member:
        return _expand_tune(value, key)
    names = sorted(value)
    axes = [expand_grid(value[name], f"{key}.{name}") for name in names]
    points = []
    for items, choices in combine_axes(axes, key):
        items_by_name = dict(zip(names, items, strict=True))
        points.append(GridPoint({name: items_by_name[name] for name in value}, choices))
    return points


def combine_axes(axes: list[list[GridPoint]], key: str) -> list[GridPoint]:
    """Return the Cartesian product of `axes`. Each value is a list with one item for each axis."""
    _check_candidate_count(math.prod(map(len, axes)), key)
    return [
        GridPoint(
            [point.value for point in points],
            {name: text for point in points for name, text in point.choices.items()},
        )
        for points in itertools.product(*axes)
    ]


def _expand_tune(mapping: Mapping[str, Any], key: str) -> list[GridPoint]:
    values = mapping["tune"]
    if len(mapping) > 1 or not isinstance(values, list) or not values:
        constraint = "tune must be the only key, with a non-empty list, as in {tune: [2, 4, 8]}"
        raise SettingError(key, f"{constraint}, got {mapping!r:.60}")
    texts = ["none" if value is None else format_value(value) for value in values]
    text, count = Counter(texts).most_common(1)[0]
    if count > 1:
        raise SettingError(key, f"tune must have distinct values, got {text} {count} times")
    points: list[GridPoint] = []
    for value, text in zip(values, texts, strict=True):
        points += [GridPoint(v, {key: text, **choices}) for v, choices in expand_grid(value, key)]
        _check_candidate_count(len(points), key)
    return points


def _check_candidate_count(count: int, key: str) -> None:
    if count > MAX_CANDIDATES:
        raise SettingError(
            key,
            f"tune must give at most {MAX_CANDIDATES:,} combinations, got {count:,} or more; "
            "list fewer values",
        )


def validate_tunable(value: Any, validate: Callable[[Any], Any], key: str) -> Any:
    """Return `validate(value)`, or a `SettingsGrid` if the `value` of the field `key` is tuned."""
    try:
        points = expand_grid(value, key)
    except SettingError as error:  # pydantic's location already has the field
        subkey = error.key.partition(".")[2]
        raise (SettingError(subkey, str(error)) if subkey else ValueError(str(error))) from None
    if not points[0].choices:
        return validate(value)
    return SettingsGrid(value, [GridPoint(validate(item), choices) for item, choices in points])


def list_grid_points(value: Any) -> list[GridPoint]:
    """Return the points of a `value` from `validate_tunable`. An untuned one is its only point."""
    return value.points if isinstance(value, SettingsGrid) else [GridPoint(value, {})]
