"""`boost` as a scikit-learn classifier. It is imported lazily, as scikit-learn is slow to load."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self, override

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from simcli.arrays import Bools, Floats, Ints
from simcli.boosting import boost
from simcli.boosting.duplicates import hash_points
from simcli.boosting.fit import FitSettings
from simcli.boosting.validation import convert_to_columns, validate_weights
from simcli.errors import InputError
from simcli.schema import evaluate_count, validate_settings

MAX_TOTAL_WEIGHT = 2.0**53  # the largest n that a formula represents exactly
MAX_REPEATED_ROWS = 2**18  # bounds the time and memory of subsampling under large weights


def _merge_duplicates(X: Floats, is_positive: Bools, weights: Floats) -> tuple[Ints, Floats]:
    """Return the index of each distinct row of `X` and `is_positive`, and its total weight.

    The rows come in the order of their hashes, so that a weighted table and its repeated form
    round their sums alike. Distinct rows of equal weight keep their order, as in `boost`.
    """
    hashes = hash_points(convert_to_columns(X), is_positive)
    _, indices, groups = np.unique(hashes, return_index=True, return_inverse=True)
    if len(indices) == len(X) and (weights == weights[0]).all():
        return np.arange(len(X)), weights
    totals = np.bincount(groups, weights)
    return indices[totals > 0], totals[totals > 0]


def _repeat_rows(indices: Ints, weights: Floats, max_rows: int) -> tuple[Ints, Floats]:
    """Divide each row into copies of weight near 1, which a subsample draws separately.

    If `weights` sum to more than `max_rows`, the copies are heavier in proportion.
    """
    copy_weight = max(1.0, (weights / max_rows).sum())
    copy_counts = np.maximum(np.rint(weights / copy_weight), 1).astype(int)
    return indices.repeat(copy_counts), (weights / copy_counts).repeat(copy_counts)


def _has_probabilities(model: BoostingClassifier) -> bool:
    try:
        booster = getattr(model, "booster_", None) or model._validate_settings().booster
    except InputError:  # which `fit` reports
        return True
    return booster.to_log_odds(np.empty(0)) is not None


class BoostingClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`simcli.boost` as a scikit-learn estimator, for two classes.

    Parameters
    ----------
    hypotheses, booster : str or dict
        As in a config, such as `{"kind": "trees", "leaves": 8}` and `"logitboost"`.
    rounds : int or str
        A count, or a formula in n and d.
    random_state : int, RandomState or None
        Breaks ties between features, and draws the subsamples of `gradient_boosting`.

    Attributes
    ----------
    classes_ : array
        The two labels in order. F ≥ 0 predicts the second.
    ensemble_ : Ensemble
        The path, as `simcli.boost` returns it.
    booster_ : Booster
        The booster, with its defaults filled in.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = BoostingClassifier(rounds=10).fit([[0], [1], [2], [3]], ["a", "b", "b", "a"])
    >>> model.predict([[1.5], [9]]).tolist()
    ['b', 'a']
    """

    def __init__(
        self,
        hypotheses: str | Mapping[str, Any] = "stumps",
        booster: str | Mapping[str, Any] = "adaboost",
        rounds: int | str = 100,
        random_state: Any = 0,
    ) -> None:
        self.hypotheses = hypotheses
        self.booster = booster
        self.rounds = rounds
        self.random_state = random_state

    @override
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _validate_settings(self) -> FitSettings:
        arguments = {name: getattr(self, name) for name in FitSettings.model_fields}
        return validate_settings(FitSettings, arguments)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the path.

        Parameters
        ----------
        X : array or DataFrame
            Finite numbers, with a row per point.
        y : array
            Any two labels.
        sample_weight : array, optional
            A non-negative weight for each point. A weight w counts as w repeats of its row,
            whether or not it is an integer.

        Returns
        -------
        self
        """
        points, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        classes = np.unique(labels)
        if len(classes) != 2:
            detail = "one class"
            if len(classes) > 2:
                detail = f"{len(classes)} classes; wrap this estimator in OneVsRestClassifier"
            raise InputError(f"Only binary classification is supported. y has {detail}")
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        weights = np.ones(len(points))
        if sample_weight is not None:
            weights = validate_weights(sample_weight, len(points)).astype(float)
        is_positive = labels == classes[1]
        indices, weights = _merge_duplicates(points, is_positive, weights)
        settings = self._validate_settings()
        booster = settings.booster.resolve_parameters(len(indices))
        total_weight = min(np.minimum(weights, MAX_TOTAL_WEIGHT).sum(), MAX_TOTAL_WEIGHT)
        variables = {"n": max(round(total_weight), len(indices)), "d": points.shape[1]}
        space = settings.hypotheses.resolve_counts(variables)
        rounds = evaluate_count(settings.rounds, variables)
        if not booster.can_pool():
            indices, weights = _repeat_rows(indices, weights, max(MAX_REPEATED_ROWS, len(points)))
        points = points[indices]
        is_positive = is_positive[indices]
        fit = boost(points, is_positive, dict(space), dict(booster), rounds, weights, int(seed))
        names = tuple(getattr(self, "feature_names_in_", ())) or None
        self.classes_ = classes
        self.booster_ = booster
        self.ensemble_ = replace(fit, classes=classes, feature_names=names)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """F(X), for each row. Under most losses it is half the estimated log-odds."""
        points = self._validate_points(X)
        return self.ensemble_.decision_function(points)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The label of each row."""
        return self._to_labels(self.decision_function(X))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Floats:
        """For each row, the probabilities of the two `classes_`. `hedge` has no such method."""
        return self._to_probabilities(self.decision_function(X))

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Floats]:
        """`decision_function` after each round."""
        points = self._validate_points(X)
        columns = self.ensemble_.validate_columns(points)
        rounds = np.arange(len(self.ensemble_))
        blocks = self.ensemble_.iter_staged_scores(columns, np.zeros(len(points)), rounds)
        return (F.copy() for block in blocks for F in block)

    def staged_predict(self, X: ArrayLike) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return map(self._to_labels, self.staged_decision_function(X))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def staged_predict_proba(self, X: ArrayLike) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(self._to_probabilities, self.staged_decision_function(X))

    def staged_score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """The accuracy after each round."""
        stages = self.staged_predict(X)
        return (accuracy_score(y, labels, sample_weight=sample_weight) for labels in stages)

    def _validate_points(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "ensemble_")
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def _to_labels(self, F: Floats) -> NDArray[Any]:
        return np.asarray(self.classes_.take(F >= 0))

    def _to_probabilities(self, F: Floats) -> Floats:
        log_odds = np.asarray(self.booster_.to_log_odds(F))
        return np.column_stack([expit(-log_odds), expit(log_odds)])
