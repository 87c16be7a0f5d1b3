"""Presets: the standard problems, written in the keys of `distribution`.

The first three are from Breiman, "Bias, variance, and arcing classifiers" (1996), with the
constants of R's mlbench. The last is example 10.2 of Hastie, Tibshirani and Friedman, "The Elements
of Statistical Learning".
"""

from collections.abc import Mapping
from typing import Any

from simcli.errors import SettingError
from simcli.validation_messages import suggest_name

PRESETS: dict[str, dict[str, Any]] = {
    "twonorm": {
        "dimension": 20,
        "classes": {"positive": {"mean": "2/sqrt(d)"}, "negative": {"mean": "-2/sqrt(d)"}},
    },
    "threenorm": {
        "dimension": 20,
        "classes": {
            "positive": [{"mean": "2/sqrt(d)"}, {"mean": "-2/sqrt(d)"}],
            "negative": {"mean": "2/sqrt(d)*(-1)^(j+1)"},
        },
    },
    "ringnorm": {
        "dimension": 20,
        "classes": {"positive": {"sd": 2}, "negative": {"mean": "1/sqrt(d)"}},
    },
    "nested_spheres": {
        "dimension": 10,
        "features": {"kind": "normal"},
        "probability": "sum(x^2) > chi2inv(0.5, d)",
    },
}


def expand_preset(config: Any) -> Any:
    """Replace a preset's name, or a mapping with `kind` and overrides, by the preset's keys."""
    keys = {"kind": config} if isinstance(config, str) else config
    if not (isinstance(keys, Mapping) and "kind" in keys):
        return config
    name = "_".join(str(keys["kind"]).lower().replace("-", " ").split())
    if name not in PRESETS:
        message = f"unknown standard problem {keys['kind']!r}; {suggest_name(name, PRESETS)}"
        raise ValueError(message) if isinstance(config, str) else SettingError("kind", message)
    overrides = {key: value for key, value in keys.items() if key != "kind"}
    return _merge_overrides(PRESETS[name], overrides)


def _merge_overrides(defaults: Any, overrides: Any) -> Any:
    """Merge mappings recursively. Any other override replaces its default."""
    if not (isinstance(defaults, Mapping) and isinstance(overrides, Mapping)):
        return overrides
    merged = {key: _merge_overrides(defaults.get(key), value) for key, value in overrides.items()}
    return {**defaults, **merged}
