"""One cell of a routing study: its replicates, cost estimates, tables and replay."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, override

import numpy as np

from simcli.arrays import Floats
from simcli.errors import InputError
from simcli.routing import generators, rounding
from simcli.routing.flow import Flow, Solution
from simcli.routing.network import Demands, Network
from simcli.routing.solvers.experts import compute_round_count, solve_by_experts
from simcli.routing.solvers.linear_program import compute_optimum, is_tractable
from simcli.routing.solvers.paths import solve_by_paths
from simcli.runner import Cell, Row, Rows, TableColumns
from simcli.runner.cell import ReplayOptions
from simcli.studies.routing import tables, uncertainty
from simcli.studies.routing.settings import RoutingSettings
from simcli.studies.routing.specs import DemandSize, NetworkSize
from simcli.studies.streams import create_stream
lazy from simcli.studies.routing.network_plot import plot_network

# Increment this with any change to a replicate's numbers, so that stored ones are not reused.
NUMERICS = 3
# Likewise for a change in how network files are parsed. It is not in a generated network's key.
READER_VERSION = 2
SOLVERS = {"paths": solve_by_paths, "experts": solve_by_experts}


@dataclass(frozen=True)
class SolvedInstance:
    network: Network
    demands: Demands
    solution: Solution
    optimum: float  # NaN if the linear program is too large or was not certified


def _solve_instance(settings: RoutingSettings, index: int) -> SolvedInstance:
    """Build and solve the network and demands of replicate `index`."""
    network = settings.network.build_network(create_stream(settings.seed, 0, index, "network"))
    demands = settings.demands.build_demands(
        network, create_stream(settings.seed, 0, index, "demands")
    )
    solution = SOLVERS[settings.method](network, demands, settings.epsilon)
    optimum = np.nan
    if is_tractable(network.edge_count, demands.pair_count):
        # Both are the congestion of a flow, and the solver's can be lower by a rounding error.
        optimum = np.minimum(compute_optimum(network, demands), solution.congestion[-1])
    return SolvedInstance(network, demands, solution, optimum)


# If only the rounding is random, a cell's replicates share one solution.
_solve_fixed_instance = functools.lru_cache(4)(functools.partial(_solve_instance, index=0))


class RoutingCell(Cell):
    def __init__(
        self, settings: RoutingSettings, network_size: NetworkSize, demand_size: DemandSize
    ) -> None:
        self.settings = settings
        self.network_size = network_size
        self.demand_size = demand_size
        self.labels = {}
        self.replicates = settings.replicates
        self.is_random = settings.network.is_random or settings.demands.is_random

    @override
    def get_cache_key_fields(self) -> Mapping[str, Any]:
        fields = self.settings.model_dump(exclude={"replicates"})
        for key in ("network", "demands"):
            if "path" in fields[key]:
                fields[key]["path"] = getattr(self.settings, key).path.digest
        if "path" in fields["network"]:
            fields["network"]["reader"] = READER_VERSION
        return {"kind": "routing", "numerics": NUMERICS, **fields}

    def _get_size_columns(self) -> dict[str, int]:
        size = self.network_size
        pair_count = self.demand_size.pair_count
        return {"nodes": size.node_count, "edges": size.edge_count, "pairs": pair_count}

    @override
    def build_check_record(self) -> Mapping[str, Any]:
        sizes = self._get_size_columns()
        rounds = None
        if self.settings.method == "experts":
            total_demand = self.demand_size.total_demand
            rounds = compute_round_count(total_demand, sizes["edges"], self.settings.epsilon)
        return {**sizes, "rounds": rounds, "optimum": is_tractable(sizes["edges"], sizes["pairs"])}

    @override
    def estimate_runtime(self) -> float:
        check = self.build_check_record()
        total_hops = check["pairs"] * self.network_size.mean_hops
        search_seconds = 2.5e-8 * self.demand_size.source_count * check["edges"]
        if check["rounds"]:
            solve_seconds = check["rounds"] * (search_seconds + 5e-8 * total_hops + 1e-6)
        else:
            rounds = self._estimate_paths_rounds()
            # A bidirectional search visits a small fraction of a network whose paths are short.
            search_seconds *= min(1, 2 * self.network_size.mean_hops / check["edges"] ** 0.5)
            solve_seconds = rounds * (search_seconds + 4e-7 * total_hops * (1 + rounds / 25) + 5e-4)
        if check["optimum"]:
            solve_seconds += 0.01 + 2e-6 * check["edges"] * check["pairs"]
        if not self.is_random:  # each worker solves the instance once
            count = self.replicates if isinstance(self.replicates, int) else self.replicates.min
            solve_seconds /= max(1, count / 2)
        rounding_seconds = 3e-8 * check["pairs"] + 1e-9 * (total_hops + check["edges"])
        return float(solve_seconds + self.settings.roundings * rounding_seconds + 1e-3)

    def _estimate_paths_rounds(self) -> float:
        """On a long, wide network, competing pairs need many paths, and gain one per round."""
        hops = self.network_size.mean_hops
        width = min(hops, self.network_size.edge_count / (4 * max(hops, 1)))
        pair_count = self.demand_size.pair_count
        extra_rounds = width**2 * pair_count**2 / max(pair_count, width) ** 3
        is_expander = hops**2 < self.network_size.edge_count / 20  # so no cut gives a tight bound
        base_rounds = 20 if is_expander else 5
        return float((base_rounds + extra_rounds) * max(1, 0.01 / self.settings.epsilon) ** 0.5)

    @override
    def estimate_memory(self) -> float:
        trie_bytes = 5e8 if self.settings.method == "experts" else 0
        path_bytes = 150 * self.demand_size.pair_count * self.network_size.mean_hops
        return trie_bytes + 5e7 + 1000 * self.network_size.edge_count + path_bytes

    @override
    def warm_up(self) -> None:
        network = generators.make_ring(4)
        demands = generators.make_all_pairs(network)
        flow = SOLVERS[self.settings.method](network, demands, 0.1).flow
        if self.settings.method == "experts" and self.build_check_record()["optimum"]:
            solve_by_paths(network, demands, 0.1)
        rounded = rounding.round_flow(flow, network, demands, 1, np.random.default_rng(0))
        rounding.repair_routes(flow, network, demands, rounded.best_routes)

    def _run_replicate(self, index: int) -> tuple[SolvedInstance, rounding.RoundingResult, Flow]:
        """Return the fractional solution, its roundings, and the best rounding after repair."""
        if self.is_random:
            instance = _solve_instance(self.settings, index)
        else:
            instance = _solve_fixed_instance(self.settings)
        problem = (instance.solution.flow, instance.network, instance.demands)
        rng = create_stream(self.settings.seed, 0, index, "roundings")
        rounded = rounding.round_flow(*problem, self.settings.roundings, rng)
        return instance, rounded, rounding.repair_routes(*problem, rounded.best_routes)

    @override
    def compute_replicate(self, replicate_index: int) -> Row:
        instance, rounded, repaired = self._run_replicate(replicate_index)
        network = instance.network
        solution = instance.solution
        levels, counts = np.unique(rounded.congestions, return_counts=True)
        row = {
            "optimum": instance.optimum,
            "rounds": solution.rounds[-1],
            "lower_bound": solution.lower_bound,
            "congestion": solution.congestion,
            "flow_congestion": solution.flow.compute_congestion(network),
            "largest_step": rounding.compute_max_increment(
                solution.flow, network, instance.demands
            ),
            "rounded_levels": levels,
            "rounded_counts": counts.astype(float),
            "repaired_congestion": repaired.compute_congestion(network),
        }
        if solution.average_gain is not None:
            row["average_gain"] = solution.average_gain
        return row

    def _compute_estimates(self, rows: Rows) -> tuple[dict[str, Floats], dict[str, float]]:
        """Return the replicates' values and the reported errors of their means, by column."""
        size = self.network_size
        values = tables.build_replicate_columns(rows, size.edge_count, self.settings.epsilon)
        arguments = (values, float(rows["largest_step"].max()), self.settings.roundings)
        if self.is_random:
            return values, uncertainty.compute_random_instance_errors(*arguments, size.min_capacity)
        return values, uncertainty.compute_fixed_instance_errors(*arguments)

    @override
    def is_precise(self, rows: Rows, relative_se: float) -> bool:
        values, errors = self._compute_estimates(rows)
        names = ("congestion", "rounded_congestion", "repaired_congestion")
        return all(errors[name] <= relative_se * values[name].mean() for name in names)

    @override
    def build_tables(self, rows: Rows) -> Mapping[str, TableColumns]:
        values, errors = self._compute_estimates(rows)
        count = len(rows["rounds"])
        summary = {
            "replicates": count,
            **self._get_size_columns(),
            **tables.average_columns(values),
        }
        return {
            "summary": summary | {f"{name}_error": error for name, error in errors.items()},
            "path": tables.build_path_table(rows),
            "replicates": {"replicate": np.arange(count), **values},
            "rounding": tables.build_tail_table(rows, self.network_size.edge_count),
        }

    @override
    def replay_replicate(
        self, replicate_index: int, directory: Path, options: ReplayOptions
    ) -> Mapping[str, TableColumns]:
        if options.rounds or options.animate:
            raise InputError("--rounds and --animate apply only to boosting studies")
        instance, rounded, repaired = self._run_replicate(replicate_index)
        network = instance.network
        solution = instance.solution
        routed_loads = repaired.compute_loads(network)
        sources, targets = np.array(network.node_names, object)[network.endpoints.T]
        edges = {
            "edge": np.arange(network.edge_count),
            "source": sources,
            "target": targets,
            "capacity": network.capacities,
            "load": solution.loads,
            "utilisation": solution.loads / network.capacities,
            "mean_rounded_load": rounded.mean_loads,
            "routed_load": routed_loads,
        }
        plot_network(network, solution.loads, routed_loads, directory, options.style)
        bounds = {"lower_bound": solution.lower_bound, "congestion": solution.congestion}
        return {
            "edges": edges,
            "routes": tables.build_flow_table(repaired, network, instance.demands),
            "flow": tables.build_flow_table(solution.flow, network, instance.demands),
            "path": {"round": solution.rounds, **bounds},
        }
