"""The methods that integrate PE(F) = ½ − ½ E[μ(X) sgn F(X)], and the choice between them."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from simcli.boosting import Space
from simcli.distribution import Distribution
from simcli.errors import InputError
from simcli.schema import KIND_DISCRIMINATOR, KIND_SHORTHAND, Integer, SettingsModel
from simcli.scoring.exact import BoxScorer
from simcli.scoring.pointwise import PointScorer, Scorer

MAX_EXACT_TOLERANCE = {1: 1e-11, 2: 1e-8}  # by dimension; above it, `auto` uses Sobol points
MAX_EXACT_BOXES = 2**24  # in d = 2; above it, `auto` uses Sobol points
MAX_SOBOL_POINTS = 2**24


def estimate_box_count(split_count: float, n: float, rounds: int) -> float:
    """Return the number of boxes between a path's cuts in d = 2, for trees of `split_count` splits.

    A path reuses its cuts: measured paths had up to 3·split_count·√rounds on each axis.
    """
    return min(n, 3 * split_count * math.sqrt(rounds)) ** 2


class _ScoringSettings(SettingsModel):
    """The config key `scoring`."""

    kind: str

    def resolve_for_space(
        self, distribution: Distribution, space: Space, n: float, rounds: int
    ) -> ResolvedScoring:
        """Return the scoring method for a booster's path of `rounds` hypotheses from `space`."""
        is_axis_aligned = space.get_directions(distribution.dimension) is None
        box_count = estimate_box_count(space.get_split_count(2), n, rounds)
        return self.select_method(distribution, is_axis_aligned, box_count)

    def select_method(
        self, distribution: Distribution, is_axis_aligned: bool, box_count: float
    ) -> ResolvedScoring:
        """Return the scoring method for a path whose cuts make `box_count` boxes in d = 2."""
        d = distribution.dimension
        if self.kind == "exact" and not (is_axis_aligned and d <= 2):
            actual = f"d = {d}" if is_axis_aligned else "a fit that is not axis-aligned"
            raise InputError(
                f"exact scoring requires axis-aligned hypotheses and d <= 2, got {actual}; "
                "use auto or sobol"
            )
        if isinstance(self, ResolvedScoring):
            return self
        is_fast = is_axis_aligned and (d == 1 or (d == 2 and box_count <= MAX_EXACT_BOXES))
        if is_fast and distribution.get_integral_tolerance() <= MAX_EXACT_TOLERANCE[d]:
            return ExactScoring(kind="exact")
        return SobolScoring(kind="sobol")


class ExactScoring(_ScoringSettings):
    """PE as a signed sum of the integrals of μ over the boxes on which F is constant."""

    kind: Literal["exact"]

    def get_tolerance(self, distribution: Distribution) -> float:
        return distribution.get_integral_tolerance()

    def create_scorer(self, distribution: Distribution, rng: np.random.Generator) -> Scorer:
        total_factors = [
            distribution.compute_integral_factors(axis, np.array([np.inf]))
            for axis in range(distribution.dimension)
        ]
        positive_mass = (1 + np.prod(total_factors, axis=0).sum()) / 2
        return BoxScorer(distribution.compute_integral_factors, positive_mass)


class SobolScoring(_ScoringSettings):
    """PE = L* + E[|μ| 1{sgn F ≠ sgn μ}], on scrambled Sobol points."""

    kind: Literal["sobol"]
    points: Annotated[Integer, Field(ge=16, le=MAX_SOBOL_POINTS)] = 2**16

    def get_tolerance(self, distribution: Distribution) -> float:
        """Return the error that all replicates share. The error of the points averages out."""
        return distribution.bayes_error()[1]

    def create_scorer(self, distribution: Distribution, rng: np.random.Generator) -> PointScorer:
        points = distribution.make_point_set(self.points, rng)
        return PointScorer(points, points.weights * points.mean, distribution.bayes_error()[0])


class AutoScoring(_ScoringSettings):
    kind: Literal["auto"]


ResolvedScoring = ExactScoring | SobolScoring
Scoring = Annotated[AutoScoring | ExactScoring | SobolScoring, KIND_DISCRIMINATOR, KIND_SHORTHAND]
