"""The label that stands for Z = −1 in each estimator. A config always writes −1."""

from typing import Any

# XGBoost requires the labels 0 and 1, and the others read −1 as an unlabelled sample.
ZERO_BASED_KINDS = ("XGBClassifier", "LabelPropagation", "LabelSpreading", "SelfTrainingClassifier")
# These encode the labels as 0 and 1 before they apply `class_weight` or fit a nested estimator.
ENCODING_KINDS = (
    "BaggingClassifier",
    "GradientBoostingClassifier",
    "HistGradientBoostingClassifier",
    "OneVsOneClassifier",
    "OneVsRestClassifier",
    "StackingClassifier",
    "VotingClassifier",
)
LABEL_PARAMETERS = ("constant", "outlier_label", "pos_label")  # scikit-learn's, set to one label


def translate_label(label: Any, negative_label: int) -> Any:
    """Replace the config's label −1 with `negative_label`."""
    return negative_label if label == -1 else label
