"""The tree ensembles that can be imported, and the shape of a path as its parameters imply it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from simcli.arrays import Floats
from simcli.boosting import Ensemble
from simcli.classifiers.boosters import LIGHTGBM_OBJECTIVES, XGBOOST_THRESHOLDS
from simcli.classifiers.limits import ROUND_PARAMETERS
from simcli.classifiers.registry import OPTIONAL_LIBRARIES
from simcli.classifiers.spec import EstimatorSpec
from simcli.classifiers.standardization import split_scaler, unscale_cuts
from simcli.classifiers.tree_import import libraries
from simcli.classifiers.tree_import.conversion import ImportedModel
from simcli.errors import SettingError

TREE_KINDS = ("DecisionTreeClassifier", "ExtraTreeClassifier")
LIGHTGBM_FORESTS = ("rf", "random_forest")
SIGN_TOLERANCE = 1e-4  # XGBoost sums in float32, so it may give a smaller |F| the other sign


class Family(NamedTuple):
    """A class of tree ensembles."""

    importer: Callable[[Any], ImportedModel | None]  # imports the trees of a fitted estimator
    #: The library's defaults: first for the number of rounds, then for any limit on a tree's size.
    defaults: Mapping[str, int]
    #: By parameter, the values under which a fit is a sum of plain trees, besides the default.
    supported_values: Mapping[str, tuple[Any, ...]] = {}
    is_staged: bool = False  # whether it has a path even if its trees cannot be imported
    is_averaging: bool = False
    bin_count: int | None = None  # per feature, by default

    @property
    def round_parameter(self) -> str | None:
        return next(iter(self.defaults), None)

    def has_trees(self, parameters: Mapping[str, Any]) -> bool:
        return all(
            _normalize_value(parameters.get(name)) in (None, *values)
            for name, values in self.supported_values.items()
        )


def _get_defaults(kind: str, **tree_limits: int) -> dict[str, int]:
    name, round_count = ROUND_PARAMETERS[kind]
    return {name: round_count, **tree_limits}


FAMILIES = {
    **dict.fromkeys(TREE_KINDS, Family(libraries.import_forest, {})),
    **{
        kind: Family(libraries.import_forest, _get_defaults(kind), is_averaging=True)
        for kind in ("RandomForestClassifier", "ExtraTreesClassifier")
    },
    "BaggingClassifier": Family(
        libraries.import_forest,
        _get_defaults("BaggingClassifier"),
        {"estimator": TREE_KINDS},
        is_averaging=True,
    ),
    "AdaBoostClassifier": Family(
        libraries.import_adaboost,
        _get_defaults("AdaBoostClassifier", max_depth=1),
        {"estimator": TREE_KINDS},
        is_staged=True,
    ),
    "GradientBoostingClassifier": Family(
        libraries.import_gradient_boosting,
        _get_defaults("GradientBoostingClassifier", max_depth=3),
        {"init": ("zero",)},
        is_staged=True,
    ),
    "HistGradientBoostingClassifier": Family(
        libraries.import_histogram_boosting,
        _get_defaults("HistGradientBoostingClassifier", max_leaf_nodes=31),
        {"categorical_features": ("from_dtype",)},
        is_staged=True,
        bin_count=255,
    ),
    "LGBMClassifier": Family(
        libraries.import_lightgbm,
        _get_defaults("LGBMClassifier", num_leaves=31),
        # Not dart, which rescales earlier trees in every round.
        {
            "objective": LIGHTGBM_OBJECTIVES,
            "boosting_type": ("gbdt", "gbrt", "goss", *LIGHTGBM_FORESTS),
        },
        bin_count=255,
    ),
    "XGBClassifier": Family(
        libraries.import_xgboost,
        _get_defaults("XGBClassifier", max_depth=6),
        {"objective": tuple(XGBOOST_THRESHOLDS), "booster": ("gbtree", "dart")},
        bin_count=256,
    ),
}


def _normalize_value(value: Any) -> Any:
    """Return a hashable form of `value` to compare: for a spec or an estimator, its class name."""
    if isinstance(value, EstimatorSpec):
        return "Pipeline" if value.parameters.get("standardize") else value.kind
    if hasattr(value, "fit"):  # False for a user's subclass, which may predict differently
        library = type(value).__module__.partition(".")[0]
        return library in ("sklearn", *OPTIONAL_LIBRARIES.values()) and type(value).__name__
    if isinstance(value, str):
        return value.lower()  # LightGBM's options are case-insensitive
    return value if isinstance(value, bool | None) else repr(value)


class PathShape(NamedTuple):
    """The properties of a classifier's path that are known before a fit."""

    round_count: int = 1
    has_trees: bool = False  # that can be imported, one per round
    is_averaging: bool = False
    max_splits: int = 0  # the maximum in one tree
    bin_count: int | None = None  # per feature, if the library bins them


