"""One of simcli's boosters on a hypothesis space, as a `Method`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, override

import numpy as np
from pydantic import TypeAdapter

from simcli.arrays import Floats, Ints
from simcli.boosting import Booster, Ensemble, Hypotheses, Space, iter_segments
from simcli.classifiers import Segment
from simcli.distribution import Distribution
from simcli.errors import InputError
from simcli.scoring.methods import ResolvedScoring, Scoring
from simcli.studies.boosting.methods.base import Method, Sample
lazy from simcli.scoring.diagnostics import Diagnostics

# A link is monotone, so it is tested at one large |F|. At this one exp(-2F) does not yet underflow.
LINK_TEST_VALUES = np.array([-100.0, 100.0])


@dataclass(frozen=True)
class BoostingMethod(Method):
    space: Space
    booster: Booster
    rounds: int

    has_configured_rounds = True
    has_weighted_errors = True
    has_diagnostics = True

    @property
    @override
    def shrinkage(self) -> float:
        return getattr(self.booster, "shrinkage", 1.0)

    @property
    @override
    def continues_after_error_free_tree(self) -> bool:
        """Real-valued leaves take a finite step there, and may do so for the rest of the path."""
        return self.booster.leaf_criterion is not None and self.booster.can_pool()

    @property
    @override
    def has_probabilities(self) -> bool:
        return self.booster.to_log_odds(np.empty(0)) is not None

    @property
    @override
    def can_estimate_zero_or_one(self) -> bool:
        """True if the link saturates at a finite F."""
        log_odds = self.booster.to_log_odds(LINK_TEST_VALUES)
        return log_odds is not None and bool(np.isinf(log_odds).any())

    @override
    def get_cache_key_fields(self) -> Mapping[str, Any]:
        return {
            "hypotheses": self.space.model_dump(mode="json"),
            "booster": self.booster.model_dump(mode="json"),
            "rounds": self.rounds,
        }

    @override
    def iter_segments(
        self, sample: Sample, rng: np.random.Generator, rounds: int | None = None
    ) -> Iterator[Ensemble]:
        X, z, weights = sample
        return iter_segments(X, z, self.space, self.booster, rounds or self.rounds, weights, rng)

    @override
    def to_log_odds(self, segment: Segment, F: Floats, rounds: Ints) -> Floats | None:
        return self.booster.to_log_odds(F)

    @override
    def compute_bayes_function(self, log_odds: Floats) -> Floats | None:
        return self.booster.compute_bayes_function(log_odds)

    @override
    def create_diagnostics(
        self, distribution: Distribution, rng: np.random.Generator, population_fit: Ensemble | None
    ) -> Diagnostics:
        # Lemma 1 bounds the excess error by the distance to the unweighted Bayes function.
        booster = self.booster.model_copy(update={"class_weight": None})
        return Diagnostics(distribution, booster, rng, population_fit)

    @override
    def get_assumed_edge(self) -> float | None:
        """Claim 1 bounds the unweighted training error only under equal initial weights."""
        return self.booster.get_assumed_edge() if self.booster.class_weight_ratio == 1 else None

    @override
    def is_exact(self, d: int) -> bool:
        return self.space.is_exact(d)

    @override
    def check_space_conditions(self, d: int) -> dict[str, tuple[str, str]]:
        is_dense, density_reason = self.space.check_density(d)
        vc_reason = "at each n the number of cuts is bounded, so the VC dimension is finite"
        compactness = ("holds", "the cuts, including infinite ones, range over a compact set")
        if self.booster.leaf_criterion is not None:
            compactness = ("fails", "it needs ±1 hypotheses, and these have real-valued leaves")
        return {
            "IIa": ("holds" if is_dense else "fails", density_reason),
            "IIb": ("holds", vc_reason),
            "IIc": compactness,
        }

    @override
    def find_exact_alternative(self, n: int, d: int) -> dict[str, Any] | None:
        space_keys = self.space.find_exact_alternative(d)
        if not space_keys or self.booster.leaf_criterion is not None:
            return None
        try:
            TypeAdapter(Hypotheses).validate_python(space_keys).check_problem_size(n, d)
        except InputError:
            return None
        return space_keys

    @override
    def select_scoring(
        self, requested: Scoring, distribution: Distribution, n: float
    ) -> ResolvedScoring:
        return requested.resolve_for_space(distribution, self.space, n, self.rounds)
