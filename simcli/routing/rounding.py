"""Randomised rounding of a fractional flow to an unsplittable one, and repair by local search.

`routes` is an array of shape (pairs,) that holds the index of one of the flow's paths for each
pair. That path carries the pair's entire demand.
"""

from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.jit import kernel, no_alloc_kernel
from simcli.jit.math import exp, expm1
from simcli.routing.flow import MAX_BATCH_WORK, Flow, add_path_load
from simcli.routing.network import Demands, Network

REPAIR_BETA = 32.0  # an edge 2% below the maximum utilisation then has half the cost
REPAIR_SWEEPS = 50  # enough for doubled weights to exceed any such cost ratio: 2^50 > e^32
TIE_RATIO = 1 - 1e-9  # a larger ratio may differ from 1 only by rounding error in the loads
SAMPLING_WORK = 10  # sampling one route costs about this many edge visits


class RoundingResult(NamedTuple):
    congestions: Floats  # (roundings,)
    best_routes: Ints  # (pairs,): the first rounding with the minimum congestion
    mean_loads: Floats  # (edges,)


def sample_routes(flow: Flow, count: int, rng: np.random.Generator) -> Ints:
    """Return (count, pairs) independent routes, each chosen in proportion to its path's amount."""
    path_pairs = flow.path_pairs
    cumulative = np.cumsum(flow.amounts / np.bincount(path_pairs, flow.amounts)[path_pairs])
    pairs = np.arange(len(flow.pair_offsets) - 1)
    # Pair i's probabilities cover [i, i + 1), up to rounding error.
    paths = np.searchsorted(cumulative, pairs + rng.random((count, len(pairs))), side="right")
    return np.clip(paths, flow.pair_offsets[:-1], flow.pair_offsets[1:] - 1)


def round_flow(
    flow: Flow, network: Network, demands: Demands, count: int, rng: np.random.Generator
) -> RoundingResult:
    """Evaluate `count` independent roundings of `flow`."""
    pair_work = int(np.diff(flow.path_offsets).max() + SAMPLING_WORK)
    batch_size = max(1, MAX_BATCH_WORK // (network.edge_count + demands.pair_count * pair_work))
    congestions = np.empty(count)
    best_routes = flow.pair_offsets[:-1]
    min_congestion = np.inf
    load_sums = np.zeros(network.edge_count)
    for start in range(0, count, batch_size):
        batch = congestions[start : start + batch_size]
        routes = sample_routes(flow, len(batch), rng)
        _evaluate_routes(flow, network.capacities, demands.amounts, routes, batch, load_sums)
        if batch.min() < min_congestion:
            best_routes = routes[batch.argmin()].copy()
            min_congestion = batch.min()
    return RoundingResult(congestions, best_routes, mean_loads=load_sums / count)


@kernel
def _evaluate_routes(
    flow: Flow, capacities: Floats, demands: Floats, routes: Ints, out: Floats, load_sums: Floats
) -> None:
    """Write the congestion of each row of `routes` into `out`, and add its loads to `load_sums`."""
    loads = np.zeros(len(capacities))
    for rounding in range(len(out)):
        for pair in range(len(demands)):
            add_path_load(flow, routes[rounding, pair], demands[pair], loads)
        congestion = 0.0
        for edge in range(len(loads)):
            load_sums[edge] += loads[edge]
            congestion = max(congestion, loads[edge] / capacities[edge])
            loads[edge] = 0.0
        out[rounding] = congestion


def repair_routes(flow: Flow, network: Network, demands: Demands, routes: Ints) -> Flow:
    """Improve `routes` by local search over the paths of `flow`, and return the best flow found.

    Each move lowers sum(weight * exp(REPAIR_BETA * utilisation / congestion)). An edge's weight
    doubles after each sweep that leaves it a bottleneck, so that the search escapes local minima.
    """
    routes = routes.copy()
    best_flow = flow.select_paths(routes, demands.amounts)
    loads = best_flow.compute_loads(network)
    min_congestion = best_flow.compute_congestion(network)
    weights = np.ones(len(loads))
    batches = flow.batch_multipath_pairs()
    for _ in range(REPAIR_SWEEPS):
        rates = REPAIR_BETA / (min_congestion * network.capacities)
        for pairs in batches:
            _update_routes(flow, weights, rates, demands.amounts, pairs, routes, loads)
        utilisation = loads / network.capacities
        if utilisation.max() < min_congestion * TIE_RATIO:
            candidate = flow.select_paths(routes, demands.amounts)
            loads = candidate.compute_loads(network)  # discards the sweeps' rounding errors
            congestion = candidate.compute_congestion(network)
            if congestion < min_congestion:
                best_flow = candidate
                min_congestion = congestion
        weights[utilisation >= min_congestion * TIE_RATIO] *= 2
    return best_flow


@no_alloc_kernel
def _update_routes(
    flow: Flow,
    weights: Floats,
    rates: Floats,
    demands: Floats,
    pairs: Ints,
    routes: Ints,
    loads: Floats,
) -> None:
    """Move each of `pairs` to the path that minimises sum(weights * exp(rates * loads))."""
    for pair in pairs:
        add_path_load(flow, routes[pair], -demands[pair], loads)
        best_path = routes[pair]
        min_cost = np.inf
        for path in range(flow.pair_offsets[pair], flow.pair_offsets[pair + 1]):
            cost = 0.0
            for edge in flow.edges[flow.path_offsets[path] : flow.path_offsets[path + 1]]:
                edge_cost = weights[edge] * exp(rates[edge] * loads[edge])
                cost += edge_cost * expm1(rates[edge] * demands[pair])
            if path == routes[pair]:
                cost *= TIE_RATIO  # a tie keeps the current path
            if cost < min_cost:
                best_path = path
                min_cost = cost
        routes[pair] = best_path
        add_path_load(flow, best_path, demands[pair], loads)


def compute_max_increment(flow: Flow, network: Network, demands: Demands) -> float:
    """Return the maximum that one pair's route can add to one edge's utilisation."""
    amounts = np.repeat(demands.amounts[flow.path_pairs], np.diff(flow.path_offsets))
    return float((amounts / network.capacities[flow.edges]).max())


def compute_tail_bound(
    level: float, congestion: Floats, max_increment: Floats, edge_count: int
) -> Floats:
    """Return an upper bound on the probability that a rounding's congestion is >= `level`.

    An edge's utilisation is a sum of independent terms in [0, `max_increment`], whose mean is at
    most the flow's `congestion`. This is Bernstein's inequality with a union bound over the edges.
    """
    excess = np.maximum(level - congestion, 0)
    exponent = excess**2 / (2 * max_increment * (congestion + excess / 3))
    bound: Floats = np.minimum(edge_count * np.exp(-exponent), 1)
    return bound


def invert_tail_bound(
    congestion: Floats, max_increment: Floats, edge_count: int, probability: float
) -> Floats:
    """Return the level at which `compute_tail_bound` equals `probability`."""
    L = max_increment * np.log(edge_count / probability)
    level: Floats = congestion + L / 3 + np.sqrt(L**2 / 9 + 2 * congestion * L)
    return level
