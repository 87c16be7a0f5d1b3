"""The potential sum(exp(beta * load / capacity)), and the shifts of flow that lower it."""

import functools
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.jit import inline_kernel, no_alloc_kernel
from simcli.jit.math import compute_exponentials, compute_log, exp
from simcli.routing.flow import Flow, sum_lengths
from simcli.routing.network import Demands
from simcli.routing.shortest_paths import PathSearch, collect_paths, trace_paths

# Exponents are clipped to this magnitude, so that no length or derivative is 0 or infinite.
MAX_EXPONENT = 300.0
MIN_LOG_RATIO = 1e-11  # two lengths with a smaller log ratio may differ only by rounding error
NEWTON_RTOL = 0.1  # a shift may leave this fraction of the log ratio, as later shifts perturb it
MAX_NEWTON_STEPS = 200  # every third step bisects the bracket, so these exhaust a float's precision


class Potential(NamedTuple):
    """The potential at the current loads. Every array has the shape (edges,)."""

    exponents: Floats  # rate * load, minus a constant
    lengths: Floats  # exp(exponent) / capacity
    rates: Floats  # beta / capacity
    capacities: Floats
    log_value: float  # the log of the potential before any shift
    # The workspace of one shift between two paths:
    is_marked: Ints  # all 0 between shifts
    changed_edges: Ints  # the edges on exactly one of the paths
    trial_lengths: Floats  # the lengths of `changed_edges` if the shift is accepted


def build_potential(beta: float, utilisation: Floats, capacities: Floats) -> Potential:
    congestion = utilisation.max()
    exponents = beta * (utilisation - congestion)
    weights = compute_exponentials(exponents, -MAX_EXPONENT)
    return Potential(
        exponents=exponents,
        lengths=weights / capacities,
        rates=beta / capacities,
        capacities=capacities,
        log_value=beta * congestion + compute_log(weights.sum()),
        is_marked=np.zeros(len(weights), np.int8),
        changed_edges=np.empty(len(weights), np.uint32),
        trial_lengths=np.empty(len(weights)),
    )


@no_alloc_kernel
def sweep_pairs(flow: Flow, potential: Potential, pairs: Ints) -> None:
    """For each of `pairs`, shift flow from its longer paths to its shortest, in place."""
    offsets = flow.path_offsets
    for pair in pairs:
        shortest = 0
        min_length = np.inf
        for path in range(flow.pair_offsets[pair], flow.pair_offsets[pair + 1]):
            length = sum_lengths(flow.edges[offsets[path] : offsets[path + 1]], potential.lengths)
            if length < min_length:
                shortest = path
                min_length = length
        to_edges = flow.edges[offsets[shortest] : offsets[shortest + 1]]
        flow.amounts[shortest] += _shift_pair_flow(flow, potential, pair, to_edges, shortest)


def reroute_flow(
    search: PathSearch, flow: Flow, demands: Demands, potential: Potential
) -> tuple[float, Flow]:
    """For each source in turn, find shortest paths and shift flow to them, updating `potential`.

    Under fixed lengths all pairs would select the same short edges, and most new paths would be of
    little use. Returns sum(demand * distance), which certifies no bound since the lengths changed,
    and the new flow.
    """
    flow = flow._replace(amounts=flow.amounts.copy())
    shifted, distances = np.zeros((2, demands.pair_count))
    trace = functools.partial(_reroute_groups, search, flow, potential, shifted, distances)
    new_paths = collect_paths(search, trace, shifted)
    return (demands.amounts * distances).sum(), flow.add_paths(new_paths, np.flatnonzero(shifted))


@no_alloc_kernel
def _reroute_groups(
    search: PathSearch,
    flow: Flow,
    potential: Potential,
    shifted: Floats,
    distances: Floats,
    groups: Ints,
    hop_counts: Ints,
    edges: Ints,
) -> int:
    """Act as `trace_paths`, and write each new path's amount and length, by pair index, into
    `shifted` and `distances`.
    """
    offset = 0
    for position, group in enumerate(groups):
        one_group = groups[position : position + 1]
        trace_paths(search, potential.lengths, one_group, hop_counts, edges[offset:])
        for index in range(search.group_offsets[group], search.group_offsets[group + 1]):
            pair = search.pairs[index]
            to_edges = edges[offset : offset + hop_counts[index]]
            offset += hop_counts[index]
            distances[pair] = sum_lengths(to_edges, potential.lengths)
            shifted[pair] = _shift_pair_flow(flow, potential, pair, to_edges, -1)
    return offset


