"""The path of a fitted classifier whose trees are not imported, evaluated by its own methods."""

import itertools
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from simcli.arrays import Bools, Floats, Ints
from simcli.classifiers.boosters import adapt_xgboost
from simcli.classifiers.seeding import seed_global_generators
from simcli.classifiers.standardization import split_scaler
from simcli.errors import InputError

# The first of these that an estimator has determines the predicted class.
PREDICTION_METHODS = ("predict", "decision_function", "predict_proba")
BLOCK_SIZE = 2**13  # points per call, since a kernel method allocates n values for each point


def find_prediction_methods(estimator: Any) -> tuple[str, list[str]]:
    """Return "staged_" or "", and the `PREDICTION_METHODS` that `estimator` has with the prefix."""
    estimator = split_scaler(estimator)[1]
    for prefix in ("staged_", ""):
        if names := [name for name in PREDICTION_METHODS if hasattr(estimator, prefix + name)]:
            break
    return prefix, names


class Predictions:
    """A full path as one segment: a round for each stage of `estimator`, or one if it has none.

    The last stage repeats up to `round_count`. `transform` converts X to the estimator's input.
    `probe` is any X, on which the stages are counted. It also seeds the global generators, for an
    estimator that draws from them as it predicts.
    """

    def __init__(
        self,
        estimator: Any,
        probe: Floats,
        round_count: int | None = None,
        transform: Callable[[Floats], Any] = np.array,
    ) -> None:
        scaler, estimator = split_scaler(estimator)
        self._name = type(estimator).__name__
        self._estimator = adapt_xgboost(estimator)
        self._transform = transform if scaler is None else lambda X: transform(scaler.transform(X))
        self._seed = zlib.crc32(probe.tobytes())
        self._prefix, self._methods = find_prediction_methods(self._estimator)
        if not self._methods:
            raise InputError(f"{self._name} has none of {', '.join(PREDICTION_METHODS)}")
        self._classes = list(getattr(estimator, "classes_", []))
        if len(self._classes) > 2:
            raise InputError(f"{self._name} must be binary, got {len(self._classes)} classes")
        # Of the labels ±1 and 0/1, 1 is positive in either order. Of any others, the second is.
        self._is_reversed = self._classes in ([1, -1], [1, 0])
        if self._is_reversed:
            self._classes.reverse()
        self.stage_count = 1
        if self._prefix:
            self.stage_count = sum(1 for _ in self._iter_stages(self._methods[0], probe))
        if not self.stage_count:
            raise InputError(f"{self._name} must yield at least 1 stage, got 0")
        self._round_count = round_count or self.stage_count
        self.ended_round = self.stage_count if self.stage_count < self._round_count else None
        self.ended_by = self.ended_round and "stopped early"
        self._has_predicted = np.zeros((self._round_count, 2), bool)  # by round and class

    def __len__(self) -> int:
        return self._round_count

    @property
    def is_nonconstant(self) -> Bools:
        """By round, whether `accumulate_scores` has predicted both classes so far."""
        return np.asarray(self._has_predicted.all(axis=1))

    @property
    def has_probabilities(self) -> bool:
        return "predict_proba" in self._methods

    def _iter_stages(self, method: str, X: Floats) -> Iterator[Any]:
        """Yield the raw output of `method` at each stage, which is the same for the same X."""
        seed = zlib.crc32(X[:1].tobytes(), self._seed)
        with seed_global_generators(seed):
            output = getattr(self._estimator, self._prefix + method)(self._transform(X))
            stages = iter(output if self._prefix else [output])
        for stage_index in itertools.count(1):
            with seed_global_generators((seed + stage_index) % 2**32):
                stage = next(stages, None)
            if stage is None:
                return
            yield stage

    def _iter_outputs(self, method: str, X: Floats) -> Iterator[Any]:
        """Yield the validated output of `method` at each round."""
        source = f"{self._name}.{self._prefix}{method}"
        constraint = f"{source} must give the same number of stages for any X, {self.stage_count}"
        stages = self._iter_stages(method, X)
        for t in range(len(self)):
            if t < self.stage_count:
                if (stage := next(stages, None)) is None:
                    raise InputError(f"{constraint}, got {t}")
                values = self._validate_output(method, np.asarray(stage), len(X), source)
            yield values
        if self._prefix and len(self) >= self.stage_count and next(stages, None) is not None:
            raise InputError(f"{constraint}, got more")

    def _validate_output(self, method: str, values: Any, point_count: int, source: str) -> Any:
        """Return, by `method`, an is-positive mask, scores, or the rows P(+1) and P(−1)."""
        shapes = [(point_count,), (point_count, 1)]
        if method != "predict":
            shapes.append((point_count, 2))
        if values.shape not in shapes:
            raise InputError(f"{source} must give a shape in {shapes}, got {values.shape}")
        values = values.reshape(point_count, -1).T
        if method == "predict":
            return self._is_positive(values[0], source)
        if values.dtype.kind not in "biuf":
            raise InputError(f"{source} must give numbers, got the dtype {values.dtype}")
        values = values.astype(float)
        if np.isnan(values).any():
            raise InputError(f"{source} must give numbers, got NaN")
        if self._is_reversed:  # two columns follow `classes_`, and a single one is for +1
            values = values[::-1]
        if method == "decision_function":
            return values[0] if len(values) == 1 else values[1] - values[0]
        if values.min() < -1e-6 or values.max() > 1 + 1e-6:
            value_range = f"{values.min():.7g} to {values.max():.7g}"
            raise InputError(f"{source} must give probabilities in [0, 1], got {value_range}")
        if len(self._classes) == 1:
            labels = np.full((1, point_count), self._classes[0])
            values = self._is_positive(labels, source).astype(float)
        return np.clip([values[0], 1 - values[0]] if len(values) == 1 else values[::-1], 0, 1)

    def _is_positive(self, labels: Any, source: str) -> Any:
        negative, positive = self._classes if len(self._classes) == 2 else (-1, 1)
        is_positive = labels == positive
        is_valid = is_positive | (labels == negative) | (len(self._classes) < 2 and labels == 0)
        if not is_valid.all():
            label = labels[~is_valid].tolist()[0]
            raise InputError(f"{source} must give {negative} or {positive}, got {label!r}")
        return is_positive

    def _iter_scores(self, method: str, X: Floats) -> Iterator[Floats]:
        """Yield scores at each round, which are ≥ 0 where `method` predicts +1."""
        for values in self._iter_outputs(method, X):
            if method == "predict":
                yield 2.0 * values - 1
            else:
                yield values[0] - values[1] if method == "predict_proba" else values

    def accumulate_scores(self, F: Floats, columns: Floats, masses: Ints) -> Ints:
        """Return, by round, the sum of `masses` where +1 is predicted. F is unused."""
        positive_mass = np.zeros(len(self), masses.dtype)
        for block in _list_blocks(len(masses)):
            for t, scores in enumerate(self._iter_scores(self._methods[0], columns.T[block])):
                is_positive = scores >= 0
                positive_mass[t] += masses[block] @ is_positive
                self._has_predicted[t] |= is_positive.any(), not is_positive.all()
        return positive_mass

    def iter_staged_scores(self, columns: Floats, F: Floats, indices: Ints) -> Iterator[Floats]:
        """Yield F, of shape (1, points), after the rounds with these `indices`, as `Ensemble` does.

        F is half the log-odds of `predict_proba`, or else the decision function, or else ±1.
        """
        blocks = _list_blocks(columns.shape[1])
        paths = [self._iter_selected_rounds(columns.T[block], indices) for block in blocks]
        return (np.concatenate(rows)[None] for rows in zip(*paths, strict=True))

    def _iter_selected_rounds(self, X: Floats, round_indices: Ints) -> Iterator[Floats]:
        is_selected = np.isin(np.arange(round_indices.max(initial=-1) + 1), round_indices)
        iter_rounds = self._iter_outputs if self.has_probabilities else self._iter_scores
        for values in itertools.compress(iter_rounds(self._methods[-1], X), is_selected):
            if self.has_probabilities:
                with np.errstate(divide="ignore"):
                    values = (np.log(values[0]) - np.log(values[1])) / 2
            yield values

    def decision_function(self, X: Floats, rounds: int | None = None) -> Floats:
        """Return scores that are ≥ 0 where +1 is predicted after `rounds`, by default the last."""
        paths = (self._iter_scores(self._methods[0], X[block]) for block in _list_blocks(len(X)))
        round_index = (rounds or len(self)) - 1
        return np.concatenate([next(itertools.islice(path, round_index, None)) for path in paths])


