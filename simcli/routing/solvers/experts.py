"""The `experts` method: multiplicative weights for T = ceil(k ln m / epsilon^2) rounds.

There are m edges of unit capacity and a total demand of k. Each edge has a weight, which the
lecture calls its toll. In each round every pair takes a shortest path under the weights, and each
weight is multiplied by (1 + epsilon)^(load / k). The result is the average of the routings. A
round's gain, the routing's length under weights that sum to 1, is a lower bound on C*.

Most rounds repeat earlier paths, so paths are counted in a trie. Row i is the root of pair i, and
each further row extends its parent's path by one edge, from the target towards the source. If new
paths keep appearing, as on a large grid, the trie would exhaust the memory. So each time it grows
by `EPOCH_ROWS`, it samples half as many of each pair's rounds, and counts each twice as much. The
loads and the bounds always include every round.
"""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.jit import inline_kernel, kernel
from simcli.jit.math import compute_log, exp
from simcli.round_grid import get_recorded_rounds
from simcli.routing.flow import MAX_BATCH_WORK, Flow, Solution, compute_offsets
from simcli.routing.network import Demands, Network
from simcli.routing.shortest_paths import PathSearch, build_search, grow_tree

EDGE, PARENT, SIBLING, CHILD = range(4)  # the columns of the trie
COUNT = CHILD  # a complete path has no child, so that column counts its rounds
EPOCH_ROWS = 2**20  # 16 MB
EPOCH_ROWS_PER_PAIR = 100  # in addition, so that each of many pairs can store a few paths
MIN_EXPONENT = -600.0  # keeps weights positive, since edges of length 0 allow arbitrary detours
# Its multiples are equidistributed modulo 1, so sampling cannot alias with a cycle of routings.
INVERSE_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


def compute_round_count(total_demand: float, edge_count: int, epsilon: float) -> int:
    return max(1, math.ceil(total_demand * math.log(edge_count) / epsilon**2))


def compute_congestion_bound(average_gain: Floats, epsilon: float) -> Floats:
    """Return Claim 2's upper bound on the congestion after T rounds."""
    return (average_gain + epsilon) * epsilon / math.log1p(epsilon)


class ExpertsState(NamedTuple):
    demands: Floats  # (pairs,)
    rate: float  # an edge's weight is proportional to exp(rate * load)
    loads: Floats  # (edges,), summed over the rounds so far
    trie: Ints  # (allocated rows, 4)


