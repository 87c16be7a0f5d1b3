"""A classifier's entry in a config: resolved without its library, then validated and built."""

import contextlib
import inspect
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, override

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.classifiers.boosters import fit_lightgbm
from simcli.classifiers.formulas import (
    EvaluatedFormula,
    describe_ambiguous_count,
    describe_name_clash,
    evaluate_argument,
    evaluate_formula,
)
from simcli.classifiers.labels import (
    ENCODING_KINDS,
    LABEL_PARAMETERS,
    ZERO_BASED_KINDS,
    translate_label,
)
from simcli.classifiers.predictions import check_signed_scores, compute_decision_scores
from simcli.classifiers.registry import (
    get_named_parameters,
    import_library,
    is_library_classifier,
    load_library_class,
)
from simcli.classifiers.seeding import seed_global_generators
from simcli.classifiers.standardization import add_scaler, split_scaler
from simcli.errors import InputError, SettingError
from simcli.plugins import PluginEntry, get_entries
from simcli.validation_messages import suggest_name

ESTIMATOR_PARAMETERS = ("estimator", "final_estimator", "init")  # a string here is a `kind`
IGNORED_PARAMETERS = ("n_jobs", "verbose", "verbosity")  # every fit is silent and single-threaded
# scikit-learn needs none. LightGBM would time two summation orders, and use the faster.
FORCED_PARAMETERS: dict[str, dict[str, Any]] = {
    "LGBMClassifier": {"n_jobs": 1, "verbose": -1, "deterministic": True, "force_row_wise": True},
    "XGBClassifier": {"n_jobs": 1},
}
SCORE_CHECK_POINTS = 256  # training points at which a plug-in's decision function is checked
UNSUPPORTED_PARAMETERS = {  # with the reason
    "callbacks": "a config runs no code",
    "device": "each fit runs on one CPU thread",
    "categorical_features": "all features are numeric",
    "enable_categorical": "all features are numeric",
    "feature_types": "all features are numeric",
}
# LightGBM joins its parameters into one line of key=value, where free text could add any key. So a
# library gets only words such as binary:logistic and error@0.7, and XGBoost's lists of indices.
SAFE_TEXT_PATTERN = re.compile(r"[\w:-]+(@[\d.]+-?)?|[][(),\d -]+", re.ASCII)


class NonFormulaText(str):
    """A string that failed to evaluate as a formula."""

    formula_error: str


