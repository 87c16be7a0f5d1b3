"""The optimum C*, by column generation on the path formulation of the linear program.

HiGHS's objective value is not trusted. An upper bound is recomputed from its primal solution and a
lower bound from its dual solution, and a value is returned only if they agree.
"""

import numpy as np
lazy from scipy import optimize, sparse

from simcli.arrays import Floats
from simcli.routing.flow import Flow
from simcli.routing.network import Demands, Network
from simcli.routing.shortest_paths import add_shorter_paths, build_search
from simcli.routing.solvers.paths import solve_by_paths

MAX_ITERATIONS = 50  # a few usually suffice, since the first has a nearly optimal flow's paths
INITIAL_GAP = 0.003  # the relative gap of that flow
OPTIMUM_RTOL = 1e-8  # 100 times HiGHS's feasibility tolerance
# Each pair's demand constraint is scaled by this, since HiGHS drops coefficients below 1e-9.
DEMAND_SCALE = 1e3


def is_tractable(edge_count: int, pair_count: int) -> bool:
    """Return whether `compute_optimum` takes at most about a second."""
    return edge_count * pair_count <= 100_000 and max(edge_count, pair_count) <= 2000


def compute_optimum(network: Network, demands: Demands) -> float:
    """Return C* to within `OPTIMUM_RTOL`, or NaN if that could not be certified."""
    search = build_search(network, demands)
    initial = solve_by_paths(network, demands, INITIAL_GAP)
    flow = initial.flow
    lower = initial.lower_bound[-1]
    upper = initial.congestion[-1]
    for _ in range(MAX_ITERATIONS):
        result = _solve_restricted_program(flow, network, demands, upper)
        if result is None:
            break
        flow, duals = result
        # Most duals are 0. An offset too small to move the bound favours few, high-capacity edges.
        lengths = (duals + 0.5 * OPTIMUM_RTOL / len(duals)) / network.capacities
        bound, extended_flow = add_shorter_paths(search, network, flow, demands, lengths)
        lower = max(lower, bound)
        upper = min(upper, flow.compute_congestion(network))
        if upper <= (1 + OPTIMUM_RTOL) * lower:
            return float(upper)
        if len(extended_flow.amounts) == len(flow.amounts):
            break
        flow = extended_flow
    return np.nan


def _solve_restricted_program(
    flow: Flow, network: Network, demands: Demands, congestion: float
) -> tuple[Flow, Floats] | None:
    """Return the optimal flow on the paths of `flow`, and the edges' duals, which sum to 1.

    A path's variable is its amount divided by the maximum that it could carry at `congestion`. So
    no edge's coefficient exceeds 1, however unequal the capacities and demands.
    """
    path_count = len(flow.amounts)
    pairs = flow.path_pairs
    hop_paths = np.repeat(np.arange(path_count), np.diff(flow.path_offsets))
    max_loads = congestion * network.capacities[flow.edges]
    max_amounts = demands.amounts[pairs]
    np.minimum.at(max_amounts, hop_paths, max_loads)
    edge_entries = (max_amounts[hop_paths] / max_loads, (flow.edges, hop_paths))
    utilisation = sparse.coo_array(edge_entries, (network.edge_count, path_count))
    shares = (DEMAND_SCALE * max_amounts / demands.amounts[pairs], (pairs, np.arange(path_count)))
    result = optimize.linprog(
        np.append(np.zeros(path_count), 1.0),
        A_ub=sparse.hstack([utilisation, -np.ones((network.edge_count, 1))]),
        b_ub=np.zeros(network.edge_count),
        A_eq=sparse.coo_array(shares, (demands.pair_count, path_count + 1)),
        b_eq=np.full(demands.pair_count, DEMAND_SCALE),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if not result.success:
        return None
    amounts = np.maximum(result.x[:-1], 0) * max_amounts
    amounts *= (demands.amounts / np.bincount(pairs, amounts))[pairs]
    return flow._replace(amounts=amounts), np.maximum(-result.ineqlin.marginals, 0)
