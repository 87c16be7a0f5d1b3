import dataclasses
import itertools
import re

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simcli.errors import InputError
from simcli.routing import rounding, shortest_paths
from simcli.routing.io.loaders import load_demands, load_network, require_connected
from simcli.routing.network import Demands, find_unreachable_pair
from simcli.routing.solvers.experts import solve_by_experts
from simcli.routing.solvers.linear_program import compute_optimum
from simcli.routing.solvers.paths import solve_by_paths
from tests.routing.helpers import draw_problem, load_edges, validate_flow

HEADER = "~\tinit_node\tterm_node\tcapacity\tlength\tfree_flow_time\t;"
NET = f"""<NUMBER OF ZONES> 3
<FIRST THRU NODE> 4
<NUMBER OF LINKS> 5
<END OF METADATA>

{HEADER}
\t1\t2\t1\t7\t9\t;
\t2\t3\t1\t7\t9\t;
\t1\t4\t1\t7\t8\t;
\t4\t3\t1\t7\t8;
\t1\t3\t0\t7\t6\t;
"""
TRIPS = (
    "<TOTAL OD FLOW> 2.0\n<END OF METADATA>\n\nOrigin \t1\n 1 : 0.0; 9 : 0; 3 :  2.0;\nOrigin 2\n"
)


def load_problem(net=NET, trips=TRIPS):
    network = load_network("net.tntp", net.encode())
    return network, load_demands("trips.TNTP", trips.encode(), network)


@pytest.mark.parametrize(
    "text",
    [
        NET,
        NET.replace(HEADER, ""),
        NET.replace(HEADER, "~ capacity is in vehicles an hour"),
        NET.replace(HEADER, "~ Init node Term node Capacity (veh/h) Length (ft) Free Flow Time ;"),
        NET.replace("\t", "  ").replace(";", "").replace("\n", "\r\n"),
        NET.replace("~", "~ link_id").replace("\n\t", "\n\t77\t"),
    ],
)
def test_links_are_parsed_under_each_common_header(text):
    assert load_edges(text, "n.tntp") == [
        ("1", "2", 1),
        ("2", "3", 1),
        ("1", "4", 1),
        ("4", "3", 1),
    ]
    edges = load_edges(text, "n.tntp", capacity="free_flow_time")
    assert [edge[2] for edge in edges] == [9, 9, 8, 8, 6]


@pytest.mark.parametrize("solve", [solve_by_paths, solve_by_experts])
@pytest.mark.parametrize(("first_through", "expected_optimum"), [(4, 2), (1, 1)])
def test_zones_carry_no_through_traffic(solve, first_through, expected_optimum):
    problem = load_problem(NET.replace("NODE> 4", f"NODE> {first_through}"))
    solution = solve(*problem, 0.05)
    assert compute_optimum(*problem) == pytest.approx(expected_optimum)
    assert [solution.lower_bound[-1], solution.congestion[-1]] == pytest.approx(
        [expected_optimum] * 2, 0.05
    )
    best = rounding.round_flow(solution.flow, *problem, 20, np.random.default_rng(0)).best_routes
    routes = rounding.repair_routes(solution.flow, *problem, best)
    if expected_optimum == 2:
        assert validate_flow(solution.flow, *problem).tolist() == [0, 0, 2, 2]
        assert validate_flow(routes, *problem).tolist() == [0, 0, 2, 2]