def infer_path_shape(spec: EstimatorSpec, n: int) -> PathShape:
    if (family := FAMILIES.get(spec.kind)) is None:
        return PathShape()
    parameters = {**family.defaults, **spec.parameters}
    round_count = _get_positive_integer(spec, parameters, family.round_parameter or "")
    if not family.has_trees(parameters):
        return PathShape(round_count if family.is_staged else 1)
    if _get_positive_integer(spec, parameters, "num_parallel_tree") > 1:
        return PathShape(round_count)  # a segment of trees has one tree per round
    member = parameters.get("estimator")
    tree_parameters = member.parameters if isinstance(member, EstimatorSpec) else parameters
    limits = {key: v for key, v in tree_parameters.items() if type(v) is int and v > 0}
    max_leaves = min(
        *(limits.get(name, n) for name in ("max_leaf_nodes", "num_leaves", "max_leaves")),
        2 ** min(limits.get("max_depth", 62), 62),
        n // limits.get("min_samples_leaf", 1),
    )
    is_binned = parameters.get("tree_method") != "exact"
    bin_count = limits.get("max_bin", family.bin_count) if is_binned else None
    is_lightgbm_forest = _normalize_value(parameters.get("boosting_type")) in LIGHTGBM_FORESTS
    is_averaging = family.is_averaging or is_lightgbm_forest
    return PathShape(round_count, True, is_averaging, max(max_leaves - 1, 1), bin_count)


def find_prefix_parameter(spec: EstimatorSpec, shape: PathShape) -> str | None:
    """Return the parameter whose smaller values give prefixes of the same path, if there is one."""
    family = FAMILIES.get(spec.kind)
    is_dart = _normalize_value(spec.parameters.get("booster")) == "dart"  # rescales earlier trees
    if family is None or is_dart or not (shape.has_trees or family.is_staged):
        return None
    return family.round_parameter


def _get_positive_integer(spec: EstimatorSpec, parameters: Mapping[str, Any], name: str) -> int:
    value = parameters.get(name, 1)
    if type(value) is not int or value < 1:
        message = f"must be an integer >= 1, or a formula that evaluates to one, got {value!r}"
        raise SettingError(f"{spec.key}.{name}", message)
    return value


def import_trees(estimator: Any) -> ImportedModel | None:
    """Return the trees of a fitted `estimator`, or None unless it is a supported sum of trees."""
    scaler, estimator = split_scaler(estimator)
    family = FAMILIES.get(_normalize_value(estimator))
    if not (family and family.has_trees(estimator.get_params(deep=False))):
        return None
    model = family.importer(estimator) if len(estimator.classes_) == 2 else None
    return model if model is None or scaler is None else unscale_cuts(model, scaler)


def check_agreement(segments: Iterable[Ensemble], X: Floats, is_positive: Any) -> bool:
    """Return whether the imported `segments` match their library's predictions at X."""
    F = sum(segment.decision_function(X) for segment in segments)
    return bool((((F >= 0) == is_positive) | (np.abs(F) < SIGN_TOLERANCE)).all())
