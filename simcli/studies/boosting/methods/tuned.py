"""The candidates of a tuned cell, as the one `Method` that describes the cell."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, override

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.classifiers import Segment
from simcli.distribution import Distribution
from simcli.round_grid import get_recorded_rounds
from simcli.scoring.methods import ResolvedScoring, Scoring, SobolScoring
from simcli.studies.boosting.methods.base import Method, Sample


class Candidate(NamedTuple):
    method: Method
    choices: Mapping[str, str]  # the text of its tuned values, by dotted config key
    has_tuned_rounds: bool = False  # whether one of those values is its number of rounds

    def get_eligible_rounds(self) -> Ints:
        """Return the rounds among which tuning chooses."""
        if self.method.can_stop and not self.has_tuned_rounds:
            return get_recorded_rounds(self.method.rounds)
        return np.array([self.method.rounds])


class SharedPath(NamedTuple):
    """Candidates whose paths are all prefixes of the path of `method`."""

    method: Method
    candidate_indices: list[int]


@dataclass(frozen=True)
class TunedMethod(Method):
    """It has the properties that hold whichever candidate is chosen, and fits nothing itself.

    The candidates are all boosters, or all external classifiers.
    """

    candidates: Sequence[Candidate]
    stored_rounds: int | None = None

    @property
    def _methods(self) -> list[Method]:
        return [candidate.method for candidate in self.candidates]

    @functools.cached_property
    def shared_paths(self) -> list[SharedPath]:
        """The paths to fit in each fold."""
        methods = self._methods
        groups: dict[str, list[int]] = {}
        for index, method in enumerate(methods):
            groups.setdefault(method.get_path_key(), []).append(index)
        return [
            SharedPath(max((methods[i] for i in indices), key=lambda item: item.rounds), indices)
            for indices in groups.values()
        ]

    @functools.cached_property
    def padded_methods(self) -> list[Method]:
        """The candidates' methods, each of which repeats its last fit up to the cell's `rounds`."""
        return [
            method if method.rounds == self.rounds else method.with_round_count(self.rounds)
            for method in self._methods
        ]

    @functools.cached_property
    @override
    def rounds(self) -> int:  # type: ignore[override]
        return self.stored_rounds or max(method.rounds for method in self._methods)

    @property
    @override
    def has_configured_rounds(self) -> bool:  # type: ignore[override]
        return self.candidates[0].method.has_configured_rounds

    @property
    @override
    def has_weighted_errors(self) -> bool:  # type: ignore[override]
        return self.candidates[0].method.has_weighted_errors

    @property
    @override
    def has_diagnostics(self) -> bool:  # type: ignore[override]
        return all(method.has_diagnostics and method.has_probabilities for method in self._methods)

    @functools.cached_property
    @override
    def has_trees(self) -> bool:
        return all(method.has_trees for method in self._methods)

    @property
    @override
    def is_averaging(self) -> bool:
        return all(method.is_averaging for method in self._methods)

    @property
    @override
    def can_stop(self) -> bool:
        return self.stored_rounds != 1 and any(method.can_stop for method in self._methods)

    @property
    @override
    def shrinkage(self) -> float:
        return min(method.shrinkage for method in self._methods)

    @property
    @override
    def continues_after_error_free_tree(self) -> bool:
        return any(method.continues_after_error_free_tree for method in self._methods)

    @property
    @override
    def has_probabilities(self) -> bool:
        return all(method.has_probabilities for method in self._methods)

    @property
    @override
    def can_estimate_zero_or_one(self) -> bool:
        return any(method.can_estimate_zero_or_one for method in self._methods)

    @override
    def get_cache_key_fields(self) -> Mapping[str, Any]:
        fields = [
            {**item.method.get_cache_key_fields(), "has_tuned_rounds": item.has_tuned_rounds}
            for item in self.candidates
        ]
        return {"candidates": fields}

    @override
    def get_source_versions(self) -> Mapping[str, Any]:
        return {"sources": [method.get_source_versions() for method in self._methods]}

    @override
    def get_library_versions(self) -> Mapping[str, str]:
        versions: dict[str, str] = {}
        for method in self._methods:
            versions |= method.get_library_versions()
        return versions

    @override
    def check_dependencies(self) -> None:
        for method in self._methods:
            method.check_dependencies()

    @override
    def check_sample_size(self, size: int) -> None:
        for path in self.shared_paths:
            path.method.check_sample_size(size)

    @override
    def get_dry_run_key(self) -> str | None:
        keys = [method.get_dry_run_key() for method in self._methods]
        return keys[0] if all(keys) else None

    @override
    def capture_warnings(self) -> contextlib.AbstractContextManager[list[str]]:
        # Each call loads that candidate's libraries, and the contexts are interchangeable.
        contexts = [path.method.capture_warnings() for path in self.shared_paths]
        return contexts[0]

    @override
    def with_round_count(self, rounds: int) -> Method:
        return replace(self, stored_rounds=rounds)

    @override
    def iter_segments(
        self, sample: Sample, rng: np.random.Generator, rounds: int | None = None
    ) -> Iterator[Segment]:
        raise TypeError("only a candidate has a path; call Tuning.choose_candidate first")

    @override
    def to_log_odds(self, segment: Segment, F: Floats, rounds: Ints) -> Floats | None:
        raise TypeError("only a candidate has a link; call Tuning.choose_candidate first")

    @override
    def select_scoring(
        self, requested: Scoring, distribution: Distribution, n: float
    ) -> ResolvedScoring:
        """All replicates share one method, so Sobol points are used if any candidate needs them."""
        scorings = [method.select_scoring(requested, distribution, n) for method in self._methods]
        return next((item for item in scorings if isinstance(item, SobolScoring)), scorings[0])
