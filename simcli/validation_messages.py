"""Errors about one config key, and their messages for a pydantic `ValidationError`."""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import Any, get_args, override

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from simcli.errors import InputError, SettingError

# The mapping keys and list indices that lead from a config's root to a value.
KeyPath = tuple[str | int, ...]

# Regular expressions for pydantic's messages, and their replacements, applied in order.
_MESSAGE_SUBSTITUTIONS = {
    "Input should be a valid dictionary.*": "expected a mapping",
    "Input should be a valid integer.*": "expected an integer",
    "Input should be a valid number.*": "expected a number",
    "Input should be a valid boolean.*": "expected true or false",
    "Input should be a valid (list|tuple).*": "expected a list",
    "Input should be a valid string.*": "expected a string",
    "(List|Tuple|Value) should have (.*) after validation.*": r"expected \2",
    "Input should be less than or equal to": "expected a value <=",
    "Input should be less than": "expected a value <",
    "Input should be greater than or equal to": "expected a value >=",
    "Input should be greater than": "expected a value >",
    "Input should (be|have)": "expected",
}


class ConfigError(InputError):
    """An error about the value at `key_path`, with a `location` such as "c.yaml, line 3".

    `cause` is pydantic's error type, such as "int_type", or empty if pydantic did not raise it.
    """

    def __init__(self, location: str, key_path: KeyPath, message: str, cause: str = "") -> None:
        super().__init__(location, key_path, message, cause)  # pickle passes `args` to `__init__`
        self.location = location
        self.key_path = key_path
        self.message = message
        self.cause = cause

    @override
    def __str__(self) -> str:
        return f"{self.location}: {self.format_detail()}"

    def format_detail(self) -> str:
        """Return the key path and the message, without the location."""
        key = format_key_path(self.key_path)
        return f"{key}: {self.message}" if key else self.message


def format_key_path(key_path: KeyPath) -> str:
    """Format `("measures", 0, "bins")` as `measures[0].bins`."""
    parts = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in key_path)
    return "".join(parts).lstrip(".")


def suggest_name(name: str, choices: Iterable[str]) -> str:
    """Return a hint with the closest match to `name` in `choices`, or else with all `choices`."""
    choices = list(choices)
    choice_by_lowercase = {choice.lower(): choice for choice in choices}
    if matches := difflib.get_close_matches(name.lower(), choice_by_lowercase, n=1):
        return f"did you mean {choice_by_lowercase[matches[0]]}?"
    return f"expected one of {', '.join(choices)}"


def select_error_details(error: ValidationError) -> ErrorDetails:
    """Return the most informative of the errors that `error` lists."""
    # A misspelled key is also reported as missing, and a union fails once for each member.
    return min(
        error.errors(),
        key=lambda details: (
            details["type"] != "extra_forbidden",
            details["type"] != "value_error",
            details["type"].endswith("_type"),
        ),
    )


def describe_validation_error(
    error: ValidationError, model: type[BaseModel], data: Any, extra_keys: Iterable[str] = ()
) -> tuple[KeyPath, str]:
    """Return the key path and message of the most informative error from validating `data`.

    `extra_keys` are valid top-level keys that are not fields of `model`.
    """
    details = select_error_details(error)
    key_path, parent_models = _resolve_location(details, model, data)
    context = details.get("ctx", {})
    match details["type"]:
        case "extra_forbidden":
            valid_keys = [name for parent in parent_models for name in parent.model_fields]
            if valid_keys == ["kind"]:
                return key_path, f"the kind {_get_kinds(parent_models[0])[0]} takes no further keys"
            key = str(key_path[-1])
            if len(key_path) == 1:
                valid_keys += extra_keys
                if nested_key := next(_find_nested_keys(key, model, data), None):
                    return key_path, f"unknown key; did you mean {nested_key}?"
            return key_path, f"unknown key; {suggest_name(key, dict.fromkeys(valid_keys))}"
        case "missing":
            return key_path, "this key is required"
        case "union_tag_not_found":
            return key_path, f"needs a `kind` key, got {details['input']!r:.60}"
        case "union_tag_invalid":
            kinds = re.findall("'(.*?)'", context["expected_tags"])
            return (
                key_path,
                f"unknown kind {context['tag']!r}; {suggest_name(context['tag'], kinds)}",
            )
        case "value_error":
            cause = context["error"]
            subkeys = cause.key.split(".") if isinstance(cause, SettingError) else []
            return (*key_path, *subkeys), str(cause)
    message = details["msg"]
    for pattern, replacement in _MESSAGE_SUBSTITUTIONS.items():
        message = re.sub(pattern, replacement, message)
    return key_path, f"{message}, got {details['input']!r:.60}"


def _find_nested_keys(key: str, model: type[BaseModel], data: Any) -> Iterator[str]:
    """Yield the dotted keys that end in `key`, which may lack its indentation or its prefix."""
    for name, field in model.model_fields.items():
        if any(key in submodel.model_fields for submodel in _iter_models(field.annotation)):
            yield f"{name}.{key}"
        if isinstance(data.get(name), dict):
            for subkey, value in data[name].items():
                if isinstance(value, dict) and key in value:
                    yield f"{name}.{subkey}.{key}"


def _resolve_location(
    details: ErrorDetails, model: type[BaseModel], data: Any
) -> tuple[KeyPath, list[type[BaseModel]]]:
    """Return the error's location without union tags, and the models that may own its last key."""
    key_path: list[str | int] = []
    models = [model]
    parent_models = models
    for depth, key in enumerate(details["loc"], start=1):
        is_missing = details["type"] == "missing" and depth == len(details["loc"])
        if isinstance(data, list) and isinstance(key, int) and key < len(data):
            key_path.append(key)
            data = data[key]
        elif is_missing or (isinstance(data, dict) and key in data):
            key_path.append(key)
            data = None if is_missing else data[key]
            parent_models = models
            fields = [owner.model_fields[str(key)] for owner in models if key in owner.model_fields]
            models = [submodel for field in fields for submodel in _iter_models(field.annotation)]
        else:
            models = [member for member in models if key in _get_kinds(member)] or models
    return tuple(key_path), parent_models


def _iter_models(annotation: Any) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _iter_models(argument)
    if isinstance(annotation, type) and BaseModel in getattr(annotation, "__mro__", ()):
        yield annotation


def _get_kinds(model: type[BaseModel]) -> tuple[str, ...]:
    field = model.model_fields.get("kind")
    return get_args(field.annotation) if field else ()
