"""The `paths` method: minimise the potential sum(exp(beta * load / capacity)) over a few paths.

An edge's length is proportional to the potential's gradient: exp(beta * load / capacity) /
capacity. Each round adds shortest paths to the flow, then shifts flow from longer paths to shorter
ones. The lower bound is the best that a cut, or a search under fixed lengths, has certified.
"""

from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats
from simcli.jit.math import compute_log
from simcli.round_grid import get_recorded_rounds
from simcli.routing.flow import Flow, Solution
from simcli.routing.network import Demands, Network
from simcli.routing.shortest_paths import add_shorter_paths, build_search, route_on_shortest_paths
from simcli.routing.solvers.cuts import compute_cut_bound
from simcli.routing.solvers.potential import Potential, build_potential, reroute_flow, sweep_pairs

MAX_ROUNDS = 100_000
# The constants below were tuned by timing. They affect the speed, never the validity of the bounds.
BETA_GROWTH = 1.7  # with faster growth, the flow does not converge between increases
MIN_STEPS = 4.0  # of `_minimize_potential` per round; momentum needs a few
MIN_STEPS_AFTER_REROUTING = 2.0  # rerouting has already shifted flow
MAX_STEPS = 2000.0
STEP_GROWTH = 1.3
STEP_DECAY = 0.8
# While the pricing gap exceeds this fraction of the congestion, fixed lengths give a weak bound.
REROUTING_THRESHOLD = 0.05
REROUTING_GAP_WEIGHT = 0.4  # rerouting finds paths about as fast at a larger beta
CUT_GAP_WEIGHT = 0.2  # beta grows early if it is too small for the lengths to match a cut's bound


class DualityGap(NamedTuple):
    """The congestion minus the edge lengths' lower bound, as a sum of three terms."""

    smoothing: float  # down to the weighted mean utilisation; it decreases as beta grows
    convergence: float  # down to the bound on the current paths; it decreases with sweeps
    pricing: float  # the remainder, which decreases as searches add paths


def solve_by_paths(network: Network, demands: Demands, epsilon: float) -> Solution:
    """Find a flow whose congestion is at most 1 + `epsilon` times a certified lower bound.

    After `MAX_ROUNDS` it returns the best flow so far, with a larger gap.
    """
    search = build_search(network, demands)
    capacities = network.capacities
    flow = route_on_shortest_paths(search, demands, 1 / capacities)
    best_flow = flow
    scaled_beta = compute_log(network.edge_count + 1.0)  # beta times the congestion
    steps = MIN_STEPS
    is_rerouting = True
    lower = 0.0
    upper = np.inf
    bounds = []
    for _ in range(MAX_ROUNDS):
        utilisation = flow.compute_loads(network) / capacities
        congestion = utilisation.max()
        if congestion < upper:
            upper = congestion
            best_flow = flow
        lower = max(lower, compute_cut_bound(network, demands, utilisation))
        if upper > (1 + epsilon) * lower:
            potential = build_potential(scaled_beta / congestion, utilisation, capacities)
            weights = potential.lengths * capacities
            weighted_mean = np.average(utilisation, weights=weights)
            min_lengths = flow.compute_min_lengths(potential.lengths)
            restricted_bound = (demands.amounts * min_lengths).sum() / weights.sum()
            if is_rerouting:
                total_length, flow = reroute_flow(search, flow, demands, potential)
                bound = total_length / float(weights.sum())
            else:
                bound, flow = add_shorter_paths(search, network, flow, demands, potential.lengths)
                lower = max(lower, bound)
        bounds.append((lower, upper))
        if upper <= (1 + epsilon) * lower:
            break
        gap = DualityGap(
            smoothing=congestion - weighted_mean,
            convergence=weighted_mean - restricted_bound,
            pricing=restricted_bound - bound,
        )
        other_gaps = gap.convergence + gap.pricing * (REROUTING_GAP_WEIGHT if is_rerouting else 1)
        if gap.smoothing > other_gaps * (CUT_GAP_WEIGHT if lower > weighted_mean else 1):
            scaled_beta *= BETA_GROWTH
        steps *= STEP_GROWTH if gap.convergence == max(gap) else STEP_DECAY
        steps = min(max(steps, MIN_STEPS_AFTER_REROUTING if is_rerouting else MIN_STEPS), MAX_STEPS)
        is_rerouting = bool(gap.pricing > REROUTING_THRESHOLD * congestion)
        flow = _minimize_potential(flow, network, scaled_beta / congestion, int(steps))
    rounds = get_recorded_rounds(len(bounds))
    lower_bounds, upper_bounds = np.array(bounds)[rounds - 1].T
    lower_bounds = np.minimum(lower_bounds, upper)  # the bounds may cross by a rounding error
    return Solution(best_flow, best_flow.compute_loads(network), rounds, lower_bounds, upper_bounds)


def _minimize_potential(flow: Flow, network: Network, beta: float, step_count: int) -> Flow:
    """Update `flow.amounts` by `step_count` steps of two sweeps, and return the nonempty paths.

    Sweeps alone converge slowly at a large `beta`, since pairs that share an edge must move
    together. Nesterov momentum accelerates them, and restarts when it would raise the potential.
    """

    def evaluate_potential(amounts: Floats) -> Potential:
        loads = flow._replace(amounts=amounts).compute_loads(network)
        return build_potential(beta, loads / network.capacities, network.capacities)

    amounts = flow.amounts
    previous_amounts = amounts.copy()
    pairs = flow.path_pairs
    batches = flow.batch_multipath_pairs()
    log_value = np.inf
    steps_since_restart = 0
    for _ in range(step_count):
        momentum = (amounts - previous_amounts) * (steps_since_restart / (steps_since_restart + 3))
        # Each pair's momentum is scaled down so that none of its amounts becomes negative.
        scales = np.divide(amounts, -momentum, out=np.ones(len(pairs)), where=-momentum > amounts)
        scales = np.minimum.reduceat(scales, flow.pair_offsets[:-1])[pairs]
        extrapolated = np.maximum(amounts + scales * momentum, 0)
        previous_amounts[:] = amounts
        potential = evaluate_potential(extrapolated)
        if potential.log_value <= log_value:
            amounts[:] = extrapolated
            steps_since_restart += 1
        else:
            potential = evaluate_potential(amounts)
            steps_since_restart = 1
        log_value = potential.log_value
        for batch in 2 * batches:
            sweep_pairs(flow, potential, batch)
    nonempty = np.flatnonzero(amounts)
    return flow.select_paths(nonempty, amounts[nonempty])
