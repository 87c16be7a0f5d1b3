"""Conversion of a library's trees, which are linked nodes, to our sequences of splits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting import Ensemble, Trees
from simcli.boosting.trees.tree import create_constant_trees

# Subtracted from F if a library breaks a tie in favour of the first class. It exceeds the rounding
# error of a sum of votes, is below any real margin, and is exact beside up to 2 million unit votes.
TIE_OFFSET = 2.0**-32
# Exact scoring processes all earlier boxes again in each segment, so segments are long.
MAX_SEGMENT_SPLITS = 2**19
MAX_SEGMENT_ROUNDS = 2**15


class Nodes(NamedTuple):
    """One tree, as arrays of shape (nodes,). The root is first, and a child follows its parent."""

    left: Ints  # negative for a leaf
    right: Ints  # the child for feature values above the threshold
    feature: Ints
    threshold: Floats
    value: Floats


def create_leaf(value: float) -> Nodes:
    return Nodes(*np.array([[-1], [-1], [0]]), *np.array([[np.inf], [value]]))


class Link(NamedTuple):
    """The map from F to the library's probability estimate p̂."""

    is_vote: bool = False  # whether F / total is 2p̂ − 1, rather than half the log-odds
    totals: Floats | None = None  # by round, the sum of the trees' weights, if the library averages
    offset: float = TIE_OFFSET  # subtracted from F, so that the library predicts +1 where F ≥ 0

    def to_log_odds(self, F: Floats, rounds: Ints) -> Floats:
        """Convert F, of shape (len(rounds), points). `rounds` count from 1."""
        F = F + self.offset
        if self.totals is not None:
            F /= self.totals.take(rounds - 1, mode="clip")[:, None]
        with np.errstate(divide="ignore"):
            return 2 * (np.arctanh(F.clip(-1, 1)) if self.is_vote else F)


@dataclass(frozen=True, eq=False, repr=False)
class ImportedEnsemble(Ensemble):
    """A segment of a library's trees."""

    link: Link = field(default_factory=Link)


class ImportedModel(NamedTuple):
    """A fitted ensemble, converted tree by tree. F is `intercept` plus the sum of the leaves."""

    tree_count: int
    get_nodes: Callable[[int], Nodes]  # by tree index
    max_splits: int  # in one tree
    link: Link
    intercept: float = 0.0
    to_cuts: Callable[[Floats], Floats] = np.asarray  # from thresholds to cuts for float64 X

    def iter_segments(self, d: int, round_count: int | None = None) -> Iterator[ImportedEnsemble]:
        """Yield a path of `round_count` rounds, by default one per tree. Further rounds add 0."""
        round_count = round_count or self.tree_count
        split_count = max(self.max_splits, 1)
        segment_length = min(max(MAX_SEGMENT_SPLITS // split_count, 1), MAX_SEGMENT_ROUNDS)
        for start in range(0, round_count, segment_length):
            stop = min(start + segment_length, round_count)
            nodes = [self.get_nodes(t) for t in range(start, min(stop, self.tree_count))]
            nodes += [create_leaf(0.0)] * (stop - start - len(nodes))
            trees = _convert_to_splits(nodes, split_count, self.to_cuts)
            if start == 0:
                trees.values[0] += self.intercept - self.link.offset
            fields: dict[str, Any] = {"round_offset": start, "link": self.link}
            if self.tree_count < round_count and self.tree_count <= stop:
                fields |= {"ended_round": self.tree_count, "ended_by": "stopped early"}
            unknown = np.full(stop - start, np.nan)
            yield ImportedEnsemble(unknown, unknown, trees, d, **fields)


def _convert_to_splits(
    forest: list[Nodes], split_count: int, to_cuts: Callable[[Floats], Floats]
) -> Trees:
    """The right child of split s is leaf s + 1, and a left child keeps its parent's leaf index."""
    left, right, feature, threshold, value = map(np.concatenate, zip(*forest, strict=True))
    roots = np.cumsum([0, *(len(nodes.left) for nodes in forest[:-1])])
    internal = np.flatnonzero(left >= 0)
    # By internal node: its tree, its split in that tree, and its children among all the nodes.
    tree = roots.searchsorted(internal, side="right") - 1
    split = np.arange(len(internal)) - internal.searchsorted(roots)[tree]
    left = left[internal] + roots[tree]
    right = right[internal] + roots[tree]

    leaf_index = np.zeros(len(value), np.int32)
    leaf_index[right] = split + 1
    ancestor = np.arange(len(value))
    ancestor[left] = internal
    while (ancestor[ancestor] != ancestor).any():  # pointer jumping up each chain of left children
        ancestor = ancestor[ancestor]
    leaf_index = leaf_index[ancestor]

    trees = create_constant_trees(len(forest), split_count)
    trees.parents[tree, split] = leaf_index[internal]
    trees.features[tree, split] = feature[internal]
    trees.cuts[tree, split] = to_cuts(threshold[internal])
    trees.values[:] = 0.0
    trees.values[:, 0] = value[roots]
    is_leaf = np.ones(len(value), bool)
    is_leaf[internal] = False
    for children in (left, right):
        mask = is_leaf[children]
        trees.values[tree[mask], leaf_index[children[mask]]] = value[children[mask]]
    return trees


def convert_inclusive_thresholds(thresholds: Floats) -> Floats:
    """Return the cuts with x ≤ cut exactly where float32(x) ≤ threshold."""
    low = thresholds.astype(np.float32)
    low = np.where(low > thresholds, np.nextafter(low, np.float32(-np.inf)), low)
    midpoint = (low.astype(float) + np.nextafter(low, np.float32(np.inf))) / 2
    rounds_down = midpoint.astype(np.float32) == low
    return np.asarray(np.where(rounds_down, midpoint, np.nextafter(midpoint, -np.inf)))


def convert_strict_thresholds(thresholds: Floats) -> Floats:
    """Return the cuts with x ≤ cut exactly where float32(x) < threshold."""
    return convert_inclusive_thresholds(np.nextafter(thresholds.astype(float), -np.inf))
