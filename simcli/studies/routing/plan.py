"""Construction of a routing cell from its settings, with validation of the size limits."""

import contextlib
from collections.abc import Mapping
from typing import Any

from simcli.config import attribute_errors_to
from simcli.errors import InputError, SettingError
from simcli.routing.network import MAX_EDGES, MAX_PAIRS
from simcli.routing.solvers.experts import compute_round_count
from simcli.studies.routing import specs
from simcli.studies.routing.cell import RoutingCell
from simcli.studies.routing.settings import RoutingSettings
lazy from simcli.routing.io.loaders import require_connected

SIZE_COLUMNS = ("nodes", "edges", "pairs")
MAX_PAIRS_TIMES_EDGES = 5 * 10**8
MAX_EXPERT_ROUNDS = 10**9
MAX_EXPERT_WORK = 10**12  # rounds times sources times edges: several hours for one replicate


def build_cell(settings: RoutingSettings) -> RoutingCell:
    with attribute_errors_to("network"):
        size = settings.network.compute_size()
        if size.node_count < 2:
            raise InputError(f"a network must have at least 2 nodes, got {size.node_count}")
        _check_limit("network", "edges", size.edge_count, MAX_EDGES)
        if isinstance(settings.network, specs.NetworkFile):
            _check_network_file(settings, settings.network)
    with attribute_errors_to("demands"):
        demand_size = settings.demands.compute_size(settings.network)
    pair_count, source_count, total_demand = demand_size
    _check_limit("demands", "pairs", pair_count, MAX_PAIRS)
    problem_size = pair_count * size.edge_count
    _check_limit("demands", "pairs times edges", problem_size, MAX_PAIRS_TIMES_EDGES)
    if settings.method == "experts":
        round_count = compute_round_count(total_demand, size.edge_count, settings.epsilon)
        max_rounds = min(MAX_EXPERT_ROUNDS, int(MAX_EXPERT_WORK / (source_count * size.edge_count)))
        remedy = ": increase epsilon, or use `method: paths`"
        _check_limit("method", "rounds of `experts` at this size", round_count, max_rounds, remedy)
    return RoutingCell(settings, size, demand_size)


def restore_cell(settings: RoutingSettings, summary: Mapping[str, Any]) -> RoutingCell:
    """Take the sizes from the stored `summary` row: a file may now be parsed differently."""
    node_count, edge_count, pair_count = (int(summary[key]) for key in SIZE_COLUMNS)
    with contextlib.suppress(InputError):
        cell = build_cell(settings)
        if [cell.build_check_record()[key] for key in SIZE_COLUMNS] == [
            node_count,
            edge_count,
            pair_count,
        ]:
            return cell
    size = specs.NetworkSize(node_count, edge_count, mean_hops=node_count**0.5)
    with contextlib.suppress(InputError):
        size = settings.network.compute_size()._replace(
            node_count=node_count, edge_count=edge_count
        )
    demand_size = specs.DemandSize(pair_count, min(node_count, pair_count), pair_count)
    return RoutingCell(settings, size, demand_size)


def _check_network_file(settings: RoutingSettings, spec: specs.NetworkFile) -> None:
    network = specs.load_network_file(spec)
    if not isinstance(settings.demands, specs.DemandFile):
        require_connected(spec.path.name, network)
    other_capacities = network.capacities[network.capacities != 1]
    if settings.method == "experts" and len(other_capacities):
        raise SettingError(
            "method",
            f"`experts` requires every capacity to be 1, got {other_capacities[0]:g} in "
            f"{spec.path.name}: use `method: paths`, or `capacity: 1`",
        )


def _check_limit(key: str, quantity: str, count: int, max_count: int, remedy: str = "") -> None:
    """Raise a `SettingError` for the config `key` if `count` exceeds `max_count`."""
    if count > max_count:
        message = f"the number of {quantity} must be at most {max_count:,}, got {count:,}{remedy}"
        raise SettingError(key, message)
