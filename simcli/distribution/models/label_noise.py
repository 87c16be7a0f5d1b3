"""Label noise: any joint distribution, with each label flipped independently."""

from collections.abc import Sequence
from functools import cached_property
from typing import override

import numpy as np

from simcli.arrays import Floats
from simcli.distribution.models.base import JointDistribution, JumpPlane, LogOddsFunction, Verdict
from simcli.distribution.user_function import Axes
from simcli.formula.functions import expit


class NoisyDistribution(JointDistribution):
    """The distribution `clean`, with each label flipped with probability `noise_rate`."""

    def __init__(self, clean: JointDistribution, noise_rate: float) -> None:
        self.clean = clean
        self.noise_rate = noise_rate
        self.features = clean.features
        self.axes = clean.axes
        self.is_opaque = clean.is_opaque

    def _transform_probability(self, p: Floats) -> Floats:
        return self.noise_rate + (1 - 2 * self.noise_rate) * p

    def _transform_log_odds(self, log_odds: Floats) -> Floats:
        with np.errstate(over="ignore"):
            positive = self._transform_probability(expit(log_odds))
            return np.log(positive / self._transform_probability(expit(-log_odds)))

    @override
    def compute_log_odds(self, columns: Floats, axes: Axes = None) -> Floats:
        return self._transform_log_odds(self.clean.compute_log_odds(columns, axes))

    @override
    def compute_probability(self, columns: Floats, axes: Axes = None) -> Floats:
        return self._transform_probability(self.clean.compute_probability(columns, axes))

    @override
    def compute_mean(self, columns: Floats, axes: Axes = None) -> Floats:
        return (1 - 2 * self.noise_rate) * self.clean.compute_mean(columns, axes)

    @override
    def evaluate_events(self, columns: Floats, axes: Sequence[int]) -> list[Floats]:
        return self.clean.evaluate_events(columns, axes)

    @override
    def reduce_dimension(self) -> JointDistribution:
        return NoisyDistribution(self.clean.reduce_dimension(), self.noise_rate)

    @override
    def bound_rounding_error(self, g: LogOddsFunction) -> float:
        return self.clean.bound_rounding_error(lambda values: g(self._transform_log_odds(values)))

    @property
    @override
    def has_jumps(self) -> bool:  # type: ignore[override]
        return self.clean.has_jumps

    @property
    @override
    def jump_planes(self) -> Sequence[JumpPlane]:  # type: ignore[override]
        return self.clean.jump_planes

    @cached_property
    @override
    def continuity(self) -> Verdict:  # type: ignore[override]
        """Noise keeps the log-odds finite, so it is continuous exactly where p is."""
        is_clean_continuous = self.clean.is_continuous or self.clean.continuity.verdict == "holds"
        if is_clean_continuous or self.noise_rate == 0.5:
            return Verdict("holds", "p is continuous, and label noise bounds it away from 0 and 1")
        if self.has_jumps:
            return Verdict("fails", "p jumps, and so does the log-odds")
        return Verdict("unknown", "the log-odds is finite; no jump was found, but p may have one")