@dataclass(frozen=True)
class EstimatorSpec:
    """A class name and its parameters, with formulas evaluated and nested estimators as specs."""

    kind: str
    parameters: Mapping[str, Any]
    key: str  # the dotted config key of the entry
    plugin_entry: PluginEntry | None = None
    formulas: Mapping[str, EvaluatedFormula] = field(default_factory=dict)  # by parameter name

    @staticmethod
    def from_config(config: Any, variables: Mapping[str, Any], key: str) -> EstimatorSpec:
        """Resolve the entry `config`, found at `key`. `variables` include n and d."""
        config = {"kind": config} if isinstance(config, str) else config
        if not (isinstance(config, Mapping) and isinstance(config.get("kind"), str)):
            example = "LogisticRegression, or {kind: KNeighborsClassifier, n_neighbors: 5}"
            raise SettingError(key, f"must have a `kind`, got {config!r}; for example {example}")
        kind = config["kind"].strip()
        plugin_entry = get_entries("classifier").get(kind)
        if plugin_entry and is_library_classifier(kind):
            remedy = f"rename the class in {plugin_entry.plugin.path}"
            raise SettingError(f"{key}.kind", f"a library has a {kind} already; {remedy}")
        parameters: dict[str, Any] = {}
        formulas = {}
        for name, value in sorted(config.items()):
            takes_estimator = name in ESTIMATOR_PARAMETERS
            if takes_estimator and isinstance(value, str) and value.lower() not in ("zero", "none"):
                value = {"kind": value}
            if name == "estimators" and isinstance(value, Mapping):
                parameters[name] = [
                    (label, EstimatorSpec.from_config(member, variables, f"{key}.{name}.{label}"))
                    for label, member in value.items()
                ]
            elif name != "kind" and (name not in IGNORED_PARAMETERS or plugin_entry):
                parameters[name] = _resolve_value(value, variables, f"{key}.{name}")
                if isinstance(value, str) and isinstance(parameters[name], int | float):
                    formulas[name] = evaluate_formula(kind, name, value, variables)
                    parameters[name] = formulas[name].value
        return EstimatorSpec(kind, parameters, key, plugin_entry, formulas)

    @override
    def __repr__(self) -> str:
        """Part of a cell's cache key. Unlike JSON, it distinguishes the fraction 1.0 from 1."""
        return f"{self.kind}({', '.join(f'{k}={v!r}' for k, v in self.parameters.items())})"

    def iter_specs(self) -> Iterator[EstimatorSpec]:
        """Yield this spec and all those nested in it."""
        yield self
        for member in self.list_members():
            yield from member.iter_specs()

    def list_members(self) -> list[EstimatorSpec]:
        """Return the specs nested directly in this one."""
        return [value for value in _flatten(self.parameters) if isinstance(value, EstimatorSpec)]

    @property
    def uses_plugin(self) -> bool:
        return any(spec.plugin_entry for spec in self.iter_specs())

    @property
    def is_standardized(self) -> bool:
        """A class that has its own parameter `standardize` receives the key instead."""
        has_key = self.parameters.get("standardize") is True
        return has_key and "standardize" not in get_named_parameters(self.load_class())

    def load_class(self) -> type:
        entry = self.plugin_entry
        cls: type = entry.load_object() if entry else load_library_class(self.kind)
        return cls

    def get_source_versions(self) -> dict[str, str]:
        """Return the digest of each plug-in that it uses, and the version of each library."""
        specs = list(self.iter_specs())
        digests = {spec.kind: spec.plugin_entry.digest for spec in specs if spec.plugin_entry}
        libraries = [import_library(spec.kind) for spec in specs if not spec.plugin_entry]
        return digests | {library.__name__: library.__version__ for library in libraries}

    def validate_parameters(self) -> None:
        """Raise `SettingError` for an unknown class, or an unknown, missing or unsafe parameter."""
        for spec in self.iter_specs():
            try:
                signature = get_named_parameters(spec.load_class())
            except InputError as error:
                raise SettingError(f"{spec.key}.kind", str(error)) from None
            for name in spec.parameters:
                if message := spec._describe_error(name, signature):
                    raise SettingError(f"{spec.key}.{name}", message)
            for name, parameter in signature.items():
                is_set = name in (*spec.parameters, "random_state")
                if parameter.default is parameter.empty and not is_set:
                    raise SettingError(spec.key, f"{spec.kind} requires the key `{name}`")

    def _describe_error(self, name: str, signature: Mapping[str, inspect.Parameter]) -> str:
        """Return why the parameter `name` is invalid, or "" if it is valid."""
        if name == "standardize" and name not in signature:
            flag = self.parameters[name]
            return "" if isinstance(flag, bool) else f"expected true or false, got {flag!r}"
        if name not in signature:
            hint = suggest_name(name, signature) if signature else "it has none"
            return f"{self.kind} has no named parameter {name!r}; {hint}"
        value = self.parameters[name]
        source_text = str(value)
        message = ""
        if formula := self.formulas.get(name):
            source_text = formula.text.strip()
            message = describe_name_clash(self.kind, signature[name], formula)
            message = message or formula.error_message
        message = message or describe_ambiguous_count(self.kind, name, source_text, value)
        if message or self.plugin_entry:
            return message
        if self.kind == "OutputCodeClassifier" and isinstance(value, EstimatorSpec):
            for member in value.iter_specs():
                if isinstance(weights := member.parameters.get("class_weight"), dict):
                    return (
                        f"class_weight must not be a mapping here, got {weights}, since "
                        f"{self.kind} relabels the classes at random; use OneVsRestClassifier"
                    )
        if name in UNSUPPORTED_PARAMETERS and value not in (None, False, "cpu", "from_dtype"):
            return f"{name} = {value!r} is not supported: {UNSUPPORTED_PARAMETERS[name]}"
        if name == "estimators":  # the members' names stay in scikit-learn, which validates them
            return ""
        for text in _flatten(value, include_keys=True):
            if isinstance(text, str) and not SAFE_TEXT_PATTERN.fullmatch(text):
                reason = getattr(text, "formula_error", "it is not a word")
                constraint = "must be one word, or a formula in n, d and the parameters"
                return f"{constraint}, got {text!r}: {reason}"
        return ""

    @property
    def _negative_label(self) -> int:
        """The label that represents Z = −1."""
        return 0 if any(spec.kind in ZERO_BASED_KINDS for spec in self.iter_specs()) else -1

    def build_estimator(self, rng: np.random.Generator | None = None) -> Any:
        rng = np.random.default_rng(rng)
        with self._seed_plugins(rng):
            return _build_value(self, rng, self._negative_label)

    def fit(self, X: Floats, z: Ints, rng: np.random.Generator) -> Any:
        """Fit a new estimator to X, of shape (n, d), and the labels z = ±1."""
        estimator = self._fit_estimator(X, z, rng)
        if self.plugin_entry:
            points = X[:SCORE_CHECK_POINTS]
            scores = compute_decision_scores(estimator, points)
            # A signed score can be positive at all these points, but not also with z negated.
            if scores.size and scores.min() >= 0:
                negated_scores = compute_decision_scores(self._fit_estimator(X, -z, rng), points)
                check_signed_scores(self.kind, np.append(scores, negated_scores))
        return estimator

    def _fit_estimator(self, X: Floats, z: Ints, rng: np.random.Generator) -> Any:
        model = self.build_estimator(rng)
        scaler, estimator = split_scaler(model)
        X = np.array(X if scaler is None else scaler.fit_transform(X), order="C")
        labels = np.where(z > 0, 1, self._negative_label)
        with self._seed_plugins(rng):
            if self.kind == "LGBMClassifier":
                fit_lightgbm(estimator, X, labels)
            else:
                estimator.fit(X, labels)
        return model

    def _seed_plugins(self, rng: np.random.Generator) -> contextlib.AbstractContextManager[None]:
        """A plug-in may draw from the global generators. A library uses its `random_state`."""
        if not self.uses_plugin:
            return contextlib.nullcontext()
        return seed_global_generators(int(rng.integers(2**32)))


