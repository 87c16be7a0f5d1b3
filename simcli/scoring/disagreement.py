"""The set on which a fit's label differs from the Bayes rule's, and the tally of several fits.

A set's mass is its integral of |μ| = |2p − 1|, which is the fit's excess error. The encoded sets of
the replicates give the excess error of their majority vote, without the distribution.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting import Ensemble
from simcli.classifiers import Segment
from simcli.distribution import Distribution
from simcli.scoring.values import IntervalEvaluator, PointEvaluator

SCRAMBLE_COUNT = 8  # their spread gives the integration error, which all replicates share
MAX_SCRAMBLE_SIZE = 2**11
MAX_COORDINATES = 2**24  # 128 MB
# Points are sorted by mass, and this many consecutive ones are stored with their mean mass.
GROUP_SIZE = 16


class IntervalEncoder:
    """In one dimension, encodes a set exactly, as the ends of its intervals.

    The position of x is the mass below it, so an interval's mass is its length.
    """

    def __init__(self, distribution: Distribution) -> None:
        self._distribution = distribution
        self._evaluator = IntervalEvaluator()

    def encode_segment(self, segment: Segment, round_indices: Ints) -> list[Floats]:
        """Return the increasing ends after each of `round_indices` of the next `segment`."""
        blocks = self._evaluator.evaluate_segment(segment, round_indices)
        labels = [row for F in blocks for row in F >= 0]
        if not labels:
            return []
        # The rule's panels end at the cuts and at the roots of μ, and so do the set's intervals.
        cuts = self._evaluator.columns[0, :-1]
        log_odds, weights, region_indices = self._distribution.build_gauss_rule(cuts)
        positions = np.append(0, np.cumsum(weights * np.abs(np.tanh(log_odds / 2))))
        masks = (is_positive[region_indices] != (log_odds >= 0) for is_positive in labels)
        return [positions[np.diff(mask, prepend=False, append=False)] for mask in masks]


class VotePoints(NamedTuple):
    """Sobol points that all replicates share, scramble after scramble."""

    columns: Floats  # (d, point)
    is_positive: Ints  # (point,), the Bayes rule's label
    group_masses: Floats  # (scramble × group,): the mass of one point in each group
    point_mass: float  # the maximum probability that one of all the points represents


def create_vote_points(distribution: Distribution, rng: np.random.Generator) -> VotePoints:
    size_limit = max(MAX_COORDINATES // (SCRAMBLE_COUNT * distribution.dimension), GROUP_SIZE)
    size = min(1 << (size_limit.bit_length() - 1), MAX_SCRAMBLE_SIZE)
    scrambles = [
        distribution.make_point_set(size, rng, refine_jumps=True) for _ in range(SCRAMBLE_COUNT)
    ]
    # Only extra points near a jump can make an incomplete group, and the lightest are negligible.
    retained_count = min(points.size for points in scrambles) // GROUP_SIZE * GROUP_SIZE
    columns = []
    labels = []
    masses = []
    for points in scrambles:
        point_masses = points.weights * np.abs(points.mean)
        order = point_masses.argsort(kind="stable")[-retained_count:]
        columns.append(points.get_columns()[:, order])
        labels.append(points.mean[order] >= 0)
        masses.append(point_masses[order].reshape(-1, GROUP_SIZE).mean(axis=1))
    point_mass = distribution.bound_point_mass(size) / SCRAMBLE_COUNT
    return VotePoints(np.hstack(columns), np.hstack(labels), np.hstack(masses), point_mass)


class PointEncoder:
    """Encodes a set as one bit for each of `points`."""

    def __init__(self, points: VotePoints) -> None:
        self._points = points
        self._evaluator = PointEvaluator(points.columns)

    def encode_segment(self, segment: Segment, round_indices: Ints) -> list[Ints]:
        """Return the packed bits after each of `round_indices` of the next `segment`."""
        if isinstance(segment, Ensemble):
            # For a few rounds at many points, this is faster than `evaluate_segment`.
            blocks = self._evaluator.evaluate_sum([segment], round_indices)
            labels = [row for F in blocks for row in F >= 0]
        else:  # `predict` gives its labels, which can differ from the sign of its log-odds
            X = self._points.columns.T
            labels = [segment.decision_function(X, int(index) + 1) >= 0 for index in round_indices]
        return [np.packbits(is_positive != self._points.is_positive) for is_positive in labels]


def tally_intervals(sets: Sequence[Floats]) -> Floats:
    """Return the mass that lies in exactly k of `sets`, as an array (1, k). That for k = 0 is 0."""
    ends = np.concatenate(sets)
    order = ends.argsort(kind="stable")
    counts = np.cumsum(1 - 2 * (order % 2))[:-1]  # each set alternates left and right ends
    masses = np.bincount(counts, np.diff(ends[order]), len(sets) + 1).astype(float)
    masses[0] = 0
    return masses[None, : len(sets) + 1]


def tally_points(sets: Ints, group_masses: Floats) -> Floats:
    """Return the mass in exactly k of `sets` (replicate, byte), as an array (scramble, k).

    That for k = 0 is 0, as in `tally_intervals`.
    """
    counts = np.zeros(8 * sets.shape[1], int)
    for bits in sets:
        counts += np.unpackbits(bits)
    masses = np.repeat(group_masses, GROUP_SIZE) * (counts > 0)
    scrambles = zip(np.split(counts, SCRAMBLE_COUNT), np.split(masses, SCRAMBLE_COUNT), strict=True)
    return np.array([np.bincount(*scramble, len(sets) + 1) for scramble in scrambles])
