"""A library's or a plug-in's classifier, as a `Method`."""

import contextlib
import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, override

import numpy as np
lazy import sklearn
lazy from sklearn.dummy import DummyClassifier

from simcli.arrays import Floats, Ints
from simcli.classifiers import EstimatorSpec, Predictions, Segment, dry_run
from simcli.classifiers.cost_model import POINTS_PER_SPLIT, ClassifierCost, estimate_cost
from simcli.classifiers.families import (
    FAMILIES,
    PathShape,
    find_prefix_parameter,
    import_trees,
    infer_path_shape,
)
from simcli.classifiers.isolation import capture_warnings
from simcli.classifiers.limits import check_limits
from simcli.classifiers.registry import import_library, is_library_classifier
from simcli.classifiers.standardization import split_scaler
from simcli.classifiers.tree_import import libraries
from simcli.classifiers.tree_import.conversion import (
    ImportedEnsemble,
    ImportedModel,
    Link,
    create_leaf,
)
from simcli.distribution import Distribution
from simcli.errors import InputError
from simcli.scoring.methods import ResolvedScoring, Scoring, SobolScoring, estimate_box_count
from simcli.studies.boosting.methods.base import Method, Sample


@dataclass(frozen=True)
class ExternalClassifierMethod(Method):
    """Only checks, versions, fits and costs import the library, so results open without it."""

    spec: EstimatorSpec
    distribution: Distribution  # of the samples for trial fits
    n: int
    stored_rounds: int | None = None

    def __post_init__(self) -> None:
        _ = self.shape  # raises for an invalid tree count

    @functools.cached_property
    def shape(self) -> PathShape:
        return infer_path_shape(self.spec, self.n)

    @functools.cached_property
    def trial_cost(self) -> ClassifierCost:
        """The cost at `n`, extrapolated from timed fits to smaller samples."""
        return estimate_cost(self.spec, self.shape, self.distribution.sample, self.n)

    @functools.cached_property
    def _prediction_methods(self) -> tuple[str, list[str]]:
        """The prefix "staged_" or "", and the names of the fitted estimator's methods."""
        return dry_run.probe_prediction_methods(self.spec, self.distribution.sample, self.n)

    @property
    @override
    def has_trees(self) -> bool:
        return self.shape.has_trees

    @property
    @override
    def is_averaging(self) -> bool:
        return self.shape.is_averaging

    @property
    @override
    def shrinkage(self) -> float:
        learning_rate = self.spec.parameters.get("learning_rate")
        return learning_rate if isinstance(learning_rate, float) else 1.0

    @property
    @override
    def can_stop(self) -> bool:
        if self.spec.kind in FAMILIES:
            return self.shape.round_count > 1 and not self.is_averaging
        if self.stored_rounds:
            return self.stored_rounds > 1
        # A plug-in's stage count is unknown without a fit.
        return not is_library_classifier(self.spec.kind)

    @functools.cached_property
    @override
    def rounds(self) -> int:  # type: ignore[override]
        if self.stored_rounds or not self.spec.plugin_entry:
            return self.stored_rounds or self.shape.round_count
        if self._prediction_methods[0]:
            # A replicate reports any exception, with its traceback and a replay command.
            with contextlib.suppress(Exception), capture_warnings():
                estimator = dry_run.fit_trial(self.spec, self.distribution.sample, self.n)
                predictions = Predictions(estimator, self.distribution.sample(2, rng=0)[0])
                max_stage_count = getattr(split_scaler(estimator)[1], "n_estimators", 0)
                return max(predictions.stage_count, int(max_stage_count))
        return 1

    @property
    @override
    def has_probabilities(self) -> bool:
        return self.has_trees or "predict_proba" in self._prediction_methods[1]

    @property
    @override
    def can_estimate_zero_or_one(self) -> bool:
        """True for vote shares, and for `predict_proba`, whose values are unconstrained."""
        return not self.has_trees or FAMILIES[self.spec.kind].importer is libraries.import_forest

    @override
    def to_log_odds(self, segment: Segment, F: Floats, rounds: Ints) -> Floats:
        if isinstance(segment, ImportedEnsemble):
            return segment.link.to_log_odds(F, rounds)
        return 2 * F

    @override
    def with_round_count(self, rounds: int) -> Method:
        return replace(self, stored_rounds=rounds)

    @override
    def get_cache_key_fields(self) -> Mapping[str, Any]:
        return {"classifier": repr(self.spec)}

    @override
    def get_path_key(self) -> str:
        name = find_prefix_parameter(self.spec, self.shape)
        parameters = {key: value for key, value in self.spec.parameters.items() if key != name}
        return repr(replace(self.spec, parameters=parameters))

    @override
    def get_source_versions(self) -> Mapping[str, Any]:
        return {"sources": self.spec.get_source_versions()}

    @override
    def get_library_versions(self) -> dict[str, str]:
        modules = [
            import_library(spec.kind) for spec in self.spec.iter_specs() if not spec.plugin_entry
        ]
        if modules:
            modules.append(sklearn)  # every library's classifier depends on it
        return {module.__name__: module.__version__ for module in modules}

    @override
    def check_dependencies(self) -> None:
        check_limits(self.spec, self.n, self.distribution.dimension)
        self.spec.validate_parameters()
        self.check_sample_size(self.n)

    @override
    def check_sample_size(self, size: int) -> None:
        if not self.spec.uses_plugin:
            dry_run.validate_by_trial(self.spec, self.shape, self.distribution.sample, size)

    @override
    def create_trial_methods(self) -> Mapping[int, Method]:
        # Imported trees are all handled alike. A library's predictions may leave their range later.
        tree_count = dry_run.SHORT_TRIAL_TREES if self.has_trees else dry_run.LONG_TRIAL_TREES
        spec = dry_run.limit_tree_count(self.spec, tree_count)
        sizes = dry_run.get_trial_sizes(self.n)
        return {n: ExternalClassifierMethod(spec, self.distribution, n) for n in sizes}

    @override
    def get_dry_run_key(self) -> str | None:
        return None if self.spec.uses_plugin else self.spec.key

    @override
    def capture_warnings(self) -> contextlib.AbstractContextManager[list[str]]:
        for spec in self.spec.iter_specs():
            spec.load_class()  # the thread limit applies only to runtimes that are loaded
        return capture_warnings()

    @override
    def fit_model(self, sample: Sample, rng: np.random.Generator) -> Any:
        X, z, _ = sample
        if z.min() == z.max():  # most libraries reject a sample of one class
            return DummyClassifier().fit(X, z)
        with self.capture_warnings():
            return self.spec.fit(X, z, rng)

    @override
    def iter_segments(
        self, sample: Sample, rng: np.random.Generator, rounds: int | None = None
    ) -> Iterator[Segment]:
        X, z, _ = sample
        rounds = rounds or self.rounds
        estimator = self.fit_model(sample, rng)
        if self.has_trees:
            constant_model = ImportedModel(1, lambda _: create_leaf(z[0]), 0, Link(is_vote=True))
            model = constant_model if z.min() == z.max() else import_trees(estimator)
            if not model:
                raise InputError(f"simcli cannot read the trees of this {self.spec.kind}")
            yield from model.iter_segments(X.shape[1], rounds)
            return
        predictions = Predictions(estimator, X[:2], rounds)
        if predictions.stage_count > self.rounds:
            raise InputError(
                f"{self.spec.kind} must have at most the {self.rounds:,} stages of its trial fit,"
                f" got {predictions.stage_count:,}; set its attribute n_estimators to the maximum"
            )
        yield predictions

    @override
    def select_scoring(
        self, requested: Scoring, distribution: Distribution, n: float
    ) -> ResolvedScoring:
        if not self.has_trees:
            return requested if isinstance(requested, SobolScoring) else SobolScoring(kind="sobol")
        # The result enters the cache key, so it must not depend on a trial fit.
        split_count = min(self.shape.max_splits, self.n / POINTS_PER_SPLIT)
        box_count = self.estimate_box_count(split_count)
        return requested.select_method(distribution, is_axis_aligned=True, box_count=box_count)

    def estimate_box_count(self, split_count: float) -> float:
        """Return the number of boxes in d = 2 for trees of `split_count` splits."""
        if self.is_averaging and not self.shape.bin_count:  # such trees share few cuts
            return self.shape.round_count**2 * split_count
        max_cut_count = min(self.n, self.shape.bin_count or math.inf)
        return estimate_box_count(split_count, max_cut_count, self.shape.round_count)