def _build_value(value: Any, rng: np.random.Generator, negative_label: int) -> Any:
    """Replace each spec in `value` with an estimator, whose `random_state` is drawn from `rng`."""
    if isinstance(value, list | tuple):
        return type(value)(_build_value(item, rng, negative_label) for item in value)
    if isinstance(value, dict):  # such as class_weight, whose keys are labels
        items = ((translate_label(key, negative_label), item) for key, item in value.items())
        return {key: _build_value(item, rng, negative_label) for key, item in items}
    if not isinstance(value, EstimatorSpec):
        return str(value) if isinstance(value, NonFormulaText) else value
    cls = value.load_class()
    negative_label = 0 if value.kind in ENCODING_KINDS else negative_label
    arguments = _build_value(dict(value.parameters), rng, negative_label)
    for name in LABEL_PARAMETERS:
        if name in arguments and not value.plugin_entry:
            arguments[name] = translate_label(arguments[name], negative_label)
    signature = get_named_parameters(cls)
    if "standardize" not in signature:
        arguments.pop("standardize", None)
    if "random_state" in signature and arguments.get("random_state") is None:
        arguments["random_state"] = int(rng.integers(2**31))
    estimator = cls(**arguments, **FORCED_PARAMETERS.get(value.kind, {}))
    return add_scaler(estimator) if value.is_standardized else estimator


def _flatten(value: Any, include_keys: bool = False) -> Iterator[Any]:
    if isinstance(value, Mapping):
        value = list(value.items() if include_keys else value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _flatten(item, include_keys)
    else:
        yield value


def _resolve_value(value: Any, variables: Mapping[str, Any], key: str) -> Any:
    """Convert the formulas, nested estimators and integer mapping keys in the config `value`."""
    if isinstance(value, Mapping):
        if "kind" in value:
            return EstimatorSpec.from_config(value, variables, key)
        items = ((k, _resolve_value(item, variables, key)) for k, item in sorted(value.items()))
        return {int(k) if re.fullmatch(r"[+-]?\d{1,9}", k) else k: item for k, item in items}
    if isinstance(value, list):
        if key.endswith(".estimators"):
            raise SettingError(key, f"must be a mapping from names to classifiers, got {value}")
        return [_resolve_value(item, variables, key) for item in value]
    if not isinstance(value, str):
        return value
    if value.lower() == "none":
        return None
    try:
        return evaluate_argument(value, variables)
    except InputError as error:
        text = NonFormulaText(value)
        text.formula_error = str(error)
        return text
