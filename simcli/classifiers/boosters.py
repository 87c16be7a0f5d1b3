"""The rounds of LightGBM and XGBoost, where they are not one tree each.

Round t of a path is the model that the library returns when it is fitted with t rounds.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from simcli.arrays import Floats, Ints

# The attribute of a fitted LGBMClassifier that holds its number of trees after each round.
TREE_COUNTS = "simcli_tree_counts_"
LIGHTGBM_OBJECTIVES = ("binary", "cross_entropy", "xentropy")  # those of the logistic loss
# For each objective whose margin is the log-odds, the margin above which XGBoost predicts class 1.
# It compares the output of binary:logitraw with 0.5, although that is not a probability.
XGBOOST_THRESHOLDS = {"binary:logistic": 0.0, "reg:logistic": 0.0, "binary:logitraw": 0.5}
XGBOOST_SOFTMAX_OBJECTIVES = ("multi:softprob", "multi:softmax")


def fit_lightgbm(estimator: Any, X: Floats, labels: Ints) -> None:
    """Fit an LGBMClassifier and set `TREE_COUNTS`, since a round with no split adds no tree."""
    tree_counts: list[int] = []
    estimator.fit(X, labels, callbacks=[lambda state: tree_counts.append(state.model.num_trees())])
    setattr(estimator, TREE_COUNTS, tree_counts)


def get_lightgbm_parameters(booster: Any) -> dict[str, str]:
    """The parameters that a `lightgbm.Booster` was trained with, with all aliases resolved."""
    text = booster.model_to_string(num_iteration=1)
    return dict(re.findall(r"^\[(\w+): (.*)\]$", text, re.MULTILINE))


def is_lightgbm_subsampled(parameters: dict[str, str]) -> bool:
    """Whether rounds draw rows or features, so that one with no split need not be the last."""
    is_bagged = int(parameters["bagging_freq"]) > 0 and float(parameters["bagging_fraction"]) < 1
    is_goss = parameters["data_sample_strategy"] == "goss"
    return is_bagged or is_goss or float(parameters["feature_fraction"]) < 1


def has_xgboost_dropout(booster: Any) -> bool:
    """Whether later rounds rescaled earlier trees. Unlike the config, this survives saving."""
    return b"weight_drop" in booster.save_raw()


def adapt_xgboost(estimator: Any) -> Any:
    """Wrap an XGBClassifier whose margins are log-odds. Return any other estimator as it is."""
    cls = type(estimator)
    if not (cls.__module__.startswith("xgboost.") and len(getattr(estimator, "classes_", ())) == 2):
        return estimator
    has_log_odds = estimator.objective in (*XGBOOST_THRESHOLDS, *XGBOOST_SOFTMAX_OBJECTIVES)
    return StagedXGBoost(estimator) if has_log_odds else estimator


class StagedXGBoost:
    """A fitted XGBClassifier with scikit-learn's staged methods.

    A stage holds all the parallel trees of a round. A linear model, or one with dropout, has one
    stage. Probabilities are computed from margins in float64, since float32 rounds them to 1.
    """

    def __init__(self, estimator: Any) -> None:
        self.classes_ = estimator.classes_
        self._estimator = estimator
        self._threshold = XGBOOST_THRESHOLDS.get(estimator.objective, 0.0)
        booster = estimator.get_booster()
        last_round = getattr(booster, "best_iteration", booster.num_boosted_rounds() - 1)
        self._round_ranges: list[tuple[int, int] | None] = [None]
        if estimator.booster != "gblinear" and not has_xgboost_dropout(booster):
            self._round_ranges = [(index, index + 1) for index in range(last_round + 1)]

    def _compute_log_odds(self, X: Any) -> Iterator[Floats]:
        """The log-odds after each stage, of shape (len(X),)."""
        margins = None
        for round_range in self._round_ranges:
            margins = self._estimator.predict(
                X, output_margin=True, base_margin=margins, iteration_range=round_range
            )
            values = margins.astype(float)
            yield values if values.ndim == 1 else values[:, 1] - values[:, 0]

    def staged_predict(self, X: Any) -> Iterator[Ints]:
        for log_odds in self._compute_log_odds(X):
            yield self.classes_.take(log_odds > self._threshold)

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        for log_odds in self._compute_log_odds(X):
            yield np.exp(-np.logaddexp(0, np.column_stack([log_odds, -log_odds])))
