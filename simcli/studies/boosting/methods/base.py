"""The contract for a method, which fits a path to a sample."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting import Ensemble
from simcli.classifiers import Segment
from simcli.distribution import Distribution
from simcli.errors import InputError
from simcli.schema import evaluate_count
from simcli.scoring.methods import ResolvedScoring, Scoring
lazy from simcli.scoring.diagnostics import Diagnostics

MAX_ROUNDS = 10**9


def evaluate_round_count(value: int | str, variables: Mapping[str, Any]) -> int:
    """Evaluate `value`, an integer or a formula in `variables`, and check its range."""
    rounds = evaluate_count(value, variables)
    if not 1 <= rounds <= MAX_ROUNDS:
        source = f" from {value} at n = {variables['n']:,}" if isinstance(value, str) else ""
        raise InputError(
            f"rounds must be between 1 and the limit of {MAX_ROUNDS:,}, got {rounds:,}{source}"
        )
    return rounds


class Sample(NamedTuple):
    """Labelled points. The population has each node twice, with the masses of Z = +1 and −1."""

    X: Floats  # (n, d)
    z: Ints  # (n,), ±1
    weights: Floats | None = None  # (n,), for the population only


class Method(ABC):
    """Fits a path of `rounds` classifiers to a sample, in segments of consecutive rounds."""

    rounds: int
    #: Whether a config key sets `rounds`, so that a user can ask for a longer path.
    has_configured_rounds: ClassVar[bool] = False
    #: Whether its segments record each round's weighted error and exponential cost.
    has_weighted_errors: ClassVar[bool] = False
    #: Whether it implements `create_diagnostics`.
    has_diagnostics: ClassVar[bool] = False

    @property
    def has_trees(self) -> bool:
        """Whether its segments are of type `Ensemble` rather than `Predictions`."""
        return True

    @property
    def is_averaging(self) -> bool:
        """Whether its rounds are exchangeable, as in a forest, so that more only reduce noise."""
        return False

    @property
    def can_stop(self) -> bool:
        """Whether stopping rules apply."""
        return True

    @property
    def shrinkage(self) -> float:
        """The factor on each step that the config sets, or 1 if it sets none."""
        return 1.0

    @property
    def continues_after_error_free_tree(self) -> bool:
        """Whether a tree with no error on the whole sample can be followed by further trees."""
        return False

    @property
    @abstractmethod
    def has_probabilities(self) -> bool: ...

    @property
    @abstractmethod
    def can_estimate_zero_or_one(self) -> bool:
        """Whether p̂ can be exactly 0 or 1. This must not load a library or a plug-in."""

    @abstractmethod
    def get_cache_key_fields(self) -> Mapping[str, Any]:
        """Return the settings that determine the path of a given sample, as JSON data."""

    def get_path_key(self) -> str:
        """Return a key that is equal for two methods if one's path is a prefix of the other's."""
        return repr(self.get_cache_key_fields())

    def get_source_versions(self) -> Mapping[str, Any]:
        """Return the cache key's fields that identify external code."""
        return {}

    def get_library_versions(self) -> Mapping[str, str]:
        """Return the version of each external library that it uses, by module name."""
        return {}

    def check_dependencies(self) -> None:  # noqa: B027
        """Raise `InputError` if the installed libraries cannot fit it."""

    def check_sample_size(self, size: int) -> None:  # noqa: B027
        """Raise `InputError` if it cannot be fitted to `size` of its n points, as in a fold."""

    def create_trial_methods(self) -> Mapping[int, Method]:
        """Return cheap copies that exercise its external code, by increasing sample size."""
        return {}

    def get_dry_run_key(self) -> str | None:
        """Return the config key that a dry run validates when a config is read, if any."""
        return None

    def capture_warnings(self) -> contextlib.AbstractContextManager[list[str]]:
        """Return the context for fitting and measuring a path. It yields the list of warnings."""
        return contextlib.nullcontext([])

    def with_round_count(self, rounds: int) -> Method:
        """Return a copy with the known `rounds`, if it would otherwise need a fit to count them."""
        return self

    @abstractmethod
    def iter_segments(
        self, sample: Sample, rng: np.random.Generator, rounds: int | None = None
    ) -> Iterator[Segment]:
        """Yield the first `rounds` rounds, by default all. Segment lengths are deterministic."""

    def fit_model(self, sample: Sample, rng: np.random.Generator) -> Any:
        """Return the same fit as the single object that `BoostingResults.fit` returns."""
        return concatenate_segments(list(self.iter_segments(sample, rng)))

    @abstractmethod
    def to_log_odds(self, segment: Segment, F: Floats, rounds: Ints) -> Floats | None:
        """Convert `F` (round, point) at `rounds` to log-odds. None if it has no probabilities."""

    def compute_bayes_function(self, log_odds: Floats) -> Floats | None:
        """Return the F that minimizes its loss at the true `log_odds`, if there is one."""
        return None

    def create_diagnostics(
        self, distribution: Distribution, rng: np.random.Generator, population_fit: Ensemble | None
    ) -> Diagnostics:
        """Return the evaluator of F's distances to the Bayes function and to `population_fit`."""
        raise NotImplementedError

    def get_assumed_edge(self) -> float | None:
        """Return the edge γ that it assumes of every hypothesis, if any."""
        return None

    def is_exact(self, d: int) -> bool | None:
        """Return whether each round finds the best hypothesis, or None if that is unknown."""
        return None

    def check_space_conditions(self, d: int) -> dict[str, tuple[str, str]]:
        """Return (verdict, reason) for Jiang's conditions IIa to IIc, if it has a known space."""
        return {}

    def find_exact_alternative(self, n: int, d: int) -> dict[str, Any] | None:
        """Return the keys of a feasible space that meets IIa exactly, if its own does not."""
        return None

    @abstractmethod
    def select_scoring(
        self, requested: Scoring, distribution: Distribution, n: float
    ) -> ResolvedScoring:
        """Return the scoring method for its paths, given the config's `requested` one."""


def concatenate_segments(segments: Sequence[Any]) -> Segment:
    """Join the `segments` of a path. A path of `Predictions` has only one."""
    if isinstance(segments[0], Ensemble):
        return Ensemble.concatenate_segments(segments)
    predictions: Segment = segments[0]
    return predictions
