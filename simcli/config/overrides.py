"""`KEY=VALUE` overrides, which act like edits of the config file."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from simcli.config.document import Document, convert_python_value, normalize_floats
from simcli.config.parser import parse_yaml
from simcli.config.settings import Settings
from simcli.config.sweep import assign_setting
from simcli.errors import InputError
from simcli.validation_messages import ConfigError, KeyPath, format_key_path, suggest_name

Overrides = Mapping[str, Any] | Iterable[str]
# Pydantic's error types for a value of the wrong type end in these.
_TYPE_ERROR_SUFFIXES = ("_type", "literal_error", "union_tag_not_found")


def apply_overrides(
    document: Document, overrides: Overrides, get_model: Callable[[], type[Settings]]
) -> list[KeyPath]:
    """Modify `document` in place, and return the key path of each override.

    `get_model` is called for each override, because an earlier one may have changed `kind`.
    """
    key_paths: list[KeyPath] = []
    for override in overrides:
        key, separator, text = override.partition("=")
        key_path = _resolve_key(key.strip(), document.data.get("sweep"))
        location = _format_location(override)
        if isinstance(overrides, Mapping):
            value = convert_python_value(overrides[override], key_path)
        elif separator and _is_verbatim(key_path, text):
            value = text.strip()
        elif separator and key:
            value, _ = parse_yaml(text, location, key_path)
        else:
            raise ConfigError(location, (), "expected KEY=VALUE, such as replicates=50")
        if key_path == ("sweep", key.strip()):
            value = _restrict_axis(document, key.strip(), value)
        document.data = assign_setting(document.data, key_path, value, get_model())
        depth = len(key_path)
        ancestors: dict[KeyPath, str] = {key_path[:stop]: location for stop in range(1, depth)}
        unchanged = {k: v for k, v in document.locations.items() if k[:depth] != key_path}
        document.locations = ancestors | unchanged | {key_path: location}
        key_paths.append(key_path)
    return key_paths


def _format_location(override: str) -> str:
    return f"override {override}"


def _resolve_key(key: str, sweep: Any) -> tuple[str, ...]:
    """Return the key path for `key`. A swept key stays in `sweep`, whose keys keep their dots."""
    if isinstance(sweep, Mapping) and key in sweep:
        return ("sweep", key)
    if key.startswith("sweep."):
        return tuple(key.split(".", 3 if key.startswith("sweep.case.") else 1))
    return tuple(key.split("."))


def _is_verbatim(key_path: KeyPath, text: str) -> bool:
    """Whether to bypass YAML: an override has no comments, and a name has no structure."""
    if key_path == ("name",):
        return not re.fullmatch(r"""(["']).*\1""", text.strip())
    return "#" in text and not text.lstrip().startswith(("'", '"', "[", "{"))


def _restrict_axis(document: Document, key: str, value: Any) -> Any:
    """Return the sweep's axis `key` with only `value`, which for `case` is a case's name."""
    cases = document.data["sweep"][key]
    if key != "case" or not isinstance(cases, dict):
        return [value]
    name = str(normalize_floats(value))
    if name not in cases:
        message = f"unknown case {name!r}; {suggest_name(name, cases)}"
        raise document.create_error(("sweep", key), message)
    return {name: cases[name]}


def add_list_hint(
    error: ConfigError, overrides: list[str], read_config: Callable[[list[str]], object]
) -> ConfigError:
    """Return `error`, with the list or sweep syntax if its override seems to give several values.

    `read_config` validates the config with a list of overrides, to test each syntax.
    """
    invalid = next((item for item in overrides if _format_location(item) == error.location), "")
    key, _, text = invalid.partition("=")
    # A comma in a formula, a mapping or quotes separates no values. 1,000 and 0,5 are one number.
    has_separator = "," in re.sub(r"\(.*\)|\{.*\}|[\"'].*[\"']", "", text)
    if not has_separator or re.fullmatch(r"\d+,0\d+.*|0,\d+", text):
        return error

    def find_error(replacement: str) -> ConfigError | None:
        try:
            read_config([replacement if item == invalid else item for item in overrides])
        except InputError as raised:
            if isinstance(raised, ConfigError) and raised.location == _format_location(replacement):
                return raised
        return None

    suggestion = f"{key}={text}" if text.startswith("[") else f"{key}=[{text}]"
    next_error = find_error(suggestion)
    if next_error:
        path = next_error.key_path
        list_keys = [format_key_path(path[:i]) for i, k in enumerate(path) if isinstance(k, int)]
        if key in list_keys:  # the key takes a list, and one item is invalid
            return ConfigError(error.location, path, next_error.message, next_error.cause)
        if key.startswith("sweep."):
            return error
        takes_no_list = next_error.cause.endswith(_TYPE_ERROR_SUFFIXES)
        suggestion = f"sweep.{suggestion}"
        next_error = find_error(suggestion)
        if next_error and not takes_no_list:  # no evidence that a sweep was meant
            return error
    hint = f"for several values, write {shlex.quote(suggestion)}"
    if next_error:
        hint += f"; {next_error.format_detail()}"
    if text.startswith("[") or re.fullmatch(r"\d+,\d{1,3}", text):  # one value may be intended
        return ConfigError(error.location, error.key_path, f"{error.message} ({hint})", error.cause)
    return ConfigError(error.location, (), hint)
