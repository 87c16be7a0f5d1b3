"""The output of a routing problem: a flow, stored as paths, and bounds on C*."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.jit import inline_kernel, no_alloc_kernel
from simcli.routing.network import Network

# Edge visits per kernel call. They take a fraction of a second, after which Ctrl-C is handled.
MAX_BATCH_WORK = 4_000_000


class Flow(NamedTuple):
    """Paths that divide each pair's demand, grouped by pair in a two-level CSR layout."""

    pair_offsets: Ints  # (pairs + 1,): pair i has paths pair_offsets[i]:pair_offsets[i + 1]
    path_offsets: Ints  # (paths + 1,): path p is edges[path_offsets[p]:path_offsets[p + 1]]
    edges: Ints  # all paths concatenated, each from its target back to its source
    amounts: Floats  # (paths,)

    @classmethod
    def from_paths(
        cls, pairs: Ints, path_offsets: Ints, edges: Ints, paths: Ints, amounts: Floats
    ) -> Self:
        """Gather `paths` from (`path_offsets`, `edges`). `pairs` and `amounts` align with them."""
        order = np.argsort(pairs, kind="stable")
        hop_counts = np.diff(path_offsets)[paths[order]]
        new_offsets = compute_offsets(hop_counts)
        shifts = path_offsets[paths[order]] - new_offsets[:-1]
        indices = np.arange(new_offsets[-1]) + np.repeat(shifts, hop_counts)
        return cls(compute_offsets(np.bincount(pairs)), new_offsets, edges[indices], amounts[order])

    @property
    def path_pairs(self) -> Ints:
        """The pair index of each path."""
        return np.repeat(np.arange(len(self.pair_offsets) - 1), np.diff(self.pair_offsets))

    def compute_loads(self, network: Network) -> Floats:
        loads = np.zeros(network.edge_count)
        _accumulate_loads(self, loads)
        return loads

    def compute_congestion(self, network: Network) -> float:
        return float((self.compute_loads(network) / network.capacities).max())

    def select_paths(self, paths: Ints, amounts: Floats) -> Self:
        """Return the flow of `amounts` on `paths`, which must include a path of every pair."""
        pairs = self.path_pairs[paths]
        return self.from_paths(pairs, self.path_offsets, self.edges, paths, amounts)

    def add_paths(self, other: Flow, paths: Ints) -> Self:
        """Return a new flow with all of these paths, and the `paths` of `other`."""
        pairs = np.concatenate([self.path_pairs, other.path_pairs[paths]])
        offsets = np.concatenate([self.path_offsets, other.path_offsets[1:] + len(self.edges)])
        edges = np.concatenate([self.edges, other.edges])
        amounts = np.concatenate([self.amounts, other.amounts[paths]])
        paths = np.concatenate([np.arange(len(self.amounts)), paths + len(self.amounts)])
        return self.from_paths(pairs, offsets, edges, paths, amounts)

    def compute_path_lengths(self, edge_lengths: Floats) -> Floats:
        lengths = np.empty(len(self.amounts))
        _fill_path_lengths(self, edge_lengths, lengths)
        return lengths

    def compute_min_lengths(self, edge_lengths: Floats) -> Floats:
        """Return the length of each pair's shortest path in this flow."""
        return np.minimum.reduceat(self.compute_path_lengths(edge_lengths), self.pair_offsets[:-1])

    def batch_multipath_pairs(self) -> list[Ints]:
        """Return the pairs that have several paths, in batches of about `MAX_BATCH_WORK` edges."""
        pairs = np.flatnonzero(np.diff(self.pair_offsets) > 1)
        return np.array_split(pairs, 1 + len(self.edges) // MAX_BATCH_WORK)

    def traverse_path(self, path: int, source: int, network: Network) -> tuple[list[int], Ints]:
        """Return the nodes and the edges of `path`, in order from `source`."""
        nodes = [source]
        edges = self.edges[self.path_offsets[path] : self.path_offsets[path + 1]][::-1]
        for tail, head in network.endpoints[edges].tolist():
            nodes.append(head if tail == nodes[-1] else tail)
        return nodes, edges


@inline_kernel
def add_path_load(flow: Flow, path: int, amount: float, loads: Floats) -> None:
    for edge in flow.edges[flow.path_offsets[path] : flow.path_offsets[path + 1]]:
        loads[edge] += amount


@inline_kernel
def sum_lengths(edges: Ints, edge_lengths: Floats) -> float:
    length = 0.0
    for edge in edges:
        length += edge_lengths[edge]
    return length


@no_alloc_kernel
def _accumulate_loads(flow: Flow, loads: Floats) -> None:
    for path in range(len(flow.amounts)):
        add_path_load(flow, path, flow.amounts[path], loads)


@no_alloc_kernel
def _fill_path_lengths(flow: Flow, edge_lengths: Floats, out: Floats) -> None:
    offsets = flow.path_offsets
    for path in range(len(out)):
        out[path] = sum_lengths(flow.edges[offsets[path] : offsets[path + 1]], edge_lengths)


@dataclass(frozen=True)
class Solution:
    """A flow, and the bounds lower_bound <= C* <= congestion after each recorded round."""

    flow: Flow
    loads: Floats  # (edges,)
    rounds: Ints  # (recorded rounds,), as are the fields below
    lower_bound: Floats
    congestion: Floats
    average_gain: Floats | None = None  # of the `experts` method only


def compute_offsets(sizes: Ints) -> Ints:
    """Return the len(sizes) + 1 boundaries of consecutive groups of these `sizes`."""
    return np.concatenate([[0], np.cumsum(sizes)])