def compute_decision_scores(estimator: Any, X: Floats, transform: Any = np.array) -> Floats:
    """Return the decision function at X and at every stage, as one vector.

    It is empty unless the sign of that function determines the predictions.
    """
    if find_prediction_methods(estimator)[1][:1] != ["decision_function"]:
        return np.empty(0)
    predictions = Predictions(estimator, X[:2], transform=transform)
    return np.concatenate(list(predictions._iter_scores("decision_function", X)))


def is_unsigned(scores: Floats) -> bool:
    """Return whether `scores` resemble probabilities, labels or counts, and not signed scores."""
    low = scores.min()
    high = scores.max()
    is_probability = low <= 0.5 and high <= 1
    return bool(low >= 0 and (is_probability or (low < high and (np.rint(scores) == scores).all())))


def check_signed_scores(class_name: str, scores: Floats) -> None:
    """Raise `InputError` if the `scores` of a decision function vary and are unsigned."""
    if scores.size and scores.min() < scores.max() and is_unsigned(scores):
        raise InputError(
            f"{class_name}.decision_function must return signed scores, with F ≥ 0 for +1, got "
            f"values from {scores.min():.3g} to {scores.max():.3g}, like labels or probabilities; "
            "subtract 0.5, or name the method predict_proba"
        )


def _list_blocks(point_count: int) -> list[slice]:
    return [slice(start, start + BLOCK_SIZE) for start in range(0, point_count, BLOCK_SIZE)]
