"""The interfaces of a joint distribution of (X, Z), and of the config block that specifies one."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from simcli.arrays import Floats
from simcli.distribution.features.base import FeatureDistribution
from simcli.distribution.numerics.unit_cube import clip_to_interior
from simcli.distribution.user_function import Axes
from simcli.formula.functions import expit
from simcli.schema import SettingsModel

# An elementwise function g of the log-odds.
type LogOddsFunction = Callable[[Floats], Floats]


class Verdict(NamedTuple):
    """Whether one of Jiang's conditions holds, and why."""

    verdict: Literal["holds", "fails", "unknown"]
    reason: str


class JumpPlane(NamedTuple):
    """A plane perpendicular to `axis`, at `position` before `transform_marginals`."""

    axis: int
    position: float


class JointDistribution:
    """The joint distribution of X and a label Z = ±1.

    A subclass sets `features` and `axes`, defines `compute_log_odds`, and must be picklable.
    Samples, Sobol points and nodes then come from `features`. `Integrator` supplies the Bayes error
    with its tolerance, and the exact integrals that score a fit in d <= 2. The other members have
    defaults that suit a smooth log-odds.

    `columns` and `t` have shape (axis, n). An argument `axes` gives the axis of each row, in
    increasing order, and includes `self.axes`. Results have shape (n,).
    """

    features: FeatureDistribution
    axes: tuple[int, ...]  # those on which p or a joint density depends, from 0; never empty
    # Whether `evaluate_events` can miss a jump or a narrow peak, so that finer grids are needed.
    is_opaque = False
    may_have_poles = False  # whether the mean square of the log-odds can be infinite
    is_continuous = False  # whether p is known to be continuous
    has_jumps = False  # whether p is known to jump, which slows Sobol integration
    jump_planes: Sequence[JumpPlane] = ()  # the axis-aligned planes on which p jumps
    # Jiang's condition Ib, that the log-odds is continuous.
    continuity = Verdict("unknown", "the distribution does not declare a continuous log-odds")

    def compute_log_odds(self, columns: Floats, axes: Axes = None) -> Floats:
        """Return log(p/(1 - p)), which may be infinite."""
        raise NotImplementedError

    def compute_probability(self, columns: Floats, axes: Axes = None) -> Floats:
        """Return p = P(Z = 1 | X)."""
        with np.errstate(over="ignore"):
            return np.asarray(expit(self.compute_log_odds(columns, axes)))

    def compute_mean(self, columns: Floats, axes: Axes = None) -> Floats:
        """Return μ = E[Z | X] = 2p - 1."""
        return np.tanh(self.compute_log_odds(columns, axes) / 2)

    def evaluate_events(self, columns: Floats, axes: Sequence[int]) -> list[Floats]:
        """Evaluate functions that are 0 wherever the density, μ or |μ| is not smooth."""
        return [self.compute_log_odds(columns, axes), *self.features.evaluate_events(columns, axes)]

    def reduce_dimension(self) -> JointDistribution:
        """Return a distribution with an identically distributed log-odds, in the fewest variables.

        The Bayes error and every other expectation of the log-odds are integrated on it.
        """
        return self

    def bound_rounding_error(self, g: LogOddsFunction) -> float:
        """Return a bound on the mean change in g(log-odds) when X is rounded to a double."""
        return 0.0

    def make_weighted_points(self, uniforms: Floats) -> tuple[Floats, Floats]:
        """Map `uniforms` (auxiliary_count + axis, n) to columns, and weights with mean near 1."""
        columns = self.features.map_to_proposal(uniforms, self.axes)
        columns = self.features.transform_marginals(columns, self.axes)
        return columns, self.features.compute_weights(columns, self.axes)

    def compute_t_density_and_mean(self, t: Floats, axes: Sequence[int]) -> tuple[Floats, Floats]:
        """Return the density of the quadrature variables `t` of `features`, and μ there."""
        density = self.features.compute_t_density(t, axes)
        return density, self.compute_mean(self.features.map_t_to_x(t, axes), axes)

    def compute_t_log_odds(self, t: Floats) -> Floats:
        """Return the log-odds at `t`, whose rows are `self.axes`."""
        return self.compute_log_odds(self.features.map_t_to_x(t, self.axes), self.axes)

    def evaluate_t_events(self, t: Floats, axes: Sequence[int]) -> Floats:
        """Return `evaluate_events` at `t`, as an array (event, n)."""
        columns = self.features.map_t_to_x(clip_to_interior(t), axes)
        return np.array(self.evaluate_events(columns, axes))


class JointSettings(SettingsModel):
    """A block of `distribution` that replaces a formula and `features`."""

    config_key: ClassVar[str]

    def build_joint(self, config: Mapping[str, Any]) -> JointDistribution:
        """`config` has all the keys of `distribution`, such as `dimension` and `parameters`."""
        raise NotImplementedError
