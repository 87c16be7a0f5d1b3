"""Every hypothesis is a small tree, stored as the sequence of its splits.

All points start in leaf 0. Split s moves those points of leaf `parents[s]` whose feature
`features[s]` exceeds `cuts[s]` to the new leaf s + 1, and leaf l adds `values[l]` to F. An unused
split has an infinite cut. Points are passed as `columns`, of shape (d, n).

A weak learner writes the values ±1, and its booster scales them to ±α.
"""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.jit import inline_kernel, no_alloc_kernel

BLOCK_SIZE = 1024  # points that stay in the L1 cache while every round passes over them
LEAF_SENTINEL = 1e300  # times l + 1, it marks the points of leaf l: no leaf has such a value


class Trees(NamedTuple):
    """One tree, or, with a leading axis on every field, one tree per round."""

    parents: Ints  # (splits,): the leaf that each split divides
    features: Ints  # (splits,): the feature that it tests
    cuts: Floats  # (splits,): its threshold
    values: Floats  # (splits + 1,): what each leaf adds to F


def create_constant_trees(round_count: int, split_count: int) -> Trees:
    """Allocate trees that predict +1, with `split_count` unused splits each."""
    parents, features = np.zeros((2, round_count, split_count), np.int32)
    cuts = np.full(parents.shape, np.inf)
    return Trees(parents, features, cuts, np.ones((round_count, split_count + 1)))


def renumber_features(trees: Trees) -> tuple[Ints, Trees]:
    """Return the features in use, always including 0, and trees that index into that array."""
    used_features = np.union1d(trees.features[trees.cuts < np.inf], 0)
    features = np.searchsorted(used_features, trees.features) * (trees.cuts < np.inf)
    return used_features, trees._replace(features=features.astype(np.int32))


@inline_kernel
def get_tree(trees: Trees, t: int) -> Trees:
    return Trees(trees.parents[t], trees.features[t], trees.cuts[t], trees.values[t])


@inline_kernel
def compute_midpoint(low: float, high: float) -> float:
    """Return a cut with low ≤ cut < high, even for adjacent doubles; infinite if `high` is."""
    midpoint = low / 2 + high / 2
    return midpoint if low <= midpoint < high or high == math.inf else low


@inline_kernel
def scale_leaves(tree: Trees, alpha: float) -> None:
    for leaf in range(len(tree.values)):
        tree.values[leaf] *= alpha


@inline_kernel
def prune_tree(tree: Trees) -> None:
    """Mark the splits that change no prediction as unused, since they would slow scoring."""
    for split in range(len(tree.cuts) - 1, -1, -1):
        parent = tree.parents[split]
        if tree.values[parent] != tree.values[split + 1]:
            continue
        has_child_split = False
        for later_split in range(split + 1, len(tree.cuts)):
            leaf = tree.parents[later_split]
            is_child = (leaf == parent) | (leaf == split + 1)
            has_child_split |= is_child & (tree.cuts[later_split] < math.inf)
        if not has_child_split:
            tree.cuts[split] = math.inf


@inline_kernel
def evaluate_tree(tree: Trees, columns: Floats, start: int, f: Floats, last_splits: Ints) -> None:
    """Set f[i] to the tree's value at point `start` + i. `last_splits` is scratch, one per leaf.

    Each split is one branchless pass, which is faster than traversing a small tree. Until the last
    split of its leaf, a point holds that leaf's sentinel instead of a value.
    """
    for split in range(len(tree.cuts)):
        last_splits[split + 1] = split
        if split == 0 or tree.cuts[split] < math.inf:
            last_splits[tree.parents[split]] = split
    for split in range(len(tree.cuts)):
        x = columns[tree.features[split], start:]
        cut = tree.cuts[split]
        parent = tree.parents[split]
        sentinel = LEAF_SENTINEL * (parent + 1)
        child = split + 1
        low = tree.values[parent] if last_splits[parent] == split else sentinel
        high = tree.values[child] if last_splits[child] == split else LEAF_SENTINEL * (child + 1)
        if split == 0:
            for i in range(len(f)):
                f[i] = high if x[i] > cut else low
        elif cut < math.inf:
            for i in range(len(f)):
                old_value = f[i]
                new_value = high if x[i] > cut else low
                f[i] = new_value if old_value == sentinel else old_value


@inline_kernel
def add_values(f: Floats, F: Floats, masses: Ints) -> int:
    """Add f to the start of F, and return the sum of the `masses` of those points with F ≥ 0."""
    positive_mass = 0
    for i in range(len(f)):
        score = F[i] + f[i]
        F[i] = score
        positive_mass += masses[i] if score >= 0 else 0
    return positive_mass


@no_alloc_kernel
def add_trees(
    trees: Trees, columns: Floats, F: Floats, masses: Ints, totals: Ints, f: Floats, scratch: Ints
) -> None:
    """Add each tree t to F (n,), and then to `totals[t]` the `masses` of the points with F ≥ 0.

    f is a buffer for one block of points, and `scratch` has one element per leaf.
    """
    for start in range(0, len(F), len(f)):
        block_f = f[: len(F) - start]
        for t in range(len(totals)):
            evaluate_tree(get_tree(trees, t), columns, start, block_f, scratch)
            totals[t] += add_values(block_f, F[start:], masses[start:])
