"""Importers of each library's fitted trees, with its rules for a point on a cut and for a tie.

scikit-learn exposes the arrays of its exact trees. Histogram-based trees are read with treelite. A
booster's F is rescaled to half the log-odds. An importer returns None for an unsupported model.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
lazy import treelite

from simcli.arrays import Floats
from simcli.classifiers.boosters import (
    LIGHTGBM_OBJECTIVES,
    TREE_COUNTS,
    XGBOOST_THRESHOLDS,
    get_lightgbm_parameters,
    has_xgboost_dropout,
    is_lightgbm_subsampled,
)
from simcli.classifiers.tree_import.conversion import (
    TIE_OFFSET,
    ImportedModel,
    Link,
    Nodes,
    convert_inclusive_thresholds,
    convert_strict_thresholds,
    create_leaf,
)

CATEGORICAL_NODE = 2  # treelite's node type for a split on a set of categories


def _import_sklearn_trees(
    members: Any,
    compute_values: Callable[[int, Floats], Floats],
    link: Link,
    intercept: float = 0,
    features: Any = None,
) -> ImportedModel | None:
    """Import the decision trees `members`, where tree k was fitted to the columns `features[k]`.

    `compute_values(k, node_values)` returns what each node of tree k adds to F.
    """
    if any(np.any(member.is_categorical_) for member in members):
        return None

    def get_nodes(k: int) -> Nodes:
        tree = members[k].tree_
        feature = tree.feature if features is None else features[k][tree.feature.clip(0)]
        values = compute_values(k, tree.value[:, 0])
        return Nodes(tree.children_left, tree.children_right, feature, tree.threshold, values)

    max_splits = max(member.tree_.node_count for member in members) // 2
    model = ImportedModel(len(members), get_nodes, max_splits, link, intercept)
    return model._replace(to_cuts=convert_inclusive_thresholds)


def import_forest(estimator: Any) -> ImportedModel | None:
    """Import a forest, bagged trees or a single tree. Each tree adds its 2p̂ − 1."""
    members = getattr(estimator, "estimators_", [estimator])
    link = Link(is_vote=True, totals=np.arange(1.0, len(members) + 1))
    features = getattr(estimator, "estimators_features_", None)
    return _import_sklearn_trees(members, lambda _, p: p[:, 1] - p[:, 0], link, features=features)


def import_adaboost(estimator: Any) -> ImportedModel | None:
    alphas = estimator.estimator_weights_[: len(estimator.estimators_)] / 2

    def compute_votes(k: int, p: Floats) -> Floats:
        return np.asarray(np.where(p[:, 1] > p[:, 0], alphas[k], -alphas[k]))

    return _import_sklearn_trees(estimator.estimators_, compute_votes, Link(totals=alphas.cumsum()))


def import_gradient_boosting(estimator: Any) -> ImportedModel | None:
    """Unlike the other estimators, it predicts the second class at F = 0, so it has no offset."""
    members = estimator.estimators_[:, 0]
    origin = np.zeros((1, estimator.n_features_in_))
    first_stage = next(estimator.staged_decision_function(origin)).item()
    intercept = first_stage - estimator.learning_rate * members[0].predict(origin).item()
    scale = 1.0 if estimator.loss == "exponential" else 0.5

    def compute_steps(_: int, node_values: Floats) -> Floats:
        return np.asarray(scale * estimator.learning_rate * node_values[:, 0])

    return _import_sklearn_trees(members, compute_steps, Link(offset=0.0), scale * intercept)


def _import_with_treelite(load_model: Callable[[Any], Any], source: Any) -> ImportedModel | None:
    try:
        model = load_model(source)
    except treelite.TreeliteError:  # such as for linear leaves
        return None
    get_header = model.get_header_accessor().get_field
    scale = float(get_header("sigmoid_alpha")[0]) / 2
    trees = []
    for index in range(model.num_tree):
        get_field = model.get_tree_accessor(index).get_field
        if (get_field("node_type") == CATEGORICAL_NODE).any():
            return None
        # Copies, since the fields are views of memory that is freed with the model.
        arrays = [get_field(key).copy() for key in ("cleft", "cright", "split_index", "threshold")]
        trees.append(Nodes._make([*arrays, get_field("leaf_value").astype(float) * scale]))
    totals = np.arange(1.0, len(trees) + 1) if get_header("average_tree_output")[0] else None
    max_splits = max(len(tree.left) for tree in trees) // 2
    intercept = float(get_header("base_scores")[0]) * scale
    return ImportedModel(len(trees), trees.__getitem__, max_splits, Link(totals=totals), intercept)


def import_histogram_boosting(estimator: Any) -> ImportedModel | None:
    if np.any(estimator.is_categorical_):
        return None
    return _import_with_treelite(treelite.sklearn.import_model, estimator)


def import_lightgbm(estimator: Any) -> ImportedModel | None:
    parameters = get_lightgbm_parameters(estimator.booster_)
    if parameters["objective"] not in LIGHTGBM_OBJECTIVES or parameters["boosting"] == "dart":
        return None
    model = _import_with_treelite(treelite.frontend.from_lightgbm, estimator.booster_)
    tree_counts = getattr(estimator, TREE_COUNTS, None)
    if model and tree_counts and is_lightgbm_subsampled(parameters):
        return _insert_skipped_rounds(model, tree_counts)
    return model


def _insert_skipped_rounds(model: ImportedModel, tree_counts: list[int]) -> ImportedModel:
    """Add an empty tree for each round that added none. `tree_counts` has an entry per round."""
    adds_tree = np.diff(tree_counts, prepend=0) > 0

    def get_nodes(t: int) -> Nodes:
        return model.get_nodes(tree_counts[t] - 1) if adds_tree[t] else create_leaf(0.0)

    return model._replace(tree_count=len(tree_counts), get_nodes=get_nodes)


def import_xgboost(estimator: Any) -> ImportedModel | None:
    booster = estimator.get_booster()
    if estimator.objective not in XGBOOST_THRESHOLDS or has_xgboost_dropout(booster):
        return None
    if hasattr(booster, "best_iteration"):  # where `predict` stops
        booster = booster[: booster.best_iteration + 1]
    model = _import_with_treelite(treelite.frontend.from_xgboost, booster)
    if not model or model.tree_count != booster.num_boosted_rounds():  # parallel trees
        return None
    link = Link(offset=TIE_OFFSET + XGBOOST_THRESHOLDS[estimator.objective] / 2)
    return model._replace(link=link, to_cuts=convert_strict_thresholds)
