"""Root-to-leaf evaluation of large trees: a point costs the depth, not the number of splits."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting.trees.tree import BLOCK_SIZE, Trees, get_tree
from simcli.jit import allocate_records, inline_kernel, no_alloc_kernel

MIN_TRAVERSAL_SPLITS = 128  # from here on, traversal is faster than one pass per split


def add_large_trees(trees: Trees, columns: Floats, F: Floats, masses: Ints, totals: Ints) -> None:
    """Compute the same bits as `add_trees`, by traversal."""
    size = trees.cuts.shape[1]
    nodes = allocate_records(size, cut=np.float64, feature=np.int64, low=np.int32, high=np.int32)
    scratch = np.empty(size + 1, np.int32), *np.empty((2, BLOCK_SIZE + 1), np.int32)
    _traverse_trees(trees, columns, F, masses, totals, nodes, *scratch)


def iter_large_stages(trees: Trees, columns: Floats, F: Floats, rounds: Ints) -> Iterator[Floats]:
    """Implement `Ensemble.iter_staged_scores` by traversal."""
    zero_masses = np.zeros(len(F), np.int64)
    for start, stop in zip([0, *(rounds + 1)], [*(rounds + 1), None], strict=True):
        batch = Trees._make(array[start:stop] for array in trees)
        add_large_trees(batch, columns, F, zero_masses, np.zeros(len(batch.cuts), np.int64))
        if stop is not None:
            yield F[None].copy()


@inline_kernel
def _link_nodes(tree: Trees, nodes: Any, subtree_roots: Ints) -> int:
    """Fill `nodes`, one record per split, and return the root. `subtree_roots` is scratch by leaf.

    The root and the children `low` and `high` are *links*: a split's index, or −1 − leaf.
    """
    for leaf in range(len(subtree_roots)):
        subtree_roots[leaf] = -1 - leaf
    for split in range(len(tree.cuts) - 1, -1, -1):
        if tree.cuts[split] < math.inf:
            node = nodes[split]
            parent = tree.parents[split]
            node.cut = tree.cuts[split]
            node.feature = tree.features[split]
            node.low = subtree_roots[parent]
            node.high = subtree_roots[split + 1]
            subtree_roots[parent] = split
    return int(subtree_roots[0])


@inline_kernel
def _find_leaves(
    nodes: Any, columns: Floats, start: int, size: int, links: Ints, active_points: Ints
) -> None:
    """Advance the `links` of `size` points from `start` to their leaves.

    All `active_points` (scratch) descend one level at a time, so that no step waits for another.
    """
    active_count = size if links[0] >= 0 else 0
    for k in range(active_count):
        active_points[k] = k
    while active_count:
        remaining_count = 0
        for k in range(active_count):
            i = np.uint32(active_points[k])
            node = nodes[np.uint32(links[i])]
            x = columns[np.uint64(node.feature), np.uint64(start + i)]
            child = node.low + (node.high - node.low) * (x > node.cut)
            links[i] = child
            active_points[np.uint32(remaining_count)] = i
            remaining_count += child >= 0
        active_count = remaining_count


@no_alloc_kernel
def _traverse_trees(
    trees: Trees,
    columns: Floats,
    F: Floats,
    masses: Ints,
    totals: Ints,
    nodes: Any,
    subtree_roots: Ints,
    links: Ints,
    active_points: Ints,
) -> None:
    for t in range(len(totals)):
        tree = get_tree(trees, t)
        root = _link_nodes(tree, nodes, subtree_roots)
        for start in range(0, len(F), BLOCK_SIZE):
            size = min(BLOCK_SIZE, len(F) - start)
            links[:] = root
            _find_leaves(nodes, columns, start, size, links, active_points)
            for i in range(size):
                score = F[start + i] + tree.values[-1 - links[i]]
                F[start + i] = score
                totals[t] += masses[start + i] * (score >= 0)
