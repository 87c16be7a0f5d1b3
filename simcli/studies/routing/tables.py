"""The tables of a routing cell, built from its stored rows or from a replayed flow."""

from collections.abc import Mapping

import numpy as np

from simcli.arrays import Floats
from simcli.round_grid import get_recorded_rounds
from simcli.routing.flow import Flow
from simcli.routing.network import Demands, Network
from simcli.routing.rounding import compute_tail_bound, invert_tail_bound
from simcli.routing.solvers.experts import compute_congestion_bound
from simcli.runner import Rows, TableColumns
from simcli.studies.estimates import estimate_mean

PER_ROUND_ARRAYS = ("lower_bound", "congestion", "average_gain")
TAIL_PROBABILITY = 0.05
TAIL_LEVEL_COUNT = 100


def average_columns(columns: Mapping[str, Floats]) -> TableColumns:
    """Return each column's mean over replicates, and its standard error."""
    return {
        key: value for column in columns.items() for key, value in estimate_mean(*column).items()
    }


def _fill_forward(values: Floats) -> Floats:
    """Replace the NaN padding of `values` (replicates, rounds) with each replicate's last value."""
    last = (~np.isnan(values)).sum(axis=1, keepdims=True) - 1
    return np.where(np.isnan(values), np.take_along_axis(values, last, axis=1), values)


def build_replicate_columns(rows: Rows, edge_count: int, epsilon: float) -> dict[str, Floats]:
    final = {name: _fill_forward(rows[name])[:, -1] for name in PER_ROUND_ARRAYS if name in rows}
    levels = np.nan_to_num(rows["rounded_levels"])
    counts = np.nan_to_num(rows["rounded_counts"])
    columns = {
        "optimum": rows["optimum"],
        "lower_bound": final["lower_bound"],
        "congestion": final["congestion"],
        "gap": final["congestion"] / final["lower_bound"] - 1,
        "rounds": rows["rounds"],
        # Unlike a pairwise sum, cumsum is independent of the padding that other replicates cause.
        "rounded_congestion": (levels * counts).cumsum(axis=1)[:, -1] / counts.sum(axis=1),
        "best_rounded_congestion": levels[:, 0],
        "repaired_congestion": rows["repaired_congestion"],
        "rounding_bound": invert_tail_bound(
            rows["flow_congestion"], rows["largest_step"], edge_count, TAIL_PROBABILITY
        ),
    }
    if "average_gain" in final:
        columns["average_gain"] = final["average_gain"]
        columns["congestion_bound"] = compute_congestion_bound(final["average_gain"], epsilon)
    return columns


def build_path_table(rows: Rows) -> TableColumns:
    curves = {name: _fill_forward(rows[name]) for name in PER_ROUND_ARRAYS if name in rows}
    return {"round": get_recorded_rounds(int(rows["rounds"].max())), **average_columns(curves)}


def build_tail_table(rows: Rows, edge_count: int) -> TableColumns:
    """Tabulate the fraction of all roundings with congestion >= level, and the mean tail bound."""
    is_valid = ~np.isnan(rows["rounded_levels"])
    observed, inverse = np.unique(rows["rounded_levels"][is_valid], return_inverse=True)
    counts = np.bincount(inverse, rows["rounded_counts"][is_valid])
    survival = np.append(counts[::-1].cumsum()[::-1], 0) / counts.sum()
    congestion = rows["flow_congestion"]
    bound_arguments = (congestion, rows["largest_step"], edge_count)
    max_level = invert_tail_bound(*bound_arguments, 0.5 / counts.sum()).max()
    indices = np.linspace(0, len(observed) - 1, TAIL_LEVEL_COUNT).round().astype(int)
    grid = np.linspace(congestion.min(), max_level, TAIL_LEVEL_COUNT)
    levels = np.union1d(observed[indices], grid)
    return {
        "level": levels,
        "share": survival[np.searchsorted(observed, levels)],
        "tail_bound": [compute_tail_bound(level, *bound_arguments).mean() for level in levels],
    }


def build_flow_table(flow: Flow, network: Network, demands: Demands) -> TableColumns:
    """Tabulate each path, with its edges, since nodes do not distinguish parallel edges."""
    pairs = flow.path_pairs
    names = np.array(network.node_names, object)
    sources, targets = demands.endpoints[pairs].T
    paths = [flow.traverse_path(path, node, network) for path, node in enumerate(sources.tolist())]
    return {
        "pair": pairs,
        "source": names[sources],
        "target": names[targets],
        "demand": demands.amounts[pairs],
        "amount": flow.amounts,
        "route": [" > ".join(names[nodes]) for nodes, _ in paths],
        "edges": [" ".join(map(str, edges)) for _, edges in paths],
    }
