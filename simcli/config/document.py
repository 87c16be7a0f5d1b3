"""A config as plain data (dicts, lists and scalars): conversion from Python, and to YAML."""

import os
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import Any, override

import yaml
from pydantic import BaseModel

from simcli.config.parser import parse_scalar
from simcli.validation_messages import ConfigError, KeyPath


@dataclass
class Document:
    """A config's `data`, and the `locations` of its key paths in `source` or in overrides."""

    source: str
    data: dict[str, Any]
    locations: dict[KeyPath, str] = field(default_factory=dict)

    def create_error(
        self, key_path: KeyPath, message: str, origin: KeyPath = (), cause: str = ""
    ) -> ConfigError:
        """Return an error located at the longest known prefix of `origin`, or else `key_path`."""
        prefix = origin or key_path
        while prefix and prefix not in self.locations:
            prefix = prefix[:-1]
        location = self.locations[prefix] if prefix else self.source
        return ConfigError(location, key_path, message, cause)


def to_plain_data(value: Any) -> Any:
    """Return `value` as plain data in which a float with an integer value is an integer."""
    return normalize_floats(convert_python_value(value))


def convert_python_value(value: Any, key_path: KeyPath = ()) -> Any:
    """Return a copy of `value` in the types that `parse_yaml` returns. Errors name `key_path`."""
    if isinstance(value, Enum):
        value = value.value
    if hasattr(type(value), "tolist"):  # NumPy's arrays and scalars, and pandas' Series and Index
        value = value.tolist()
    if isinstance(getattr(value, "settings", None), BaseModel):  # a Distribution
        value = value.settings.model_dump(exclude_none=True)
    if isinstance(value, Mapping):
        return {str(k): convert_python_value(v, (*key_path, str(k))) for k, v in value.items()}
    if isinstance(value, list | tuple | range):
        return [convert_python_value(item, (*key_path, i)) for i, item in enumerate(value)]
    if isinstance(value, str | os.PathLike):
        return str(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real | Decimal):
        return float(value)
    type_name = type(value).__name__
    message = f"expected a value that YAML can store, got a {type_name}"
    if hasattr(value, "fit"):
        message += f"; write {{'kind': '{getattr(value, '__name__', type_name)}', …}}"
    elif callable(value):
        message += "; write a formula, or register the function in a plug-in"
    raise ConfigError("config", key_path, message)


def normalize_floats(
    data: Any, passthrough_keys: Container[str] = (), is_passthrough: bool = False
) -> Any:
    """Return a copy of `data` in which floats such as 1e5 and 2.0 are integers.

    1.0 stays a float if `is_passthrough`, and under a key that starts with one of
    `passthrough_keys`: another library may read 1.0 as a fraction and 1 as a count.
    """
    if isinstance(data, dict):
        return {
            key: normalize_floats(
                item, passthrough_keys, is_passthrough or key.partition(".")[0] in passthrough_keys
            )
            for key, item in data.items()
        }
    if isinstance(data, list):
        return [normalize_floats(item, passthrough_keys, is_passthrough) for item in data]
    is_integral = isinstance(data, float) and data.is_integer() and abs(data) < 2**53
    return int(data) if is_integral and not (is_passthrough and data == 1) else data


def to_inline_yaml(data: Mapping[str, Any]) -> str:
    """Return `data` in YAML's flow style, such as `{kind: trees, leaves: 4}`."""
    return yaml.safe_dump(data, default_flow_style=True, sort_keys=False).strip()


def to_yaml(data: Mapping[str, Any]) -> str:
    """Return text that `parse_yaml` reads back as `data`."""
    return yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=99
    )


class _Dumper(yaml.SafeDumper):
    @override
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_plain = parse_scalar(text) is text and re.fullmatch(r"[\w. *+/^-]+", text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_plain else '"')


_Dumper.add_representer(str, _Dumper.represent_text)
