"""The prediction error of a user's fit: an `Ensemble`, any estimator, or a function."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from sklearn.base import BaseEstimator, is_regressor

from simcli.arrays import Floats, Ints
from simcli.boosting import Ensemble
from simcli.boosting.validation import convert_to_columns, create_generator
from simcli.classifiers.families import check_agreement, import_trees
from simcli.classifiers.predictions import (
    Predictions,
    check_signed_scores,
    compute_decision_scores,
    find_prediction_methods,
)
from simcli.classifiers.staged_function import StagedFunction
from simcli.distribution import Distribution
from simcli.errors import InputError
from simcli.schema import SettingsModel, validate_settings
from simcli.scoring.methods import Scoring
from simcli.scoring.pointwise import PointScorer, Scorer

SPLITS_PER_SEGMENT = 2**16
PROBE_POINTS = 1024  # at which imported trees must match their library's predictions


class _ScoringArgument(SettingsModel):
    scoring: Scoring


class _NonNumericFeaturesError(Exception):
    """A pipeline passes NaN or text to its trees, which only their library can evaluate."""


def prediction_error(
    fit: Any,
    distribution: Distribution,
    scoring: Any = "auto",
    seed: int = 0,
    *,
    positive_label: Any = None,
) -> Floats:
    """The prediction error P(sgn F(X) ≠ Z) after each round, integrated against a distribution.

    Parameters
    ----------
    fit : Ensemble, estimator or function
        The result of `boost`. Or any fitted classifier, pipeline or search; an ensemble of trees
        has a round for each tree, and a classifier with staged predictions one for each stage. Or
        a function that takes X and yields F(X) stage by stage, where F ≥ 0 predicts +1. Features
        are matched by position, unless their names are x1 to xd.
    distribution : Distribution
        The true distribution of (X, Z).
    scoring : str or dict
        "auto", "exact" or "sobol", as in a config. Only trees on X itself can be scored exactly.
    seed : int
        Scrambles the Sobol points.
    positive_label : optional
        The fit's label that stands for Z = +1. Required unless its labels are ±1, 0/1 or Boolean,
        for which the default is 1 or True.

    Returns
    -------
    array
        The error after rounds 1, 2, ….

    Examples
    --------
    >>> distribution = simcli.Distribution(dimension=1, probability="x1 > 0.5")
    >>> fit = simcli.boost([0.2, 0.6], [-1, 1], rounds=1)
    >>> simcli.prediction_error(fit, distribution).round(9).tolist()
    [0.1]
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> knn = KNeighborsClassifier(1).fit([[0.2], [0.6]], ["no", "yes"])
    >>> simcli.prediction_error(knn, distribution, positive_label="yes").round(4).tolist()
    [0.1]
    """
    scoring = validate_settings(_ScoringArgument, {"scoring": scoring}).scoring
    try:
        return _score_fit(fit, distribution, scoring, seed, positive_label, use_trees=True)
    except _NonNumericFeaturesError:  # at any point that is scored, however rare
        return _score_fit(fit, distribution, scoring, seed, positive_label, use_trees=False)


def _score_fit(
    fit: Any,
    distribution: Distribution,
    scoring: Scoring,
    seed: int,
    positive_label: Any,
    use_trees: bool,
) -> Floats:
    rng = create_generator(seed)
    if not isinstance(distribution, Distribution):
        type_name = type(distribution).__name__
        raise InputError(f"distribution must be a simcli.Distribution, got {type_name}")
    d = distribution.dimension
    if isinstance(fit, Ensemble):
        _check_feature_count(fit.dimension, d)
        path: Sequence[Any] = _split_into_segments(fit, _get_feature_axes(fit.feature_names, d))
    elif find_prediction_methods(fit)[1] or hasattr(fit, "fit"):
        path = _convert_estimator(fit, distribution, use_trees)
    elif positive_label is None:
        fit = StagedFunction(fit)
        path = [Predictions(fit, distribution.sample(2, rng=0)[0])]
    else:
        raise InputError(
            f"positive_label must be None when fit is a function, got {positive_label!r}: "
            "a function has no labels, and its F ≥ 0 predicts +1"
        )
    is_reversed = _has_reversed_labels(fit, positive_label)
    is_aligned = all(isinstance(part, Ensemble) and part.directions is None for part in path)
    box_count = 0.0
    if is_aligned and d == 2:
        cuts = (np.concatenate([[], *(part.get_cuts(axis) for part in path)]) for axis in (0, 1))
        cut_counts = [len(np.unique(axis_cuts)) for axis_cuts in cuts]
        box_count = math.prod(cut_counts)
        if not isinstance(fit, Ensemble):
            # A forest's cuts are many and short: each intersects about one of each other tree.
            box_count = min(box_count, sum(map(len, path)) * sum(cut_counts))
    method = scoring.select_method(distribution, is_aligned, box_count)
    scorer = method.create_scorer(distribution, rng)
    errors: Floats = np.concatenate([[], *map(scorer.score_segment, path)])
    if isinstance(fit, StagedFunction):
        fit.check_signed_scores()
    return _sum_constant_errors(scorer) - errors if is_reversed else errors


def _has_reversed_labels(fit: Any, positive_label: Any) -> bool:
    """Return whether the label that the path of `fit` scores as +1 stands for Z = −1."""
    is_ensemble = isinstance(fit, Ensemble)
    labels = np.asarray(fit.classes if is_ensemble else getattr(fit, "classes_", [-1, 1])).tolist()
    is_standard = set(labels) <= {-1, 1} or set(labels) <= {0, 1}
    if positive_label is None:
        if not is_standard:
            raise InputError(
                f"positive_label is required unless the labels are ±1, 0/1 or Boolean, got the "
                f"labels {labels}: pass the one that stands for Z = +1 as positive_label="
            )
        positive_label = 1
    elif np.ndim(positive_label) or positive_label not in labels:
        raise InputError(f"positive_label must be one of {labels}, got {positive_label!r}")
    # An `Ensemble` keeps a categorical's order, even where that puts 1 first.
    scored_label = 1 if is_standard and not is_ensemble else labels[-1]
    return bool(positive_label != scored_label)


def _sum_constant_errors(scorer: Scorer) -> float:
    """Return the error of any classifier plus that of its opposite, as `scorer` integrates them."""
    if isinstance(scorer, PointScorer):
        return float(scorer.compute_error(np.array([0, scorer.masses.sum()])).sum())
    return 1.0


def _check_feature_count(feature_count: int, d: int) -> None:
    if feature_count != d:
        raise InputError(f"fit has {feature_count} features, but the distribution has {d}")


def _get_feature_axes(feature_names: Any, d: int) -> Ints:
    """Return the axis of X for each feature of a fit: by name if those are x1 to xd."""
    axes = {f"x{axis + 1}": axis for axis in range(d)}
    is_named = feature_names is not None and set(feature_names) == set(axes)
    return np.array([axes[name] for name in feature_names] if is_named else range(d), np.int32)


def _split_into_segments(fit: Ensemble, axes: Ints) -> list[Ensemble]:
    length = SPLITS_PER_SEGMENT // fit.trees.cuts.shape[1] + 1
    return [_map_features(fit[t : t + length], axes) for t in range(0, len(fit), length)]


def _map_features(fit: Ensemble, axes: Ints) -> Ensemble:
    """Return `fit` as a function of X, given that its feature j is the axis `axes[j]`."""
    if fit.directions is not None:
        return replace(fit, directions=fit.directions.take(axes.argsort(), axis=1))
    return replace(fit, trees=fit.trees._replace(features=axes[fit.trees.features]))


def _convert_estimator(estimator: Any, distribution: Distribution, use_trees: bool) -> list[Any]:
    """Return the path of `estimator`: its trees if possible, and otherwise its predictions."""
    _check_fitted(estimator)
    d = distribution.dimension
    _check_feature_count(getattr(estimator, "n_features_in_", d), d)
    feature_names = getattr(estimator, "feature_names_in_", None)
    axes = _get_feature_axes(feature_names, d)
    steps, classifier = _unwrap_estimator(estimator)

    def transform(X: Any) -> Any:
        X = X[:, axes]
        if feature_names is not None:
            X = pd.DataFrame(X, columns=feature_names)
        for step in steps:
            X = step.transform(X)
        return X

    probe = distribution.sample(PROBE_POINTS, rng=0)[0]
    ensemble = getattr(classifier, "ensemble_", None)
    if use_trees and isinstance(ensemble, Ensemble):
        segments = _split_into_segments(ensemble, np.arange(ensemble.dimension, dtype=np.int32))
    else:
        predictions = Predictions(classifier, probe[:2], transform=transform)
        scores = compute_decision_scores(classifier, probe, transform)
        check_signed_scores(type(classifier).__name__, scores)
        if not (use_trees and (model := import_trees(classifier))):
            return [predictions]
        X = _to_numeric_columns(transform(probe)).T
        segments = list(model.iter_segments(X.shape[1]))
        is_positive = classifier.predict(transform(probe)) == classifier.classes_[1]
        if not check_agreement(segments, X, is_positive):
            return [predictions]
    if steps:
        return [_TransformedTrees(segments, transform)]
    return [_map_features(segment, axes) for segment in segments]


def _check_fitted(estimator: Any) -> None:
    if isinstance(estimator, type):
        raise InputError(f"{estimator.__name__} is a class; pass a fitted instance")
    # Classifiers that follow scikit-learn's API have `classes_` once they are fitted.
    may_be_unfitted = hasattr(estimator, "get_params") and not hasattr(estimator, "classes_")
    if may_be_unfitted and isinstance(estimator, BaseEstimator):
        name = type(estimator).__name__
        if is_regressor(estimator):
            raise InputError(f"{name} is a regressor; pass `lambda X: [model.predict(X)]` for F")
        if not any(key.endswith("_") for key in vars(estimator)):
            raise InputError(f"this {name} has not been fitted")


def _unwrap_estimator(estimator: Any) -> tuple[list[Any], Any]:
    """Return the transformers of nested pipelines and searches, and the final classifier."""
    transformers: list[Any] = []
    while True:
        if hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        elif hasattr(estimator, "named_steps"):
            *steps, (_, estimator) = estimator.steps
            transformers += [step for _, step in steps if hasattr(step, "transform")]
        else:
            return transformers, estimator


def _to_numeric_columns(X: Any) -> Floats:
    try:
        return convert_to_columns(X.toarray() if hasattr(X, "toarray") else X)
    except InputError:
        raise _NonNumericFeaturesError from None


@dataclass
class _TransformedTrees:
    """Trees on the features `transform(X)`, as one segment."""

    segments: Sequence[Ensemble]
    transform: Callable[[Floats], Any]

    def __len__(self) -> int:
        return sum(map(len, self.segments))

    def accumulate_scores(self, F: Floats, columns: Floats, masses: Ints) -> Ints:
        columns = _to_numeric_columns(self.transform(columns.T))
        return np.concatenate([s.accumulate_scores(F, columns, masses) for s in self.segments])