def solve_by_experts(network: Network, demands: Demands, epsilon: float) -> Solution:
    search = build_search(network, demands)
    total_demand = demands.amounts.sum()
    round_count = compute_round_count(total_demand, network.edge_count, epsilon)
    loads = np.zeros(network.edge_count)
    row_count = demands.pair_count
    trie = np.zeros((row_count, 4), np.int32)
    state = ExpertsState(demands.amounts, compute_log(1 + epsilon) / total_demand, loads, trie)
    max_new_rows = demands.pair_count * network.node_count  # per round
    round_work = len(search.sources) * len(search.forward.arc_heads) + max_new_rows
    rounds = get_recorded_rounds(round_count)
    round_index = 0
    max_gain = 0.0
    gain_sum = 0.0
    records = []
    for stop in rounds.tolist():
        while round_index < stop:
            gains = np.empty(min(stop - round_index, max(1, MAX_BATCH_WORK // round_work)))
            state = _reserve_rows(state, row_count, len(gains) * max_new_rows)
            stride = 2 ** (row_count // (EPOCH_ROWS + EPOCH_ROWS_PER_PAIR * demands.pair_count))
            row_count = _run_rounds(state, search, round_index, gains, row_count, stride)
            round_index += len(gains)
            max_gain = max(max_gain, gains.max())
            gain_sum += gains.sum()
        records.append((max_gain, loads.max() / round_index, gain_sum / round_index))
    lower, upper, mean_gains = np.array(records).T
    flow = _build_average_flow(state.trie[:row_count], demands)
    return Solution(flow, loads / round_count, rounds, np.minimum(lower, upper), upper, mean_gains)


def _reserve_rows(state: ExpertsState, row_count: int, extra_rows: int) -> ExpertsState:
    """Return `state` with space in the trie for `extra_rows` after the `row_count` in use."""
    if row_count + extra_rows <= len(state.trie):
        return state
    trie = np.zeros((2 * row_count + extra_rows, 4), np.int32)  # only written pages take memory
    trie[:row_count] = state.trie[:row_count]
    return state._replace(trie=trie)


@kernel
def _run_rounds(
    state: ExpertsState, search: PathSearch, start: int, gains: Floats, row_count: int, stride: int
) -> int:
    """Fill `gains` by running rounds from index `start`, and return the trie's new `row_count`.

    The trie samples one in `stride` of each pair's rounds.
    """
    tree = search.forward
    loads = state.loads
    weights = np.empty(len(loads))
    for offset in range(len(gains)):
        max_load = 0.0
        for load in loads:  # numba's array max is slower, since it checks for NaN
            max_load = max(max_load, load)
        weight_sum = 0.0
        for edge in range(len(loads)):
            weights[edge] = exp(max(state.rate * (loads[edge] - max_load), MIN_EXPONENT))
            weight_sum += weights[edge]
        gain = 0.0
        for group in range(len(search.sources)):
            grow_tree(search, weights, group)
            for index in range(search.group_offsets[group], search.group_offsets[group + 1]):
                pair = search.pairs[index]
                row = pair
                node = search.targets[pair]
                gain += state.demands[pair] * tree.distances[node]
                phase = (start + offset + pair) * INVERSE_GOLDEN_RATIO
                is_sampled = stride == 1 or phase % 1 * stride < 1
                while node != search.sources[group]:
                    edge = tree.parent_edges[node]
                    loads[edge] += state.demands[pair]
                    node = tree.endpoint_sums[edge] - node
                    if is_sampled:
                        row, row_count = _find_or_add_child(state.trie, row, edge, row_count)
                if is_sampled:
                    state.trie[row, COUNT] += stride
        gains[offset] = gain / weight_sum
    return row_count


@inline_kernel
def _find_or_add_child(trie: Ints, row: int, edge: int, row_count: int) -> tuple[int, int]:
    """Return the row that extends `row` by `edge`, and the new number of rows in use."""
    child = trie[row, CHILD]
    while child and trie[child, EDGE] != edge:
        child = trie[child, SIBLING]
    if child:
        return child, row_count
    trie[row_count, EDGE] = edge
    trie[row_count, PARENT] = row
    trie[row_count, SIBLING] = trie[row, CHILD]
    trie[row, CHILD] = row_count
    return row_count, row_count + 1


def _build_average_flow(trie: Ints, demands: Demands) -> Flow:
    """Read all paths of `trie` together, from the leaves to the roots, one level at a time."""
    is_leaf = np.ones(len(trie), bool)
    is_leaf[trie[demands.pair_count :, PARENT]] = False
    leaves = np.flatnonzero(is_leaf)
    rows = leaves.copy()  # at the end these are the roots, which are the pair indices
    levels = []
    hop_counts = np.zeros(len(leaves), np.int64)
    while (is_active := rows >= demands.pair_count).any():
        levels.append(trie[rows[is_active], EDGE])
        rows[is_active] = trie[rows[is_active], PARENT]
        hop_counts += is_active
    offsets = compute_offsets(hop_counts)
    edges = np.empty(hop_counts.sum(), np.uint32)
    for level, level_edges in enumerate(levels):
        edges[offsets[1:][hop_counts > level] - 1 - level] = level_edges
    counts = trie[leaves, COUNT]
    amounts = demands.amounts[rows] * counts / np.bincount(rows, counts)[rows]
    return Flow.from_paths(rows, offsets, edges, np.arange(len(leaves)), amounts)
