"""The key `standardize`: a classifier behind a scaler that is fitted to the same points."""

from typing import Any

import numpy as np
lazy from sklearn.pipeline import Pipeline
lazy from sklearn.preprocessing import StandardScaler

from simcli.classifiers.tree_import.conversion import ImportedModel, Nodes

STEP_NAMES = ("standardize", "classifier")


class ScaledClassifier:
    """A plug-in's classifier that a `Pipeline` cannot hold, as it has no scikit-learn tags."""

    def __init__(self, scaler: Any, classifier: Any) -> None:
        self.scaler = scaler
        self.classifier = classifier

    def __getattr__(self, name: str) -> Any:
        """Return a prediction method of the classifier, which takes the raw features."""
        if not name.removeprefix("staged_").startswith(("predict", "decision_function")):
            raise AttributeError(name)
        method = getattr(self.classifier, name)
        return lambda X: method(self.scaler.transform(X))


def add_scaler(estimator: Any) -> Any:
    """Return `estimator` behind a new `StandardScaler`."""
    if not hasattr(estimator, "__sklearn_tags__"):
        return ScaledClassifier(StandardScaler(), estimator)
    return Pipeline(list(zip(STEP_NAMES, [StandardScaler(), estimator], strict=True)))


def split_scaler(estimator: Any) -> tuple[Any, Any]:
    """Return the two steps of a result of `add_scaler`, or else None and `estimator`."""
    if isinstance(estimator, ScaledClassifier):
        return estimator.scaler, estimator.classifier
    if type(estimator).__name__ == "Pipeline" and tuple(estimator.named_steps) == STEP_NAMES:
        return estimator[0], estimator[1]
    return None, estimator


def unscale_cuts(model: ImportedModel, scaler: Any) -> ImportedModel:
    """Return `model`, which was fitted to the output of `scaler`, with cuts on the raw features."""

    def get_nodes(tree_index: int) -> Nodes:
        nodes = model.get_nodes(tree_index)
        is_internal = nodes.left >= 0
        features = nodes.feature[is_internal]
        scaled_cuts = model.to_cuts(nodes.threshold[is_internal])
        cuts = np.full(len(is_internal), np.inf)
        cuts[is_internal] = scaled_cuts * scaler.scale_[features] + scaler.mean_[features]
        return nodes._replace(threshold=cuts)

    return model._replace(get_nodes=get_nodes, to_cuts=np.asarray)