@inline_kernel
def _shift_pair_flow(
    flow: Flow, potential: Potential, pair: int, to_edges: Ints, to_path: int
) -> float:
    """Shift flow from the paths of `pair` to `to_edges`, and return the amount to add there.

    `to_path` is the index of that path in `flow`, or -1 for a new path.
    """
    total = 0.0
    for path in range(flow.pair_offsets[pair], flow.pair_offsets[pair + 1]):
        if path != to_path and flow.amounts[path] > 0:
            from_edges = flow.edges[flow.path_offsets[path] : flow.path_offsets[path + 1]]
            amount = _equalize_lengths(potential, from_edges, to_edges, flow.amounts[path])
            flow.amounts[path] -= amount
            total += amount
    return total


@inline_kernel
def _list_changed_edges(potential: Potential, from_edges: Ints, to_edges: Ints) -> tuple[int, int]:
    """List the edges only in `from_edges`, then those only in `to_edges`; return both stops."""
    for edge in to_edges:
        potential.is_marked[edge] = 1
    count = 0
    for edge in from_edges:  # a shared edge is written and then overwritten, which avoids a branch
        potential.changed_edges[count] = edge
        count += 1 - potential.is_marked[edge]
        potential.is_marked[edge] = 0
    from_count = count
    for edge in to_edges:
        if potential.is_marked[edge]:
            potential.changed_edges[count] = edge
            potential.is_marked[edge] = 0
            count += 1
    return from_count, count


@inline_kernel
def _try_load_change(
    potential: Potential, start: int, stop: int, change: float
) -> tuple[float, float]:
    """Fill `trial_lengths[start:stop]` for a `change` in load; return their sum and d log(sum)."""
    total = 0.0
    derivative = 0.0
    for index in range(start, stop):
        edge = potential.changed_edges[index]
        length = potential.lengths[edge]
        if change:
            exponent = potential.exponents[edge] + potential.rates[edge] * change
            exponent = min(max(exponent, -MAX_EXPONENT), MAX_EXPONENT)
            length = exp(exponent) / potential.capacities[edge]
        potential.trial_lengths[index] = length
        total += length
        derivative += length * potential.rates[edge]
    return total, derivative / total


@inline_kernel
def _equalize_lengths(
    potential: Potential, from_edges: Ints, to_edges: Ints, max_amount: float
) -> float:
    """Shift up to `max_amount` of load until two paths' lengths nearly agree; return the amount.

    This is Newton's method on the log ratio of the lengths, which is linear if capacities are
    equal. Otherwise a low-capacity edge's length can go from negligible to dominant in one step, so
    the root is bracketed, with bisection whenever Newton's method leaves the bracket or is slow.
    """
    from_count, count = _list_changed_edges(potential, from_edges, to_edges)
    if not count:  # a duplicate of a path replaces the original
        return max_amount
    amount = 0.0
    low = 0.0
    high = np.inf
    tolerance = 0.0
    for step in range(MAX_NEWTON_STEPS):
        from_length, from_slope = _try_load_change(potential, 0, from_count, -amount)
        to_length, to_slope = _try_load_change(potential, from_count, count, amount)
        log_ratio = compute_log(from_length / to_length)
        if step == 0:
            if not log_ratio > MIN_LOG_RATIO:
                return 0.0
            tolerance = NEWTON_RTOL * min(log_ratio, 1.0)
        elif abs(log_ratio) <= tolerance or (log_ratio > 0 and amount == max_amount):
            for index in range(count):
                edge = potential.changed_edges[index]
                change = -amount if index < from_count else amount
                potential.exponents[edge] += potential.rates[edge] * change
                potential.lengths[edge] = potential.trial_lengths[index]
            return amount
        if log_ratio > 0:
            low = amount
        else:
            high = amount
        amount = min(amount + log_ratio / (from_slope + to_slope), max_amount)
        if not low < amount < high or step % 3 == 2:
            amount = max_amount if high > max_amount else (low + high) / 2
    return 0.0
