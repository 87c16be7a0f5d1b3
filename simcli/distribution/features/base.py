"""The interface of a distribution of X, whose defaults implement uniform features."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from simcli.arrays import Floats
from simcli.distribution.numerics.optimize import PointFunction
from simcli.distribution.numerics.unit_cube import clip_to_interior
from simcli.distribution.user_function import Axes, UserFunction
from simcli.schema import SettingsModel


class FeatureDistribution:
    """The distribution of X, in three representations. This base class is uniform on the cube.

    Random samples come from `draw_columns`.

    Weighted points: a Sobol point goes through `map_to_proposal`, which acts on its coordinates
    jointly, and `transform_marginals`, which maps each one separately. Weighted by
    `compute_weights`, the points then follow the distribution.

    A change of variables, for quadrature: `map_t_to_x` is an increasing map from each t in [0, 1]
    to a coordinate x, chosen so that the density of t is bounded and cheap to evaluate.

    `columns` and `t` have shape (axis, n), and `axes` gives the axis of each row.
    """

    density: UserFunction | None = None  # the user's density; without one, weights are equal
    is_on_cube = True  # whether X lies in [0, 1]^d
    coupled_axes: tuple[int, ...] = ()  # the axes that `map_to_proposal` needs together
    # Uniform numbers before a point's coordinates: 0, or 2 (a mixture component, and thinning).
    auxiliary_count = 0
    max_weight = 1.0  # a bound on `compute_weights`
    oversampling = 1  # candidates generated for each point that thinning retains
    relative_cost = 1.0  # the time to generate a candidate, relative to a uniform point

    def draw_columns(self, n: int, streams: Sequence[np.random.Generator]) -> Floats:
        """Draw `n` points. Coordinate j, from 1, uses `streams[j]`; all else uses `streams[0]`."""
        columns = np.empty((len(streams) - 1, n))
        for row, stream in zip(columns, streams[1:], strict=True):
            stream.random(out=row)
        return self.transform_marginals(clip_to_interior(columns))

    def map_to_proposal(
        self, uniforms: Floats, axes: Sequence[int], fixed_axis: int | None = None
    ) -> Floats:
        """Map `uniforms` (auxiliary_count + axis, n) to columns, leaving `fixed_axis` unchanged."""
        return uniforms

    def compute_proposal_ratio(self, columns: Floats, fixed_axis: int) -> Floats | float:
        """Return the proposal density over that given `fixed_axis`, at `columns` (coupled, n)."""
        return 1.0

    def transform_marginals(self, columns: Floats, axes: Axes = None) -> Floats:
        """Apply each axis's quantile function, in place."""
        return columns

    def compute_weights(self, columns: Floats, axes: Axes = None) -> Floats:
        """Return importance weights (n,), whose mean is near 1."""
        return np.ones(columns.shape[1])

    def compute_nodes_1d(
        self, levels: Floats, generate_points: Callable[[], Floats]
    ) -> tuple[Floats, Floats]:
        """In d = 1, return the quantiles (1, n) at the probabilities `levels`, and their weights.

        `generate_points` returns Sobol points that follow the distribution.
        """
        return self.transform_marginals(levels[None]), np.ones(len(levels))

    def compute_extent(self, dimension: int) -> Floats:
        """Return the bounds (dimension, 2) of a box that contains nearly all the mass."""
        return np.tile([0.0, 1.0], (dimension, 1))

    def evaluate_events(self, columns: Floats, axes: Sequence[int]) -> list[Floats]:
        """Evaluate functions that are 0 where the density has a jump, a kink or a narrow peak."""
        return self.density.evaluate_events(columns, axes) if self.density else []

    def bound_rounding_error(self, function: PointFunction, axes: tuple[int, ...]) -> float:
        """Return a bound on E|function(X) - function(X rounded to a double)|."""
        return 0.0

    def map_t_to_x(self, t: Floats, axes: Sequence[int]) -> Floats:
        return t

    def map_x_to_t(self, x: Floats, axis: int) -> Floats:
        """Invert `map_t_to_x` for values `x` (n,) on one `axis`."""
        return x

    def compute_t_density(self, t: Floats, axes: Sequence[int]) -> Floats:
        """Return the density (n,) of t, up to a constant factor near 1."""
        return np.ones(t.shape[1])


class UniformSettings(SettingsModel):
    kind: Literal["uniform"] = "uniform"

    def build_features(self, config: Mapping[str, Any]) -> FeatureDistribution:
        """`config` has all the keys of `distribution`, such as `dimension` and `parameters`."""
        return FeatureDistribution()
