"""`paths`, certifying a gap of 1%, against HiGHS on the source-aggregated linear program.

On a large grid, where HiGHS is too slow, the baseline is the first release.
"""

import io
import subprocess
import sys
import tarfile
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import optimize, sparse

from benchmarks.timing import Row, measure_cpu_time
from simcli.routing import generators
from simcli.routing.network import Demands, Network
from simcli.routing.solvers.paths import solve_by_paths

TARGET_SECONDS = 3.0
FIRST_RELEASE = "88876ec"
ROOT = Path(__file__).parents[1]
# Each version runs its imports and then the script, from its own directory.
CURRENT_IMPORTS = """
from simcli.routing.generators import make_grid, make_random_pairs
from simcli.routing.solvers.paths import solve_by_paths
"""
FIRST_RELEASE_IMPORTS = """
from simcli.routing.generated import grid as make_grid, random_pairs as make_random_pairs
from simcli.routing.paths import solve_by_paths
"""
LARGE_GRID_SCRIPT = """
import pathlib, time, numpy, simcli
assert pathlib.Path(simcli.__file__).parents[1].samefile(".")
for side in (12, 100):  # the small grid compiles the kernels
    network = make_grid(side, side)
    demands = make_random_pairs(network, side, numpy.random.default_rng(0))
    start = time.process_time()
    solution = solve_by_paths(network, demands, 0.01)
print(time.process_time() - start, solution.lower_bound[-1], solution.congestion[-1])
"""


def _orient_pairs(pairs: np.ndarray) -> np.ndarray:
    """Orient undirected `pairs` so that they share few sources, by a greedy vertex cover."""
    pairs = pairs.copy()
    is_uncovered = np.ones(len(pairs), bool)
    while is_uncovered.any():
        hub = np.bincount(pairs[is_uncovered].ravel()).argmax()
        is_reversed = is_uncovered & (pairs[:, 1] == hub)
        pairs[is_reversed] = pairs[is_reversed, ::-1]
        is_uncovered &= pairs[:, 0] != hub
    return pairs


def solve_aggregated_program(network: Network, demands: Demands, crossover: bool = True) -> float:
    """Return C*, with a variable for each source and arc. This shares no code with the solvers.

    The interior-point method is several times as fast here as the default, dual simplex. It is
    faster again without the `crossover` to a vertex, and then accurate to about eight digits.
    """
    node_count = network.node_count
    edge_count = network.edge_count
    reversible = list(network.undirected_edges if network.directed else range(edge_count))
    arcs = np.vstack([network.endpoints, network.endpoints[reversible, ::-1]])
    identity = sparse.eye_array(node_count, format="csc")
    inflow = identity[:, arcs[:, 1]] - identity[:, arcs[:, 0]]
    pairs = demands.endpoints if network.directed else _orient_pairs(demands.endpoints)
    sources, groups = np.unique(pairs[:, 0], return_inverse=True)
    balances = np.zeros((len(sources), node_count))
    np.add.at(balances, (groups, pairs[:, 1]), demands.amounts)
    # A source's own balance is implied by the others.
    is_constrained = (np.arange(node_count) != sources[:, None]).ravel()
    arc_loads = sparse.eye_array(edge_count, format="csc")[:, [*range(edge_count), *reversible]]
    loads = sparse.hstack([arc_loads] * len(sources))
    conservation = sparse.block_diag([inflow] * len(sources), format="csr")[is_constrained]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unrecognized options")  # SciPy passes them to HiGHS
        result = optimize.linprog(
            np.append(np.zeros(loads.shape[1]), 1),
            A_ub=sparse.hstack([loads, -network.capacities[:, None]]),
            b_ub=np.zeros(edge_count),
            A_eq=sparse.hstack([conservation, np.zeros((is_constrained.sum(), 1))]),
            b_eq=balances.ravel()[is_constrained],
            method="highs-ipm",
            options={"run_crossover": "on" if crossover else "off"},
        )
    assert result.success, result.message
    return float(result.fun)


def _benchmark_instance(name: str, network: Network, demands: Demands, with_highs: bool) -> Row:
    solution = solve_by_paths(network, demands, 0.01)
    lower = solution.lower_bound[-1]
    upper = solution.congestion[-1]
    assert upper <= 1.01 * lower
    description = f"Routing to 1%, {name}, {network.node_count:,} nodes and pairs"
    seconds = measure_cpu_time(partial(solve_by_paths, network, demands, 0.01))
    if not with_highs:
        return Row(description, f"{TARGET_SECONDS:g} seconds", seconds, TARGET_SECONDS, 1)
    optima = []
    solve = partial(solve_aggregated_program, network, demands, crossover=False)
    highs_seconds = measure_cpu_time(lambda: optima.append(solve()))
    assert lower * (1 - 1e-7) <= optima[0] <= upper * (1 + 1e-7)
    baseline = "HiGHS interior point without crossover, source-aggregated"
    return Row(description, baseline, seconds, highs_seconds, 50)


def _benchmark_large_grid() -> Row:
    with tempfile.TemporaryDirectory() as release_directory:
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE, "simcli"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(release_directory, filter="data")
        outputs = []
        for imports, directory in [
            (CURRENT_IMPORTS, ROOT),
            (FIRST_RELEASE_IMPORTS, release_directory),
        ]:
            command = [sys.executable, "-c", imports + LARGE_GRID_SCRIPT]
            outputs.append(subprocess.check_output(command, cwd=directory).split())
    seconds, lower, upper = np.array(outputs, float).T
    assert (upper <= 1.01 * lower).all()
    assert lower.max() <= upper.min()
    return Row("Routing to 1%, 100 × 100 grid, 100 pairs", f"commit {FIRST_RELEASE}", *seconds, 4)


def iter_rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for name, network in [
        ("grid", generators.make_grid(15, 15)),
        ("4-regular", generators.make_random_regular(200, 4, rng)),
        ("grid", generators.make_grid(25, 40)),
        ("4-regular", generators.make_random_regular(1000, 4, rng)),
    ]:
        demands = generators.make_random_pairs(network, network.node_count, rng)
        yield _benchmark_instance(name, network, demands, with_highs=network.node_count < 1000)
    yield _benchmark_large_grid()