@given(draw_problem(), st.integers(1, 12))
def test_paths_are_the_shortest_that_pass_through_no_zone(problem, zones):
    nodes = range(problem[0].node_count)
    network = dataclasses.replace(
        problem[0], directed=True, zones=nodes[:zones], undirected_edges=()
    )
    lengths = 1 / network.capacities
    distances = {}
    for source in nodes:
        graph = nx.empty_graph(nodes, nx.MultiDiGraph)
        arcs = zip(*network.endpoints.T.tolist(), lengths, strict=True)
        graph.add_weighted_edges_from(arc for arc in arcs if arc[0] >= zones or arc[0] == source)
        reachable = nx.single_source_dijkstra_path_length(graph, source)
        distances |= {(source, target): length for target, length in reachable.items()}
    demands = Demands(np.array(list(distances)), np.ones(len(distances)))
    flow = shortest_paths.route_on_shortest_paths(
        shortest_paths.build_search(network, demands), demands, lengths
    )
    validate_flow(flow, network, demands)
    np.testing.assert_allclose(flow.compute_path_lengths(lengths), list(distances.values()), 1e-13)

    pairs = list(itertools.product(nodes, nodes))
    unreachable_index = next((row for row, pair in enumerate(pairs) if pair not in distances), None)
    assert find_unreachable_pair(network, np.array(pairs)) == unreachable_index
    if unreachable_index is None:
        require_connected("n.tntp", network)
    else:
        with pytest.raises(InputError, match="without passing through a zone"):
            require_connected("n.tntp", network)


@pytest.mark.parametrize(
    ("net", "trips", "message"),
    [
        (NET.replace("S> 5", "S> 6"), TRIPS, "has 5 links, but <NUMBER OF LINKS> is 6"),
        (NET[:-7], TRIPS, "line 11: 3 values, but the first link has 5"),
        (NET.replace("NODE> 4", "NODE> x"), TRIPS, "<FIRST THRU NODE> must be a number, got 'x'"),
        (NET.replace("NODE> 4", "NODE> 5"), TRIPS, "line 5: no path leads from '1' to '3' without"),
        (TRIPS, TRIPS, "net.tntp, line 4: expected a link"),
        (NET, NET, "trips.TNTP, line 7: expected `Origin 1`"),
        (NET, TRIPS.replace("> 2.0", "> 3"), "has 2 trips, but <TOTAL OD FLOW> is 3"),
        (NET, TRIPS.replace("9 : 0", "9 : 1"), "line 5: the network has no node '9'"),
    ],
)
def test_an_invalid_or_truncated_file_is_rejected_with_the_cause(net, trips, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_problem(net, trips)


def format_links(*rows, prefix="\t", suffix="\t;"):
    lines = [prefix + row.replace(",", "\t") + suffix for row in rows]
    return "\n".join([HEADER, *lines])


@pytest.mark.parametrize("prefix", ["", "\t"])
@pytest.mark.parametrize("suffix", ["", ";", "\t;", "\t; \t"])
@pytest.mark.parametrize(
    "rows",
    [
        ("1,2,30,7,9", "2,3,40,,8"),
        ("1,2,30, ,9", "2,3,40,7,8"),
        ("1,2,30,,9", "2,3,40,,8"),
        ("1,2,30,7,", "2,3,40,,8"),
        ("1,2,30,7,9", "2,3,40,,"),
        ("1,,2,,30,,7,,9", "2,,3,,40,,,,8"),
        ("1,2,,30,7,9", "2,,3,40,7,8"),
    ],
)
def test_empty_cells_and_alignment_tabs_shift_no_column(rows, prefix, suffix):
    text = format_links(*rows, prefix=prefix, suffix=suffix)
    assert load_edges(text, "n.tntp") == [("1", "2", 30), ("2", "3", 40)]
    edges = load_edges(text, "n.tntp", capacity="free_flow_time", default_capacity=5)
    assert [edge[2] for edge in edges] == [int(row.rpartition(",")[2] or 5) for row in rows]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (("1,2,30,7,9", "2,3,,7,8"), "line 3: the capacity is missing"),
        (("1,2,,7,9", "2,3,,7,8"), "line 2: the capacity is missing"),
        (("1,2,30,7,9", "2,,40,7,8"), "line 3: expected a link"),
        (("1,2,30,7,9", ",3,40,7,8"), "line 3: expected a link"),
        (("1,2,30,7,9", "2,3,7,8"), "line 3: 4 values"),
    ],
)
def test_a_missing_required_cell_is_rejected(rows, message):
    with pytest.raises(InputError, match=message):
        load_edges(format_links(*rows), "n.tntp")
